"""The usual spellings of axes, fields and flags, and the units that are written into names."""

import re
from functools import lru_cache

from hiddenflow.base.names import ACCELERATION, SPACE, STRESSES, VELOCITY

_LENGTH = r"(?:[mcuµμ]?m|px|pix|pixels?)"
_TIME = r"[muµμ]?s|sec\w*|min"
_TEMPERATURE = r"[cm]?k|kelvin|(?:°|deg_?)?[cf]|celsius|℃"
_UNIT = rf"{_LENGTH}(?:[/_ ]?(?:per_?|p)?(?:s|frame|dt))?|{_TIME}|{_TEMPERATURE}|[hkm]?pa|m?bar"
_BRACKETED = re.compile(rf"(.*?)\s*(?:\((?:{_UNIT})\)\s*)?(?:\[([^\[\]]*)\]|\(([^\[\]]*)\))", re.IGNORECASE)
_SUFFIXED = re.compile(rf"(.+?)([\s_]+(?:in[ _])?|\s*/\s*)({_UNIT})", re.IGNORECASE)

_SPELLINGS = {
    "t": "time times timestamp solutiontime",
    "frame": "frame frames framenumber frameid timestep",
    "track": "track trackid trajid trajectory particle particleid id",
    "p": "pressure staticpressure pstar",
    "T": "temp temperature",
    "n": "n refractiveindex indexofrefraction",
    "dn": "dn deltan",
    "opd": "opd opticalpathdifference",
    "density": "density rho",
    "valid": "valid isvalid validity validflag good isgood enabled chc vtkvalidpointmask",
    "invalid": "invalid isinvalid isnan nanflag nanmask bad isbad outlier outliers isoutlier spurious rejected missing",
    "flag": "flag flags status",
    "mask": "mask masked ismasked",
}
# One way to spell all components, from the axis {x}, the component {u} and its number {i}.
_VELOCITY_STYLES = (
    *("{u}", "v{x}", "u{x}", "{u}{x}", "vel{x}", "{x}vel", "velocity{x}", "{x}velocity", "velocity{u}", "{u}velocity"),
    *("{u}component", "{u}mean", "mean{u}", "{u}avg", "velocity{i}", "averagev{x}"),
    *("u:{i}", "v:{i}", "vel:{i}", "velocity:{i}", "velocityvectors:{i}", "ustar:{i}"),
)
_STYLES_OF: dict[str, set[str]] = {}
for _i, (_x, _u) in enumerate(zip(SPACE, VELOCITY, strict=True)):
    _SPELLINGS[_x] = f"{_x} pos{_x} {_x}pos position{_x} {_x}position coordinate{_x} {_x}coordinate"
    _SPELLINGS[_x] += f" points:{_i} position:{_i} positions:{_i} xstar:{_i}"
    _SPELLINGS[_u] = ""
    for _style in _VELOCITY_STYLES:
        _SPELLINGS[_u] += " " + (_spelling := _style.format(x=_x, u=_u, i=_i))
        _STYLES_OF.setdefault(_spelling, set()).add(_style)
for _a, _x in zip(ACCELERATION, SPACE, strict=True):
    _SPELLINGS[_a] = f"{_a} acc{_x} acceleration{_x} {_x}acceleration"
for _stress in STRESSES:
    _axes = "".join(SPACE[VELOCITY.index(u)] for u in _stress)
    _SPELLINGS[_stress] = f"{_stress} {_stress}prime {_stress[0]}'{_stress[1]}' r{_stress} r{_axes}"
    _SPELLINGS[_stress] += f" reynoldsstress{_stress} reynoldsstress{_axes} reynoldsstressr{_axes}"
_MEANINGS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


@lru_cache(maxsize=4096)
def split_unit(label: str) -> tuple[str, str | None]:
    """`x [mm]`, `x (mm)`, `x mm`, `x/mm` and `x_mm` are all ("x", "mm")."""
    if found := _BRACKETED.fullmatch(label.strip()):
        return found[1], (found[2] or found[3] or "").strip()
    if found := _SUFFIXED.fullmatch(label.strip()):
        per_time = rf"(?i)^({_LENGTH})[_ ]?(?:per_?|p)?(s|frame|dt)$(?<!^[muµμ]s)"
        return found[1], re.sub(per_time, r"\1/\2", found[3])
    return label.strip(), None


def is_unit_guessed(label: str) -> bool:
    """An ending after an underscore may be a unit, or may not: `u_m` could be a mean."""
    found = None if _BRACKETED.fullmatch(label.strip()) else _SUFFIXED.fullmatch(label.strip())
    return bool(found and "_" in found[2])


@lru_cache(maxsize=4096)
def meaning(label: str, unit: str | None = None) -> str | None:
    """The name that `label` spells. Letter case is free, except that t is time and T temperature if no unit says."""
    name, written = split_unit(label)
    if name in ("t", "T"):
        unit = (unit or written or "").lower()
        if re.fullmatch(rf"{_TIME}|frames?", unit):
            return "t"
        return "T" if re.fullmatch(_TEMPERATURE, unit) else name
    return _MEANINGS.get(_squeezed(name))


def velocity_styles(label: str) -> set[str]:
    """The styles that a component's label belongs to. `Vx` and `Vy` share one, and `V` does not."""
    return _STYLES_OF.get(_squeezed(split_unit(label)[0]), set())


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_<>.?-]", "", name.lower())
