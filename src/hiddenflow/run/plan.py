"""What a fit writes down before it starts, so that it can be taken up again."""

import copy
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hiddenflow.problem import Problem
from hiddenflow.run.fingerprint import fingerprint
from hiddenflow.run.ownership import CHECKPOINTS
from hiddenflow.settings import Settings
from hiddenflow.training.checkpoints import Checkpoints


def write_plan(folder: Path, problem: Problem, spans: list[tuple[int, int]], **more: Any) -> None:
    """All that a fit needs besides its data. Once this is written, it can be resumed."""
    plan: dict[str, Any] = {
        "settings": asdict(portable(problem.settings, folder)),
        "scales": asdict(problem.scales),
        "spans": spans,
    }
    plan["fingerprint"] = fingerprint(problem.record, problem.data)
    Checkpoints(folder / CHECKPOINTS).write("plan", plan | more)


def portable(settings: Settings, folder: Path) -> Settings:
    """With absolute paths, so that the fit can be resumed from any directory."""
    settings = copy.deepcopy(settings)
    settings.run.dir = str(folder)
    settings.data.path, settings.prepare.mask = _absolute(settings.data.path), _absolute(settings.prepare.mask)
    for solid in settings.geometry.solids:
        solid |= {"path": _absolute(solid["path"])} if "path" in solid else {}
    return settings


def _absolute(path: Any) -> Any:
    if isinstance(path, list):
        return list(map(_absolute, path))
    return path and str(Path(str(path)).expanduser().absolute())
