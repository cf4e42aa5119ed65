"""The displacements in a series of pictures. Each file's are found once, and kept in the user's cache folder."""

import hashlib
import logging
import tempfile
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from platformdirs import user_cache_path
from tqdm import tqdm

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import DataSettings
from hiddenflow.data.container import Measurements, Provenance
from hiddenflow.data.displacements.pictures import frames_in, is_picture
from hiddenflow.data.displacements.tracking import Tracker, window_for
from hiddenflow.data.numbering import counted, time_files
from hiddenflow.data.readers.series import find_files
from hiddenflow.data.record import Part, Record
from hiddenflow.data.sources import PART_SIZE, STREAM_ABOVE

log = logging.getLogger(__name__)

_METHOD = 2  # changes with the tracker's results, so that the cache holds no older ones
_MOST_THREADS = 8  # each holds some thirty copies of a picture


@dataclass
class Tracked:
    """`size` is a picture's columns and rows."""

    record: Record
    window: int
    size: tuple[int, int]


def track_pictures(source: Any, settings: DataSettings) -> Tracked:
    """A reference that is among the pictures is left out of them, and several are averaged."""
    if settings.reference is None:
        raise HiddenflowError("pictures need the one without flow, as in data.reference=still.png")
    references = find_files(settings.reference, is_picture)
    taken = {path.resolve() for path in references}
    if not (files := [path for path in find_files(source, is_picture) if path.resolve() not in taken]):
        raise HiddenflowError("data.path names no picture but the reference")
    reference = _mean_picture(references)
    with naming(references[0]):
        tracker = Tracker(
            reference, 2 * max(2, round(settings.window / 2)) if settings.window else window_for(reference)
        )
    by_file = _cached(files, tracker)
    frames = [frame for each in by_file for frame in each]
    if len(frames) > len(files):  # a video's own rate is often that of its playback
        timing = counted(np.arange(len(frames)), settings.dt)
    else:
        timing = time_files(list(map(str, files)), settings)
    origin = Provenance("pictures", {"length": "px", "time": timing.unit}, {"time": timing.need} if timing.need else {})
    origin = replace(origin, is_plain=False, y_axis="down", remarks=(timing.remark,) if timing.remark else ())

    def load(numbers: np.ndarray) -> Measurements:
        dx, dy, deviation = np.stack([np.load(frames[number]) for number in numbers], axis=1)
        coords = {"t": timing.times[numbers]} | tracker.axes
        return Measurements(coords, {"u": dx, "v": dy}, {"u": deviation, "v": deviation}, origin)

    order, size = np.argsort(timing.times), int(np.prod([len(axis) for axis in tracker.axes.values()]))
    count = len(order) if size * len(order) <= STREAM_ABOVE / 8 else max(1, PART_SIZE // size)
    spans = [order[start : start + count] for start in range(0, len(order), count)]
    record = Record([Part(timing.times[span], partial(load, span)) for span in spans], timing.times[order], size)
    return Tracked(record, tracker.window, (reference.shape[1], reference.shape[0]))


def _mean_picture(paths: list[Path]) -> np.ndarray:
    total, count = np.zeros(()), 0
    for path in paths:
        with naming(path):
            for frame in frames_in(path):
                if count and frame.shape != total.shape:
                    raise HiddenflowError(f"its size differs from that of {paths[0]}")
                total, count = total + frame, count + 1
    return (total / count).astype(np.float32)


def _cached(files: list[Path], tracker: Tracker) -> list[list[Path]]:
    """For each file, one of displacements for each of its frames. They are known by content, and not by name."""
    root = user_cache_path("hiddenflow", appauthor=False, ensure_exists=True) / "displacements"
    setup = hashlib.sha256(
        f"{_METHOD} {tracker.window} {tracker.reference.shape}".encode() + tracker.reference.tobytes()
    )
    folders = []
    for path in files:
        with naming(path), path.open("rb") as file:
            folders.append(root / hashlib.file_digest(file, setup.copy).hexdigest()[:32])
    if missing := {folder: path for folder, path in zip(folders, files, strict=True) if not folder.is_dir()}:
        log.info("Finding the displacements in %d of the files, to keep in %s.", len(missing), root)
        root.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=root) as scratch:
            _track_all(missing, tracker, Path(scratch))
    return [sorted(folder.glob("*.npy")) for folder in folders]


def _track_all(files: dict[Path, Path], tracker: Tracker, scratch: Path) -> None:
    """A file's folder appears only once it is whole."""
    total = len(files) if len(files) > 1 else None
    with tqdm(total=total, desc="displacements", unit=" frames", disable=None, leave=False) as bar:
        for folder, number, found in _in_parallel(files, tracker):
            draft = scratch / folder.name
            if found is None:
                with suppress(OSError):  # another process got there first
                    draft.rename(folder)
                continue
            draft.mkdir(exist_ok=True)
            np.save(draft / f"{number:08}.npy", found)
            bar.update()


def _in_parallel(files: dict[Path, Path], tracker: Tracker) -> Iterator[tuple[Path, int, np.ndarray | None]]:
    """Each frame's folder, number and displacements in order, with None after a file's last."""

    def track(path: Path, frame: np.ndarray | None) -> np.ndarray | None:
        with naming(path):
            return None if frame is None else tracker.track(frame)

    def frames(path: Path) -> Iterator[np.ndarray | None]:
        with naming(path):
            yield from frames_in(path)
        yield None

    threads = min(_MOST_THREADS, cv2.getNumberOfCPUs())
    waiting: deque[tuple[Path, int, Future]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for folder, path in files.items():
            for number, frame in enumerate(frames(path)):
                waiting.append((folder, number, pool.submit(track, path, frame)))
                if len(waiting) > 2 * threads:
                    oldest = waiting.popleft()
                    yield *oldest[:2], oldest[2].result()
        yield from ((folder, number, job.result()) for folder, number, job in waiting)
