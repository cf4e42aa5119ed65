"""Say when no flow of the stated shape gives what the cameras saw, and which camera is to blame."""

import numpy as np
import torch

from hiddenflow.instruments.advice import addressed_to
from hiddenflow.instruments.bos.extents import Column
from hiddenflow.instruments.bos.inversion import View
from hiddenflow.instruments.bos.tomography import Tomography
from hiddenflow.physics.physics import Limit

# Of the displacements, by RMS. Lower limits would blame the shocks and thin fronts that the voxels cannot hold.
_NOT_ROUND = 0.35
_AT_ODDS = 0.2
_CLEARED = 0.6  # of the others' misfit, that at most is left without the camera to blame


def doubts_of(tomography: Tomography, time: np.ndarray) -> list[Limit]:
    """From the one frame at `time`. One camera's view of a 2-D flow can always be met."""
    cameras = tomography.arrangement.cameras
    if len(cameras) == 1 and not isinstance(tomography.extent, Column):
        return []
    views, noises = tomography.views(tomography.frames(time)), [camera.noise for camera in cameras]
    shares = _unexplained(views, tomography.seen(tomography.index(views)), noises)[:, 0]
    if len(cameras) == 1:
        if shares[0] < _NOT_ROUND:
            return []
        text = f"The flow is not round: no round flow gives {shares[0]:.0%} of the displacements."
        return [
            Limit("not_round", text, "Check geometry.axis. A flow that is neither 2-D nor round needs more cameras.")
        ]
    if shares.max() < _AT_ODDS:
        return []
    # The frame once for each camera, without that camera.
    others = 1 - torch.eye(len(views))
    trials = [View(view.rays, view.displacements, view.weights * own) for view, own in zip(views, others, strict=True)]
    seen = tomography.seen(tomography.index(trials))
    left = (_unexplained(views, seen, noises) * others.numpy()).max(axis=0)
    if len(cameras) < 3 or left.min() > _CLEARED * shares.max():
        text = f"The cameras disagree: no one flow gives {shares.max():.0%} of their displacements."
        advice = "Check their calibrations, signs and clocks, and that the flow has the stated shape and bounds."
        return [Limit("disagreement", text, advice)]
    odd = int(left.argmin())
    name, view = cameras[odd].name, views[odd]
    if (view.weights * view.displacements * torch.as_tensor(seen[odd][..., odd, None])).sum() < 0:
        text = f"{name}'s displacements have the wrong sign: they oppose those that the other cameras lead to."
        return [
            Limit("sign", text, addressed_to(name, "If its reference and picture were swapped, set data.reversed."))
        ]
    text = f"{name} disagrees with the other cameras, which agree without it."
    return [
        Limit("disagreement", text, f"Check its calibration and clock, or fit without it by instruments.{name}=null.")
    ]


def _unexplained(views: list[View], seen: list[np.ndarray], noises: list[float]) -> np.ndarray:
    """For each camera and frame, the misfit beyond its noise as a share of its displacements."""
    shares = []
    for view, found, noise in zip(views, seen, noises, strict=True):
        of_noise = float(2 * view.weights.sum()) * noise**2
        misfit, whole = view.power(view.displacements - torch.as_tensor(found)), view.power(view.displacements)
        shares.append(((misfit - of_noise).clamp(min=0) / whole.clamp(min=1e-30)).sqrt())
    return torch.stack(shares).numpy()
