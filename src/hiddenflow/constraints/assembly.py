"""Choose the constraints of a problem, their points and their weights."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hiddenflow.constraints import weights
from hiddenflow.constraints.base import Constraint, resample
from hiddenflow.constraints.frames import MIN_NODES, Frames, prepare_frames
from hiddenflow.constraints.interior import PointwiseInteriorConstraint
from hiddenflow.constraints.objective import Objective
from hiddenflow.constraints.paths import PathConstraint, path_rows
from hiddenflow.constraints.pointwise import AmbientConstraint, PointwiseConstraint
from hiddenflow.errors import HiddenflowError
from hiddenflow.measurements.holdout import hold_out
from hiddenflow.model.channels import Channels
from hiddenflow.model.network import FieldNetwork
from hiddenflow.model.residuals import Residuals
from hiddenflow.names import STRESSES, VELOCITY
from hiddenflow.problem import Problem
from hiddenflow.region import clear_of

USEFUL_SLOPE = 0.1
PATH_SHARE = 0.875
FOCUS_SHARE = 0.8
DATA_SHARE = 0.375
_MIN_USABLE_SHARE = 0.1
_CHECKED_SAMPLES = 4096
_DISTRUSTED = 9  # times the median given variance; such samples would decide every check


@dataclass
class Samples:
    """Measurements in the network's units: one row each, NaN where a field is missing."""

    points: np.ndarray
    targets: np.ndarray


@dataclass
class Assembly:
    """The loss, its term for the measurements, and samples that the fit is and is not given.

    `in_held_frame` marks the held-out samples whose whole frame is held out, and `robust` the fields whose outliers
    are left to the loss.
    """

    objective: Objective
    measured: PointwiseConstraint
    seen: Samples
    held_out: Samples
    in_held_frame: np.ndarray
    robust: np.ndarray


def assemble(problem: Problem, network: FieldNetwork, batch: int, pool: int) -> Assembly:
    """`batch` is the number of residual points in a step, and `pool` the number that they are drawn from."""
    system, train = problem.system, problem.settings.train
    rng = np.random.default_rng(train.seed)
    automatic = train.method == "auto"
    frames = _usable_frames(problem, rng) if automatic else {}
    interest = {name: _interest(each) for name, each in frames.items()}
    value_batch = _multiple_of_16(batch * DATA_SHARE) if automatic else batch
    measured, seen, held_out, in_held_frame = _measurements(problem, frames, interest, value_batch, pool, rng)
    is_robust = automatic and problem.settings.prepare.reject_outliers
    checks = (
        seen,
        held_out,
        in_held_frame,
        np.array([is_robust and name in (*VELOCITY, *STRESSES) for name in problem.data.fields]),
    )
    on_values: list[Constraint] = [measured]
    if len(problem.walls):
        on_values.append(_no_slip(problem, _multiple_of_16(value_batch / 4), rng))
    if not system.equations:
        return Assembly(Objective(network, on_values, None, []), measured, *checks)

    channels = Channels.for_system(system)
    residuals = Residuals(system, problem.scales, problem.coefficients, channels, tuple(problem.settings.infer))
    paths: list[Constraint] = []
    for name, each in frames.items():
        rows = path_rows(each, interest[name], pool, rng)
        rows = rows[problem.domain.contains(problem.scales.to_user(system.space, rows[:, -3 - len(system.space) : -3]))]
        share = _multiple_of_16(batch * PATH_SHARE / len(frames))
        paths.append(PathConstraint(problem, name, each, residuals, rows, share))

    points = problem.at_random_times(problem.domain.sample_interior(pool, rng), rng)
    own = max(16, batch - sum(constraint.batch for constraint in paths))
    interior = PointwiseInteriorConstraint(residuals, points, weights.of_equations(problem, frames), own)
    if problem.needs_anchor:
        column = system.fields.index("T")
        on_values.append(AmbientConstraint("ambient", column, points, weights.AMBIENT, _multiple_of_16(batch / 4)))
    return Assembly(Objective(network, on_values, interior, paths), measured, *checks)


