"""Claim a folder for a run or an export, never taking one that holds something else."""

import itertools
import shutil
import time
from pathlib import Path

from hiddenflow.errors import HiddenflowError

_RUN_FILES = ("run.json", "weights.npz", "domain.npz", "metrics.json", "config.yaml", "overview.png", "vtk")
LOGS = "tensorboard"


def run_folder(name: str | None, overwrite: bool) -> Path:
    """Where a run will go, checked but not yet made."""
    if name is None:
        return unused(Path("outputs") / time.strftime("%Y-%m-%d_%H%M%S"))
    path = Path(name).expanduser()
    if not overwrite:
        return require_empty(path, "choose another run.dir, or set run.overwrite=true")
    is_run = (path / "run.json").exists() or [entry.name for entry in path.glob("*")] == [LOGS]
    return path if is_run else require_empty(path, "it is not a run, so run.overwrite does not apply")


def require_empty(path: Path, advice: str) -> Path:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise HiddenflowError(f"{path} already exists and is not empty; {advice}")
    return path


def unused(path: Path) -> Path:
    """`path`, or the first of `path-2`, `path-3`, ... that does not exist."""
    candidates = itertools.chain([path], (path.with_name(f"{path.name}-{n}") for n in itertools.count(2)))
    return next(candidate for candidate in candidates if not candidate.exists())


def remove_old_run(path: Path, old_logs: list[Path]) -> None:
    """Delete what an earlier fit wrote, and nothing else."""
    for entry in [*(path / name for name in _RUN_FILES), *old_logs]:
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)
