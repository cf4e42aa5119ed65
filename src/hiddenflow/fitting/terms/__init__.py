"""The terms of the loss. Each file has a term, and the function that makes it for a `Stage`."""
