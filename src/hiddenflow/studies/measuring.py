"""The numbers and curves that the papers report of a reconstruction."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hiddenflow.data import Measurements, Record
from hiddenflow.data.record import every, spread_evenly
from hiddenflow.physics.region import covered_region
from hiddenflow.studies.design import Row
from hiddenflow.studies.inputs import Inputs, is_kept, kept_times
from hiddenflow.studies.interpolation import Interpolant, Predictor

Arrays = dict[str, np.ndarray]
_FRAMES = 8
_POINTS = 2**17
_NODES = 160
_PROBES = ((0.4, 0.5), (0.6, 0.6), (0.8, 0.4))  # as shares of the view
_PROBE_FRAMES = 40
LINES = (0.0, 0.6)  # in diameters from the middle of the view


@dataclass
class Bench:
    """Measures reconstructions of `inputs`. Without a truth, the reference is the data as it was measured."""

    inputs: Inputs
    diameter: float | None

    def __post_init__(self) -> None:
        self.record = self.inputs.truth or self.inputs.measured
        self.times = self.record.times
        self.time = self.times[len(self.times) // 2 :][:1]
        frame = self.record.select(self.time)
        self.covered = covered_region(frame)
        box = self.covered.bounds(len(frame.space))
        size, self.middle = (box.upper - box.lower)[:2], (box.lower + box.upper) / 2
        self.x, self.y = (np.linspace(box.lower[i], box.upper[i], round(_NODES * size[i] / size.max())) for i in (0, 1))
        self.probes = box.lower[:2] + size * np.array(_PROBES)
        self.lines = self.middle[1] + np.array(LINES) * (self.diameter or size[1] / 6)

    @cached_property
    def reference(self) -> Arrays:
        return self.curves(Interpolant(self.record))

    def curves(self, predict: Predictor) -> Arrays:
        """Each field as a `map`, on the `lines` across it, and at the `probes` over time; in 3-D at the middle z."""
        times = self.times[:_PROBE_FRAMES]
        places = {
            "map": (self.time, self.x, self.y[:, None]),
            "lines": (self.time, self.x, self.lines[:, None]),
            "probes": (times, *self.probes.T[:, :, None]),
        }
        return {f"{kind} {name}": a for kind, where in places.items() for name, a in self.at(predict, *where).items()}

    def at(self, predict: Predictor, times: np.ndarray, x: np.ndarray, y: np.ndarray) -> Arrays:
        """On the middle plane, with NaN where nothing was measured. The coordinates broadcast."""
        columns = np.broadcast_arrays(*([times] if len(self.times) else []), x, y, *self.middle[2:])
        points = np.stack([column.ravel() for column in columns], axis=1)
        inside = self.covered.contains(points[:, -len(self.middle) :])
        return {name: np.where(inside, a, np.nan).reshape(columns[0].shape) for name, a in predict(points).items()}

    def numbers(self, predict: Predictor, curves: Arrays, row: Row, ambient: float) -> dict[str, float]:
        found: dict[str, Any] = self._against_measurements(predict, row, ambient) | self._against_truth(predict)
        reference = self.reference
        if "map u" in reference and "map u" in curves:
            for line, ours, theirs in zip(LINES, curves["lines u"], reference["lines u"], strict=True):
                found[f"r at y={line:g}{'D' * bool(line)}"] = np.ma.corrcoef(np.ma.masked_invalid([ours, theirs]))[0, 1]
            found["SSIM"] = np.mean([_ssim(curves[f"map {name}"], reference[f"map {name}"]) for name in "uv"])
            found["probe MSE"] = np.nanmean(
                [(curves[f"probes {name}"] - reference[f"probes {name}"]) ** 2 for name in "uv"]
            )
        if "map v" in curves:
            found["peak v"] = np.nanmax(curves["map v"])
        if "map p" in curves:
            found["p range"] = np.nanmax(curves["map p"]) - np.nanmin(curves["map p"])
        if residuals := [values for name, values in curves.items() if name.startswith("map residual_momentum")]:
            found["momentum residual"] = np.nanmean(np.abs(residuals))
        return {name: float(value) for name, value in found.items()}

    def _against_measurements(self, predict: Predictor, row: Row, ambient: float) -> dict[str, float]:
        """On the frames or points that the row withheld, or on all if it withheld none."""
        record = self.inputs.measured
        unseen = np.setdiff1d(record.times, kept_times(record, row))
        data, points, values = _samples(record, unseen if len(unseen) else record.times)
        positions, withheld = points[:, -len(data.space) :], np.ones(len(points), bool)
        if row.share < 1:
            withheld = ~is_kept(positions[:, 0].copy(), positions[:, 1].copy(), row)
        elif row.nodes > 1 and data.gridded:
            given = every(data, row.nodes).coords
            withheld = ~np.all(
                [np.isin(column, given[axis]) for axis, column in zip(data.space, positions.T, strict=True)], 0
            )
        errors = _errors(
            predict, points[withheld], {name: a[withheld] for name, a in values.items()}, len(record.times)
        )
        found = {f"MSE {name}": np.mean(error**2) for name, error in errors.items()}
        for kind, level in (("kelvin", 0), ("excess", ambient)) if "T" in errors else ():
            found[f"T / {kind} %"] = 100 * np.linalg.norm(errors["T"]) / np.linalg.norm(values["T"][withheld] - level)
        return found

    def _against_truth(self, predict: Predictor) -> dict[str, float]:
        if self.inputs.truth is None:
            return {}
        _, points, values = _samples(self.record, self.times)
        errors, found = _errors(predict, points, values, len(self.times)), {}
        for title, names in (("velocity %", set("uvw") & set(errors)), ("pressure %", {"p"} & set(errors))):
            if names:
                true = [_less_frame_means(points, values[n], len(self.times)) if n == "p" else values[n] for n in names]
                found[title] = float(100 * np.linalg.norm([errors[name] for name in names]) / np.linalg.norm(true))
        return found

    def against_piv(self, predict: Predictor) -> tuple[dict[str, float], Arrays]:
        """Mean profiles of v across the middle of the PIV's view, and the last frame's vectors, from both."""
        piv = self.inputs.piv
        assert piv
        x, y = piv.coords["x"], piv.coords["y"]
        theirs = {name: piv.fields[name].reshape(-1, len(y), len(x)) for name in "uv"}
        ours = self.at(predict, spread_evenly(self.times, _FRAMES)[:, None, None], x, y[:, None])
        ours = {name: ours[name].reshape(-1, len(y), len(x)) for name in "uv"}
        means = [np.nanmean(side["v"][:, len(y) // 2], axis=0) for side in (ours, theirs)]
        difference = 100 * np.sqrt(np.nanmean((means[0] - means[1]) ** 2) / np.nanmean(means[1] ** 2))
        found = {
            "peak v": np.nanmax(ours["v"]),
            "PIV peak v": np.nanmax(theirs["v"]),
            "mean v profile against PIV %": difference,
        }
        curves = {
            f"{side} {name}": a for side, fields in (("slice", ours), ("piv", theirs)) for name, a in fields.items()
        }
        return {name: float(value) for name, value in found.items()}, curves


def _samples(record: Record, times: np.ndarray) -> tuple[Measurements, np.ndarray, Arrays]:
    data = record.select(spread_evenly(times, _FRAMES))
    index = np.random.default_rng(0).permutation(data.size)[:_POINTS]
    index = index[np.isfinite(data.values(index)).all(axis=1)]
    return data, data.points(index), dict(zip(data.fields, data.values(index).T.astype(float), strict=True))


def _errors(predict: Predictor, points: np.ndarray, values: Arrays, frames: int) -> Arrays:
    errors = {name: found - values[name] for name, found in predict(points).items() if name in values}
    return errors | ({"p": _less_frame_means(points, errors["p"], frames)} if "p" in errors else {})


def _less_frame_means(points: np.ndarray, values: np.ndarray, frames: int) -> np.ndarray:
    frame = np.unique(points[:, 0] * bool(frames), return_inverse=True)[1]
    return values - (np.bincount(frame, values) / np.bincount(frame))[frame]


def _ssim(found: np.ndarray, reference: np.ndarray) -> float:
    from skimage.metrics import structural_similarity

    extent = np.nanmax(reference) - np.nanmin(reference)
    _, local = structural_similarity(np.nan_to_num(found), np.nan_to_num(reference), data_range=extent, full=True)
    return float(local[np.isfinite(reference)].mean())
