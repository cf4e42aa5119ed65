"""Start a fit of volumes of the espresso experiment's size, and report the time to its first step and its peak memory.

The volumes are a made-up moving pattern with 0.1 K of noise, in an HDF5 file of 1.4 GB. A longer record is a virtual
data set that repeats them.

python benchmarks/scale.py --frames 400 4000
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import psutil

SHAPE, STORED = (86, 118, 89), 400
UNITS = {"t": "s", "z": "m", "y": "m", "x": "m", "T": "K"}


def write_volumes(path):
    z, y, x = np.ix_(*(0.0015 * np.arange(n, dtype=np.float32) for n in SHAPE))
    rng = np.random.default_rng(0)
    with h5py.File(path, "w") as file:
        volumes = file.create_dataset("T", (STORED, *SHAPE), "f4")
        for frame in range(STORED):
            axis = 0.065 + 0.01 * np.sin(60 * y - 2 * np.pi * frame / 25)
            plume = 30 * np.exp(-((x - axis) ** 2 + (z - 0.065) ** 2) / 0.02**2)
            volumes[frame] = 293.15 + plume + 0.1 * rng.standard_normal(SHAPE, np.float32)


def write_record(path, volumes, frames):
    layout = h5py.VirtualLayout((frames, *SHAPE), "f4")
    for start in range(0, frames, STORED):
        layout[start : start + STORED] = h5py.VirtualSource(volumes, "T", (STORED, *SHAPE))[: frames - start]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("T", layout)
        file.update(
            {"t": np.arange(frames) / 50} | {a: 0.0015 * np.arange(n) for a, n in zip("zyx", SHAPE, strict=True)}
        )
        for name, unit in UNITS.items():
            file[name].attrs["units"] = unit


def start_fit(data, run, seconds):
    """Stop it at its first checkpoint. The memory counts the process and its children until the run is saved."""
    settings = ["case=bos", "fluid=air", "data.y_axis=up", "train.checkpoint_seconds=1", f"train.max_seconds={seconds}"]
    command = [sys.executable, "-m", "hiddenflow", "fit", *settings, f"data.path={data}", f"run.dir={run}"]
    started, fit, peak, stepping = (
        time.monotonic(),
        psutil.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL),
        0,
        None,
    )
    while fit.poll() is None:
        try:
            peak = max(peak, sum((each := p.memory_info()).rss - each.shared for p in (fit, *fit.children(True))))
        except psutil.NoSuchProcess:
            continue
        if stepping is None and (run / "checkpoint" / "0.pt").exists():
            stepping = time.monotonic() - started
            fit.terminate()
        time.sleep(0.05)
    import hiddenflow

    metrics = hiddenflow.load(run).metrics
    return (
        stepping - (metrics["history"][0]["seconds"] - metrics["seconds_before_stepping"]),
        peak,
        len(metrics["spans"]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, nargs="+", default=[400, 4000])
    parser.add_argument("--seconds-per-frame", type=float, default=30, help="the budget, of which little is spent")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_volumes(volumes := Path(scratch) / "volumes.h5")
        for frames in options.frames:
            write_record(data := Path(scratch) / f"record{frames}.h5", volumes, frames)
            seconds, peak, windows = start_fit(data, Path(scratch) / f"run{frames}", frames * options.seconds_per_frame)
            print(
                f"{frames} frames, {windows} windows: first step at {seconds:.0f} s, peak {peak / 1e9:.2f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
