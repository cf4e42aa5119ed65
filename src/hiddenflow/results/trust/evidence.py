"""What can be measured of a fit without knowing the truth."""

import numpy as np
import sympy
import torch

from hiddenflow.fitting.effort import Misfit
from hiddenflow.fitting.residuals import magnitudes
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.instruments.instrument import Comparison
from hiddenflow.instruments.noise import rms
from hiddenflow.physics.coefficients import buoyancy_per_kelvin
from hiddenflow.physics.scales import amplitude
from hiddenflow.results.analysis.quadrature import at_time
from hiddenflow.results.diagnostics import Agreement, Evidence
from hiddenflow.results.run import Run

_POINTS = 8192  # give a residual to a few percent


def gather(run: Run, experiment: Experiment) -> Evidence:
    """`experiment` holds a survey of what the run was fitted to, with the nuisances as learnt."""
    rng = np.random.default_rng(0)
    times = rng.choice(run.times, _POINTS) if len(run.times) else np.nan
    points = at_time(run, times, run.domain.sample_interior(_POINTS, rng))
    determined = run.diagnose(points, ())["determined"]
    points = points[determined] if determined.mean() > 0.01 else points
    evidence = Evidence(*_misfits(run, experiment), relative_residuals(run.trained, points), float(determined.mean()))
    evidence.outlier_share = run.diagnostics.effort.outlier_share or 0.0
    if run.system.has_velocity:
        flow = run.local_flow(points)
        evidence.speed = rms(np.linalg.norm(flow.velocity, axis=0))
        if any(buoyancy := buoyancy_per_kelvin(run.coefficients)):
            force = np.outer(buoyancy, flow.fields["T"] - flow.fields["T"].mean())
            strength = rms(np.linalg.norm(force, axis=0))
            evidence.free_fall = float(np.sqrt(strength * run.scales.length))
            evidence.buoyant_work = float(
                (force * flow.velocity[: len(force)]).sum(axis=0).mean() / (strength * evidence.speed or 1)
            )
    return evidence


def relative_residuals(run: Run, points: np.ndarray) -> dict[str, float]:
    """Each equation's RMS residual over the RMS of its largest term.

    A nearly even or parallel flow leaves some equations with no terms to speak of. So components of momentum share
    their largest term, continuity's is at least a tenth of the largest gradient, and none counts as smaller than a
    tenth of its size at the flow's scales.
    """
    system = run.system
    if not system.equations:
        return {}
    flow = run.local_flow(points, run.residuals.channels)
    scaled, jets = torch.as_tensor(flow.points), torch.as_tensor(flow.jets).double()
    values = {sympy.Symbol(name): value.numpy() for name, value in run.residuals.symbols(scaled, jets).items()}
    sizes, usual = {}, magnitudes(system, run.scales, run.coefficients)
    for (name, residual), size in zip(system.equations.items(), usual, strict=True):
        terms = sympy.lambdify(list(values), sympy.Add.make_args(residual), "scipy", dummify=True)(*values.values())
        sizes[name] = max(0.1 * size, *map(rms, terms))
    sizes |= dict.fromkeys(system.momentum, max((sizes[name] for name in system.momentum), default=0.0))
    for name in system.continuity:
        sizes[name] = max(sizes[name], 0.1 * np.sqrt((flow.gradient**2).mean(axis=-1)).max())
    rows = zip(system.equations, run.residuals(scaled, jets).numpy(), strict=True)
    return {name: float(rms(row) / (sizes[name] or 1)) for name, row in rows}


def _misfits(run: Run, experiment: Experiment) -> tuple[dict[str, Agreement], dict[str, str]]:
    found, units = {}, {}
    for instrument in experiment.instruments:
        for name, unit in zip(instrument.recorded, instrument.scaling(run.physics)[1].tolist(), strict=True):
            if (misfit := run.diagnostics.effort.misfits.get(label := instrument.label(name), Misfit())).seen is None:
                continue  # a fit that was stopped may not have reached it
            error = misfit.held_points or misfit.seen
            noise, beyond = instrument.assess(name, run.field.trained.evaluate, run.physics, experiment.times, error)
            found[label] = Agreement(misfit.held_points, misfit.held_frames, noise, beyond / unit)
            units[label] = run.unit(name) or run.unit(instrument.derived.get(name, (name,))[0])
    for name, sample in run.samples.items():
        if sample.comparison:
            label = "displacement" if len(run.samples) == 1 else f"{name}.displacement"
            found[label], units[label] = _agreement(sample.comparison), "px"
    return found, units


def _agreement(compared: Comparison) -> Agreement:
    recorded, fitted = (np.array(list(each.values()), float) for each in (compared.data.fields, compared.fitted))
    is_known = np.isfinite(recorded).all(axis=0)
    misfit, held = (recorded - fitted)[:, is_known], compared.held[is_known]
    beyond = max(0.0, rms(misfit) ** 2 - compared.noise**2) ** 0.5
    return Agreement(
        rms(misfit[:, held]) if held.any() else None, None, compared.noise, beyond / amplitude(recorded[:, is_known])
    )
