"""From `PDE` classes to a system of equations that can be checked, saved and evaluated."""
