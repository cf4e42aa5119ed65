"""Fit the simulated wake from its velocity, and compare the forces and the Strouhal number with the simulation's."""

import argparse
import tempfile

import numpy as np

import hiddenflow
from hiddenflow.simulate.wake import NU, Wake

BODY = "geometry.solids=[{shape:cylinder,center:[0,0],radius:0.5}]"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=120)
    budget, wake = f"train.max_seconds={parser.parse_args().seconds}", Wake(frames=60).record()
    with tempfile.TemporaryDirectory() as scratch:
        settings = (
            "case=piv",
            f"fluid.nu={NU}",
            "fluid.rho=1",
            BODY,
            budget,
            f"run.dir={scratch}",
            "train.progress=false",
        )
        run = hiddenflow.fit({name: wake[name] for name in "txyuv"}, *settings)
    force = hiddenflow.body_force(run)
    for name, found in (("drag", force["force_x"]), ("lift", force["force_y"])):
        error = np.linalg.norm(found - wake[name]) / np.linalg.norm(wake[name])
        print(f"{name}: mean {found.mean():.4f} (true {wake[name].mean():.4f}), RMS error {error:.1%}")
    print(
        f"Strouhal number {hiddenflow.probe_spectrum(run, [3, 0], 1, 1)['strouhal']:.4f}",
        run.metrics["verdict"]["passed"],
    )
