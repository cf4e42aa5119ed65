"""What each command does. Imports are inside the functions, so a command pays only for what it uses."""

import json
import re
from pathlib import Path
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import AXES

_DEMO = ["case=bos", "fluid=air"]
_DEMO_STEPS = 3000  # a budget of steps gives the same answer on a slow machine, and one of seconds does not


def demo(overrides: list[str]) -> None:
    """Simulate a small 2-D plume, recover its flow from temperature alone, and print the error."""
    from hiddenflow.base.files import unused
    from hiddenflow.configure import configure
    from hiddenflow.results.folders import run_folder

    has_budget = any(override.startswith("train.max_") for override in overrides)
    budget = [] if has_budget else [f"train.max_steps={_DEMO_STEPS}"]
    settings = configure([*_DEMO, *budget, f"run.dir={unused(Path('outputs/demo'))}", *overrides])
    run_folder(settings.run.dir, settings.run.overwrite)
    print("Simulating a plume of warm air; the fit will see its temperature only.", flush=True)

    from hiddenflow.launching import fit_settings
    from hiddenflow.output.report.page import write_report
    from hiddenflow.results import scoring
    from hiddenflow.simulate.plume import Plume

    plume = Plume()
    truth = plume.record()
    run = fit_settings(settings, {name: truth[name] for name in "tyxT"})
    print("Errors against the simulation:", _percentages(scoring.score(run, truth, plume.ambient)))
    print("Writing the report.", flush=True)
    page = write_report(run)
    print(f"Look at the picture {run.path / 'overview.png'}, and open the report {page} in a browser.")


def inspect(overrides: list[str], dt: float | None, picture: Path | None, as_json: bool) -> None:
    """Print what is read from measurements or an experiment, what a fit still needs, and the command to run."""
    from hiddenflow import inspection

    settings = [word for word in overrides if re.match(r"\+*[\w.-]+=", word) and not Path(word[:255]).exists()]
    files = [
        word.removeprefix("data.path=") for word in overrides if word not in settings or word.startswith("data.path=")
    ]
    settings = [word for word in settings if not word.startswith("data.path=")]
    if dt is not None:
        settings.append(f"data.dt={dt}")
    found = inspection.inspect(files, settings, picture)
    print(json.dumps(found, indent=1) if as_json else inspection.as_text(found))


def fit(overrides: list[str], multirun: bool, config_dir: str | None, show: bool) -> None:
    """Fit a flow to measurements, and write the run and its ParaView series."""
    from hiddenflow.base.settings import as_yaml
    from hiddenflow.configure import configure
    from hiddenflow.configure.overrides import expand_sweep
    from hiddenflow.results.folders import run_folder

    jobs = [configure(each, config_dir) for each in (expand_sweep(overrides) if multirun else [overrides])]
    if show:
        print(*(as_yaml(settings.as_plain()) for settings in jobs), sep="---\n")
        return
    sweep = run_folder(None, False)
    for number, settings in enumerate(jobs):
        if multirun:
            settings.run.dir = str(Path(settings.run.dir or sweep) / str(number))
        run_folder(settings.run.dir, settings.run.overwrite)
        if settings.data.path is None and not settings.instruments:
            raise HiddenflowError("name the measurements, as in data.path=temperature.npz, or an experiment file")

    from hiddenflow.launching import fit_settings

    for settings in jobs:
        fit_settings(settings)


def resume(run: str, overrides: list[str], config_dir: str | None) -> None:
    """Finish a fit that was stopped or, given a budget, train a run further."""
    from hiddenflow import resuming

    resuming.resume_run(run, overrides, config_dir=config_dir)


def uncertainty(run: str, overrides: list[str], config_dir: str | None) -> None:
    """Estimate the uncertainty of every field, by refits that together cost at most twice the fit."""
    from hiddenflow import resuming

    found = resuming.add_uncertainty(run, *overrides, config_dir=config_dir)
    print(f"{found.path} now gives", ", ".join(f"{name}_std" for name in found.system.fields))


def report(run: str, out: str | None) -> None:
    """Write one HTML page that shows a run and how far to trust it, with its figures and a movie."""
    from hiddenflow.output.report.page import write_report
    from hiddenflow.results.storage import load

    print(write_report(load(run), out))


def analyse(
    run: str,
    probe: list[float] | None,
    plane: dict[str, float] | None,
    force: list[float] | None,
    surface: str | None,
    **given: Any,
) -> None:
    """Print a probe's spectrum, the flow through a plane, the force on a body or the loads on a surface, as JSON."""
    from hiddenflow.results import analysis
    from hiddenflow.results.storage import load

    def options(*names: str) -> dict[str, Any]:
        if unused := [name for name, value in given.items() if value is not None and name not in names]:
            raise HiddenflowError(f"--{unused[0]} does not apply here; this takes --{', --'.join(names)}")
        return {name: given[name] for name in names}

    if probe is not None:
        plain = analysis.probe_spectrum(load(run), probe, **options("length", "speed"))
    else:
        if plane is not None:
            found = analysis.plane_flow(load(run), *plane.popitem(), **options("times"))
        elif surface is not None:
            place = int(surface) if surface.isdecimal() else surface
            found = analysis.surface_loads(load(run), place, **options("times", "speed", "length", "difference"))
        else:
            body: dict[str, Any] = {"solid": int(*force)} if force is not None and len(force) < 2 else {"circle": force}
            found = analysis.body_force(load(run), **body, **options("times", "speed", "area"))
        means = {f"mean_{name}": each.mean() for name, each in found.items() if each.ndim and name not in AXES}
        plain = ({"verdict": found.verdict} if found.verdict else {}) | means | {"units": found.units} | found
    print(json.dumps(plain, default=lambda array: array.tolist()))


def study(name: str, overrides: list[str], out: Path | None) -> None:
    """Repeat one of the papers' experiments, on simulated data or your own, and write its table and figures."""
    from hiddenflow.studies.running import run_study

    print(run_study(name, overrides, out).read_text("utf-8"))


def export(run: str, out: str | None, **options: Any) -> None:
    """Write a run on a grid at any resolution and times, or as a table at probe points."""
    from hiddenflow.output import request
    from hiddenflow.results.storage import load

    print(request.export(load(run), out, **options))


def score(run: str, truth: str, ambient: float | None) -> None:
    """Print a run's relative errors against a known flow."""
    from hiddenflow.results import scoring
    from hiddenflow.results.storage import load

    print(_percentages(scoring.score(load(run), truth, ambient)))


def simulate(**options: Any) -> None:
    """Simulate a plume or a wake, and write what an experiment would measure and the whole truth."""
    from hiddenflow.simulate import writing

    print("wrote", *writing.simulate(**{name: value for name, value in options.items() if value is not None}))


def _percentages(errors: dict[str, float]) -> str:
    return " ".join(f"{name}={error:.2f}%" for name, error in errors.items())
