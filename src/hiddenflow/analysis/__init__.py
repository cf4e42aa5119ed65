"""Numbers that sum up a fitted flow: statistics, spectra, flows through planes, and forces."""

from hiddenflow.analysis.fluxes import plane_flow
from hiddenflow.analysis.forces import body_force
from hiddenflow.analysis.spectra import probe_spectrum
from hiddenflow.analysis.statistics import time_statistics

__all__ = ["body_force", "plane_flow", "probe_spectrum", "time_statistics"]
