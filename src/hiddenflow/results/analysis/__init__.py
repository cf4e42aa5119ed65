"""Numbers that sum up a fitted flow: statistics, spectra, flows through planes, and forces."""

from hiddenflow.results.analysis.fluxes import plane_flow
from hiddenflow.results.analysis.forces import body_force
from hiddenflow.results.analysis.spectra import probe_spectrum
from hiddenflow.results.analysis.statistics import time_statistics

__all__ = ["body_force", "plane_flow", "probe_spectrum", "time_statistics"]
