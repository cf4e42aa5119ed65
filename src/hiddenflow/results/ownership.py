"""Which files of a run's folder hiddenflow wrote. No others are ever removed or replaced.

A run's own files are known by its `run.json`, checkpoints by their content, and logs by their names. The rest are
listed with their digests, so one that has been changed since belongs to the user.
"""

import hashlib
import json
import re
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hiddenflow.base.files import unused, write_atomically

HOME = ".hiddenflow"  # the lock, the list of files, and drafts
LOGS, LOG_SUFFIX = "tensorboard", ".hiddenflow"
CHECKPOINTS = "checkpoint"
UNCERTAINTY = "uncertainty.npz"
RUN_FILES = (
    *("run.json", "metrics.json", "config.yaml"),
    *("weights.npz", "domain.npz", "informed.npz", "sample.npz", UNCERTAINTY),
)


def is_run(folder: Path) -> bool:
    try:
        return {"format", "axes", "fields", "equations"} <= json.loads((folder / "run.json").read_bytes()).keys()
    except (OSError, ValueError, AttributeError):
        return False


def own_logs(folder: Path) -> list[Path]:
    return sorted((folder / LOGS).glob(f"events.out.tfevents.*{LOG_SUFFIX}"))


def own_checkpoints(folder: Path) -> list[Path]:
    return [path for path in _named_as_checkpoints(folder) if _is_checkpoint(path)]


def replaceable(folder: Path) -> set[Path]:
    """The run, and what was made from it by its fit and has not been changed."""
    return _unchanged(folder) | {folder / name for name in RUN_FILES if is_run(folder) and (folder / name).is_file()}


def in_the_way(folder: Path) -> list[Path]:
    """Others' files that have a name which a fit needs."""
    foreign = [] if is_run(folder) else [folder / name for name in RUN_FILES if (folder / name).exists()]
    foreign += [folder / name for name in (LOGS, CHECKPOINTS) if (folder / name).is_file()]
    foreign += [path for path in _named_as_checkpoints(folder) if not _is_checkpoint(path)]
    return sorted(set(foreign) - _unchanged(folder)) if foreign else []


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """An empty folder on the run's disk."""
    shutil.rmtree(draft := folder / HOME / "draft", ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def replace_run(folder: Path, draft: Path) -> list[Path]:
    """Put the files of `draft` in the place of the earlier run. Return the new names of any that a user had edited.

    A folder with `run.json` is whole, and the list names every file of ours at every moment.
    """
    old, listed = replaceable(folder), {name for name, _ in _entries(folder)}
    edited = {path for path in old - _unchanged(folder) if path.name in listed}
    new = {path: folder / path.name for path in sorted(draft.iterdir(), key=lambda path: path.name == "run.json")}
    arriving = _described(folder, new)
    _write_entries(folder, _described(folder, {path: path for path in old - edited}) + arriving)
    kept = []
    for path in sorted(old, key=lambda path: path.name != "run.json"):
        if path in edited:
            kept.append(path.rename(unused(path.with_stem(f"{path.stem}-edited"))))
        else:
            remove(folder, path)
    for source, target in new.items():
        source.replace(target)
    _write_entries(folder, arriving)
    return kept


def add(folder: Path, draft: Path) -> Path:
    """Move a file, or a folder of files, into the run: under another name if a user's file has its own."""
    sources, target = sorted(draft.iterdir()) if draft.is_dir() else [draft], folder / draft.name
    if draft.is_dir() and target.is_dir():
        is_taken = any((target / source.name).exists() for source in sources)
    else:
        is_taken = target.exists() and target.name not in RUN_FILES
    target = unused(target) if is_taken else target
    moves = {source: target / source.relative_to(draft) for source in sources}
    _write_entries(folder, _entries(folder) + _described(folder, moves))
    for source, destination in moves.items():
        destination.parent.mkdir(exist_ok=True)
        source.replace(destination)
    return target


def remove(folder: Path, *paths: Path) -> None:
    """Remove files, and the folders within the run that this leaves empty."""
    for path in paths:
        path.unlink(missing_ok=True)
        if path.parent != folder:
            with suppress(OSError):
                path.parent.rmdir()


def _named_as_checkpoints(folder: Path) -> list[Path]:
    """The plan comes first."""
    paths = (folder / CHECKPOINTS).glob("*.pt")
    return sorted((path for path in paths if re.fullmatch(r"plan|\d+", path.stem)), reverse=True)


def _is_checkpoint(path: Path) -> bool:
    """By the keys in its pickle, which is not loaded."""
    try:
        with zipfile.ZipFile(path) as archive:
            content = archive.read("archive/data.pkl")
    except (OSError, KeyError, zipfile.BadZipFile):
        return False
    keys = (b"fingerprint", b"spans") if path.stem == "plan" else (b"architecture", b"coefficients")
    return all(key in content for key in keys)


def _unchanged(folder: Path) -> set[Path]:
    listed = [(folder / name, digest) for name, digest in _entries(folder)]
    inside = [(path, digest) for path, digest in listed if path.resolve().is_relative_to(folder.resolve())]
    return {path for path, digest in inside if path.is_file() and _digest(path) == digest}


def _described(folder: Path, moves: dict[Path, Path]) -> list[tuple[str, str]]:
    return [(target.relative_to(folder).as_posix(), _digest(source)) for source, target in moves.items()]


def _entries(folder: Path) -> list[tuple[str, str]]:
    """Names and digests. A list that cannot be read shows nothing to be ours."""
    try:
        return [(str(name), digest) for name, digest in json.loads((folder / HOME / "files.json").read_bytes())]
    except (OSError, ValueError, TypeError):
        return []


def _write_entries(folder: Path, entries: list[tuple[str, str]]) -> None:
    write_atomically(folder / HOME / "files.json", json.dumps(entries).encode())


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
