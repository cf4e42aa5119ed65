"""BOS cameras: the two-stage baseline, a withheld camera, the real jet against PyAbel, and the cost of starting.

python benchmarks/cameras.py baseline bos_planar [--seconds 300]
python benchmarks/cameras.py withheld [--seconds 1200]
python benchmarks/cameras.py jet | tracking | paper_size
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import yaml
from cases import AIR, CASES, DATA
from scipy.interpolate import RegularGridInterpolator
from skimage.registration import optical_flow_ilk

import hiddenflow
from hiddenflow.base.settings import DataSettings
from hiddenflow.configure import configure
from hiddenflow.data.displacements.tracked import track_pictures
from hiddenflow.data.texture import fill_gaps
from hiddenflow.instruments.bos.inversion import _ambient_level
from hiddenflow.problem import pose

QUIET = ("train.progress=false", "export.enabled=false")
JET = {
    "path": DATA / "bos_real/jet/SF_001.jpg",
    "reference": DATA / "bos_real/jet/SF_000.jpg",
    "camera": {"pixel": 1 / 47167, "distance": 0.5},  # the distance is not recorded; both methods scale alike with it
    "background": 0.647,
}


def rig_of(name):
    return pose(configure([str(DATA / name / "experiment.yaml")])).experiment.lead


def baseline(options, folder):
    """Each frame by least squares with an even smoothness penalty, chosen against the truth; then a fit of that T."""
    rig, truth = rig_of(options.case), dict(np.load(DATA / options.case / "truth.npz"))
    reconstruction, tomography = rig.reconstruction, rig.reconstruction.tomography
    axes = [axis for axis in "zyx" if axis in truth]

    def frames(times, factor):
        views, inversion = tomography.views(tomography.frames(times)), tomography.inversion
        found = inversion._likeliest(views, factor * inversion._even_strength(views), 300)
        return reconstruction._measurements(times, tomography.voxels.values((found - _ambient_level(found)).numpy()))

    def error(factor):
        data = frames(truth["t"], factor)
        between = RegularGridInterpolator(
            [data.coords[a] for a in axes], np.moveaxis(data.fields["T"], 0, -1), "linear", False, None
        )
        found = np.moveaxis(between(tuple(np.meshgrid(*(truth[a] for a in axes), indexing="ij"))), -1, 0)
        return np.linalg.norm(found - truth["T"])

    data = frames(rig.record.times, min((0.1, 0.3, 1, 3), key=error))
    geometry = [f"geometry.axisymmetric={options.case == 'bos_round'}", "fluid.ambient=293.15"]
    budget = f"train.max_seconds={options.seconds or CASES[options.case].seconds}"
    run = hiddenflow.fit(data.coords | data.fields, *AIR, *geometry, *QUIET, budget, f"run.dir={folder}")
    print(*(f"{name}={value:.3g}" for name, value in hiddenflow.score(run, truth, 293.15).items()))


def withheld(options, folder):
    """Fit five of the six cameras, and predict the other's displacements from the fitted temperature."""
    budget = f"train.max_seconds={options.seconds or 1200}"
    run = hiddenflow.fit(
        DATA / "bos_tomo/experiment.yaml", "instruments.camera2=null", *QUIET, budget, f"run.dir={folder}"
    )
    compared = rig_of("bos_tomo").comparisons(run.field.evaluate, run.physics, run.times)["camera2"]
    misfit = np.sqrt(
        np.nanmean([(compared.fitted[name] - values) ** 2 for name, values in compared.data.fields.items()])
    )
    print(f"misfit {misfit:.4f} px, {misfit / compared.noise:.2f} times the noise")


