"""The command line's grammar. It imports nothing heavy, so that `--help` and usage errors are immediate."""

import argparse
import logging
import sys
from pathlib import Path

from hiddenflow import commands
from hiddenflow.base.errors import HiddenflowError

_FIT_EXAMPLES = """examples:
  hiddenflow fit experiment.yaml train.max_seconds=600 run.dir=outputs/cup
  hiddenflow fit case=bos data.path=temperature.npz fluid=air train.max_seconds=600 run.dir=outputs/cup
  hiddenflow fit case=piv "data.path=run1/*.csv" data.dt=0.002 fluid=water run.dir=outputs/wake
  hiddenflow fit -m case=piv data.path=wake.csv fluid=water train.seed=0,1,2

cases: bos, piv, piv_continuity, mlp, espresso_paper, piv_paper_pinn1, piv_paper_pinn2, piv_paper_mlp
--show prints every setting; docs/configuration.md explains them."""


def main(arguments: list[str] | None = None) -> int:
    parser = _parser()
    options, extra = parser.parse_known_args(arguments)
    if extra and (not hasattr(options, "overrides") or any(word.startswith("-") for word in extra)):
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    if extra:  # overrides on both sides of an option
        options.overrides += extra
    log = logging.getLogger("hiddenflow")
    log.setLevel(logging.INFO)
    log.addHandler(handler := logging.StreamHandler(sys.stdout))
    values = vars(options)
    try:
        values.pop("command")(**values)
    except (HiddenflowError, OSError) as error:
        print("hiddenflow: error:", *str(error).split(), file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print("hiddenflow: interrupted", file=sys.stderr)
        return 128 + getattr(stop, "number", 2)
    finally:
        log.removeHandler(handler)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hiddenflow", description="Velocity, pressure and temperature from partial flow measurements."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, epilog: str | None = None) -> argparse.ArgumentParser:
        command = getattr(commands, name)
        subparser = subparsers.add_parser(
            name,
            help=command.__doc__,
            description=command.__doc__,
            epilog=epilog,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(command=command)
        return subparser

    demo = add("demo")
    demo.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="settings, as for fit")

    inspect = add("inspect")
    inspect.add_argument(
        "overrides", nargs="+", metavar="FILE", help="files, folders, globs or an experiment file; and settings"
    )
    inspect.add_argument("--picture", type=Path, metavar="PNG", help="save a picture of the middle frame")
    inspect.add_argument("--json", dest="as_json", action="store_true", help="print the same for scripts")
    inspect.add_argument("--dt", type=float, help="seconds between files that hold no time")

    fit = add("fit", _FIT_EXAMPLES)
    fit.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="an experiment file, and Hydra overrides")
    fit.add_argument("-m", "--multirun", action="store_true", help="fit every combination of comma-separated values")
    fit.add_argument("--config-dir", help="a folder with your own case/ or fluid/ presets and PDE modules")
    fit.add_argument("--show", action="store_true", help="print the settings and stop")

    for name, example in (("resume", "train.max_seconds=600"), ("uncertainty", "uncertainty.max_seconds=600")):
        again = add(name)
        again.add_argument("run")
        again.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help=f"such as {example} or data.path=...")
        again.add_argument("--config-dir", help="the folder of your own PDE modules, if the run uses any")

    report = add("report")
    report.add_argument("run")
    report.add_argument("--out", help="a new or empty folder (default: a new one inside the run)")

    analyse = add("analyse")
    analyse.add_argument("run")
    subject = analyse.add_mutually_exclusive_group(required=True)
    subject.add_argument("--probe", type=float, nargs="+", metavar="X", help="X Y [Z]")
    subject.add_argument("--plane", type=_plane, metavar="AXIS=VALUE")
    subject.add_argument("--force", type=float, nargs="*", metavar="N", help="a solid's number (0), or X Y [Z] RADIUS")
    subject.add_argument("--surface", nargs="?", const="0", help="a solid's number (0), or a face such as y_min")
    analyse.add_argument("--times", type=float, nargs="+", metavar="T", help="default: the measured ones")
    analyse.add_argument("--speed", type=float, help="of the free stream, for coefficients and the Strouhal number")
    analyse.add_argument("--length", type=float, help="for the Strouhal and Nusselt numbers")
    analyse.add_argument("--area", type=float, help="for the drag and lift coefficients; in 2-D, a width")
    analyse.add_argument("--difference", type=float, help="of temperature, for the Nusselt number")

    study = add("study", "docs/studies.md lists the studies; a name that is none of them prints the list")
    study.add_argument("name")
    study.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="size=full, data.path=..., or any setting of fit"
    )
    study.add_argument("--out", type=Path, help="the folder to start or continue in (default: outputs/studies)")

    export = add("export")
    export.add_argument("run")
    export.add_argument("--format", choices=("vtk", "netcdf", "matlab", "tecplot", "csv"), default="vtk")
    export.add_argument(
        "--quantities", nargs="*", metavar="NAME", help="derived ones, or all (default: vorticity residuals)"
    )
    export.add_argument("--mean", action="store_true", help="means over time and Reynolds stresses, as one frame")
    export.add_argument("--revolve", action="store_true", help="turn an axisymmetric run into a volume")
    export.add_argument("--out", help="a new or empty folder (default: a new one inside the run)")
    export.add_argument("--refine", type=float, help="points for each measured point, along each axis")
    export.add_argument("--times", type=float, nargs="+", metavar="T")
    export.add_argument("--frames", type=int, help="this many evenly spaced times")
    export.add_argument("--plane", type=_plane, metavar="AXIS=VALUE", help="one slice, such as z=0")
    export.add_argument(
        "--probe", dest="probes", type=float, nargs="+", action="append", metavar="X", help="X Y [Z]; repeatable"
    )

    score = add("score")
    score.add_argument("run")
    score.add_argument("truth")
    score.add_argument("--ambient", type=float, help="also score T, and the points more than 1 K above this")

    simulate = add("simulate")
    simulate.add_argument("folder", type=Path)
    simulate.add_argument("--flow", choices=("plume", "cup", "wake"), default="plume", help="2-D, 3-D, or a cylinder's")
    simulate.add_argument("--view", type=float, help="width of the cup's window, m")
    simulate.add_argument("--excess", type=float, help="heater temperature above ambient, K")
    simulate.add_argument("--sources", type=float, nargs="+", metavar="X", help="heater positions from the middle, m")
    simulate.add_argument("--width", type=float, help="heater radius, m")
    simulate.add_argument("--frames", type=int, help="frames at 50 Hz, or for the wake at 4 Hz")
    simulate.add_argument("--cells", type=int, help="grid cells across the simulated box, or across the cylinder")
    simulate.add_argument("--noise", type=float, default=0.0, help="noise added to T in K, or to the wake as a share")
    simulate.add_argument("--cameras", type=int, help="also write the displacements that this many BOS cameras see")
    simulate.add_argument("--pictures", action="store_true", help="write their pictures in place of displacements")
    simulate.add_argument("--seed", type=int, default=0)
    return parser


def _plane(text: str) -> dict[str, float]:
    axis, _, value = text.partition("=")
    return {axis: float(value)}
