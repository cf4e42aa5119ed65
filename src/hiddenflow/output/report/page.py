"""Write the report: one self-contained page, and its figures and movie as files."""

import base64
import io
from collections.abc import Collection
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from PIL import Image

from hiddenflow.base.files import require_empty, unused
from hiddenflow.base.names import position_label
from hiddenflow.base.settings import SHORT_FORM
from hiddenflow.base.shells import command_line
from hiddenflow.data.preparation.summary import describe_all
from hiddenflow.data.record import spread_evenly
from hiddenflow.output.plane import Plane
from hiddenflow.output.report import maps, plots
from hiddenflow.results.kept import FRAMES, Sample
from hiddenflow.results.run import Run
from hiddenflow.results.storage import saved_settings
from hiddenflow.results.trust.verdict import evidence_lines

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
    times = _spread_over(next((sample.data.times for sample in run.samples.values()), run.times), FRAMES)
    sections = _film_sections(run, times, target) + _still_sections(run, target)
    diagnostics, verdict = run.diagnostics, run.diagnostics.verdict
    summaries = {name: facts.data for name, facts in diagnostics.instruments.items()}
    page = Environment(loader=PackageLoader("hiddenflow.output.report", "."), autoescape=True).get_template("page.html")
    text = page.render(
        name=run.path.resolve().name,
        verdict=verdict
        and verdict.as_plain() | {"headline": verdict.headline, "lines": evidence_lines(verdict.evidence)},
        notes=[*run.physics.scope.notes, *run.gauge.description],
        times=[f"t = {position_label(time)} {run.unit('t')}" for time in times if len(times) > 1],
        sections=sections,
        data=describe_all(summaries or {"": diagnostics.data}) if diagnostics.data else [],
        parameters=_parameters(run),
        command=settings.get("given") and command_line(["hiddenflow", "fit", *_repeatable(settings["given"])]),
        extended=diagnostics.extended,
        from_arrays=_had_arrays(settings, summaries),
        version=version("hiddenflow"),
    )
    (target / "report.html").write_text(text, encoding="utf-8")
    return target / "report.html"


def _film_sections(run: Run, times: list[float], folder: Path) -> list[Section]:
    planes = [Plane.of(run, time, run.check_quantities(None)) for time in times]
    trust = "Where the measurements bear on the hidden fields"
    trust += ", and each field's standard deviation." if run.spread else ". `hiddenflow uncertainty` adds error bars."
    films = {"fields": ("The flow", "Grey is outside the measured fluid.", maps.field_film(run, planes))}
    text = "A difference that looks like noise is a good sign; one that shows the flow's pattern is not."
    films = {
        name: (title, text, maps.comparison_film(run, sample, times))
        for name, title, sample in _comparisons(run)
        if _makes_map(run, name, sample)
    } | films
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
    band = " Bands are 95 % intervals." if run.spread else ""
    figures = {"profiles": ("Profiles", f"In the middle of the record.{band}", plots.profiles(run, Plane.of(run)))}
    if run.domain.dim == 3:
        text = "They enclose a quarter and a twentieth of the volume."
        figures = {"surfaces": ("Iso-surfaces", text, plots.iso_surfaces(run))} | figures
    for name, title, sample in _comparisons(run):
        if not _makes_map(run, name, sample):
            figures[name] = (title, "Points on the line agree with the fit.", plots.parity(run, sample))
    figures["losses"] = ("Training", "Each term of the loss, as weighted.", plots.losses(run))
    sections = []
    for name, (title, text, figure) in figures.items():
        with Image.open(_save(figure, folder / name)) as picture:
            sections.append(Section(name, title, text, [_data_url(picture.convert("RGB").reduce(2))]))
    return sections


def _comparisons(run: Run) -> list[tuple[str, str, Sample]]:
    """The name, the title and the sample of each instrument's section."""
    if len(run.samples) == 1:
        return [("comparison", "Measurement and fit", sample) for sample in run.samples.values()]
    return [(f"comparison_{name}", f"Measurement and fit: {name}", sample) for name, sample in run.samples.items()]


def _makes_map(run: Run, section: str, sample: Sample) -> bool:
    facts = run.diagnostics.instruments.get(section.removeprefix("comparison_"))
    return not (facts and facts.is_probe) and {"x", "y"} <= set(sample.data.extended)


def _had_arrays(settings: dict[str, Any], instruments: Collection[str]) -> bool:
    entries = {SHORT_FORM: settings.get("data", {})} | settings.get("instruments", {})
    return any(not (entries.get(name) or {}).get("path") for name in instruments or [SHORT_FORM])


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
    effort, numbers = run.diagnostics.effort, run.coefficients | run.diagnostics.numbers
    return {
        "Equations": ", ".join(run.system.equations) or "none",
        "Measured": ", ".join(run.observed),
        "Coefficients (SI)": ", ".join(f"{name} = {value:.5g}" for name, value in numbers.items()) or "none",
        "Scales": f"L = {run.scales.length:.4g} {run.unit('x')}, U = {run.scales.velocity:.4g} {run.unit('u')}",
        "Terms": "; ".join(run.diagnostics.terms or ["not recorded"]),
        "Network": run.field.describe(),
        "Training": f"{effort.steps} steps in {effort.seconds:.0f} s on {effort.device}",
    }
