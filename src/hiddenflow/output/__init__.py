"""Write a run out: VTK series, probe tables and the overview picture."""
