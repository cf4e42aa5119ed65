"""Temperature from what BOS measures, and the reference temperatures that the data shows."""

from dataclasses import replace

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import OPTICAL
from hiddenflow.data import Measurements
from hiddenflow.data.preparation.refraction import Gas, Liquid, refraction_of

# A far field is a plateau. Looser limits would find one in more views, and take more warm layers for one.
_PLATEAU_WIDTH = 0.05  # kelvin
_PLATEAU_SHARE = 0.15  # of the view
_SHARE_BEYOND = 0.02  # that may be colder and warmer both
_FRAMES_AVERAGED = 64  # enough to bring 0.2 K of noise well within the plateau
_FEWEST_VALUES = 100
_CROWDING = 5.0  # times as densely at one end as at the other; with less, uneven layers would pass for a plume


def optical_needs(data: Measurements, fluid: dict[str, float], depth: float | None) -> list[str]:
    """The settings that `from_optics` lacks."""
    if not (names := set(OPTICAL) & set(data.fields)):
        return []
    refraction = refraction_of(fluid)
    is_known = isinstance(refraction, Gas) or (isinstance(refraction, Liquid) and names <= {"dn", "opd"})
    is_known |= names == {"density"} and {"rho", "ambient"} <= set(fluid)
    is_needed = {"fluid=air": not is_known, "data.depth": "z" not in data.coords and not depth}
    return [need for need, is_missing in is_needed.items() if is_missing]


def from_optics(data: Measurements, fluid: dict[str, float], depth: float | None) -> Measurements:
    """For a gas at constant pressure, or from `dn` and `opd` for a liquid too.

    `opd` and a density in kg/m^2 are sums along the line of sight through `depth`, less those of ambient fluid.
    """
    [name] = set(OPTICAL) & set(data.fields)
    values = data.fields[name].astype(float)
    is_summed = name == "opd" or data.origin.units.get("density") == "kg/m^2"
    if is_summed and "z" in data.coords:
        raise HiddenflowError(f"{name} is a sum along the line of sight, which a volume cannot hold")
    if is_summed:
        assert depth
        values /= depth
    refraction = refraction_of(fluid)
    if isinstance(refraction, Liquid) and name != "density":
        temperature = refraction.temperature(values)
    else:
        gas = Gas(fluid["ambient"], fluid["rho"], fluid.get("gladstone_dale", np.nan))
        temperature = gas.temperature_at(_density(name, values, is_summed, gas))
    fields = {key: field for key, field in data.fields.items() if key != name}
    converted = replace(data, fields=fields | {"T": temperature.astype(np.float32)})
    assumed = "" if "z" in data.coords else f", taking the flow as 2-D over a depth of {depth:g} m"
    return converted.noting(units=data.origin.units | {"temperature": "K"}).remarking(f"T is from {name}{assumed}")


def _density(name: str, values: np.ndarray, is_summed: bool, gas: Gas) -> np.ndarray:
    rho = gas.rho
    if name == "density":
        density = values + rho if is_summed else values
    else:
        density = (values - 1) / gas.gladstone_dale if name == "n" else gas.density(values)
    if not (np.nanmin(density) > 0 and 0.5 < np.nanmedian(density) / rho < 2):
        raise HiddenflowError(
            f"{name} gives densities from {np.nanmin(density):.4g} to {np.nanmax(density):.4g}, far from the fluid's "
            f"{rho:.4g} kg/m^3; check its units, and map a difference from ambient n by data.columns.dn"
        )
    return density


def hot_temperature(data: Measurements) -> float:
    """The mean over time of each frame's highest temperature, as in the espresso paper."""
    values = data.fields["T"]
    if data.gridded or not len(data.times):
        return float(np.nanmean(np.fmax.reduce(values.reshape(max(1, len(data.times)), -1), axis=1), dtype=float))
    peaks = np.full(len(data.times), np.nan)
    np.fmax.at(peaks, np.searchsorted(data.times, data.coords["t"]), values)
    return float(np.nanmean(peaks))


def far_field_temperature(data: Measurements) -> float | None:
    """The level of a wide, even region at the cold or the hot end of the mean temperature, if there is one."""
    if len(ordered := _ordered_means(data)) < _FEWEST_VALUES:
        return None
    ends = np.searchsorted(ordered, ordered + _PLATEAU_WIDTH)
    start = int(np.argmax(ends - np.arange(len(ordered))))
    level = float(np.median(ordered[start : ends[start]]))
    beyond = min(np.mean(ordered < level - _PLATEAU_WIDTH), np.mean(ordered > level + _PLATEAU_WIDTH))
    return level if ends[start] - start >= _PLATEAU_SHARE * len(ordered) and beyond <= _SHARE_BEYOND else None


def quiet_end(data: Measurements) -> float | None:
    """The end of the mean temperature's range at which its values crowd, as they do where a plume fades away."""
    if len(ordered := _ordered_means(data)) < _FEWEST_VALUES:
        return None
    coldest, cold, warm, warmest = np.quantile(ordered, [0.01, 0.1, 0.9, 0.99]).tolist()
    if warmest - warm > _CROWDING * (cold - coldest):
        return coldest
    return warmest if cold - coldest > _CROWDING * (warmest - warm) else None


def _ordered_means(data: Measurements) -> np.ndarray:
    values = data.fields["T"]
    if data.gridded:
        from scipy import ndimage

        frames = data.frames("T")[:_FRAMES_AVERAGED]
        values = np.ma.masked_invalid(frames).mean(axis=0, dtype=float).filled(np.nan)
        values = ndimage.convolve(values, np.full([3] * values.ndim, 3.0**-values.ndim))
    return np.sort(values[np.isfinite(values)])
