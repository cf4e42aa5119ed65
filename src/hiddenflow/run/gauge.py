"""Fix the constants that the equations leave free: the level of a hidden pressure, and of a hidden temperature."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hiddenflow.model.channels import Channels
from hiddenflow.model.timeline import Timeline
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.problem import Problem

_POINTS = 2048
_LEVELS_PER_TIME_UNIT = 24
_QUIET_SHARE = 0.25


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
            fields["p"] += points[:, -len(self.p_slope) :] @ self.p_slope + self._level(points[:, 0])

    def _level(self, times: np.ndarray) -> np.ndarray | float:
        if len(self.p_times) < 2:
            return self.p_levels[0]
        return self._spline(np.clip(times, self.p_times[0], self.p_times[-1]))

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.p_times, self.p_levels)


def fix_gauge(problem: Problem, timeline: Timeline, coefficients: dict[str, float]) -> Gauge:
    from scipy.stats import qmc

    box, scales = problem.domain.box, problem.scales
    positions = qmc.scale(qmc.Halton(len(box.lower), scramble=False).random(16 * _POINTS), box.lower, box.upper)
    positions = positions[problem.domain.contains(positions)][:_POINTS]
    gauge = Gauge(0.0, [0.0] * len(box.lower), [], [0.0], [])
    if problem.needs_anchor:
        _anchor_temperature(gauge, problem, timeline, positions, coefficients)
    if "p" in problem.hidden:
        times = problem.record.times
        if len(times) > 1:
            count = int(
                np.clip(
                    _LEVELS_PER_TIME_UNIT * np.ptp(times) / scales.unit["t"], 32, 2048 + 128 * len(timeline.windows)
                )
            )
            times = np.linspace(times[0], times[-1], count)
        hydrostatic = np.mean(positions @ gauge.p_slope)
        gauge.p_times = times.tolist()
        gauge.p_levels = [-_mean(problem, timeline, "p", positions, [t]) - hydrostatic for t in gauge.p_times or [0.0]]
        gauge.description.append("p: zero mean over the fluid at each time")
    return gauge


def _anchor_temperature(
    gauge: Gauge, problem: Problem, timeline: Timeline, positions: np.ndarray, coefficients: dict[str, float]
) -> None:
    anchor, system, scales = problem.settings.anchor, problem.system, problem.scales
    if anchor.at is not None and anchor.T is not None:
        gauge.warming = anchor.T - _mean(
            problem,
            timeline,
            "T",
            np.array([anchor.at]),
            problem.data.times[:: 1 + len(problem.data.times) // 2048].tolist(),
        )
        gauge.description.append(f"T: anchored to a mean of {anchor.T:g} at the probe {anchor.at}")
    else:
        points = problem.at_random_times(np.tile(positions, (8, 1)), np.random.default_rng(0))
        jets = timeline.evaluate(points, Channels(tuple(map(system.axes.index, system.space))))
        value, *slopes = jets[:, :, system.fields.index("T")]
        steepness = np.square(slopes).sum(axis=0)
        gauge.warming = -scales.unit["T"] * float(np.median(value[steepness <= np.quantile(steepness, _QUIET_SHARE)]))
        gauge.description.append(f"T: anchored by taking the quiet far field as ambient, {scales.offset['T']:g}")
    if buoyancy := buoyancy_per_kelvin(coefficients):
        gauge.p_slope = [coefficients.get("rho", 1.0) * gauge.warming * component for component in buoyancy]


def _mean(problem: Problem, timeline: Timeline, name: str, positions: np.ndarray, times: list[float]) -> float:
    system, scales = problem.system, problem.scales
    if "t" in system.axes:
        positions = np.column_stack([np.repeat(times, len(positions)), np.tile(positions, (len(times), 1))])
    values = timeline.evaluate(scales.to_network(system.axes, positions))[0, :, system.fields.index(name)]
    return scales.offset[name] + scales.unit[name] * float(values.mean())
