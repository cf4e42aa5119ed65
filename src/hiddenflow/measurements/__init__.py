"""Measurements: one type for all of them, and the readers that make it."""

from hiddenflow.measurements.container import Measurements
from hiddenflow.measurements.sources import read

__all__ = ["Measurements", "read"]
