"""Fit a field to an experiment: terms, recipes, the solver, windows, ranks and checkpoints."""
