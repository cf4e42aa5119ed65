"""How far a run can be believed: its verdict and its uncertainty."""
