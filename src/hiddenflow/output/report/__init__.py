"""One HTML page that shows a run and how far to trust it."""
