"""Velocity, pressure and temperature from partial flow measurements.

run = hiddenflow.fit("temperature.npz", case="bos", fluid="air")
hiddenflow.load(run.path).predict(t=0.5, x=0.0, y=0.05)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hiddenflow.base.errors import HiddenflowError

if TYPE_CHECKING:
    from hiddenflow.data import read
    from hiddenflow.launching import fit
    from hiddenflow.output.report.page import write_report
    from hiddenflow.output.request import export
    from hiddenflow.results.analysis import body_force, plane_flow, probe_spectrum, surface_loads, time_statistics
    from hiddenflow.results.run import Run
    from hiddenflow.results.scoring import score
    from hiddenflow.results.storage import load
    from hiddenflow.resuming import add_uncertainty, resume

__all__ = [
    "HiddenflowError",
    "Run",
    "add_uncertainty",
    "body_force",
    "export",
    "fit",
    "load",
    "plane_flow",
    "probe_spectrum",
    "read",
    "resume",
    "score",
    "surface_loads",
    "time_statistics",
    "write_report",
]

_HOMES = {
    **dict.fromkeys(
        ("body_force", "plane_flow", "probe_spectrum", "surface_loads", "time_statistics"), "results.analysis"
    ),
    **dict.fromkeys(("add_uncertainty", "resume"), "resuming"),
    **{"export": "output.request", "fit": "launching", "load": "results.storage", "read": "data"},
    **{"Run": "results.run", "score": "results.scoring", "write_report": "output.report.page"},
}


def __getattr__(name: str) -> Any:
    """Import on first use: PyTorch takes seconds, and `hiddenflow --help` does not need it."""
    if name not in _HOMES:
        raise AttributeError(f"module 'hiddenflow' has no attribute {name!r}")
    return getattr(import_module(f"hiddenflow.{_HOMES[name]}"), name)
