"""Save and open runs. A run holds JSON and plain arrays, so opening one executes nothing from it."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from hiddenflow.errors import HiddenflowError
from hiddenflow.geometry import Domain
from hiddenflow.measurements.sources import naming, read_arrays
from hiddenflow.model.network import FieldNetwork
from hiddenflow.physics.system import System
from hiddenflow.physics.trees import from_tree, plain_name, to_tree
from hiddenflow.run.gauge import Gauge
from hiddenflow.run.result import Run
from hiddenflow.scales import Scales

FORMAT = 1


def save(run: Run) -> None:
    """Write the run into its folder. `run.json` comes last, so a folder that has it is whole."""
    weights = {name: value.cpu().numpy() for name, value in run.network.layers.state_dict().items()}
    np.savez(run.path / "weights.npz", **weights)
    np.savez_compressed(run.path / "domain.npz", **run.domain.to_arrays())  # type: ignore[arg-type]
    (run.path / "metrics.json").write_text(json.dumps(run.metrics, indent=1))
    description = {
        "format": FORMAT,
        "axes": run.system.axes,
        "fields": run.system.fields,
        "observed": run.observed,
        "equations": {name: to_tree(residual) for name, residual in run.system.equations.items()},
        "coefficients": run.coefficients,
        "scales": asdict(run.scales),
        "network": run.network.architecture,
        "gauge": asdict(run.gauge),
        "times": run.times.tolist(),
        "spacing": run.spacing.tolist(),
    }
    (run.path / "run.json").write_text(json.dumps(description, indent=1))


def load(folder: str | Path) -> Run:
    """Open the run in `folder`, on the CPU."""
    path = Path(folder).expanduser()
    if not (path / "run.json").is_file():
        raise HiddenflowError(f"{path} is not a finished run: it has no run.json")
    with naming(path):
        try:
            return _load(path)
        except (KeyError, TypeError, RuntimeError) as error:
            raise HiddenflowError(f"the run is damaged ({str(error).splitlines()[0]})") from error


def _load(path: Path) -> Run:
    saved = json.loads((path / "run.json").read_text())
    if saved["format"] != FORMAT:
        raise HiddenflowError(f"the run has format {saved['format']} and this hiddenflow reads {FORMAT}; upgrade it")
    equations = {plain_name(name): from_tree(tree) for name, tree in saved["equations"].items()}
    network = FieldNetwork(**saved["network"])
    network.layers.load_state_dict({name: torch.as_tensor(w) for name, w in read_arrays(path / "weights.npz").items()})
    return Run(
        path=path,
        system=System(list(map(plain_name, saved["axes"])), list(map(plain_name, saved["fields"])), equations),
        coefficients=saved["coefficients"],
        scales=Scales(**saved["scales"]),
        domain=Domain.from_arrays(read_arrays(path / "domain.npz")),
        network=network,
        gauge=Gauge(**saved["gauge"]),
        observed=saved["observed"],
        times=np.array(saved["times"], float),
        spacing=np.array(saved["spacing"], float),
        metrics=json.loads((path / "metrics.json").read_text()),
    )
