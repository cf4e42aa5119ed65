"""Claim a folder for a fit, never taking one that holds something else."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.files import require_empty, unused
from hiddenflow.results.ownership import HOME, in_the_way, is_run, own_checkpoints, remove


def run_folder(name: str | None, overwrite: bool) -> Path:
    """Where a run will go, checked but not yet made. A fit that never got to a checkpoint does not hold its folder."""
    if name is None:
        return unused(Path("outputs") / time.strftime("%Y-%m-%d_%H%M%S"))
    path = Path(name).expanduser()
    if not (is_run(path) or is_unfinished(path) or (path / HOME).is_dir()):
        refusal = "it is not a run, so run.overwrite does not apply"
        return require_empty(path, refusal if overwrite else "choose another run.dir")
    require_room(path)
    if has_progress(path) and not overwrite:
        raise HiddenflowError(f"{path} already holds a fit that is not finished; resume it, or set run.overwrite=true")
    if is_run(path) and not overwrite:
        raise HiddenflowError(
            f"{path} already exists and holds a run; choose another run.dir, or set run.overwrite=true"
        )
    return path


def require_room(path: Path) -> None:
    if foreign := in_the_way(path):
        raise HiddenflowError(f"{foreign[0]} is damaged or not hiddenflow's, and a fit needs its name; move it away")


def is_unfinished(path: Path) -> bool:
    return any(file.stem == "plan" for file in own_checkpoints(path))


def has_progress(path: Path) -> bool:
    """Whether an unfinished fit has saved any weights."""
    return is_unfinished(path) and len(own_checkpoints(path)) > 1


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Hold the folder against other fits. The system lets go of it if this process dies."""
    from filelock import FileLock, Timeout

    (path / HOME).mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path / HOME / "lock").acquire(blocking=False)
    except Timeout as error:
        raise HiddenflowError(f"{path} is in use by another fit") from error
    with held:
        yield


def remove_checkpoints(folder: Path) -> None:
    remove(folder, *own_checkpoints(folder))
