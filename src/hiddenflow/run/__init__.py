"""A finished fit: what it predicts, and how it is kept."""
