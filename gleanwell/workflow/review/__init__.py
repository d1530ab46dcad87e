"""Drafts for someone who waits in a browser: making them, correcting them by pointing, and approving them."""
