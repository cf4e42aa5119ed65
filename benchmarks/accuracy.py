"""Fit reference flows through the command line with default settings, and print the errors.

python benchmarks/accuracy.py cylinder rolls --seeds 3
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES, source_of

import hiddenflow


def measure(name, folder, overrides):
    case = CASES[name]
    data, truth = case.inputs()
    if isinstance(data, dict):
        np.savez(folder.with_suffix(".npz"), **data)
        data = folder.with_suffix(".npz")
    settings = [source_of(data), f"run.dir={folder}", f"train.max_seconds={case.seconds}", "train.progress=false"]
    command = [sys.executable, "-m", "hiddenflow", "fit", *case.overrides, *settings, *overrides]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    run = hiddenflow.load(folder)
    result = hiddenflow.score(run, truth, case.ambient)
    if "infer=[nu]" in case.overrides:
        result["nu"] = 100 * abs(run.coefficients["nu"] / 0.01 - 1)
    return result | {key: run.metrics[key] for key in ("steps", "seconds_before_stepping")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", choices=CASES)
    parser.add_argument("--seeds", type=int, default=1, help="report the median of this many")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="further overrides")
    parser.add_argument("--keep", type=Path, help="leave the runs in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.cases:
            results = [
                measure(name, (options.keep or Path(scratch)) / f"{name}_{seed}", [f"train.seed={seed}", *options.set])
                for seed in range(options.seeds)
            ]
            medians = (f"{key}={np.median([result[key] for result in results]):.3g}" for key in results[0])
            print(name, *medians, flush=True)


if __name__ == "__main__":
    main()
