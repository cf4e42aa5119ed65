"""Judge which equations measured velocity can support."""

from dataclasses import dataclass, replace

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import STRESSES
from hiddenflow.base.settings import DataSettings
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.planarity import divergence_share

_FULLY_CROSSING = 0.25  # a divergence of half the stretching, as in a turbulent wake
# Each of these trades a pressure that is withheld needlessly against one that is wrong.
_TOLERABLE_CROSSING = 2 / 3  # a divergence of a third of the stretching
_MIRRORED_SHARE = 1.5  # midway between a flow that only spreads (1) and one whose v has the wrong sign (2)
_LONGEST_PASSAGE = 0.5  # of the view, in one frame interval
_SURE_PASSAGE = 2.0  # for scattered points, whose frames cannot be compared
_MUCH_CHANGE = 0.1  # of the speed, between frames
_LEAST_CORRELATION = 0.2  # of successive fluctuations
_FRAMES_FOR_CORRELATION = 8  # the mean of fewer would make them correlate negatively
_FLUCTUATION = 0.03  # of the speed; less may be noise
_LAMINAR_REYNOLDS = 5000  # on the view's size


@dataclass
class Shortfall:
    """`not_planar` and `separate_frames` each give their reason, and are empty if they do not apply.

    `crossing` is how strongly the flow crosses the plane, from 0 to 1.
    """

    not_planar: str = ""
    separate_frames: str = ""
    crossing: float = 0.0

    def without_weak_crossing(self) -> "Shortfall":
        """For equations that must take the plane as a 2-D flow, or else be given up."""
        return self if self.crossing > _TOLERABLE_CROSSING else replace(self, not_planar="", crossing=0.0)


def judge(data: Measurements, times: np.ndarray, settings: DataSettings, is_round: bool = False) -> Shortfall:
    """`data` is a survey of the record, whose frames are at `times`."""
    if not data.has_velocity:
        return Shortfall()
    reason, crossing = _why_not_planar(data, settings, is_round)
    return Shortfall(reason, "" if settings.steady else _why_separate(data, times), crossing)


def is_turbulent_mean(data: Measurements, settings: DataSettings, fluid: dict[str, float]) -> bool:
    """Whether a steady velocity has its Reynolds stresses. One that needs them and has none is refused."""
    needed = [name for name in STRESSES if "z" in data.coords or "w" not in name]
    if settings.laminar or not data.has_velocity:
        return False
    if set(needed) <= set(data.fields):
        return True
    is_calibrated = not {"length", "velocity"} & set(data.origin.needs)
    reynolds = data.rms_speed() * data.view_size() / fluid.get("nu", np.inf)
    if data.origin.fluctuation:
        reason = f"the samples fluctuate by {data.origin.fluctuation:.0%} of the speed, so the steady field is"
    elif set(needed) & set(data.fields):
        reason = "a steady field with some of its stresses is"
    elif is_calibrated and reynolds > _LAMINAR_REYNOLDS:
        reason = f"at Re = {reynolds:.3g} a steady field is probably"
    else:
        return False
    raise HiddenflowError(
        f"{reason} a turbulent mean, whose pressure needs the Reynolds stresses {', '.join(needed)}: supply them or "
        "frames on a grid, set data.laminar=true to do without, or use case=piv_continuity"
    )


def _why_not_planar(data: Measurements, settings: DataSettings, is_round: bool) -> tuple[str, float]:
    if "z" in data.coords or settings.planar:
        return "", 0.0
    if settings.planar is False:
        return "data.planar is false", 1.0
    if "w" in data.fields and not is_round:
        return "it has a velocity through the plane", 1.0
    if is_round:  # the radius times the velocity has no divergence in the plane
        radius = np.abs(data.coords["x"])
        data = data.apply(lambda values: values * radius)
    share = divergence_share(data)
    if share > _MIRRORED_SHARE:
        raise HiddenflowError(
            "the data would be nearly free of divergence if v had the opposite sign: set data.flip_v=true if v and y "
            "point opposite ways in the file, or data.planar=false if the flow spreads in the plane"
        )
    if not share and data.origin.divergence and not is_round:
        return "the frames of its mean are not free of divergence", _crossing(data.origin.divergence)
    reason = f"its divergence is {share**0.5:.0%} of the in-plane stretching" if share else ""
    return reason, _crossing(share)


def _crossing(share: float) -> float:
    return min(1.0, (share / _FULLY_CROSSING) ** 0.5)


def _why_separate(data: Measurements, times: np.ndarray) -> str:
    if len(times) < 2:
        return "it is one snapshot"
    if not {"length", "time", "velocity"} & set(data.origin.needs):
        speed = data.rms_speed()
        passage = speed * np.median(np.diff(times)) / data.view_size()
        if passage > (_LONGEST_PASSAGE if _changes_much(data, speed) else np.inf if data.gridded else _SURE_PASSAGE):
            return f"the fluid crosses {passage:.2g} times the view between frames"
    if (correlation := _frame_correlation(data, times)) < _LEAST_CORRELATION:
        return f"successive frames are unrelated (correlation {correlation:.2f})"
    return ""


def _changes_much(data: Measurements, speed: float) -> bool:
    """From the first frames of a grid to the next, noise aside. A fast flow that hardly changes is resolved."""
    if not data.gridded or len(data.times) < 2:
        return False
    change = np.ma.masked_invalid([np.diff(data.fields[name][:3], axis=0) for name in data.velocity])
    return bool((change[..., :-2] * change[..., 2:]).mean() * len(change) > (_MUCH_CHANGE * speed) ** 2)


def _frame_correlation(data: Measurements, times: np.ndarray) -> float:
    """Of the fluctuations in successive frames; 1 if it cannot be told from noise.

    The variance is taken between nodes two apart, where noise is independent and the flow is not.
    """
    successive = np.diff(np.searchsorted(times, data.times)) == 1
    if not data.gridded or len(data.times) < _FRAMES_FOR_CORRELATION or data.measured.mean() < 0.3:
        return 1.0
    count = max(_FRAMES_FOR_CORRELATION, 2**21 * len(data.times) // data.size)
    velocity = np.ma.masked_invalid([data.fields[name][:count] for name in data.velocity]).astype(float)
    swing = velocity - velocity.mean(axis=1, keepdims=True)
    here, beside = swing[..., :-2], swing[..., 2:]
    variance = (here * beside).mean()
    if not variance > _FLUCTUATION**2 * (velocity**2).mean():
        return 1.0
    return float((here[:, :-1] * beside[:, 1:])[:, successive[: count - 1]].mean() / variance)
