"""From pictures and videos to displacements."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from optics import dots, seen_through
from PIL import Image
from scipy import ndimage

from hiddenflow import HiddenflowError
from hiddenflow.base.settings import InstrumentSettings
from hiddenflow.data.displacements.tracking import Tracker
from hiddenflow.instruments.bos.camera import open_camera

SHAPE = (144, 160)
PATTERN = dots(SHAPE)
_rows, _columns = (np.indices(SHAPE) - np.array([72, 80])[:, None, None]) / 16
MOVED = -3 * np.array([_columns, _rows]) * np.exp(-(_columns**2 + _rows**2) / 2)
FRAMES = [seen_through(PATTERN, MOVED * strength).clip(0, 1) for strength in (1, 0.5)]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch):
    monkeypatch.setattr("hiddenflow.data.displacements.tracked.user_cache_path", lambda *_, **__: Path())


def error(found, axes, window, moved=MOVED):
    nodes = np.ix_(*(np.ceil(axes[axis]).astype(int) for axis in "yx"))
    return np.array([ndimage.uniform_filter(each, window)[nodes] for each in moved]) - found


def opened(path, reference="still.png", **settings):
    return open_camera("data", InstrumentSettings(path=path, reference=reference, **settings), path)


def as_bytes(picture):
    return (255 * picture).round().astype(np.uint8)


def save_png(name, picture):
    Image.fromarray(as_bytes(picture)).save(name)


def test_windows_hold_the_mean_motion_despite_flicker_vignetting_and_shake():
    tracker, moved = Tracker(PATTERN.astype(np.float32), 8), MOVED + np.array([2.3, -1.4])[:, None, None]
    lit = 0.1 + 0.7 * seen_through(PATTERN, moved) * (1 - 0.01 * (_columns**2 + _rows**2))
    errors = error(tracker.track(lit.astype(np.float32))[:2], tracker.axes, 8, moved)
    assert np.nanstd(errors) < 0.02 and abs(np.nanmean(errors)) < 0.005 and np.isfinite(errors[:, 1:-1, 1:-1]).all()


@pytest.mark.parametrize("is_in_reference", [False, True])
def test_saturated_and_blank_areas_give_no_vectors(is_in_reference):
    rng, pair = np.random.default_rng(0), np.array([PATTERN, FRAMES[0]], np.float32)
    for picture in pair[int(not is_in_reference) :]:
        picture[:40, :40], picture[-40:, :40] = 1, 0.3 + 0.01 * rng.standard_normal((40, 40))
    tracker = Tracker(pair[0], 8)
    errors = error(tracker.track(pair[1])[:2], tracker.axes, 8)
    assert np.isnan(errors[:, :7, :7]).all() and np.isnan(errors[:, -7:, :7]).all()
    assert np.isfinite(errors[..., 12:]).all() and np.nanquantile(np.abs(errors), 0.99) < 0.1


def write_video(name, frames):
    video = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"FFV1"), 25, SHAPE[::-1])
    for frame in frames:
        video.write(np.dstack([as_bytes(frame)] * 3))
    video.release()


def twelve_bits(picture):
    return (4095 * picture).round().astype(np.uint16)


@pytest.mark.parametrize(
    ("suffix", "save", "is_one_file"),
    [
        (".png", save_png, False),
        (".PNG", lambda name, a: cv2.imencode(".png", np.dstack([twelve_bits(a)] * 3))[1].tofile(name), False),
        (".bmp", lambda name, a: Image.fromarray(as_bytes(a)).convert("RGB").save(name), False),
        (".jpg", lambda name, a: Image.fromarray(as_bytes(a)).save(name, quality=95), False),
        (".tif", lambda name, a: tifffile.imwrite(name, twelve_bits(np.array(a)), compression="lzw"), True),
        (".avi", write_video, True),
    ],
)
def test_every_format_gives_the_same_displacements(suffix, save, is_one_file):
    Path("rün [1]").mkdir()
    save_png("still.png", PATTERN)
    for number, frames in enumerate([FRAMES] if is_one_file else FRAMES):
        save(f"rün [1]/frame{number + 9}{suffix}", frames)
    camera = opened("rün [1]", dt=0.1, window=8)
    assert camera.record.times == pytest.approx([0, 0.1]) and camera.size == SHAPE[::-1]
    for number, strength in enumerate((1, 0.5)):
        found = [camera.data.fields[name][number] for name in ("dx", "dy")]
        assert np.nanstd(error(found, camera.data.coords, 8, strength * MOVED)) < 0.025


def test_pictures_are_tracked_once_and_again_when_they_change(monkeypatch):
    for number, picture in enumerate([PATTERN, *FRAMES]):
        save_png(f"{number}.png", picture)
    calls, track = [], Tracker.track
    monkeypatch.setattr(Tracker, "track", lambda self, picture: calls.append(1) or track(self, picture))
    first, second = (opened("*.png", "0.png").data.fields["dx"] for _ in range(2))
    assert len(calls) == len(first) == 2 and np.array_equal(first, second, equal_nan=True)
    save_png("2.png", seen_through(PATTERN, 0.2 * MOVED).clip(0, 1))
    assert np.nanmax(opened("*.png", "0.png").data.fields["dx"][1]) < 0.5 * np.nanmax(first[1]) and len(calls) == 3


def cut_short(name):
    Path(name).write_bytes(Path(name).read_bytes()[: Path(name).stat().st_size // 2])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.png", lambda name: save_png(name, FRAMES[0][:100]), "160 x 100 pixels"),
        ("a.png", lambda name: Path(name).write_text("text"), "cannot identify"),
        ("a.png", lambda name: (save_png(name, FRAMES[0]), cut_short(name)), "(?i)truncated"),
        ("a.jpg", lambda name: (save_png(name, FRAMES[0]), cut_short(name)), "truncated|not a whole"),
        ("a.avi", lambda name: (write_video(name, FRAMES * 5), cut_short(name)), "not a whole video"),
        ("a.png", lambda name: save_png(name, dots(SHAPE, seed=1)), "same pattern"),
        ("a.png", lambda name: save_png(name, PATTERN), "no flow"),
    ],
)
def test_a_bad_picture_is_named(name, make, cause):
    save_png("still.png", PATTERN)
    make(name)
    with pytest.raises(HiddenflowError, match=cause) as refusal:
        opened(name)
    assert name in str(refusal.value)


def test_pictures_need_their_reference():
    save_png("a.png", FRAMES[0])
    with pytest.raises(HiddenflowError, match=r"data\.reference"):
        opened("a.png", None)
