"""Convert arrays to SI, as far as the file and the settings allow."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import SI, STRESSES, quantity
from hiddenflow.base.settings import DataSettings

_BLANK = ("", "-", "1", "none")
_ALIASES = {
    r"\b(px|pix|pixels?)\b": "dot",  # Pint's own pixel is a fraction of an inch
    r"\b(frames?|pairs?|dt)\b": "exposure",
    r"^([°o]|deg(rees?)?)?[ _]?c(elsius)?$": "degC",
    r"^([°o]|deg(rees?)?)?[ _]?f(ahrenheit)?$": "degF",
    r"^([°o]|deg(rees?)?)?[ _]?k(elvin)?$": "kelvin",
    r"^([cdm])k$": r"\1K",
    r"^([hkμu]?)pa$": r"\1Pa",
    r"^([mcμu]?m)s\^?-1$": r"\1/s",
    r"(?<=[a-z)])\^?(-?\d)\b": r"**\1",
}
# Letter case is free, except where it tells milli from mega.
_CASED = {"mPa": "mPa", "MPa": "MPa", "Mpa": "MPa", "Mg/m3": "g/cm3", "Mg/m^3": "g/cm3"}
_MILLI_OR_MEGA = re.compile(r"\b(M[ms]|mpa|MPA|mPA)\b")
_MULTIPLE = re.compile(r"(\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?)[ *]*(?=[^\W\d]|°)(.+)")


class Unit(NamedTuple):
    """A value in this unit is `factor * value + offset` in `base`: an SI unit, or one of pixels and frames."""

    base: str
    factor: float = 1.0
    offset: float = 0.0


@cache
def _registry() -> Any:
    import pint

    registry: Any = pint.UnitRegistry(on_redefinition="ignore")
    registry.define("dot = [dot]")
    registry.define("exposure = [exposure]")
    return registry


_BASES = {
    "time": ("s", "frame"),
    "length": ("m", "px"),
    "velocity": ("m/s", "px/s", "m/frame", "px/frame", "m", "px"),
    "density": ("kg/m^3", "kg/m^2"),
}


@cache
def parse_unit(text: str, kind: str, power: int = 1) -> Unit:
    """`text` as a unit of the quantity `kind`, or of its square."""
    bases = _BASES.get(kind, (SI[kind],))
    if text in bases and power == 1:
        return Unit(text)
    if (multiple := _MULTIPLE.fullmatch(text.strip())) and 0 < float(multiple[1]) < np.inf:  # as in 0.01 K
        unit = parse_unit(multiple[2], kind, power)
        return unit._replace(factor=unit.factor * float(multiple[1]) ** (1 / power))
    if _MILLI_OR_MEGA.search(text):
        raise HiddenflowError(f"{text!r} is not a unit of {kind} as it is spelt, since m is milli and M mega")
    for base in bases:
        try:
            zero, one = (_registry().Quantity(x, _spelled(text)).to(f"({_spelled(base)})**{power}").m for x in (0, 1))
            return Unit(base, round(one - zero, 13) if zero else one ** (1 / power), zero)
        except Exception:  # Pint has many ways to reject text
            continue
    raise HiddenflowError(f"{text!r} is not a unit of {kind}{' squared' * (power == 2)}")


def base_of(text: str | None, kind: str | None) -> str:
    """The base of the unit `text`; empty if that is not a unit of `kind`."""
    try:
        return parse_unit(text, kind).base if text and kind and not is_blank(text) else ""
    except HiddenflowError:
        return ""


def is_blank(text: str | None) -> bool:
    return not text or text.strip().lower() in _BLANK


def _spelled(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).strip().replace("\u2212", "-")
    if text in _CASED:
        return _CASED[text].replace("3", "**3")
    text = text.lower()
    if len(text) > 40 or text.count("**") + text.count("^") > 3 or re.search(r"\d\d|\d\W*(\*\*|\^)", text):
        raise ValueError(text)
    for pattern, replacement in _ALIASES.items():
        text = re.sub(pattern, replacement, text)
    return text


@dataclass
class Converter:
    """Converts one file's arrays, and notes in `units` and `needs` what came of each quantity."""

    settings: DataSettings
    is_plain: bool
    pulse: float | None
    has_plain_format: bool = False
    units: dict[str, str] = field(default_factory=dict)
    needs: dict[str, str] = field(default_factory=dict)

    def __call__(self, name: str, values: np.ndarray, written: str | None, is_guess: bool = False) -> np.ndarray:
        """`written` is the file's unit, or with `is_guess` an ending of the array's name that may be one."""
        if not (kind := quantity(name)):
            return values
        power = 2 if name.removesuffix("_std") in STRESSES else 1
        unit = self._unit(name, kind, power, written, is_guess)
        base, factor = self._calibrated(kind, unit) if unit else ("", 1.0)
        if name == "opd" and base != "m":
            raise HiddenflowError("opd needs a unit of length, in the file or as data.units.length")
        if self.units.setdefault(kind, base) != base:
            raise HiddenflowError(
                f"{name} is in {base or 'no unit'} but other {kind}s are in {self.units[kind] or 'none'}"
            )
        if not unit:
            self.needs[kind] = f"data.units.{kind}" + _OR_UNCALIBRATED.get(kind, "")
        offset = unit.offset if unit and not name.endswith("_std") else 0.0
        if offset:
            return values.astype(float) * factor + offset
        return values if factor == 1 else values * factor**power

    def _unit(self, name: str, kind: str, power: int, written: str | None, is_guess: bool = False) -> Unit | None:
        """A setting beats a guess and a unit that cannot be read, and must agree with any other."""
        stated = getattr(self.settings.units, kind, None)
        given = parse_unit(stated, kind) if stated else None
        if not written or is_blank(written) or (is_guess and given and name != "opd"):
            return given or self._implied(kind)
        try:
            unit = parse_unit(written, kind, power)
        except HiddenflowError as error:
            if given or is_guess:
                return given or self._implied(kind)
            raise HiddenflowError(f"{name}: {error}; if it is {name}, state its unit by data.units.{kind}") from error
        if given and name != "opd" and (given.base != unit.base or not np.allclose(given[1:], unit[1:], atol=0)):
            advice = "give the size of a pixel as data.pixel" if "px" in unit.base else "leave that setting out"
            raise HiddenflowError(f"the file gives {name} in {written}, but data.units.{kind} is {stated}; {advice}")
        return unit

    def _implied(self, kind: str) -> Unit | None:
        settings = self.settings
        if settings.kind == "bos" and (kind != "time" or self.has_plain_format):
            return Unit("s" if kind == "time" else "px")
        if kind == "length" and settings.pixel:
            return Unit("px")
        if kind == "velocity" and settings.pulse and (length := self._unit("x", "length", 1, None)):
            return length
        is_rescaled = kind == "velocity" and (settings.pixel or settings.units.length not in (None, "m"))
        return Unit(SI[kind]) if (self.is_plain and not is_rescaled) or kind == "density" else None

    def _calibrated(self, kind: str, unit: Unit) -> tuple[str, float]:
        """A velocity per frame, or a bare length, is a displacement between the two pulses of a pair."""
        base = f"{unit.base}/frame" if kind == "velocity" and "/" not in unit.base else unit.base
        factor, missing = unit.factor, []
        per_frame = ("data.dt", self.settings.dt) if kind == "time" else ("data.pulse", self.pulse)
        for word, si, (key, size) in (("px", "m", ("data.pixel", self.settings.pixel)), ("frame", "s", per_frame)):
            if word in base and size:
                base, factor = base.replace(word, si), factor / size if "/" + word in base else factor * size
            elif word in base:
                missing.append(key)
        if missing:
            self.needs[kind] = " and ".join(missing)
        return base, factor


_OR_UNCALIBRATED = {"length": " (or data.pixel)", "velocity": " (or data.pulse, for displacements)"}
