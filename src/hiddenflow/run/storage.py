"""Save and open runs. A run holds JSON and plain arrays, so opening one executes nothing from it."""

import io
import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hiddenflow.errors import HiddenflowError, naming
from hiddenflow.files import write_atomically
from hiddenflow.geometry import Domain, Mask
from hiddenflow.measurements.arrays import Arrays, to_arrays
from hiddenflow.measurements.container import Measurements, Provenance
from hiddenflow.model.detail import Detail
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.timeline import Timeline, Window
from hiddenflow.names import GRID_ORDER, SI
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import from_tree, plain_name, to_tree
from hiddenflow.preparation.regime import Regime
from hiddenflow.readers.npz import load_arrays
from hiddenflow.run import ownership
from hiddenflow.run.folders import is_unfinished, require_room
from hiddenflow.run.gauge import Gauge
from hiddenflow.run.informed import informed_region
from hiddenflow.run.result import Run
from hiddenflow.scales import Scales

log = logging.getLogger(__name__)

FORMAT = 2
_METRICS = ("steps", "seconds", "ended_by", "device", "history")  # every format has these


def save(run: Run, config: str) -> None:
    """Write the run beside any earlier one, then put it in that one's place."""
    require_room(run.path)
    had_uncertainty = (run.path / ownership.UNCERTAINTY).exists()
    with ownership.drafting(run.path) as draft:
        arrays = {"weights": _timeline_arrays(run.timeline), "domain": run.domain.to_arrays()}
        arrays |= {"informed": vars(run.informed)} | ({"sample": to_arrays(run.sample, False)} if run.sample else {})
        for name, named in arrays.items():
            write_atomically(draft / f"{name}.npz", _packed(named, compress=name != "weights"))
        texts = {"config.yaml": config, "metrics.json": json.dumps(run.metrics, indent=1)}
        for name, text in (texts | {"run.json": json.dumps(_description(run), indent=1)}).items():
            write_atomically(draft / name, text.encode())
        for path in ownership.replace_run(run.path, draft):
            log.warning("A file of the earlier run had been edited, and is kept as %s.", path)
    if had_uncertainty:
        log.warning("The earlier weights' uncertainty no longer applies; `hiddenflow uncertainty` estimates it anew.")


def save_uncertainty(run: Run) -> None:
    assert run.spread
    shape = np.array(json.dumps(run.spread.windows[0].network.architecture))
    with ownership.drafting(run.path) as draft:
        content = _packed(_timeline_arrays(run.spread) | {"network": shape}, compress=False)
        write_atomically(draft / ownership.UNCERTAINTY, content)
        ownership.add(run.path, draft / ownership.UNCERTAINTY)


def load(folder: str | Path) -> Run:
    """Open the run in `folder`, on the CPU."""
    path = Path(folder).expanduser()
    if not (path / "run.json").is_file():
        advice = "; `hiddenflow resume` continues its fit" * is_unfinished(path)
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
    return {
        **{"format": FORMAT, "axes": run.system.axes, "fields": run.system.fields, "observed": run.observed},
        "equations": {name: to_tree(residual) for name, residual in run.system.equations.items()},
        **{"coefficients": run.coefficients, "fluid": run.fluid, "units": run.units},
        **{"scales": asdict(run.scales), "gauge": asdict(run.gauge), "regime": asdict(run.regime)},
        "network": run.timeline.windows[0].network.architecture,
        "windows": [[window.start, window.end] for window in run.timeline.windows],
        **{"times": run.times.tolist(), "spacing": run.spacing.tolist()},
    }


def _load(path: Path) -> Run:
    saved, weights = json.loads((path / "run.json").read_text()), load_arrays(path / "weights.npz")
    if saved["format"] not in (1, FORMAT):
        raise HiddenflowError(f"the run has format {saved['format']} and this hiddenflow reads {FORMAT}; upgrade it")
    equations = {plain_name(name): from_tree(tree) for name, tree in saved["equations"].items()}
    system = System(list(map(plain_name, saved["axes"])), list(map(plain_name, saved["fields"])), equations)
    scales, domain = Scales(**saved["scales"]), Domain.from_arrays(load_arrays(path / "domain.npz"))
    metrics, times = json.loads((path / "metrics.json").read_text()), np.array(saved["times"], float)
    if missing := [key for key in _METRICS if key not in metrics]:
        raise HiddenflowError(f"the run is damaged: metrics.json has no {missing[0]}")
    if saved["format"] == 1:  # one window, SI units, and no sample
        ends = scales.to_network(["t"], times[[0, -1]]).tolist() if len(times) else [0.0, 0.0]
        saved |= {"windows": [ends], "units": dict(SI), "fluid": saved["coefficients"], "regime": {}}
        weights = {f"0.{depth}": layer for depth, layer in weights.items()}
    timeline = _timeline(saved["windows"], saved["network"], weights)
    if saved["format"] == 1:
        misfits = {name: metrics.get(f"misfit_seen/{name}", 0.0) for name in saved["observed"]}
        informed = informed_region(system, scales, domain.box, timeline, misfits, None)
    else:
        informed = Mask(**load_arrays(path / "informed.npz"))
    run = Run(
        *(path, system, saved["coefficients"], scales, domain, timeline, Gauge(**saved["gauge"]), saved["observed"]),
        *(times, np.array(saved["spacing"], float), metrics, saved["units"], saved["fluid"], Regime(**saved["regime"])),
        informed,
    )
    if (path / "sample.npz").exists():
        arrays = load_arrays(path / "sample.npz")
        coords = {axis: arrays[axis] for axis in GRID_ORDER if axis in arrays}
        std = {name: arrays[f"{name}_std"] for name in run.observed if f"{name}_std" in arrays}
        run.sample = Measurements(
            coords, {name: arrays[name] for name in run.observed}, std, Provenance(units=run.units)
        )
    if (path / ownership.UNCERTAINTY).exists():
        arrays = load_arrays(path / ownership.UNCERTAINTY)
        run.spread = _timeline(saved["windows"], json.loads(str(arrays["network"])), arrays)
    return run


def _timeline_arrays(timeline: Timeline) -> Arrays:
    """Named `window.layer`, and `window.detail` with its axes `window.axis0` and so on."""
    arrays: Arrays = {}
    for number, window in enumerate(timeline.windows):
        arrays |= {f"{number}.{depth}": layer for depth, layer in enumerate(window.network.weights())}
        if window.detail:
            arrays |= {f"{number}.axis{i}": axis for i, axis in enumerate(window.detail.axes)}
            arrays[f"{number}.detail"] = window.detail.values
    return arrays


def _timeline(spans: list[list[float]], shape: dict[str, Any], arrays: Arrays) -> Timeline:
    windows = []
    for number, (start, end) in enumerate(spans):
        network = FieldNetwork(**shape).holding([arrays[f"{number}.{depth}"] for depth in range(shape["layers"] + 1)])
        windows.append(Window(start, end, network))
        if (values := arrays.get(f"{number}.detail")) is not None:
            windows[-1].detail = Detail([arrays[f"{number}.axis{i}"] for i in range(values.ndim - 1)], values)
    return Timeline(windows)


def _packed(arrays: dict[str, Any], compress: bool) -> bytes:
    (np.savez_compressed if compress else np.savez)(buffer := io.BytesIO(), **arrays)
    return buffer.getvalue()
