"""Save and open runs. A run holds JSON and plain arrays, so opening one executes nothing from it."""

import io
import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.files import write_atomically
from hiddenflow.base.names import GRID_ORDER
from hiddenflow.data.arrays import Arrays, to_arrays
from hiddenflow.data.container import Measurements, Provenance
from hiddenflow.data.readers.npz import load_arrays
from hiddenflow.fields import Blend, field_from
from hiddenflow.geometry import Domain, Mask
from hiddenflow.physics.coordinates import coordinates_from
from hiddenflow.physics.physics import Physics, Scope
from hiddenflow.physics.scales import Scales
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import from_tree, plain_name, to_tree
from hiddenflow.results import migration, ownership
from hiddenflow.results.diagnostics import Diagnostics
from hiddenflow.results.folders import is_unfinished, require_room
from hiddenflow.results.gauge import Gauge
from hiddenflow.results.informed import informed_region
from hiddenflow.results.kept import Sample
from hiddenflow.results.run import Run

log = logging.getLogger(__name__)

FORMAT = 4
_METRICS = ("steps", "seconds", "ended_by", "device", "history")  # every format has these


def save(run: Run, config: str) -> None:
    """Write the run beside any earlier one, then put it in that one's place."""
    require_room(run.path)
    had_uncertainty = (run.path / ownership.UNCERTAINTY).exists()
    with ownership.drafting(run.path) as draft:
        weights: Arrays = {}
        description = _description(run) | {"field": _without_arrays(run.field.state(), weights)}
        arrays = {"weights": weights, "domain": run.domain.to_arrays(), "informed": vars(run.informed)}
        arrays |= {"sample": _sample_arrays(run.samples)} if run.samples else {}
        for name, named in arrays.items():
            write_atomically(draft / f"{name}.npz", _packed(named, compress=name != "weights"))
        texts = {"config.yaml": config, "metrics.json": json.dumps(run.metrics, indent=1)}
        for name, text in (texts | {"run.json": json.dumps(description, indent=1)}).items():
            write_atomically(draft / name, text.encode())
        for path in ownership.replace_run(run.path, draft):
            log.warning("A file of the earlier run had been edited, and is kept as %s.", path)
    if had_uncertainty:
        log.warning("The earlier weights' uncertainty no longer applies; `hiddenflow uncertainty` estimates it anew.")


def save_uncertainty(run: Run) -> None:
    assert run.spread
    arrays: Arrays = {}
    state = np.array(json.dumps(_without_arrays(run.spread.state(), arrays)))
    with ownership.drafting(run.path) as draft:
        content = _packed(arrays | {"field": state}, compress=False)
        write_atomically(draft / ownership.UNCERTAINTY, content)
        ownership.add(run.path, draft / ownership.UNCERTAINTY)


def load(folder: str | Path) -> Run:
    """Open the run in `folder`, on the CPU."""
    path = Path(folder).expanduser()
    if not (path / "run.json").is_file():
        advice = "; `hiddenflow resume` continues its fit" if is_unfinished(path) else ""
        raise HiddenflowError(f"{path} is not a finished run: it has no run.json{advice}")
    with naming(path):
        try:
            return _load(path)
        except (LookupError, TypeError, AttributeError, RuntimeError) as error:
            raise HiddenflowError(f"the run is damaged ({str(error).splitlines()[0]})") from error


def saved_settings(folder: Path) -> dict[str, Any]:
    with naming(folder / "config.yaml"):
        try:
            return dict(yaml.safe_load((folder / "config.yaml").read_text("utf-8")))
        except (yaml.YAMLError, TypeError) as error:
            raise HiddenflowError("the file is damaged") from error


def _description(run: Run) -> dict[str, Any]:
    physics, system = run.physics, run.system
    return {
        **{"format": FORMAT, "axes": system.axes, "fields": system.fields, "observed": run.observed},
        "equations": {name: to_tree(residual) for name, residual in system.equations.items()},
        **{"coordinates": system.coordinates.state(), "coefficients": physics.coefficients, "fluid": physics.fluid},
        **{"units": physics.units, "scales": asdict(physics.scales), "gauge": asdict(run.gauge)},
        "scope": {key: value for key, value in vars(physics.scope).items() if key != "limits"},  # the verdict has those
        **{"times": run.times.tolist(), "spacing": run.spacing.tolist(), "unseen_pressure": run.unseen_pressure},
    }


