"""Minimise the loss within a budget."""
