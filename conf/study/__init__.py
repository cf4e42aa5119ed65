"""The studies. `data/` holds what those on one flow share."""
