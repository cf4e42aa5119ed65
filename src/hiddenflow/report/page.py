"""Write the report: one self-contained page, and its figures and movie as files."""

import base64
import io
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from PIL import Image

from hiddenflow.files import require_empty, unused
from hiddenflow.measurements.record import spread_evenly
from hiddenflow.names import position_label
from hiddenflow.output.plane import Plane
from hiddenflow.preparation.summary import describe
from hiddenflow.report import maps, plots
from hiddenflow.run.result import Run
from hiddenflow.run.sample import FRAMES
from hiddenflow.run.storage import saved_settings
from hiddenflow.shells import command_line
from hiddenflow.trust.verdict import evidence_lines, headline

_MOVIE_FRAMES = 40
_MILLISECONDS_A_FRAME = 100
_PAPER_DPI = 200


@dataclass
class Section:
    """`pictures` are data URLs: one for each position of the time slider, or just one."""

    name: str
    title: str
    text: str
    pictures: list[str]


def write_report(run: Run, folder: str | Path | None = None) -> Path:
    """Write into `folder`, by default a new one inside the run, and return the page."""
    target = unused(run.path / "report") if folder is None else require_empty(Path(folder), "choose another folder")
    settings = saved_settings(run.path) if (run.path / "config.yaml").exists() else {}
    target.mkdir(parents=True, exist_ok=True)
    times = _spread_over(run.sample.times if run.sample else run.times, FRAMES)
    sections = _film_sections(run, times, target) + _still_sections(run, target)
    verdict = run.metrics.get("verdict")
    page = Environment(loader=PackageLoader("hiddenflow.report", "."), autoescape=True).get_template("page.html")
    text = page.render(
        name=run.path.resolve().name,
        verdict=verdict and verdict | {"headline": headline(verdict), "lines": evidence_lines(verdict)},
        notes=[*run.regime.notes, *run.gauge.description],
        times=[f"t = {position_label(time)} {run.unit('t')}" for time in times if len(times) > 1],
        sections=sections,
        data=describe(run.metrics["data"]) if "data" in run.metrics else [],
        parameters=_parameters(run),
        command=settings.get("given") and command_line(["hiddenflow", "fit", *_repeatable(settings["given"])]),
        extended=run.metrics.get("extended"),
        from_arrays=not settings.get("data", {}).get("path"),
        version=version("hiddenflow"),
    )
    (target / "report.html").write_text(text, encoding="utf-8")
    return target / "report.html"


def _film_sections(run: Run, times: list[float], folder: Path) -> list[Section]:
    planes = [Plane.of(run, time, run.check_quantities(None)) for time in times]
    trust = "Where the measurements bear on the hidden fields"
    trust += ", and each field's standard deviation." if run.spread else ". `hiddenflow uncertainty` adds error bars."
    films = {"fields": ("The flow", "Grey is outside the measured fluid.", maps.field_film(run, planes))}
    if run.sample:
        text = "A difference that looks like noise is a good sign; one that shows the flow's pattern is not."
        films = {"comparison": ("Measurement and fit", text, maps.comparison_film(run, times))} | films
    films["uncertainty"] = ("Uncertainty", trust, maps.trust_film(run, planes))
    if run.system.equations:
        films["residuals"] = ("Residuals", "What is left of each equation.", maps.residual_film(run, planes))
    sections = []
    for name, (title, text, film) in films.items():
        sections.append(Section(name, title, text, list(map(_data_url, film.frames()))))
        _save(film.figure, folder / name)
    if len(run.times) > 1:
        moments = [
            Plane.of(run, time, [*{"vorticity"} & set(run.quantities)])
            for time in _spread_over(run.times, _MOVIE_FRAMES)
        ]
        first, *others = (
            frame.quantize(255, Image.Quantize.FASTOCTREE) for frame in maps.field_film(run, moments).frames()
        )
        first.save(
            folder / "movie.gif",
            save_all=True,
            append_images=others,
            duration=_MILLISECONDS_A_FRAME,
            loop=0,
            optimize=False,
        )
    return sections


def _still_sections(run: Run, folder: Path) -> list[Section]:
    band = " Bands are 95 % intervals." * bool(run.spread)
    figures = {"profiles": ("Profiles", f"In the middle of the record.{band}", plots.profiles(run, Plane.of(run)))}
    if run.domain.dim == 3:
        text = "They enclose a quarter and a twentieth of the volume."
        figures = {"surfaces": ("Iso-surfaces", text, plots.iso_surfaces(run))} | figures
    figures["losses"] = ("Training", "Each term of the loss, as weighted.", plots.losses(run))
    sections = []
    for name, (title, text, figure) in figures.items():
        with Image.open(_save(figure, folder / name)) as picture:
            sections.append(Section(name, title, text, [_data_url(picture.convert("RGB").reduce(2))]))
    return sections


def _spread_over(times: np.ndarray, count: int) -> list[float]:
    """At most `count` of the times, or one stand-in if there are none."""
    return spread_evenly(times, count).tolist() or [0.0]


def _save(figure: Figure, stem: Path) -> Path:
    figure.savefig(stem.with_suffix(".png"), dpi=_PAPER_DPI, pil_kwargs={"compress_level": 1})
    figure.set_layout_engine("none")
    figure.savefig(stem.with_suffix(".pdf"), dpi=_PAPER_DPI)
    return stem.with_suffix(".png")


def _data_url(picture: Image.Image) -> str:
    picture.save(buffer := io.BytesIO(), "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()


def _repeatable(overrides: list[str]) -> list[str]:
    return [override for override in overrides if not override.startswith("run.")]


def _parameters(run: Run) -> dict[str, str]:
    metrics, shape = run.metrics, run.timeline.windows[0].network.architecture
    numbers = run.coefficients | {name: metrics[name] for name in ("Re", "Pe", "Ri") if name in metrics}
    return {
        "Equations": ", ".join(run.system.equations) or "none",
        "Measured": ", ".join(run.observed),
        "Coefficients (SI)": ", ".join(f"{name} = {value:.5g}" for name, value in numbers.items()) or "none",
        "Scales": f"L = {run.scales.length:.4g} {run.unit('x')}, U = {run.scales.velocity:.4g} {run.unit('u')}",
        "Network": f"{shape['layers']} x {shape['width']}, {shape['activation']}; windows: {len(run.timeline.windows)}",
        "Training": f"{metrics['steps']} steps in {metrics['seconds']:.0f} s on {metrics['device']}",
    }
