"""One flow, written as each vendor's software would write it."""

from dataclasses import dataclass, field

import numpy as np

PIXEL, PULSE = 2e-4, 5e-4
CALIBRATED = {"pixel": PIXEL, "pulse": PULSE}


@dataclass
class Frame:
    """SI values on (y, x) with y ascending. `bad` vectors are invalid."""

    x: np.ndarray
    y: np.ndarray
    u: np.ndarray
    v: np.ndarray
    bad: np.ndarray

    @classmethod
    def random(cls, rows=5, columns=7, seed=0):
        rng = np.random.default_rng(seed)
        bad = np.zeros((rows, columns), bool)
        bad[1, 2] = True
        x, y = 16 * PIXEL * (1 + np.arange(columns)), 16 * PIXEL * np.arange(-rows, 0)
        return cls(x, y, *rng.uniform(0.1, 2, (2, rows, columns)) * [[[1]], [[-1]]], bad)

    def columns(self, length=1e-3, speed=1.0, gap=7.5, top_first=True, y_down=False, y_fastest=False):
        """x, y, u, v and bad, in the given units, with `gap` for bad values."""
        sign = -1 if y_down else 1
        x, y = np.meshgrid(self.x / length, sign * self.y / length)
        u, v = (np.where(self.bad, gap, each / speed) for each in (self.u, sign * self.v))
        arrays = [a[::-1] if top_first else a for a in (x, y, u, v, self.bad.astype(int))]
        return [(a.T if y_fastest else a).ravel() for a in arrays]


def rows(columns, separator):
    return "".join(separator.join(f"{value:.10g}" for value in row) + "\n" for row in zip(*columns, strict=True))


def davis_text(f):
    header = f'#DaVis 8.1.6 2D-vector 16 {len(f.y)} {len(f.x)} "position" "mm" "position" "mm" "velocity" "m/s"\n'
    return header + rows(f.columns(gap=0)[:4], "\t").replace(".", ",")


def davis_text_ascending(f):
    header = f'#DaVis 7.2 2D-vector 16 {len(f.y)} {len(f.x)} "" "mm" "" "mm" "" "m/s"\n'
    return header + rows(f.columns(gap=0, top_first=False)[:4], "\t")


def davis_dat(f):
    *values, bad = f.columns(gap=0)
    header = 'TITLE = "B00001"\nVARIABLES = "x", "y", "Vx", "Vy", "isValid"\n'
    return f'{header}ZONE T="Frame 0", I={len(f.x)}, J={len(f.y)}, F=POINT\n' + rows([*values, 1 - bad], " ")


def tsi(f, units=("mm", "m/s"), **scales):
    *values, bad = f.columns(gap=9.99e9, **scales)
    names = f'"X {units[0]}", "Y {units[0]}", "U {units[1]}", "V {units[1]}", "CHC"'
    more = f'DATASETAUXDATA MicrosecondsPerDeltaT="{PULSE * 1e6:f}" DATASETAUXDATA TimeUnit="ms"'
    header = f'TITLE="E:\\zone 1\\a.vec" VARIABLES={names}, {more} ZONE I={len(f.x)}, J={len(f.y)}, F=POINT\n'
    return header + rows([*values, 1 - 4 * bad], ", ")


def dantec(f):
    x, y, u, v, bad = f.columns(top_first=False)
    header = f">>*HEADER*<<\nFileID:DSExport.CSV\nGridSize:{{Width={len(f.x)}, Height={len(f.y)}}}\n>>*DATA*<<\n"
    names = "x (mm)[mm],y (mm)[mm],U pix[pix],V pix[pix],U[m/s],V[m/s],Status,U[m/s],Status\n"
    return header + names + rows([x, y, 9 * u, 9 * v, u, v, 17 * bad, u, 17 * bad], ",")


def pivlab(f, units=("m", "m/s"), length=1.0, speed=1.0, header=True):
    *values, bad = f.columns(length, speed, y_down=True, y_fastest=True)
    factors = (
        f"conversion factor xy (px -> {units[0]}): {PIXEL / length:g}, conversion factor uv (px/frame -> {units[1]}): "
    )
    title = f"PIVlab, ASCII chart output - 02-Jan-2020\nFRAME: 1, filenames: A: 1.jpg & B: 2.jpg, {factors}"
    names = f"x [{units[0]}],y [{units[0]}],u [{units[1]}],v [{units[1]}],Vector type [-]\n"
    return f"{title}{PIXEL / PULSE / speed:g}\n{names}" * header + rows([*values, 1 + bad], ",")


