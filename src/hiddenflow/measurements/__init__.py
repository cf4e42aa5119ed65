"""Measurements: one type for all of them, in SI units where those are known."""

from hiddenflow.measurements.container import Measurements, Provenance
from hiddenflow.measurements.record import Record
from hiddenflow.measurements.sources import open_record, read

__all__ = ["Measurements", "Provenance", "Record", "open_record", "read"]
