"""Measurements: one type for all of them, in SI units where those are known."""

from hiddenflow.data.container import Measurements, Provenance
from hiddenflow.data.record import Record
from hiddenflow.data.sources import open_record, read

__all__ = ["Measurements", "Provenance", "Record", "open_record", "read"]