def pivlab_derivatives(f, header=True):
    *values, bad = f.columns(1, y_down=True, y_fastest=True)
    names = "x [m] y [m] u [m/s] v [m/s] Vector type [-] shear rate (of the tensor) [1/s] Q criterion [1/s^2]\n"
    title = "".join(pivlab(f).splitlines(keepends=True)[:2])
    return title + names * header + rows([*values, 1 + bad, values[2], values[3]], " ")


def pivlab_tecplot(f):
    title = "".join(f"# {line}\n" for line in pivlab(f).splitlines()[:2])
    header = f'VARIABLES = "x", "y", "u", "v", "isNaN"\nZONE I={len(f.x)}, J={len(f.y)}, K=1, F=POINT, T="1"\n'
    return title + header + rows(f.columns(1, gap=0, y_down=True), " ")


def davis_10_text(f):
    header = f'#DaVis 10.x 2C vector field 4 {len(f.y)} {len(f.x)} "x [mm]";"y [mm]";"Vx [m/s]";"Vy [m/s]"\n'
    return header + rows(f.columns(gap=0)[:4], ";")


def davis_10_csv(f):
    *values, bad = f.columns(gap=0)
    names = "x [mm];y [mm];Velocity u [m/s];Velocity v [m/s];Velocity |V| [m/s];Reynolds stress Rxy [(m/s)^2]\n"
    return names + rows([*values, np.hypot(*values[2:]), 0.25 - bad], ";")


def openpiv_matlab(f):
    *values, bad = f.columns(gap=0, **IN_PIXELS)
    header = f'VARIABLES= "X pix", "Y pix", "U pix/dt", "V pix/dt", "CHC", ZONE I={len(f.y)}, J={len(f.x)}\n'
    return header + rows([*values, 9.5 * (1 - bad)], " ")


def jpiv(f):
    *values, bad = f.columns(y_down=True, **IN_PIXELS)
    return rows([*values, np.where(bad, -1, 0.8)], " ")


def tecplot_with_a_note(f):
    return 'VARIABLES = "X", "Y", "Vx", "Vy"\nspeed = 1 m/s, 1 mm per pixel\n' + rows(f.columns(gap=np.nan)[:4], " ")


def pivlab_names_only(f):
    return "x [m] y [m] u [m/s] v [m/s]\n" + rows(f.columns(1, gap=np.nan, y_down=True, y_fastest=True)[:4], " ")


def openpiv(f, header):
    *values, bad = f.columns(PIXEL, PIXEL / PULSE)
    return header + rows([*values, *[bad, 0 * bad][: header.count("\t") - 3]], "\t")


def openpiv_bare(f):
    x, y, u, v, _ = f.columns(PIXEL, PIXEL / PULSE, gap=np.nan, top_first=False, y_down=True)
    return rows([x, y, u, v, 40 + x / 7], " ")


def tecplot(f, packing):
    *values, bad = f.columns()
    columns = [*values, 1 - bad]
    header = f'VARIABLES = "X [mm]" "Y [mm]"\n"U [m/s]" "V [m/s]" "valid"\nZONE I={len(f.x)}, J={len(f.y)}\n{packing}\n'
    if "BLOCK" not in packing:
        return header + rows(columns, " ")
    return header + "".join(f"{value:.10g}" + (" " if i % 9 < 8 else "\n") for i, value in enumerate(np.ravel(columns)))


def pivview(f):
    x, y, u, v, bad = f.columns(top_first=False)
    units = {"x": "mm", "y": "mm", "u": "m/s", "v": "m/s"}
    notes = "".join(f"# var {i}: '{name}' - something in [{unit}]\n" for i, (name, unit) in enumerate(units.items(), 1))
    header = f'VARIABLES = "x", "y", "u", "v", "flag", "valid"\nZONE I={len(f.x)}, J={len(f.y)}, K=1, F=POINT\n'
    return f"# Software: PIVTEC PIVview\n{notes}{header}" + rows([x, y, u, v, 3 - bad, 1 + 0 * x], " ")


def table(f, header, separator):
    return header + rows(f.columns(speed=1e-3, gap=np.nan)[:4], separator)


