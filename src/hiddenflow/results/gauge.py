"""Fix the constants that the equations leave free: the level of a hidden pressure, and of a hidden temperature."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hiddenflow.data.record import spread_evenly
from hiddenflow.fields import VALUES, Blend, Channels, Spline
from hiddenflow.geometry import Domain
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.physics.physics import Physics
from hiddenflow.physics.references import FREE_STREAM

# More points and levels give a truer mean between the frames, and take longer after every fit.
_POINTS = 2048
_LEVELS_PER_TIME_UNIT = 24
_QUIET_SHARE = 0.25  # of the fluid; more would reach into the flow, and less rests on a few points


@dataclass
class Gauge:
    """What is added to the network's fields, in the user's units.

    Raising T by `warming` adds a uniform buoyancy, which the pressure gradient `p_slope` balances.
    `p_levels` are the pressure's offsets at the times `p_times`.
    """

    warming: float
    p_slope: list[float]
    p_times: list[float]
    p_levels: list[float]
    description: list[str]

    def apply(self, fields: dict[str, np.ndarray], points: np.ndarray) -> None:
        """Correct `fields` at `points`, rows of ([t,] x, y[, z]), in place."""
        if "T" in fields:
            fields["T"] += self.warming
        if "p" in fields:
            level = self._levels.evaluate(points[:, :1])[0, :, 0] if len(self.p_times) > 1 else self.p_levels[0]
            fields["p"] += points[:, -len(self.p_slope) :] @ self.p_slope + level

    @cached_property
    def _levels(self) -> Spline:
        return Spline([np.array(self.p_times)], np.array(self.p_levels)[:, None])


def even_positions(domain: Domain) -> np.ndarray:
    """Spread through the fluid, and the same every time."""
    from scipy.stats import qmc

    positions = qmc.scale(
        qmc.Halton(domain.dim, scramble=False).fast_forward(1).random(16 * _POINTS), domain.box.lower, domain.box.upper
    )
    return positions[domain.contains(positions)][:_POINTS]


def fix_gauge(experiment: Experiment, field: Blend) -> Gauge:
    physics = experiment.physics
    positions, gauge = even_positions(physics.domain), Gauge(0.0, [0.0] * physics.domain.dim, [], [0.0], [])
    if "T" in physics.references.free:
        _anchor_temperature(gauge, experiment, field, positions)
    if "p" in physics.references.free:
        _level_pressure(gauge, experiment, field, positions)
    return gauge


def _anchor_temperature(gauge: Gauge, experiment: Experiment, field: Blend, positions: np.ndarray) -> None:
    physics = experiment.physics
    anchor, system, scales = physics.references.temperature, physics.system, physics.scales
    column = system.fields.index("T")
    if anchor and anchor.T is not None:
        times = spread_evenly(experiment.times, _POINTS) if len(experiment.times) else experiment.times
        found = _jets(physics, field, np.array([anchor.at]), times)[0, :, column]
        gauge.warming = anchor.T - scales.offset["T"] - scales.unit["T"] * float(found.mean())
        gauge.description.append(f"T: anchored to a mean of {anchor.T:g} at the probe {anchor.at}")
    else:
        points = experiment.at_random_times(np.tile(positions, (8, 1)), np.random.default_rng(0))
        value, *slopes = field.evaluate(points, _slopes(physics))[:, :, column]
        steepness = np.square(slopes).sum(axis=0)
        gauge.warming = -scales.unit["T"] * float(np.median(value[steepness <= np.quantile(steepness, _QUIET_SHARE)]))
        gauge.description.append(f"T: anchored by taking the quiet far field as ambient, {scales.offset['T']:g}")
    if buoyancy := buoyancy_per_kelvin(physics.coefficients):
        gauge.p_slope = [physics.coefficients.get("rho", 1.0) * gauge.warming * component for component in buoyancy]


def _level_pressure(gauge: Gauge, experiment: Experiment, field: Blend, positions: np.ndarray) -> None:
    physics, times = experiment.physics, experiment.times
    system, scales, reference = physics.system, physics.scales, physics.references.pressure
    if len(times) > 1:
        wanted = _LEVELS_PER_TIME_UNIT * np.ptp(times) / scales.unit["t"]
        times = np.linspace(times[0], times[-1], int(np.clip(wanted, 32, 2048 + 128 * len(field.windows))))
    weights, place = system.coordinates.volume(positions), "zero mean over the fluid"
    if reference:
        is_free = reference.at == FREE_STREAM
        positions = (
            free_stream(physics, field, experiment.times, positions) if is_free else np.array([reference.at], float)
        )
        weights, place = (
            np.ones(len(positions)),
            f"{reference.value:g} {'in the free stream' if is_free else f'at {reference.at}'}",
        )

    def level(time: np.ndarray) -> float:
        found = _jets(physics, field, positions, time)[0, :, : len(system.fields)]
        values = dict(zip(system.fields, scales.to_user(system.fields, found).T, strict=True))
        pressure = values["p"] + positions @ gauge.p_slope
        if reference and reference.speed is not None:  # by Bernoulli, what it would be at the stream's own speed
            square = sum(values[name] ** 2 for name in "uvw" if name in values)
            pressure += physics.coefficients.get("rho", 1.0) * (square - reference.speed**2) / 2
        return (reference.value if reference else 0.0) - float(np.average(pressure, weights=weights))

    gauge.p_times = times.tolist()
    gauge.p_levels = [level(times[number : number + 1]) for number in range(max(1, len(times)))]
    gauge.description.append(f"p: {place} at each time")


def free_stream(physics: Physics, field: Blend, times: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The positions where the velocity varies least, relative to itself. Dead water is even, but slow."""
    names = physics.system.velocity
    jets = _jets(physics, field, positions, spread_evenly(times, 8) if len(times) else times, _slopes(physics))
    velocity, *slopes = jets[:, :, list(map(physics.system.fields.index, names))]
    speed = np.linalg.norm(physics.scales.to_user(names, velocity), axis=1).reshape(-1, len(positions)).mean(axis=0)
    variation = np.linalg.norm(slopes, axis=(0, 2)).reshape(-1, len(positions)).mean(axis=0) / speed.clip(1e-30)
    return positions[variation <= np.quantile(variation, _QUIET_SHARE / 2)]


def _slopes(physics: Physics) -> Channels:
    return Channels(tuple(map(physics.system.axes.index, physics.system.space)))


def _jets(
    physics: Physics, field: Blend, positions: np.ndarray, times: np.ndarray, channels: Channels = VALUES
) -> np.ndarray:
    """At each of the positions, for each of the times in turn."""
    if len(times):
        positions = np.column_stack([np.repeat(times, len(positions)), np.tile(positions, (len(times), 1))])
    return field.evaluate(physics.scales.to_network(physics.system.axes, positions), channels)
