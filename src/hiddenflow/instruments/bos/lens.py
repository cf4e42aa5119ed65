"""Where a camera stands and how it projects, by OpenCV's pinhole model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import LensSettings

_FAR = 1e6  # pixels, from which a view is parallel


@dataclass(frozen=True)
class Lens:
    """A point X lies at `rotation @ X + translation` from the camera, whose third axis is the optical one.

    `focal` and `center` are in pixels, along the columns and the rows. The pattern is `background` away.
    """

    focal: np.ndarray
    center: np.ndarray
    rotation: np.ndarray
    translation: np.ndarray
    background: float

    @classmethod
    def facing(cls, pixel: float, distance: float, origin: Any, size: Any, background: float) -> "Lens":
        """Looking along -z with y up, at a plane z = 0 in which x = y = 0 is seen at the pixel `origin`."""
        center = (np.array(size, float) - 1) / 2
        translation = np.array([*(np.array(origin) - center) * pixel, distance])
        return cls(np.full(2, distance / pixel), center, np.diag([1.0, -1.0, -1.0]), translation, background)

    @classmethod
    def in_pixels(cls, size: Any) -> "Lens":
        """A stand-in without calibration, for which the displacement is minus the gradient of a sheet's value."""
        return cls.facing(1.0, _FAR, [0, size[1] - 1], size, _FAR / (1 - 1 / _FAR))

    @property
    def position(self) -> np.ndarray:
        return -self.rotation.T @ self.translation

    @property
    def forward(self) -> np.ndarray:
        return self.rotation[2]

    def rays(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each row and column, the step along its ray that leads one metre along the optical axis."""
        slopes = (np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2) - self.center) / self.focal
        return np.column_stack([slopes, np.ones(len(slopes))]) @ self.rotation

    def distances(self, points: np.ndarray) -> np.ndarray:
        """Along the optical axis."""
        return points @ self.forward + self.translation[2]

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """The column and the row at which each point is seen; far outside any picture if it is behind the camera."""
        seen = points @ self.rotation.T + self.translation
        return self.center + self.focal * seen[:, :2] / seen[:, 2:].clip(1e-12)

    def relative_to(self, origin: np.ndarray, axes: np.ndarray) -> "Lens":
        """In coordinates that start at `origin`, and run along the columns of `axes`."""
        return replace(self, rotation=self.rotation @ axes, translation=self.translation + self.rotation @ origin)


def lacking(stated: LensSettings, background: float | None) -> list[str]:
    """The settings that a calibration still needs."""
    is_general = any(getattr(stated, key) is not None for key in ("matrix", "rotation", "translation"))
    if is_general and (stated.pixel or stated.distance or stated.origin):
        raise HiddenflowError("data.camera takes either matrix, rotation and translation, or pixel and distance")
    keys = ("matrix", "rotation", "translation") if is_general else ("pixel", "distance")
    needs = [f"data.camera.{key}" for key in keys if getattr(stated, key) is None]
    return needs if background else [*needs, "data.background"]


def calibrated(stated: LensSettings, background: float, size: tuple[float, float]) -> Lens:
    """`size` is that of the picture, in columns and rows."""
    if stated.pixel and stated.distance:
        origin = _numbers(stated, "origin", 2) if stated.origin else (np.array(size) - 1) / 2
        return Lens.facing(stated.pixel, stated.distance, origin, size, background)
    matrix = _numbers(stated, "matrix", 9).reshape(3, 3)
    focal = matrix.diagonal()[:2]
    if not (focal > 0).all() or np.abs(matrix[[0, 1, 2, 2], [1, 0, 0, 1]]).max() > 1e-3 * focal[0] or matrix[2, 2] != 1:
        raise HiddenflowError("data.camera.matrix must be [[fx,0,cx],[0,fy,cy],[0,0,1]]; MATLAB's is its transpose")
    return Lens(focal, matrix[:2, 2], _rotation(stated), _numbers(stated, "translation", 3), background)


def _rotation(stated: LensSettings) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    numbers = _numbers(stated, "rotation", 9, 3)
    if len(numbers) == 3:
        return Rotation.from_rotvec(numbers).as_matrix()
    matrix = numbers.reshape(3, 3)
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=5e-3) or np.linalg.det(matrix) < 0:
        raise HiddenflowError("data.camera.rotation is not a rotation: its rows must be a right-handed set of axes")
    return Rotation.from_matrix(matrix).as_matrix()


def _numbers(stated: LensSettings, key: str, *counts: int) -> np.ndarray:
    try:
        numbers = np.array(getattr(stated, key), float).ravel()
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if len(numbers) not in counts or not np.isfinite(numbers).all():
        raise HiddenflowError(f"data.camera.{key} needs {' or '.join(map(str, counts))} numbers")
    return numbers
