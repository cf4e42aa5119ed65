"""What each command does. Imports are inside the functions, so a command pays only for what it uses."""

from pathlib import Path
from typing import Any

from hiddenflow.errors import HiddenflowError

_DEMO = ["case=bos", "fluid=air", "train.max_seconds=60"]


def demo(overrides: list[str]) -> None:
    """Simulate a small 2-D plume, recover its flow from temperature alone, and print the error."""
    from hiddenflow.configure import configure
    from hiddenflow.run.folders import run_folder, unused

    settings = configure([*_DEMO, f"run.dir={unused(Path('outputs/demo'))}", *overrides])
    run_folder(settings.run.dir, settings.run.overwrite)

    from hiddenflow import fitting
    from hiddenflow.run import scoring
    from hiddenflow.simulate.plume import Plume

    print("Simulating a plume of warm air; the fit will see its temperature only.", flush=True)
    plume = Plume()
    truth = plume.record()
    run = fitting.fit_settings(settings, {name: truth[name] for name in "tyxT"})
    print("Errors against the simulation:", _percentages(scoring.score(run, truth, plume.ambient)))


def inspect(files: list[str], dt: float | None) -> None:
    """Print what is read from measurement files."""
    from hiddenflow.measurements import read

    print(*read(files, dt=dt).describe(), sep="\n")


def fit(overrides: list[str], multirun: bool, config_dir: str | None, show: bool) -> None:
    """Fit a flow to measurements, and write the run and its ParaView series."""
    from hiddenflow.configure import configure, expand_sweep
    from hiddenflow.run.folders import run_folder

    jobs = [configure(each, config_dir) for each in (expand_sweep(overrides) if multirun else [overrides])]
    if show:
        print(*(settings.to_yaml() for settings in jobs), sep="---\n")
        return
    sweep = run_folder(None, False)
    for number, settings in enumerate(jobs):
        if multirun:
            settings.run.dir = str(Path(settings.run.dir or sweep) / str(number))
        run_folder(settings.run.dir, settings.run.overwrite)
        if settings.data.path is None:
            raise HiddenflowError("name the measurements, as in data.path=temperature.npz")

    from hiddenflow.fitting import fit_settings

    for settings in jobs:
        fit_settings(settings)


def export(run: str, out: str | None, **options: Any) -> None:
    """Write a run for ParaView at any resolution and times, or as a table at probe points."""
    from hiddenflow.output import request
    from hiddenflow.run.storage import load

    print(request.export(load(run), out, **options))


def score(run: str, truth: str, ambient: float | None) -> None:
    """Print a run's relative errors against a known flow."""
    from hiddenflow.run import scoring
    from hiddenflow.run.storage import load

    print(_percentages(scoring.score(load(run), truth, ambient)))


def simulate(folder: Path, noise: float, seed: int, **options: Any) -> None:
    """Simulate a 2-D plume, and write its temperature and the whole truth."""
    from hiddenflow.simulate.plume import Plume, write_plume

    plume = Plume(**{name: value for name, value in options.items() if value is not None})
    write_plume(plume, folder, noise, seed)
    print(f"Ra = {plume.rayleigh:.3g}; wrote {folder / 'temperature.npz'} and {folder / 'truth.npz'}")


def _percentages(errors: dict[str, float]) -> str:
    return " ".join(f"{name}={error:.2f}%" for name, error in errors.items())
