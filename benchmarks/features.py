"""Time start-up, reading, predicting and exporting, each beside the bare work that it cannot avoid."""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import hiddenflow
from hiddenflow.measurements import read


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
    points = torch.rand(t.size, 3)

    @torch.no_grad()
    def network():
        return [run.network(chunk) for chunk in points.split(2048)]

    report(f"predict, {size}", lambda: run.predict(t=t, x=x, y=y), "the network's values", network)
    report(f"export, {size}", lambda: hiddenflow.export(run), "the network's values", network)
    return run


def main():
    report("hiddenflow --help", python("-m", "hiddenflow", "--help"), "Python's start", python("-c", "pass"))
    with tempfile.TemporaryDirectory() as scratch:
        small, _ = (time_at_size(Path(scratch), nodes) for nodes in (32, 256))
        imports = python("-c", "import physicsnemo.sym")
        report(
            "hiddenflow export, small",
            python("-m", "hiddenflow", "export", small.path),
            "PhysicsNeMo's import",
            imports,
        )


if __name__ == "__main__":
    main()
