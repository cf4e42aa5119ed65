"""One record, and all that is known of how it saw the flow. Importing this needs no PyTorch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np

from hiddenflow.base.names import ACCELERATION, STRESSES, VELOCITY
from hiddenflow.base.settings import LEARN, InstrumentSettings
from hiddenflow.data import Measurements, Record
from hiddenflow.data.preparation.summary import summarise
from hiddenflow.geometry import Shape, by_radius
from hiddenflow.instruments import noise
from hiddenflow.instruments.samples import Samples, hold_out, pick_samples

if TYPE_CHECKING:
    from hiddenflow.instruments.sight import Sight
    from hiddenflow.physics.physics import Limit, Physics
    from hiddenflow.physics.system import System

_DENSE = 0.7  # of a grid's nodes; with fewer, its differences say little of its noise
_ASSESSED = 2**15  # samples that give a misfit to about 1 %
_FRESH_NOISE = 1.5  # times the data's own, to show the bias of denoising as well as what it leaves

Flow = Callable[..., np.ndarray]  # a field's `evaluate`
Kind = TypeVar("Kind", bound=type["Instrument"])
KINDS: dict[str, type["Instrument"]] = {}


class Recorder(NamedTuple):
    """A record as it was read, with a survey of it."""

    name: str
    record: Record
    data: Measurements


class Comparison(NamedTuple):
    """Some frames of a recorder, what it would have recorded of a fit, the samples held out, and its noise."""

    data: Measurements
    fitted: dict[str, np.ndarray]
    held: np.ndarray
    noise: float


def register(kind: str) -> Callable[[Kind], Kind]:
    """Make a class the instrument for `kind: NAME`."""

    def add(cls: Kind) -> Kind:
        KINDS[kind] = cls
        return cls

    return add


@register("points")
@dataclass
class Instrument:
    """An instrument that reports fields at points, or their means around points.

    `data` is the part of `record` that is in memory: a survey of it, or one window. A probe has too few positions to
    show a region, and `coverage` is the share of the experiment's space and time that any other shows.
    `blur` and `offsets`, by time, are the nuisances as stated or as last learnt. `removed` are the offsets that were
    taken out of the record as it was read. `doubts` are signs in the record that a setting is wrong, and `needs` are
    the settings without which it shows no flow at all.

    A kind that records something other than a field lists it in `derived`, with the fields that it depends on, and
    computes it in `observe`. One that `is_reconstructed` works its record out from those of its `recorders`,
    improves it by the fit in `revised`, and answers to them in `comparisons`.
    """

    options: ClassVar[type[InstrumentSettings]] = InstrumentSettings
    derived: ClassVar[dict[str, tuple[str, ...]]] = {}
    is_reconstructed: ClassVar[bool] = False

    name: str
    settings: InstrumentSettings
    record: Record
    data: Measurements
    is_alone: bool = True
    is_probe: bool = False
    coverage: float = 1.0
    blur: float = 0.0
    offsets: dict[float, float] = field(default_factory=dict)
    removed: dict[float, float] = field(default_factory=dict)
    doubts: list["Limit"] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)

    @staticmethod
    def observe(flow: Mapping[str, Any]) -> dict[str, Any]:
        """The `derived` quantities from tensors of the fields, in the user's units."""
        return {}

    def can_compare(self, name: str, system: "System") -> bool:
        """Whether a `derived` quantity follows from the fields of these equations."""
        return set(self.derived[name]) <= set(system.fields)

    def sight(self, physics: "Physics", has_own_level: bool = True) -> "Sight":
        from hiddenflow.instruments.sight import Sight

        return Sight(self, physics, has_own_level)

    def revised(self, flow: Flow, physics: "Physics") -> Self:
        """With the data in memory as it appears in the light of `flow`."""
        return self

    def comparisons(self, flow: Flow, physics: "Physics", times: np.ndarray) -> dict[str, Comparison]:
        """For each of its `recorders` but itself, with `flow`, which holds during `times`."""
        return {}

    @property
    def recorders(self) -> list[Recorder]:
        return [Recorder(self.name, self.record, self.data)]

    def summaries(self) -> dict[str, dict[str, Any]]:
        """What `inspect` says of each of its recorders."""
        return {each.name: summarise(each.record, each.data) for each in self.recorders}

    def remarks(self) -> list[str]:
        """What a fit prints of it, beyond the summaries."""
        return [f"{doubt.text} {doubt.advice}" for doubt in self.doubts]

    @property
    def meaning(self) -> str:
        return " and ".join(self.recorded)

    @property
    def recorded(self) -> list[str]:
        return list(self.data.fields)

    @property
    def sees(self) -> list[str]:
        """The fields of the flow that its record depends on."""
        return list(dict.fromkeys(field for name in self.recorded for field in self.derived.get(name, (name,))))

    @property
    def scalars(self) -> list[str]:
        return [name for name in self.recorded if name not in (*VELOCITY, *STRESSES, *ACCELERATION)]

    @property
    def blurs(self) -> bool:
        return bool(self.settings.window or self.settings.blur)

    def label(self, name: str) -> str:
        """What a recorded quantity is called in losses, metrics and the verdict."""
        return name if self.is_alone else f"{self.name}.{name}"

    def describe(self) -> str:
        settings = self.settings
        parts = [f"{', '.join(self.recorded)} at {'probes' if self.is_probe else 'points'}"]
        if settings.window:
            parts = [f"{', '.join(self.recorded)} as means over windows of {settings.window:g}"]
        if settings.blur:
            parts.append("with a learnt blur" if settings.blur == LEARN else f"with a blur of {settings.blur:g}")
        if settings.offset is not None:
            parts.append(f"with {'learnt' if settings.offset == LEARN else 'stated'} offsets")
        return ", ".join(parts) + ("" if self.is_alone else f" ({self.name})")

    def changed(self, step: Callable[[Measurements], Measurements]) -> Self:
        """With `step` applied to its record, frame by frame."""
        if self.record.is_streamed:
            return replace(self, record=self.record.map(step), data=step(self.data))
        return replace(self, record=(record := self.record.map(step)), data=record.survey())

    def times_during(self, times: np.ndarray) -> np.ndarray:
        """Its own, from the first of `times` to the last."""
        own = self.record.times
        if not len(times):
            return own
        slack = 1e-6 * np.ptp(own)
        return own[(own >= times[0] - slack) & (own <= times[-1] + slack)]

    def during(self, times: np.ndarray, limit: float) -> Self | None:
        """Holding its samples of that period, thinned to about `limit`; None if it has none."""
        own = self.times_during(times)
        return replace(self, data=self.record.select(own, limit)) if len(own) or not len(times) else None

    def scaling(self, physics: "Physics") -> tuple[np.ndarray, np.ndarray]:
        """The offset and the unit of each recorded quantity. A derived one has the unit of its first field."""
        scales = physics.scales
        offsets = [0.0 if name in self.derived else scales.offset[name] for name in self.recorded]
        return np.array(offsets), np.array([scales.unit[self.derived.get(name, (name,))[0]] for name in self.recorded])

    def clear_of(self, solids: list[Shape], is_round: bool = False) -> Measurements:
        """Without the samples in solids, nor the vectors of a grid next to one, whose windows reach into it.

        A probe keeps all of its own, since it may lie on a wall.
        """
        from scipy import ndimage

        data = self.data
        if not solids or self.is_probe:
            return data
        positions = by_radius(data.positions()) if is_round else data.positions()
        inside = np.logical_or.reduce([solid.contains(positions) for solid in solids])
        if data.gridded:
            inside = inside.reshape(data.shape[-len(data.space) :])
            inside = ndimage.maximum_filter(inside, 3) if data.velocity else inside
        return data.without(inside)

    def samples(
        self, physics: "Physics", count: int, interest: np.ndarray | None, holds_out: bool, rng: np.random.Generator
    ) -> Samples:
        """About `count` samples in the fluid, drawn in proportion to `interest` at the nodes of a grid."""
        data = self.clear_of(physics.domain.solids, physics.domain.is_round)
        index = self._in_fluid(pick_samples(data, interest, count, rng), physics)
        (points, extents, values), (offsets, units) = self.as_seen(data, index, physics), self.scaling(physics)
        targets = (values - offsets) / units
        variances = np.zeros_like(targets)
        for name, std in data.std.items():
            column = self.recorded.index(name)
            variances[:, column] = (std.ravel()[index] / float(units[column])) ** 2
        held = hold_out(data, index, self.is_probe, rng) if holds_out else np.zeros((2, len(index)), bool)
        frames = np.searchsorted(data.times, data.points(index)[:, 0]) if len(data.times) else np.zeros(len(index))
        return Samples(physics.scales.to_network(data.axes, points), frames, targets, variances, extents, *held)

    def as_seen(self, data: Measurements, index: np.ndarray, physics: "Physics") -> tuple[np.ndarray, ...]:
        """The points of the samples at `index`, their `Samples.extents`, and the values that its sight should give."""
        return data.points(index), np.empty((len(index), 0)), data.values(index)

    def _in_fluid(self, index: np.ndarray, physics: "Physics") -> np.ndarray:
        positions = self.data.points(index)[:, -len(self.data.space) :]
        return index[(physics.domain.touches if self.is_probe else physics.domain.contains)(positions)]

    def frames(self, name: str, physics: "Physics", count: int | None = None) -> np.ndarray:
        """The first `count` frames (t, [z,] y, x) of a quantity in the network's units, with NaN outside the fluid."""
        offset, unit = (float(each[self.recorded.index(name)]) for each in self.scaling(physics))
        values = ((self.data.frames(name)[:count] - offset) / unit).astype(np.float32)
        values[:, ~physics.domain.contains(self.data.positions()).reshape(values.shape[1:])] = np.nan
        return values

    def noise_spectrum(self, name: str, physics: "Physics") -> np.ndarray:
        """Of `frames`."""
        count = noise.frames_needed(self.data.frames(name)[0].size) if physics.scope.resolves_time else 1
        return noise.noise_spectrum(self.frames(name, physics, count))

    def offsets_at(self, times: np.ndarray) -> np.ndarray:
        known, learnt = np.array(sorted(self.offsets.items()) or [(0.0, 0.0)]).T
        return np.interp(times, known, learnt)

    def reading(self, flow: Flow, physics: "Physics", points: np.ndarray) -> np.ndarray:
        """What it would record of `flow` at rows of ([t,] x, y[, z]), in the user's units: a column a quantity."""
        offsets, units = self.scaling(physics)
        values = offsets + units * self.sight(physics).read(flow, physics.scales.to_network(self.data.axes, points))
        if self.offsets:
            values[:, self.recorded.index(self.scalars[0])] += self.offsets_at(points[:, 0])
        return values

    def assess(self, name: str, flow: Flow, physics: "Physics", times: np.ndarray, error: float) -> tuple[float, float]:
        """A quantity's noise, and the misfit that noise does not explain, in the user's units.

        `error` is its RMS misfit, on held-out samples if there are any. `flow` holds during `times`.
        """
        data, column = self.data, self.recorded.index(name)
        unit, is_known = float(self.scaling(physics)[1][column]), np.isfinite(data.fields[name])
        if data.gridded and is_known.mean() > _DENSE and min(data.shape[-len(data.space) :]) > 8:
            level = unit * noise.rms(self.noise_spectrum(name, physics))
            beyond = max(0.0, error**2 - level**2) ** 0.5
            if name in VELOCITY:  # vectors are noisier where the flow is steep than in the quiet blocks
                beyond = min(beyond, unit * self._split_misfit(name, flow, physics, times)[1])
            return level, beyond
        level, shared = self._split_misfit(name, flow, physics, times)
        return unit * level, unit * shared

    def unexplained(self, flow: Flow, physics: "Physics") -> dict[str, float]:
        """The part of each quantity's misfit that neighbouring samples share, relative to its scale."""
        return {name: self._split_misfit(name, flow, physics, np.empty(0))[1] for name in self.recorded}

    def _split_misfit(self, name: str, flow: Flow, physics: "Physics", times: np.ndarray) -> tuple[float, float]:
        data, column = self.clear_of(physics.domain.solids, physics.domain.is_round), self.recorded.index(name)
        known = np.flatnonzero(np.isfinite(data.fields[name]))
        index = self._in_fluid(np.random.default_rng(0).permutation(known)[:_ASSESSED], physics)
        if len(times):
            index = index[np.isin(data.points(index)[:, 0], self.times_during(times))]
        points, unit = data.points(index), self.scaling(physics)[1][column]
        misfit = (self.reading(flow, physics, points)[:, column] - data.fields[name].ravel()[index]) / unit
        return noise.split_misfit(physics.scales.to_network(data.axes, points), misfit)

    def perturbed(self, whole: list[str], physics: "Physics", rng: np.random.Generator) -> Self:
        """With fresh noise on the quantities that must stay `whole`, and half the samples of the others.

        Either change makes a refit stray from the fit about as far as noise makes the fit stray from the truth.
        """
        data = self.data
        dropped, fields = rng.random(data.shape) < 0.5, dict(data.fields)
        for (name, values), unit in zip(data.fields.items(), self.scaling(physics)[1].tolist(), strict=True):
            if name not in whole:
                fields[name] = np.where(dropped, np.nan, values)
            elif noise.rms(spectrum := self.noise_spectrum(name, physics)) > noise.NEGLIGIBLE_NOISE:
                fresh = noise.fresh_noise(data.frames(name).shape, _FRESH_NOISE * unit * spectrum, rng)
                fields[name] = values + fresh.reshape(data.shape)
        return replace(self, data=replace(data, fields=fields))

    @cached_property
    def spacing(self) -> float:
        """The usual distance between its samples."""
        data = self.data
        extents = [np.ptp(data.coords[axis]) for axis in data.extended] or [0.0]
        return float((np.prod(extents) / (data.size / max(1, len(data.times)))) ** (1 / len(extents)))
