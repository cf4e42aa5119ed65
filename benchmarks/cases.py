"""The flows that the benchmarks fit, with their reference commands. The data is not part of the project."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage

from hiddenflow.simulate.plume import Plume
from hiddenflow.simulate.spectral import SpectralSolver

DATA = Path(os.environ.get("HIDDENFLOW_DATA", Path(__file__).parents[2] / "shared" / "data"))
AIR = ("case=bos", "fluid=air")
WAKE = ("case=piv", "fluid.nu=0.01", "fluid.rho=1")
WATER = ("case=piv", "fluid.nu=1e-6", "fluid.rho=1000")
TURBULENCE = ("case=piv", "fluid.nu=0.012", "fluid.rho=1")
STEP = ("case=piv", "fluid.nu=7.2993e-5", "fluid.rho=1", "data.steady=true")
ROLLS = (
    *("case=bos", "data.steady=true", "fluid.ambient=1.5", "fluid.beta=1", "fluid.rho=1", "fluid.gravity=[0,-1]"),
    *("fluid.nu=0.0083666", "fluid.alpha=0.0119523"),
)


@dataclass
class Case:
    """`inputs` returns the measurements and the truth, each as a path or as named arrays."""

    overrides: tuple[str, ...]
    seconds: int
    inputs: Callable[[], tuple]

    @property
    def ambient(self) -> float | None:
        return 293.15 if self.overrides == AIR else None

    def velocity_error(self, errors: dict[str, float]) -> float:
        return errors["plume_velocity" if self.ambient else "velocity"]


def source_of(path):
    """The word that gives `fit` this file."""
    return str(path) if path.suffix == ".yaml" else f"data.path={path}"


def files(folder, name, truth="truth.npz"):
    return lambda: (DATA / folder / name, DATA / folder / truth)


def plume_changed(change, name="temperature.npz"):
    """The 2-D plume's measurements as `change(arrays, rng)` leaves them."""
    folder = DATA / "plume2d"
    return lambda: (change(dict(np.load(folder / name)), np.random.default_rng(0)), folder / "truth.npz")


def coarse(arrays, rng):
    return {"t": arrays["t"][::5], "y": arrays["y"][::2], "x": arrays["x"][::2], "T": arrays["T"][::5, ::2, ::2]}


def sparse_velocity(arrays, rng):
    kept = rng.random(arrays["u"].shape) < 0.05
    return {axis: arrays[axis] for axis in "tyx"} | {name: np.where(kept, arrays[name], np.nan) for name in "uv"}


def spoilt(arrays, rng):
    """A blur of 0.7 pixels, 0.2 K of noise correlated over a pixel, and a 12 x 12 patch masked in the plume."""
    noise = ndimage.gaussian_filter(rng.standard_normal(arrays["T"].shape), (0, 1, 1))
    temperature = ndimage.gaussian_filter(arrays["T"], (0, 0.7, 0.7), mode="nearest") + 0.2 * noise / noise.std()
    temperature[:, 40:52, 38:50] = np.nan
    return arrays | {"T": temperature}


def tracks_thinned(stride):
    """The wake's tracks, in every `stride`th frame."""

    def inputs():
        tracks = pd.read_csv(DATA / "wake3d" / "tracks.csv")
        kept = tracks[tracks["t [s]"].rank(method="dense") % stride == 1]
        arrays = {"track": kept["track"], "t": kept["t [s]"]} | {axis: kept[f"{axis} [mm]"] / 1000 for axis in "xyz"}
        return {name: column.to_numpy() for name, column in arrays.items()}, DATA / "wake3d" / "tracks_truth.npz"

    return inputs


def simulated(**options):
    def inputs():
        truth = Plume(**options).record()
        return {name: truth[name] for name in "tyxT"}, truth

    return inputs


