"""The error of a record ten times longer, at ten times the steps, beside that of short pieces of it fitted alone."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from cases import AIR

import hiddenflow
from hiddenflow.simulate.plume import Plume

FRAMES = 40


def piece(truth, number, count=1):
    return truth | {name: truth[name][number * FRAMES : (number + count) * FRAMES] for name in "tuvpT"}


def fit(truth, steps, folder):
    settings = (f"train.max_steps={steps}", "train.progress=false", "export.enabled=false", f"run.dir={folder}")
    return hiddenflow.fit({name: truth[name] for name in "tyxT"}, *AIR, *settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3000, help="for a short piece")
    steps, truth = parser.parse_args().steps, Plume(frames=10 * FRAMES).record()
    with tempfile.TemporaryDirectory() as scratch:
        whole, pairs = fit(truth, 10 * steps, Path(scratch) / "whole"), []
        for number in (0, 3, 6, 9):
            short = fit(part := piece(truth, number), steps, Path(scratch) / str(number))
            pairs.append([hiddenflow.score(run, part, Plume.ambient)["plume_velocity"] for run in (short, whole)])
            print(f"frames from {number * FRAMES}: {pairs[-1][0]:.2f} % alone, {pairs[-1][1]:.2f} % in the whole")
        error, ratio = (
            hiddenflow.score(whole, truth, Plume.ambient)["plume_velocity"],
            np.divide(*np.mean(pairs, 0)[::-1]),
        )
        print(
            f"{whole.metrics['windows']} windows: {error:.2f} % overall; on those frames {ratio:.2f}x the short fits'"
        )


if __name__ == "__main__":
    main()
