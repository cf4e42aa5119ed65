"""The report's maps: each is drawn once, and then redrawn for other times."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from hiddenflow.base.names import IN_PIXELS, position_label
from hiddenflow.geometry import Box
from hiddenflow.output.drawing import colours, draw_arrows, draw_map, finish_map, flat, label, middle_plane, panels
from hiddenflow.output.plane import Plane, role
from hiddenflow.results.kept import Sample
from hiddenflow.results.run import Run

_DPI = 90
_COLUMNS = 3


@dataclass
class Panel:
    """One map at each time: (x, y, values), and perhaps the velocity to draw as arrows."""

    name: str
    title: str
    unit: str
    frames: list[tuple[np.ndarray, np.ndarray, np.ndarray]]
    style: dict[str, Any] = field(default_factory=dict)
    arrows: list[tuple[np.ndarray, np.ndarray]] | None = None


@dataclass
class Film:
    """A figure of panels. Its axes and colour bars are drawn once, as they take most of the time.

    The `view` is the run's box, in its unit, unless they are given.
    """

    run: Run
    panels: list[Panel]
    captions: list[str]
    view: Box | None = None
    length_unit: str | None = None

    def __post_init__(self) -> None:
        box, columns = self.view or self.run.domain.box, min(_COLUMNS, len(self.panels))
        self.figure, grid = panels(-(-len(self.panels) // columns), columns, *np.abs(box.upper - box.lower)[:2])
        self.figure.set_dpi(_DPI)
        self.axes = grid.ravel()[: len(self.panels)]
        for axes in grid.ravel()[len(self.panels) :]:
            axes.remove()
        for panel in self.panels:
            panel.style = panel.style or colours(panel.name, *(values for _, _, values in panel.frames))
        self.title = self.figure.suptitle(" ")
        self.artists = self._draw(len(self.captions) // 2)
        for axes, panel, image in zip(self.axes, self.panels, self.artists, strict=False):
            finish_map(axes, image, panel.title, self.length_unit or self.run.unit("x"), label(panel.name, panel.unit))
            axes.set(xlim=(box.lower[0], box.upper[0]), ylim=(box.lower[1], box.upper[1]))

    def frames(self) -> Iterator[Image.Image]:
        """A picture for each time. The figure is left showing the middle one."""
        canvas = FigureCanvasAgg(self.figure)
        self._clear()
        canvas.draw()
        self.figure.set_layout_engine("none")
        background = canvas.copy_from_bbox(self.figure.bbox)
        for number in range(len(self.captions)):
            canvas.restore_region(background)
            self.artists = self._draw(number)
            for artist in (*self.artists, self.title):
                self.figure.draw_artist(artist)
            yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            self._clear()
        self.artists = self._draw(len(self.captions) // 2)

    def _draw(self, number: int) -> list[Any]:
        self.title.set_text(self.captions[number] or " ")
        pairs = list(zip(self.axes, self.panels, strict=True))
        artists = [draw_map(axes, *panel.frames[number], panel.style) for axes, panel in pairs]
        for axes, panel in pairs:
            if panel.arrows:
                fastest = float(np.fmax.reduce(np.hypot(*np.swapaxes(panel.arrows, 0, 1)), None))
                artists.append(draw_arrows(axes, *panel.frames[number][:2], *panel.arrows[number], fastest))
        return artists

    def _clear(self) -> None:
        self.title.set_text(" ")
        for artist in self.artists:
            artist.remove()


def field_film(run: Run, planes: list[Plane]) -> Film:
    """The speed with arrows, the other fields, and the vorticity."""
    shown = []
    if run.system.has_velocity:
        speed = _panel(planes, "speed", run.unit("u"), lambda a: np.sqrt(sum(a[u] ** 2 for u in "uvw" if u in a)))
        speed.title, speed.arrows = (
            role(run, "u").replace("u", "velocity", 1),
            [(p.arrays["u"], p.arrays["v"]) for p in planes],
        )
        shown.append(speed)
    for name in [*run.system.fields, "vorticity_z"] if shown else run.system.fields:
        shown.append(_panel(planes, name, run.unit(name)))
        shown[-1].title = role(run, name) if name in run.system.fields else "vorticity"
    return Film(run, shown, [plane.caption for plane in planes])


def comparison_film(run: Run, sample: Sample, times: list[float]) -> Film:
    """For each quantity that an instrument recorded, a row of the measurement, the fit and their difference."""
    frames: dict[str, list[list[Any]]] = {name: [] for name in sample.data.fields}
    captions, is_picture = [], set(sample.data.fields) == set(IN_PIXELS)
    for time in times:
        plane = middle_plane(sample.data, time)
        found: dict[str, Any] = {"valid": True} if is_picture else run.diagnose(plane.points(np.arange(plane.size)), ())
        if sample.fitted:
            seen = middle_plane(replace(sample.data, fields=sample.fitted), time)
            found |= {name: values.ravel() for name, values in seen.fields.items()}
        for name, measured in plane.fields.items():
            fitted = np.where(found["valid"], found[name], np.nan)
            columns = (measured.ravel(), fitted, fitted - measured.ravel())
            frames[name].append([(plane.coords["x"], plane.coords["y"], flat(plane, values)) for values in columns])
        near = "=" if plane.gridded else "≈"
        captions.append(
            ", ".join(
                f"{a} {near} {position_label(plane.coords[a].mean())} {run.unit(a)}" for a in "tz" if a in plane.coords
            )
        )
    shown = []
    for name, rows in frames.items():
        given, fit, difference = map(list, zip(*rows, strict=True))
        style, unit = colours(name, *(values for _, _, values in fit)), run.unit(name)
        shown += [
            Panel(name, f"{name}: measured", unit, given, style),
            Panel(name, f"{name}: fit", unit, fit, style),
        ]
        shown.append(Panel("difference", f"{name}: fit less measured", unit, difference))
    x, y, box = sample.data.coords["x"], sample.data.coords["y"], run.domain.box
    if is_picture:  # with its first row on top
        return Film(run, shown, captions, Box(np.array([x[0], y[-1]]), np.array([x[-1], y[0]])), "px")
    if run.domain.is_round and x.min() < 0:
        box = Box(np.array([-box.upper[0], box.lower[1]]), box.upper)
    return Film(run, shown, captions, box)


def trust_film(run: Run, planes: list[Plane]) -> Film:
    """Where the fields are determined, and each one's standard deviation."""
    determined = _panel(planes, "determined", "")
    determined.title, determined.style = "poorly (0) or well (1) determined", {"cmap": "cividis", "vmin": 0, "vmax": 1}
    spreads = [_panel(planes, name, run.unit(name)) for name in planes[0].arrays if name.endswith("_std")]
    return Film(run, [determined, *spreads], [plane.caption for plane in planes])


def residual_film(run: Run, planes: list[Plane]) -> Film:
    shown = [_panel(planes, f"residual_{name}", run.unit(f"residual_{name}")) for name in run.system.equations]
    return Film(run, shown, [plane.caption for plane in planes])


def _panel(planes: list[Plane], name: str, unit: str, compute: Callable | None = None) -> Panel:
    frames = [(plane.x, plane.y, compute(plane.arrays) if compute else plane.arrays[name]) for plane in planes]
    return Panel(name, name.replace("_std", ": standard deviation").replace("residual_", ""), unit, frames)