def turbulent_plane(components):
    """Noisy vectors in a plane of decaying isotropic turbulence, which crosses it as fast as it moves within it."""

    def inputs():
        rng, solver = np.random.default_rng(1), SpectralSolver((2 * np.pi,) * 3, (64,) * 3, 0.012, precision=np.float32)
        squares = -(solver.ik**2).sum(axis=0).real
        modes = solver.to_modes(rng.standard_normal((3, *solver.shape))) * np.sqrt(squares) * np.exp(-squares / 6)
        modes -= solver.ik * (solver.ik * modes).sum(axis=0) * solver.inverse_laplacian
        frames = solver.frames(modes / solver.to_fields(modes).std(), range(-25, 40), 12.5, 4)
        axis = 0.75 * solver.axes[0]
        flow = np.array([solver.on_grid(frame, [axis, axis, np.ones(1)])[:, 0] for frame in frames])
        truth = {"t": np.arange(40) / 12.5} | dict(zip("uvwp", flow.swapaxes(0, 1), strict=True))
        noisy = {name: rng.normal(truth[name], 0.03 if name == "w" else 0.015) for name in components}
        plane = {"x": axis, "y": axis}
        return plane | {"t": truth["t"]} | noisy, plane | {name: values[3:-3:6] for name, values in truth.items()}

    return inputs


CASES = {
    "plume2d": Case(AIR, 600, files("plume2d", "temperature.npz")),
    "plume2d_noisy": Case(AIR, 600, files("plume2d", "temperature_noisy.npz")),
    "plume2d_combined": Case(AIR, 300, files("plume2d", "combined.yaml")),
    "plume2d_coarse": Case(AIR, 600, plume_changed(coarse)),
    "plume2d_from_velocity": Case(AIR, 600, plume_changed(sparse_velocity, "truth.npz")),
    "plume3d": Case(AIR, 1200, files("plume3d", "temperature.npz")),
    "bos_planar": Case(AIR, 300, files("bos_planar", "experiment.yaml")),
    "bos_round": Case(AIR, 300, files("bos_round", "experiment.yaml")),
    "bos_tomo": Case(AIR, 1200, files("bos_tomo", "experiment.yaml")),
    "rolls": Case(ROLLS, 120, files("convection_rolls", "temperature.npz")),
    "cylinder": Case(WAKE, 90, files("cylinder_re100", "velocity.csv")),
    "cylinder_noisy": Case(WAKE, 90, files("cylinder_re100", "velocity_noisy.csv")),
    "cylinder_nu": Case((*WAKE, "fluid.nu=0.03", "infer=[nu]"), 120, files("cylinder_re100", "velocity.csv")),
    "wake_plane": Case((), 600, files("wake3d", "plane.yaml", "plane_truth.npz")),
    "wake_stereo": Case((), 600, files("wake3d", "stereo.yaml", "plane_truth.npz")),
    "wake_tracks": Case(WATER, 600, files("wake3d", "tracks.csv", "tracks_truth.npz")),
    "wake_tracks_sparse": Case(WATER, 600, files("wake3d", "tracks_sparse.csv", "tracks_truth.npz")),
    "wake_tracks_long": Case(WATER, 120, tracks_thinned(6)),
    "wake_snapshots": Case((*WATER, "data.steady=true"), 60, files("wake3d", "snapshots.npz", "snapshots_truth.npz")),
    "turbulence_plane": Case(TURBULENCE, 60, turbulent_plane("uv")),
    "turbulence_stereo": Case(TURBULENCE, 60, turbulent_plane("uvw")),
    "duct": Case(WATER, 300, files("duct_particles", "particles.npz")),
    "step": Case(STEP, 100, files("step_les", "mean.npz")),
    "plume2d_spoilt": Case(AIR, 90, plume_changed(spoilt)),
    "weak_plume": Case(AIR, 90, simulated(excess=6, sources=(0.008,), width=0.008, frames=80)),
    "twin_plumes": Case(AIR, 90, simulated(excess=45, sources=(-0.014, 0.012), width=0.004, cells=128)),
}