def _load(path: Path) -> Run:
    saved, weights = json.loads((path / "run.json").read_text()), load_arrays(path / "weights.npz")
    if (version := saved["format"]) not in range(1, FORMAT + 1):
        raise HiddenflowError(f"the run has format {version} and this hiddenflow reads {FORMAT}; upgrade it")
    if version == 1:
        saved, weights = migration.from_format_1(saved, weights)
    if version <= 2:
        saved = migration.from_format_2(saved, weights)
    metrics = json.loads((path / "metrics.json").read_text())
    if missing := [key for key in _METRICS if key not in metrics]:
        raise HiddenflowError(f"the run is damaged: metrics.json has no {missing[0]}")
    physics, field = _physics(saved, load_arrays(path / "domain.npz")), _blend(_with_arrays(saved["field"], weights))
    diagnostics, observed = Diagnostics.from_plain(metrics), saved["observed"]
    if version == 1:
        scalars = (
            [name for name in observed if name != "p"] if set(physics.system.velocity).isdisjoint(observed) else []
        )
        informed = informed_region(physics, field, {name: metrics.get(f"misfit_seen/{name}", 0.0) for name in scalars})
    else:
        informed = Mask(**load_arrays(path / "informed.npz"))
    times, spacing = np.array(saved["times"], float), np.array(saved["spacing"], float)
    run = Run(path, physics, field, Gauge(**saved["gauge"]), diagnostics, observed, times, spacing, informed)
    run.unseen_pressure = saved["unseen_pressure"] if version > 3 else 0.0
    if (path / "sample.npz").exists():
        arrays = load_arrays(path / "sample.npz")
        run.samples = _samples(arrays if version > 2 else migration.sample_of_format_2(arrays), physics.units)
    if (path / ownership.UNCERTAINTY).exists():  # it may have been added by a later version
        arrays = load_arrays(path / ownership.UNCERTAINTY)
        state = (
            json.loads(str(arrays["field"]))
            if "field" in arrays
            else migration.spread_of_format_2(saved["windows"], arrays)
        )
        run.spread = _blend(_with_arrays(state, arrays))
    return run


def _physics(saved: dict[str, Any], domain: Arrays) -> Physics:
    equations = {plain_name(name): from_tree(tree) for name, tree in saved["equations"].items()}
    axes, fields = (list(map(plain_name, saved[key])) for key in ("axes", "fields"))
    system = System(axes, fields, equations, coordinates_from(saved["coordinates"]))
    scales, region = Scales(**saved["scales"]), Domain.from_arrays(domain, system.coordinates.is_round)
    return Physics(
        system, saved["coefficients"], saved["fluid"], saved["units"], scales, region, Scope(**saved["scope"])
    )


def _blend(state: dict[str, Any]) -> Blend:
    if not isinstance(field := field_from(state), Blend):
        raise TypeError("its field has no windows")
    return field


def _without_arrays(state: Any, arrays: Arrays) -> Any:
    """A field's state with each array moved to `arrays`, and its name there in its place."""
    if isinstance(state, np.ndarray):
        arrays[name := str(len(arrays))] = state
        return {"array": name}
    if isinstance(state, dict):
        return {key: _without_arrays(value, arrays) for key, value in state.items()}
    return [_without_arrays(item, arrays) for item in state] if isinstance(state, list) else state


def _with_arrays(state: Any, arrays: Arrays) -> Any:
    if isinstance(state, dict):
        return (
            arrays[state["array"]]
            if set(state) == {"array"}
            else {k: _with_arrays(v, arrays) for k, v in state.items()}
        )
    return [_with_arrays(item, arrays) for item in state] if isinstance(state, list) else state


def _sample_arrays(samples: dict[str, Sample]) -> Arrays:
    """Named `instrument.array` and `instrument.fitted.quantity`."""
    arrays: Arrays = {}
    for instrument, sample in samples.items():
        arrays |= {f"{instrument}.{name}": values for name, values in to_arrays(sample.data, flat=False).items()}
        arrays |= {f"{instrument}.fitted.{name}": values for name, values in (sample.fitted or {}).items()}
    return arrays


def _samples(arrays: Arrays, units: dict[str, str]) -> dict[str, Sample]:
    samples = {}
    for instrument in dict.fromkeys(key.partition(".")[0] for key in arrays):
        own = {key.partition(".")[2]: values for key, values in arrays.items() if key.startswith(f"{instrument}.")}
        coords = {axis: own.pop(axis) for axis in GRID_ORDER if axis in own}
        fitted = {key.removeprefix("fitted."): own.pop(key) for key in list(own) if key.startswith("fitted.")}
        std = {key.removesuffix("_std"): own.pop(key) for key in list(own) if key.endswith("_std")}
        samples[instrument] = Sample(Measurements(coords, own, std, Provenance(units=units)), fitted or None)
    return samples


def _packed(arrays: dict[str, Any], compress: bool) -> bytes:
    (np.savez_compressed if compress else np.savez)(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()
