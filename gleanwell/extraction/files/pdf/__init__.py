"""From the ink on the pages of a PDF to grids and text."""
