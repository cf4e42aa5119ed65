"""Numbers that sum up a fitted flow: statistics, spectra, flows through planes, forces, and loads on surfaces."""

from hiddenflow.results.analysis.fluxes import plane_flow
from hiddenflow.results.analysis.forces import body_force
from hiddenflow.results.analysis.spectra import probe_spectrum
from hiddenflow.results.analysis.statistics import time_statistics
from hiddenflow.results.analysis.surfaces import surface_loads

__all__ = ["body_force", "plane_flow", "probe_spectrum", "surface_loads", "time_statistics"]
