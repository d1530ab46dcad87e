"""From what is drawn on the pages of a PDF to grids and text."""
