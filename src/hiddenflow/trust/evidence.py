"""What can be measured of a fit without knowing the truth."""

from dataclasses import dataclass

import numpy as np
import sympy
import torch

from hiddenflow.analysis.quadrature import at_time
from hiddenflow.measurements import Measurements
from hiddenflow.measurements.noise import noise_spectrum
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.run.result import Run

_POINTS = 8192
_DENSE = 0.7
_NOISE_VALUES = 2**21


@dataclass
class Evidence:
    """`misfits` has, for each observed field, the RMS error on `held_points` and `held_frames`, the `noise`, and the
    `unexplained` part as a share of the field's scale. `residuals` are relative to each equation's largest term.

    `speed` is the RMS of the fit, `free_fall` the speed that its buoyancy would give, and `buoyant_work` the
    correlation of the two. All are taken where the fit is `determined`, which is that share of the fluid.
    """

    misfits: dict[str, dict[str, float | None]]
    residuals: dict[str, float]
    determined: float
    speed: float = 0.0
    free_fall: float = 0.0
    buoyant_work: float = 0.0


def gather(run: Run, data: Measurements) -> Evidence:
    """`data` is a survey of what the run was fitted to."""
    rng = np.random.default_rng(0)
    times = rng.choice(run.times, _POINTS) if len(run.times) else np.nan
    points = at_time(run, times, run.domain.sample_interior(_POINTS, rng))
    determined = run.diagnose(points, ())["determined"]
    points = points[determined] if determined.mean() > 0.01 else points
    evidence = Evidence(_misfits(run, data, rng), relative_residuals(run, points), float(determined.mean()))
    if run.system.has_velocity:
        flow = run.local_flow(points)
        evidence.speed = _rms(np.linalg.norm(flow.velocity, axis=0))
        if any(buoyancy := buoyancy_per_kelvin(run.coefficients)):
            force = np.outer(buoyancy, flow.fields["T"] - flow.fields["T"].mean())
            strength = _rms(np.linalg.norm(force, axis=0))
            evidence.free_fall = float(np.sqrt(strength * run.scales.length))
            evidence.buoyant_work = float((force * flow.velocity).sum(axis=0).mean() / (strength * evidence.speed or 1))
    return evidence


def relative_residuals(run: Run, points: np.ndarray) -> dict[str, float]:
    """Each equation's RMS residual over the RMS of its largest term.

    Components of momentum share their largest term, and continuity's is at least a tenth of the largest gradient, as
    a nearly parallel flow leaves some equations with no terms to speak of.
    """
    if not run.system.equations:
        return {}
    flow = run.local_flow(points, run.residuals.channels)
    scaled, jets = torch.as_tensor(run.scales.to_network(run.system.axes, points)), torch.as_tensor(flow.jets).double()
    values = {sympy.Symbol(name): value.numpy() for name, value in run.residuals.symbols(scaled, jets).items()}
    sizes: dict[str, float] = {}
    for name, residual in run.system.equations.items():
        terms = sympy.lambdify(list(values), sympy.Add.make_args(residual), "scipy", dummify=True)(*values.values())
        sizes[name.split("_")[0]] = max(sizes.get(name.split("_")[0], 0.0), *map(_rms, terms))
    if "continuity" in sizes:
        sizes["continuity"] = max(sizes["continuity"], 0.1 * np.sqrt((flow.gradient**2).mean(axis=-1)).max())
    rows = zip(run.system.equations, run.residuals(scaled, jets).numpy(), strict=True)
    return {name: float(_rms(row) / (sizes[name.split("_")[0]] or 1)) for name, row in rows}


def _misfits(run: Run, data: Measurements, rng: np.random.Generator) -> dict[str, dict[str, float | None]]:
    found = {}
    for name in run.observed:
        held = {kind: run.metrics.get(f"misfit_{kind}/{name}") for kind in ("held_points", "held_frames")}
        if data.gridded and np.isfinite(data.fields[name]).mean() > _DENSE and min(data.shape[-len(data.space) :]) > 8:
            frames = data.frames(name)
            frames = frames[: 1 if run.regime.separate_frames else max(5, _NOISE_VALUES // frames[0].size)]
            noise = _rms(noise_spectrum(frames - run.scales.offset[name]))
            error = held["held_points"] or run.metrics.get(f"misfit_seen/{name}", 0.0)
            unexplained = max(0.0, error**2 - noise**2) ** 0.5
        else:
            noise, unexplained = _split_misfit(run, data, name, rng)
        found[name] = held | {"noise": noise, "unexplained": unexplained / run.scales.unit[name]}
    return found


def _split_misfit(run: Run, data: Measurements, name: str, rng: np.random.Generator) -> tuple[float, float]:
    """The RMS of the misfit that neighbouring samples do not share, which is noise, and of the part that they do."""
    from scipy.spatial import KDTree

    index = rng.permutation(np.flatnonzero(np.isfinite(data.fields[name])))[: 4 * _POINTS]
    found = run.diagnose(points := data.points(index), ())
    misfit = (found[name] - data.fields[name].ravel()[index])[found["valid"]]
    if len(misfit) < 2:
        return 0.0, 0.0
    misfit = np.clip(misfit, -(limit := 4 * np.quantile(np.abs(misfit), 0.8) + run.scales.unit[name] / 2), limit)
    scaled = run.scales.to_network(run.system.axes, points[found["valid"]])
    pairs = KDTree(scaled).query(scaled, 2)[1]
    products = misfit[pairs].prod(axis=1)
    shared = max(0.0, products.mean() - 2 * products.std() / np.sqrt(len(products)))
    return float(max(0.0, np.mean(misfit**2) - max(0.0, products.mean())) ** 0.5), float(shared**0.5)


def _rms(values: np.ndarray | float) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
