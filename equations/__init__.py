"""Symbolic governing equations: SymPy residuals in `expressions`, their `PDE` classes in `pdes`."""
