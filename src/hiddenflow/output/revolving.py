"""Turn the plane of a round run about its axis, y."""

import numpy as np

from hiddenflow.base.names import SPACE, STRESSES, VELOCITY
from hiddenflow.results.derived import QUANTITIES, Arrays

_VECTORS = [VELOCITY, *(tuple(f"{name}_{axis}" for axis in SPACE) for name in QUANTITIES)]


def meridional(positions: np.ndarray) -> np.ndarray:
    """Rows of (x, y, z) as rows of (radius, y)."""
    return np.column_stack([np.hypot(positions[:, 0], positions[:, 2]), positions[:, 1]])


def revolved(found: Arrays, positions: np.ndarray) -> Arrays:
    """With the components of vectors and stresses along x, y and z. Residuals stay radial and azimuthal."""
    angle = np.arctan2(positions[:, 2], positions[:, 0])
    cos, sin, zero = np.cos(angle), np.sin(angle), np.zeros(len(angle))
    turn = np.array([[cos, zero, -sin], [zero, zero + 1, zero], [sin, zero, cos]])
    turned = dict(found)
    for names in _VECTORS:
        if not found.keys().isdisjoint(names):
            vector = np.array([found.get(name, zero) for name in names])
            turned |= dict(zip(names, np.einsum("ijn,jn->in", turn, vector), strict=True))
    if "u_std" in found:
        variances = np.array([found.get(f"{name}_std", zero) ** 2 for name in VELOCITY])
        deviations = np.sqrt(np.einsum("ijn,jn->in", turn**2, variances))
        turned |= {f"{name}_std": values for name, values in zip(VELOCITY, deviations, strict=True)}
    if "uu" in found:
        stress = np.array([[found.get("".join(sorted(a + b)), zero) for b in VELOCITY] for a in VELOCITY])
        stress = np.einsum("ikn,jln,kln->ijn", turn, turn, stress)
        turned |= {name: stress[VELOCITY.index(name[0]), VELOCITY.index(name[1])] for name in STRESSES}
    return turned
