"""The papers' kinds of figure, from the rows of a study."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from hiddenflow.output.drawing import colours, draw_arrows, draw_map, finish_map, label, panels
from hiddenflow.studies.measuring import LINES, Arrays, Bench

_MOST_ROWS = 10


@dataclass
class Outcome:
    labels: dict[str, str]
    numbers: dict[str, float]
    curves: Arrays

    @property
    def title(self) -> str:
        return ", ".join(f"{axis} {text}" if text[0].isdigit() else text for axis, text in self.labels.items() if text)


@dataclass
class Sheet:
    """`unit` gives the unit of a field or axis."""

    outcomes: list[Outcome]
    columns: list[str]
    bench: Bench
    unit: Callable[[str], str]

    def shown(self) -> dict[str, Arrays]:
        """The reference and the rows; of a long table, those that end it."""
        methods = len({outcome.labels.get("method") for outcome in self.outcomes})
        rows = self.outcomes[-(_MOST_ROWS if len(self.outcomes) <= _MOST_ROWS else methods) :]
        name = "truth" if self.bench.inputs.truth else "measured"
        return {name: self.bench.reference} | {outcome.title: outcome.curves for outcome in rows}

    def fields(self, names: str) -> list[str]:
        return [name for name in names if any(f"map {name}" in outcome.curves for outcome in self.outcomes)]

    def label(self, name: str) -> str:
        return label(name, self.unit(name))


def errors(sheet: Sheet) -> Figure:
    """Each error against the study's settings, with a line for each value of its last varying one."""
    columns = [name for name in sheet.columns if "MSE " in name or "%" in name]
    columns = [name for name in columns if any(name in outcome.numbers for outcome in sheet.outcomes)]
    axes_names = list(sheet.outcomes[0].labels)
    series = "activation" if "activation" in axes_names else axes_names[-1]
    figure = Figure(figsize=(4 * len(columns) + 1.5, 4), layout="constrained")
    for axes, column in zip(figure.subplots(1, len(columns), squeeze=False)[0], columns, strict=True):
        lines: dict[str, dict[str, float]] = {}
        for outcome in sheet.outcomes:
            setting = " x ".join(
                text for axis, text in outcome.labels.items() if text and axis not in (series, "method")
            )
            lines.setdefault(outcome.labels[series] or outcome.labels["method"], {})[setting] = outcome.numbers.get(
                column, np.nan
            )
        for name, line in lines.items():
            axes.semilogy(list(line), list(line.values()), marker="o", label=name)
        axes.set(title=column, xlabel=" x ".join(axis for axis in axes_names if axis not in (series, "method")))
        axes.tick_params(axis="x", rotation=45)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return figure


def maps(sheet: Sheet) -> Figure:
    return _maps(sheet, sheet.shown(), sheet.fields("uvpT" if "map T" not in sheet.bench.reference else "Tvp"))


def residuals(sheet: Sheet) -> Figure:
    names = [key[4:] for key in sheet.outcomes[0].curves if key.startswith("map residual_momentum")]
    return _maps(sheet, {outcome.title: outcome.curves for outcome in sheet.outcomes}, names)


def _maps(sheet: Sheet, shown: dict[str, Arrays], names: list[str]) -> Figure:
    x, y = sheet.bench.x, sheet.bench.y
    figure, grid = panels(len(shown), len(names), np.ptp(x), np.ptp(y))
    for column, name in zip(grid.T, names, strict=True):
        images = {
            title: _level(name, curves[f"map {name}"]) for title, curves in shown.items() if f"map {name}" in curves
        }
        style = colours(name, next(iter(images.values())))
        for axes, title in zip(column, shown, strict=True):
            if title in images:
                finish_map(axes, draw_map(axes, x, y, images[title], style), title, sheet.unit("x"), sheet.label(name))
            else:
                axes.remove()
    return figure


def _level(name: str, values: np.ndarray) -> np.ndarray:
    return values - np.nanmean(values) if name == "p" else values


def profiles(sheet: Sheet) -> Figure:
    """v and p across the view and up its centre line."""
    bench, cuts = sheet.bench, {"x": np.s_[len(sheet.bench.y) // 2], "y": np.s_[:, len(sheet.bench.x) // 2]}
    plots = [
        (f"map {name}", cut, getattr(bench, axis), axis, "")
        for name in sheet.fields("vp")
        for axis, cut in cuts.items()
    ]
    return _overlay(sheet, plots)


def lines(sheet: Sheet) -> Figure:
    plots = [
        (f"lines {n}", i, sheet.bench.x, "x", f"y = {y:g} D") for n in sheet.fields("uvp") for i, y in enumerate(LINES)
    ]
    return _overlay(sheet, plots)


def probes(sheet: Sheet) -> Figure:
    places = [f"x = {x:.3g}, y = {y:.3g}" for x, y in sheet.bench.probes]
    return _overlay(
        sheet, [(f"probes {n}", i, sheet.bench.times, "t", at) for n in "uv" for i, at in enumerate(places)]
    )


def _overlay(sheet: Sheet, plots: list[tuple]) -> Figure:
    """Each plot is the key of a curve, an index into it, its abscissa and that one's name, and a title."""
    rows = len({plot[0] for plot in plots})
    figure = Figure(figsize=(4.2 * len(plots) / rows + 2.2, 2.8 * rows), layout="constrained")
    grid, handles = figure.subplots(rows, len(plots) // rows, squeeze=False), {}
    for axes, (key, index, abscissa, axis, title) in zip(grid.flat, plots, strict=True):
        for number, (name, curves) in enumerate(sheet.shown().items()):
            if key in curves:
                values, style = _level(key[-1], curves[key])[index], f"C{number - 1}" if number else "k--"
                [handles[name]] = axes.plot(abscissa[: len(values)], values, style, zorder=2 if number else 3)
        axes.set(xlabel=sheet.label(axis), ylabel=sheet.label(key[-1]), title=title)
    figure.legend(handles.values(), handles, loc="outside right center", frameon=False)
    return figure


def vectors(sheet: Sheet) -> Figure:
    """Three moments of the PIV and of each fit, and v across the middle of the view at those moments."""
    piv = sheet.bench.inputs.piv
    assert piv
    x, y, first = piv.coords["x"], piv.coords["y"], sheet.outcomes[0].curves
    sides = {"PIV": (first["piv u"], first["piv v"])} | {
        o.title: (o.curves["slice u"], o.curves["slice v"]) for o in sheet.outcomes
    }
    figure, grid = panels(len(sides), 4, np.ptp(x), np.ptp(y))
    style = colours("speed", np.hypot(*sides["PIV"]))
    for (*row, last), (title, (u, v)) in zip(grid, sides.items(), strict=True):
        for axes, frame in zip(row, (0, len(u) // 2, -1), strict=True):
            image = draw_map(axes, x, y, np.hypot(u[frame], v[frame]), style)
            draw_arrows(axes, x, y, u[frame], v[frame], style["vmax"])
            finish_map(axes, image, title, sheet.unit("x"), label("speed", sheet.unit("u")))
            last.plot(x, v[frame, len(y) // 2])
        last.set(xlabel=sheet.label("x"), ylabel=sheet.label("v"))
    return figure


FIGURES = {draw.__name__: draw for draw in (errors, maps, residuals, profiles, lines, probes, vectors)}
