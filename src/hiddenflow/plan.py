"""What a fit writes down before it starts, so that it can be taken up again."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from hiddenflow.base.settings import Settings
from hiddenflow.configure.experiment_file import with_paths
from hiddenflow.fitting.checkpoints import Checkpoints
from hiddenflow.problem import Problem
from hiddenflow.results.fingerprint import fingerprint_of
from hiddenflow.results.ownership import CHECKPOINTS


def write_plan(folder: Path, problem: Problem, spans: list[tuple[int, int]], **more: Any) -> None:
    """All that a fit needs besides its data. Once this is written, it can be resumed."""
    plan: dict[str, Any] = {
        "settings": portable(problem.settings, folder),
        "scales": asdict(problem.experiment.physics.scales),
        "spans": spans,
        "fingerprint": fingerprint_of(problem.experiment.instruments),
    }
    Checkpoints(folder / CHECKPOINTS).write("plan", plan | more)


def portable(settings: Settings, folder: Path) -> dict[str, Any]:
    """As plain data with absolute paths, so that the fit can be resumed from any directory."""
    plain = with_paths(settings.as_plain(), lambda name: str(Path(name).expanduser().absolute()))
    plain["run"]["dir"] = str(folder)
    return plain