def jet(options, folder):
    """PyAbel inverts the mean of the two sides' projections, which are the integrals of the displacement across."""
    import abel
    from scipy.integrate import cumulative_trapezoid

    settings = {"case": "mlp", "fluid": "air", "geometry": {"axisymmetric": True}, "instruments": {"jet": JET}}
    run = hiddenflow.fit(None, *QUIET, f"train.max_seconds={options.seconds or 20}", f"run.dir={folder}", **settings)
    arrangement = pose(configure([str(folder / "experiment.yaml")])).experiment.lead.arrangement
    [camera], [lens] = arrangement.cameras, arrangement.lenses
    pixel, distance, step = JET["camera"]["pixel"], JET["camera"]["distance"], camera.window / 2
    radius = pixel * step * np.arange(len(camera.columns) // 2 - 2)
    y = pixel * (lens.center[1] - camera.rows[2:-2]) + lens.position[1]
    dx = RegularGridInterpolator((camera.rows, camera.columns), fill_gaps(camera.surveyed[:1, ..., 0])[0], "cubic")
    x, y = np.meshgrid(radius, y)
    right, left = (
        dx(lens.pixels(np.column_stack([side * x.ravel(), y.ravel(), 0 * x.ravel()]))[:, ::-1]) for side in (1, -1)
    )
    slope = (left - right).reshape(x.shape) / 2 / (lens.focal[0] * (1 - distance / JET["background"]))
    projection = cumulative_trapezoid(slope, radius, initial=0)
    index = abel.daun.daun_transform(projection - projection[:, -1:], degree=3, dr=radius[1], verbose=False)
    theirs = index / run.fluid["gladstone_dale"]
    ours = run.predict(x=x, y=y)["density"] - run.fluid["rho"]
    difference = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
    print(f"peaks of {ours.max():.2f} and {theirs.max():.2f} kg/m^3 above ambient; they differ by {difference:.1%}")


def tracking(options, folder):
    """Reading, tracking and caching `bos_planar`, against bare calls on the pictures once they are read."""
    os.environ["XDG_CACHE_HOME"] = str(folder)
    source, settings = DATA / "bos_planar/frames", DataSettings(reference=DATA / "bos_planar/reference.png")
    still, *frames = (cv2.imread(str(path), 0) for path in (settings.reference, *sorted(source.iterdir())))
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    search.setFinestScale(0)
    jobs = {
        "hiddenflow": lambda: track_pictures(source, settings),
        "hiddenflow, cached": lambda: track_pictures(source, settings),
        "OpenCV DIS at full size": lambda: [search.calc(each, still, None) for each in frames],
        "OpenCV Farneback": lambda: [
            cv2.calcOpticalFlowFarneback(each, still, None, 0.5, 3, 9, 3, 5, 1.1, 0) for each in frames
        ],
    }
    seconds = {name: timed(job) for name, job in jobs.items()}
    seconds["scikit-image iLK"] = len(frames) * timed(lambda: optical_flow_ilk(frames[0], still, radius=4))
    for name, value in seconds.items():
        print(f"{name}: {value:.2f} s, {value / seconds['hiddenflow']:.2f}x")


def timed(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def paper_size(options, folder):
    """Six cameras by 400 frames of 205 x 246 vectors: `bos_tomo`, resampled and repeated."""
    from scipy import ndimage

    from hiddenflow.fitting.solver import Solver

    stated, rng = yaml.safe_load((DATA / "bos_tomo/experiment.yaml").read_text()), np.random.default_rng(0)
    folder.mkdir()
    for entry in stated["instruments"].values():
        given, sizes = np.load(DATA / "bos_tomo" / entry["path"]), {"y_px": 205, "x_px": 246}
        arrays = {axis: np.linspace(*given[axis][[0, -1]], count) for axis, count in sizes.items()}
        for name in "uv":
            fine = ndimage.zoom(given[name], (1, 205 / 97, 246 / 117), order=1)
            arrays[name] = fine[np.arange(400) % 32] + 0.02 * rng.standard_normal((400, 205, 246), np.float32)
        np.savez(folder / entry["path"], t=np.arange(400) / 50, **arrays)
    (folder / "experiment.yaml").write_text(yaml.safe_dump(stated))

    def stop(*_):
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        raise SystemExit(f"training starts after {time.perf_counter() - start:.0f} s, with a peak of {memory:.1f} GB")

    Solver.train, start = stop, time.perf_counter()
    hiddenflow.fit(folder / "experiment.yaml", *QUIET, f"run.dir={folder / 'run'}")


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (baseline, withheld, jet, tracking, paper_size)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("case", nargs="?", choices=[name for name in CASES if name.startswith("bos_")])
    parser.add_argument("--seconds", type=float)
    with tempfile.TemporaryDirectory() as scratch:
        tasks[(chosen := parser.parse_args()).task](chosen, Path(scratch) / "run")
