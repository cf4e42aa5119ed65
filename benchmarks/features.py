"""Time start-up, reading, predicting, exporting and the report, each beside the bare work that it cannot avoid."""

import shutil
import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import hiddenflow
from hiddenflow import read


def report(name, ours, bare_name, bare):
    mine, floor = (min(timeit.repeat(job, number=1, repeat=2)) for job in (ours, bare))
    print(f"{name}: {mine:.3f} s, {mine / floor:.1f}x {bare_name}", flush=True)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def time_at_size(folder, nodes):
    axes = {"t": np.linspace(0, 1, 16), "y": np.linspace(0, 3, nodes), "x": np.linspace(0, 3, nodes)}
    t, y, x = np.meshgrid(*axes.values(), indexing="ij")
    fields = {"u": np.sin(x - t) * np.cos(y), "v": -np.cos(x - t) * np.sin(y)}
    table, archive, size = folder / "flow.csv", folder / "flow.npz", f"{t.size:,} points"
    pd.DataFrame({name: a.ravel() for name, a in ({"t": t, "y": y, "x": x} | fields).items()}).round(6).to_csv(
        table, index=False
    )
    np.savez_compressed(archive, **axes, **fields)
    report(f"read CSV, {size}", lambda: read(table), "pandas.read_csv", lambda: pd.read_csv(table))
    report(f"read .npz, {size}", lambda: read(archive), "numpy.load", lambda: dict(np.load(archive)))

    quiet = ("train.max_steps=5", "train.progress=false", "export.enabled=false", "train.device=cpu")
    run = hiddenflow.fit(archive, "case=piv", "fluid=water", *quiet, run={"dir": folder / f"run{nodes}"})
    points, network = torch.rand(t.size, 3), run.field.windows[0].field

    @torch.no_grad()
    def values():
        return torch.cat([network(chunk) for chunk in points.split(2048)])

    def derivatives():
        return network.infer(points, run.residuals.channels).transpose(0, 1).flatten(1)[:, :9]

    report(f"predict, {size}", lambda: run.predict(t=t, x=x, y=y), "the network's values", values)
    for what, quantities, bare in (("fields", (), values), ("default", None, derivatives)):
        report(
            f"export of the {what}, {size}",
            partial(hiddenflow.export, run, quantities=quantities),
            f"the network's {bare.__name__} and numpy.save",
            lambda bare=bare: np.save(folder / "bare.npy", bare().contiguous().numpy()),
        )
    for format in ("netcdf", "matlab", "csv", "tecplot"):
        report(
            f"export to {format}, {size}",
            partial(hiddenflow.export, run, format=format),
            "VTK",
            partial(hiddenflow.export, run),
        )
    return run


def time_text_frames(folder):
    """1,000 frames of 20,000 vectors, as TSI Insight writes them."""
    x, y = np.meshgrid(0.3125 * np.arange(160), -0.3125 * np.arange(125))
    u, v = np.random.default_rng(0).normal(size=(2, x.size))
    header = 'TITLE="a" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", ZONE I=160, J=125, F=POINT'
    paths = [folder / f"Run{number:06d}.T000.vec" for number in range(1000)]
    np.savetxt(
        paths[0], np.column_stack([x.ravel(), y.ravel(), u, v, u < 2]), "%.6f, " * 4 + "%d", header=header, comments=""
    )
    for path in paths[1:]:
        shutil.copy(paths[0], path)
    report(
        "read 1,000 frames of 20,000 vectors",
        lambda: read(folder / "*.vec", dt=0.001),
        "pandas.read_csv",
        lambda: [pd.read_csv(path, skiprows=1, header=None) for path in paths],
    )


def main():
    report("hiddenflow --help", python("-m", "hiddenflow", "--help"), "Python's start", python("-c", "pass"))
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (time_at_size(Path(scratch), nodes) for nodes in (32, 256))
        time_text_frames(Path(scratch))
        inspect = python("-m", "hiddenflow", "inspect", Path(scratch) / "Run000001.T000.vec")
        report("hiddenflow inspect, one frame", inspect, "the import of pandas", python("-c", "import pandas"))
        for command, run in (("export", small), ("report", small), ("report", large)):
            ours, imports = python("-m", "hiddenflow", command, run.path), python("-c", "import physicsnemo.sym")
            report(f"hiddenflow {command}, {run.path.name}", ours, "PhysicsNeMo's import", imports)


if __name__ == "__main__":
    main()
