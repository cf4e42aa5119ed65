"""Claim a folder for a run or an export, never taking one that holds something else."""

import itertools
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hiddenflow.errors import HiddenflowError

LOGS = "tensorboard"
CHECKPOINTS = "checkpoint"
_LOCK = ".lock"


def run_folder(name: str | None, overwrite: bool) -> Path:
    """Where a run will go, checked but not yet made."""
    if name is None:
        return unused(Path("outputs") / time.strftime("%Y-%m-%d_%H%M%S"))
    path = Path(name).expanduser()
    if is_unfinished(path) and not overwrite:
        raise HiddenflowError(f"{path} already holds a fit that is not finished; resume it, or set run.overwrite=true")
    is_run = (path / "run.json").exists() or is_unfinished(path)
    is_debris = (path / _LOCK).exists() and {entry.name for entry in path.iterdir()} <= {_LOCK, LOGS, CHECKPOINTS}
    if (is_run and overwrite) or (is_debris and not is_run):
        return path
    advice = "it is not a run, so run.overwrite does not apply"
    return require_empty(path, advice if overwrite else "choose another run.dir, or set run.overwrite=true")


def is_unfinished(path: Path) -> bool:
    return (path / CHECKPOINTS / "plan.pt").exists()


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the folder against other fits. The system lets go of it if this process dies."""
    from filelock import FileLock, Timeout

    path.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / _LOCK).acquire(blocking=False)
    except Timeout as error:
        raise HiddenflowError(f"{path} is in use by another fit") from error
    with held:
        yield


def require_empty(path: Path, advice: str) -> Path:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise HiddenflowError(f"{path} already exists and is not empty; {advice}")
    return path


def unused(path: Path) -> Path:
    """`path`, or the first of `path-2`, `path-3`, ... that does not exist."""
    candidates = itertools.chain([path], (path.with_name(f"{path.name}-{n}") for n in itertools.count(2)))
    return next(candidate for candidate in candidates if not candidate.exists())


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def remove_checkpoints(folder: Path) -> None:
    remove(folder / CHECKPOINTS / "plan.pt", folder / CHECKPOINTS)
