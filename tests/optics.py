"""Gaussian lumps of warm air, and what cameras see of them: by tracing rays, and by the formula for small angles."""

import numpy as np
from scipy import ndimage
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

AIR = 2.268e-4 * 1.204  # n - 1
SIZE, FOCAL, DISTANCE, BACKGROUND, WINDOW = (320, 288), 1600.0, 0.5, 1.0, 16
COLUMNS, ROWS = (np.arange(WINDOW / 2, count - WINDOW / 2 + 1, WINDOW / 2) - 0.5 for count in SIZE)
FACING = {"pixel": DISTANCE / FOCAL, "distance": DISTANCE, "size": list(SIZE)}


class Lumps:
    """Rows of (x, y, z, width along x, y and z, peak of the index)."""

    def __init__(self, *rows):
        self.rows = np.array(rows, float)

    def index(self, points):
        return self._terms(points).sum(axis=-1)

    def gradient(self, points):
        arms = (points[..., None, :] - self.rows[:, :3]) / self.rows[:, 3:6] ** 2
        return -(self._terms(points)[..., None] * arms).sum(axis=-2)

    def _terms(self, points):
        return self.rows[:, 6] * np.exp(
            -(((points[..., None, :] - self.rows[:, :3]) / self.rows[:, 3:6]) ** 2).sum(-1) / 2
        )


ROUND = Lumps((0, 0.005, 0, 0.008, 0.015, 0.008, -3e-5))
FLAT = Lumps((0.01, 0, 0, 0.007, 0.012, 1e9, -2e-5))
UNEVEN = Lumps((0.012, 0.008, -0.004, 0.006, 0.012, 0.008, -3e-5), (-0.01, -0.01, 0.01, 0.007, 0.01, 0.006, -2e-5))


def camera_at(degrees=0.0):
    """OpenCV's calibration of a camera that is turned about y from the one that looks along -z."""
    rotation = np.diag([1.0, -1, -1]) @ Rotation.from_euler("y", degrees, degrees=True).as_matrix()
    matrix = [[FOCAL, 0, (SIZE[0] - 1) / 2], [0, FOCAL, (SIZE[1] - 1) / 2], [0, 0, 1]]
    return {"matrix": matrix, "rotation": rotation.tolist(), "translation": [0, 0, DISTANCE]}


def _in_space(camera, seen):
    return (seen - camera["translation"]) @ np.array(camera["rotation"])


def _slopes(columns, rows):
    pixels = np.stack(np.meshgrid(columns, rows), axis=-1)
    return np.concatenate([(pixels - (np.array(SIZE) - 1) / 2) / FOCAL, np.ones((*pixels.shape[:2], 1))], axis=-1)


def at_pixels(lumps, camera, columns, rows, depth=0.12):
    """(2, row, column), from -f times the integral of (1 - s / background) times the gradient."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    s = DISTANCE + depth / 2 * nodes
    gradient = lumps.gradient(_in_space(camera, _slopes(columns, rows)[:, :, None] * s[:, None]))
    summed = np.einsum("s,rcsj,ij->irc", weights * depth / 2 * (1 - s / BACKGROUND), gradient, camera["rotation"][:2])
    return -FOCAL * summed


def in_windows(lumps, camera, depth=0.12):
    offsets = np.array([-1, 1]) * WINDOW / 12**0.5
    return np.mean([at_pixels(lumps, camera, COLUMNS + a, ROWS + b, depth) for a in offsets for b in offsets], axis=0)


def traced(lumps, camera, column, row):
    """The displacement at one pixel, from the ray equation itself."""
    rotation, slope = np.array(camera["rotation"]), _slopes([column], [row])[0, 0]

    def rates(s, state):
        point, momentum = _in_space(camera, np.array([*state[:2], s])), state[2:]
        return [
            *momentum[:2] / momentum[2],
            *(rotation @ lumps.gradient(point)) * (1 + lumps.index(point)) / momentum[2],
        ]

    start = [0, 0, *slope / np.linalg.norm(slope)]
    end = solve_ivp(rates, (0, BACKGROUND), start, rtol=1e-10, atol=1e-13, max_step=0.004).y[:2, -1]
    return FOCAL * (slope[:2] - end / BACKGROUND)


def vectors(moved, noise=0.0, seed=0):
    """Displacements (2, [t,] row, column) as a file would hold them."""
    u, v = moved + noise * np.random.default_rng(seed).standard_normal(moved.shape)
    return ({"t": np.arange(len(u)) / 50} if u.ndim == 3 else {}) | {"y_px": ROWS, "x_px": COLUMNS, "u": u, "v": v}


def entry(lumps, degrees=0.0, noise=0.002, depth=None, **more):
    """An instrument's settings, with one frame in memory."""
    camera = camera_at(degrees)
    data = vectors(in_windows(lumps, camera, depth or 0.12), noise, seed=round(degrees))
    return {"kind": "bos", "data": data, "camera": camera, "background": BACKGROUND, "depth": depth} | more


def dots(shape=SIZE[::-1], seed=0):
    """A pattern from 0 to 1."""
    return np.exp(-12 * ndimage.gaussian_filter((np.random.default_rng(seed).random(shape) < 0.05).astype(float), 1.1))


def seen_through(pattern, moved):
    return ndimage.map_coordinates(pattern, np.indices(pattern.shape) - moved[::-1], order=5, mode="mirror")
