"""The usual spellings of axes, fields and flags, and the units that are written into names."""

import re
from functools import lru_cache

from hiddenflow.names import SPACE, STRESSES, VELOCITY

_LENGTH = r"(?:[mcuµμ]?m|px|pix|pixels?)"
_UNIT = rf"{_LENGTH}(?:[/_ ]?(?:per_?|p)?(?:s|frame))?|[muµμ]?s|sec|k|°?c|degc|[hk]?pa"
_BRACKETED = re.compile(r"(.*?)\s*(?:\([^()]*\)\s*)?[\[(]([^\[\]]*)[\])]")
_SUFFIXED = re.compile(rf"(.+?)(?:[\s_]+(?:in[ _])?|\s*/\s*)({_UNIT})", re.IGNORECASE)

_SPELLINGS = {
    "t": "time times timestamp solutiontime",
    "frame": "frame frames framenumber frameid timestep",
    "track": "track trackid trajid trajectory particle particleid id",
    "p": "pressure staticpressure",
    "T": "temp temperature",
    "n": "n refractiveindex indexofrefraction",
    "dn": "dn deltan",
    "opd": "opd opticalpathdifference",
    "density": "density rho",
    "valid": "valid isvalid chc",
    "invalid": "invalid",
    "flag": "flag flags status",
    "mask": "mask masked",
}
for _i, (_x, _u) in enumerate(zip(SPACE, VELOCITY, strict=True)):
    _SPELLINGS[_x] = f"{_x} pos{_x} {_x}pos position{_x} {_x}position coordinate{_x} {_x}coordinate points:{_i}"
    _SPELLINGS[_u] = (
        f"{_u} v{_x} u{_x} vel{_x} {_x}vel velocity{_x} {_x}velocity velocity{_u} {_u}velocity {_u}component "
        f"{_u}mean mean{_u} {_u}avg u:{_i} v:{_i} vel:{_i} velocity:{_i} velocity{_i}"
    )
for _stress in STRESSES:
    _axes = "".join(SPACE[VELOCITY.index(u)] for u in _stress)
    _SPELLINGS[_stress] = f"{_stress} {_stress}prime r{_stress} r{_axes} reynoldsstress{_stress} reynoldsstress{_axes}"
_MEANINGS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


@lru_cache(maxsize=4096)
def split_unit(label: str) -> tuple[str, str | None]:
    """`x [mm]`, `x (mm)`, `x mm`, `x/mm` and `x_mm` are all ("x", "mm")."""
    if found := _BRACKETED.fullmatch(label.strip()):
        return found[1], found[2].strip()
    if found := _SUFFIXED.fullmatch(label.strip()):
        return found[1], re.sub(rf"(?i)^({_LENGTH})[_ ]?(?:per_?|p)?(s|frame)$(?<!^[muµμ]s)", r"\1/\2", found[2])
    return label.strip(), None


@lru_cache(maxsize=4096)
def meaning(label: str, unit: str | None = None) -> str | None:
    """The name that `label` spells. Letter case is free, except that t is time and T temperature if no unit says."""
    name, written = split_unit(label)
    if name in ("t", "T"):
        unit = (written or unit or "").lower()
        if re.fullmatch(r"[muµμ]?s|sec\w*|frames?", unit):
            return "t"
        return "T" if re.fullmatch(r"k|kelvin|°?c|degc", unit) else name
    return _MEANINGS.get(re.sub(r"[\s_'<>.-]", "", name.lower()))