def follows_paths(problem: Problem) -> list[str]:
    """The measured, transported scalars that fill enough of a grid to be followed along paths."""
    data = problem.data
    if not data.gridded or min(len(data.coords[axis]) for axis in data.space) < MIN_NODES:
        return []
    names = [name for name in problem.system.transported() if name in data.fields]
    return [name for name in names if np.isnan(data.fields[name]).mean() < 0.9]


def _usable_frames(problem: Problem, rng: np.random.Generator) -> dict[str, Frames]:
    frames = {name: prepare_frames(problem, name, rng) for name in follows_paths(problem)}
    return {name: each for name, each in frames.items() if np.isfinite(each.steepness).mean() > _MIN_USABLE_SHARE}


def _interest(frames: Frames) -> np.ndarray:
    """How often to sample each node: partly evenly, and partly where the scalar's gradient can show motion."""
    slopes = np.where(np.isfinite(frames.steepness), frames.steepness, 0)
    slopes = ndimage.gaussian_filter(slopes, 1, axes=range(1, slopes.ndim))
    signal = slopes / (slopes + USEFUL_SLOPE**2 + np.quantile(slopes[:, ::2, ::2], 0.1) * 10)
    return 1 - FOCUS_SHARE + FOCUS_SHARE * signal / (signal.mean() or 1)


def _measurements(
    problem: Problem,
    frames: dict[str, Frames],
    interest: dict[str, np.ndarray],
    batch: int,
    pool: int,
    rng: np.random.Generator,
) -> tuple[PointwiseConstraint, Samples, Samples, np.ndarray]:
    data, scales, train = clear_of(problem.domain.solids, problem.data), problem.scales, problem.settings.train
    names = list(data.fields)
    frequency = data.measured.ravel()
    if interest:
        index = resample(frequency * sum(interest.values()).ravel(), pool, rng)  # type: ignore[union-attr]
    else:
        index = np.flatnonzero(frequency) if frequency.sum() <= 4 * pool else resample(frequency, 4 * pool, rng)
    index = rng.permutation(index)
    index = index[problem.domain.contains(data.points(index)[:, -len(data.space) :])]
    if not len(index):
        raise HiddenflowError("no measurement lies in the fluid; check geometry.bounds and geometry.solids")
    points = scales.to_network(data.axes, data.points(index))
    targets = scales.to_network(names, data.values(index))
    variances = np.zeros_like(targets)
    for name, std in data.std.items():
        variances[:, names.index(name)] = (std.ravel()[index] / scales.unit[name]) ** 2

    held, in_held_frame = hold_out(data, index, rng) if train.method == "auto" else np.zeros((2, len(index)), bool)
    constraint = PointwiseConstraint(
        [f"data_{name}" for name in names],
        [problem.system.fields.index(name) for name in names],
        points[~held],
        targets[~held],
        batch,
        tolerance=[weights.tolerance(problem, name, frames) for name in names],
        noise_gain=[weights.noise_gain(problem, name) for name in names],
        variances=variances[~held],
        zero=[-scales.offset[name] / scales.unit[name] if name in VELOCITY else 0.0 for name in names],
    )
    usual = np.ma.median(np.ma.masked_invalid(variances[:_CHECKED_SAMPLES]), axis=0).filled(0)
    targets = np.where(variances > _DISTRUSTED * usual, np.nan, targets)
    seen, held_out = (
        Samples(points[rows][:_CHECKED_SAMPLES], targets[rows][:_CHECKED_SAMPLES]) for rows in (~held, held)
    )
    return constraint, seen, held_out, in_held_frame[held][:_CHECKED_SAMPLES]


def _no_slip(problem: Problem, batch: int, rng: np.random.Generator) -> PointwiseConstraint:
    velocity = problem.system.velocity
    points = problem.at_random_times(np.repeat(problem.walls, 8, axis=0), rng)
    at_rest = problem.scales.to_network(velocity, np.zeros((len(points), len(velocity))))
    columns = [problem.system.fields.index(name) for name in velocity]
    names = [f"wall_{name}" for name in velocity]
    return PointwiseConstraint(names, columns, points, at_rest, batch, [weights.FLOW_TOLERANCE] * len(velocity))


def _multiple_of_16(count: float) -> int:
    return 16 * max(1, round(count / 16))