@dataclass
class Format:
    """`settings` are what the file does not say. `counted` formats can tell that whole rows are missing."""

    suffix: str
    write: object
    settings: dict = field(default_factory=dict)
    counted: bool = True


Y_DOWN = {"y_axis": "down"}
IN_PIXELS = {"length": PIXEL, "speed": PIXEL / PULSE}
FORMATS = {
    "DaVis text": Format(".txt", davis_text),
    "DaVis text, y ascending": Format(".txt", davis_text_ascending),
    "DaVis 10 text": Format(".txt", davis_10_text),
    "DaVis 10 table": Format(".csv", davis_10_csv, counted=False),
    "DaVis Tecplot": Format(".dat", davis_dat, {"units": {"length": "mm", "velocity": "m/s"}}),
    "TSI": Format(".vec", tsi),
    "TSI in pixels": Format(".vec", lambda f: tsi(f, ("pixel", "pixel"), **IN_PIXELS), {"pixel": PIXEL}),
    "Dantec": Format(".csv", dantec),
    "PIVlab": Format(".txt", pivlab),
    "PIVlab in pixels": Format(".txt", lambda f: pivlab(f, ("px", "px/frame"), **IN_PIXELS), CALIBRATED),
    "PIVlab per frame": Format(".txt", lambda f: pivlab(f, ("m", "m/frame"), speed=1 / PULSE), {"pulse": PULSE}),
    "PIVlab, no header": Format(".txt", lambda f: pivlab(f, header=False, **IN_PIXELS), CALIBRATED | Y_DOWN),
    "PIVlab, equal factors": Format(".txt", lambda f: pivlab(f, speed=1 / PULSE), {"pulse": PULSE}),
    "PIVlab, derivatives": Format(".txt", pivlab_derivatives),
    "PIVlab, unnamed derivatives": Format(".txt", lambda f: pivlab_derivatives(f, header=False)),
    "PIVlab Tecplot": Format(".dat", pivlab_tecplot),
    "OpenPIV for MATLAB": Format(".vec", openpiv_matlab, CALIBRATED),
    "JPIV": Format(".jvc", jpiv, CALIBRATED | Y_DOWN),
    "JPIV, renamed": Format(".txt", jpiv, CALIBRATED | Y_DOWN),
    "Tecplot, a note": Format(".dat", tecplot_with_a_note, {"units": {"length": "mm", "velocity": "m/s"}}, False),
    "PIVlab, names only": Format(".txt", pivlab_names_only, Y_DOWN, counted=False),
    "OpenPIV": Format(".txt", lambda f: openpiv(f, "# x\ty\tu\tv\tflags\tmask\n"), CALIBRATED),
    "OpenPIV, mask": Format(".txt", lambda f: openpiv(f, "# x\ty\tu\tv\tmask\n"), CALIBRATED),
    "OpenPIV, no header": Format(".vec", openpiv_bare, CALIBRATED | Y_DOWN),
    "Tecplot point": Format(".dat", lambda f: tecplot(f, "DATAPACKING = POINT")),
    "Tecplot, no packing": Format(".dat", lambda f: tecplot(f, "")),
    "Tecplot block": Format(".dat", lambda f: tecplot(f, "F=BLOCK")),
    "PIVview": Format(".dat", pivview),
    "table": Format(".dat", lambda f: table(f, "x[mm]\ty[mm]\tU[mm/s]\tV[mm/s]\t\n", "\t"), counted=False),
    "table, unit row": Format(".csv", lambda f: table(f, "X;Y;Vx;Vy\nmm;mm;mm/s;mm/s\n", ";"), counted=False),
    "table, suffixes": Format(".csv", lambda f: table(f, "x_mm,y_mm,u_mm_s,v_mm_s\n", ","), counted=False),
    "table, mapped": Format(
        ".csv",
        lambda f: table(f, "a,b,c,d\n", ","),
        {"columns": dict(zip("xyuv", "abcd", strict=True)), "units": {"length": "mm", "velocity": "mm/s"}},
        counted=False,
    ),
}


def assert_holds(data, frame):
    assert data.gridded and set(data.fields) == {"u", "v"}
    assert not {"length", "velocity"} & set(data.origin.needs)
    for axis in "xy":
        np.testing.assert_allclose(data.coords[axis], getattr(frame, axis), rtol=1e-6)
    for name in "uv":
        np.testing.assert_allclose(data.fields[name].squeeze(), np.where(frame.bad, np.nan, getattr(frame, name)), 1e-6)
