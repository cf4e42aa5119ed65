"""Refuse problems whose observed fields cannot determine the hidden ones."""

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data import Measurements
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.physics.system import System

_NEEDS_OBSERVED = {"alpha": "T", "beta": "T", "rho": "p"}


def check_fields(
    system: System, surveys: list[Measurements], observed: set[str], coefficients: dict[str, float]
) -> None:
    hidden = [name for name in system.fields if name not in observed]
    if ("t",) in system.derivatives and all(len(data.times) < 2 for data in surveys):
        raise HiddenflowError(
            "the data is one snapshot, and the equations need its change in time: "
            "set data.steady=true if the flow is steady"
        )
    unknowns = hidden if set(system.velocity) <= observed else system.fields
    if hidden and len(system.equations) < len(unknowns):
        raise HiddenflowError(f"{', '.join(system.equations)} alone cannot determine {', '.join(hidden)}")
    if hidden and observed == {"p"}:
        raise HiddenflowError("pressure alone cannot determine a flow: velocity or temperature must be measured too")
    if hidden and not observed & set(system.velocity):
        for name in observed - {"p"}:
            recorded = [data.fields[name] for data in surveys if name in data.fields]
            if recorded and all(np.nanmin(values) == np.nanmax(values) for values in recorded):
                raise HiddenflowError(f"{name} is the same everywhere, so it says nothing about the flow")
    for name in set(hidden) - {*system.velocity, "p"}:
        if sum(name in system.fields_in(equation) for equation in system.equations) < 2:
            raise HiddenflowError(f"{name} is not measured and does not act on the flow, so nothing determines it")
    if "T" in hidden and "beta" in coefficients and not any(buoyancy_per_kelvin(coefficients)):
        raise HiddenflowError("T is not measured and there is no buoyancy, so nothing determines it; use case=piv")


def check_inferred(names: list[str], observed: set[str], coefficients: dict[str, float]) -> None:
    allowed = [name for name in coefficients if name != "ambient" and not name.startswith("g_")]
    for name in names:
        if name not in allowed:
            raise HiddenflowError(f"infer: {name} cannot be learnt; these equations offer [{','.join(allowed)}]")
        if (needed := _NEEDS_OBSERVED.get(name)) and needed not in observed:
            raise HiddenflowError(f"infer: {name} cannot be determined unless {needed} is measured")
        if not coefficients[name]:
            raise HiddenflowError(f"infer: {name} must start from a value other than 0")
