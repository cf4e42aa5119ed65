"""A finished fit: what it predicts, how it is kept, what follows from it, and how far it can be trusted."""
