"""Write files so that a crash or a full disk loses nothing that was there before."""

import itertools
import os
import shutil
from pathlib import Path

from hiddenflow.base.errors import HiddenflowError


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def require_space(folder: Path, size: float) -> None:
    free = shutil.disk_usage(
        next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    ).free
    if size > free:
        raise HiddenflowError(f"this needs about {size / 1e9:,.3g} GB, but {folder} has {free / 1e9:,.3g} GB free")


def require_empty(path: Path, advice: str) -> Path:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise HiddenflowError(f"{path} already exists and is not empty; {advice}")
    return path


def unused(path: Path) -> Path:
    """`name.ext`, or the first of `name-2.ext`, `name-3.ext`, ... that does not exist."""
    candidates = itertools.chain([path], (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2)))
    return next(candidate for candidate in candidates if not candidate.exists())
