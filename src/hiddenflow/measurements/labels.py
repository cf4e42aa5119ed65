"""Decide which of a file's arrays is which axis, field or flag."""

from collections.abc import Collection, Mapping

from hiddenflow.errors import HiddenflowError
from hiddenflow.names import AXES, FLOW_FIELDS, OPTICAL, VELOCITY
from hiddenflow.readers.contents import Contents
from hiddenflow.readers.spellings import meaning, split_unit

FLAGS = ("valid", "invalid", "flag", "mask")


def choose_labels(contents: Contents, wanted: Collection[str], columns: Mapping[str, str | None]) -> dict[str, str]:
    """The file's label for each standard name. The user's `columns` come first, then bare names, then spellings."""
    fields = [*wanted, *(f"{name}_std" for name in wanted), *(OPTICAL if "T" in wanted else ())]
    known = [*AXES, "frame", "track", *FLAGS, *fields]
    if unknown := set(columns) - {*known, *FLOW_FIELDS, *OPTICAL}:
        raise HiddenflowError(f"data.columns.{min(unknown)} is not one of {', '.join(known)}")
    chosen = {name: _find(label, contents) for name, label in columns.items() if label is not None and name in known}
    candidates: dict[str, list[str]] = {}
    for label in contents.arrays:
        bare = split_unit(label)[0]
        own = [name for name in fields if name.lower() in (bare.lower(), label.lower()) and name != "T"]
        name = next(iter(own), None) or meaning(label, contents.units.get(label))
        if name in known and name not in columns and label not in chosen.values():
            candidates.setdefault(name, []).append(label)
    for name, labels in candidates.items():
        best = [label for label in labels if label.lower() == name.lower()] or labels
        if len(best) > 1 and name not in ("track", "frame"):
            raise HiddenflowError(f"{' and '.join(best[:2])} both mean {name}; choose by data.columns.{name}")
        chosen[name] = best[0]
    chosen = _without_spares(chosen, wanted, columns)
    _check(chosen, contents, wanted, columns)
    return chosen


def _find(label: str, contents: Contents) -> str:
    for found in (label, *(other for other in contents.arrays if split_unit(other)[0].lower() == label.lower())):
        if found in contents.arrays:
            return found
    raise HiddenflowError(f"data.columns names {label}, which is not among {', '.join(contents.arrays)}")


def _without_spares(chosen: dict[str, str], wanted: Collection[str], columns: Collection[str]) -> dict[str, str]:
    """Optical quantities stand in for a missing temperature, and tracks for a missing velocity."""
    spare = {"frame"} if "t" in chosen else set()
    optical = sorted(set(OPTICAL) & set(chosen), key=lambda name: (name not in columns, OPTICAL.index(name)))
    has_fields = bool(set(chosen) & set(wanted))
    spare |= set(optical[0 if has_fields and not set(optical) & set(columns) else 1 :])
    if set(chosen) & set(VELOCITY) or "u" not in wanted or not set(chosen) & {"t", "frame"}:
        spare.add("track")
    elif has_fields and chosen.get("track", "").lower() == "id" and "track" not in columns:
        spare.add("track")  # as likely a probe's number
    return {name: label for name, label in chosen.items() if name not in spare}


def _check(chosen: dict[str, str], contents: Contents, wanted: Collection[str], columns: Collection[str]) -> None:
    labels = ", ".join(contents.arrays)
    if not {"x", "y"} <= set(chosen):
        raise HiddenflowError(f"coordinates x and y are needed, but the names are {labels}; map them by data.columns")
    has_others = set(chosen) - {*AXES, "frame", "T", "T_std", *FLAGS}
    if (chosen.get("T"), chosen["x"]) == ("T", "X") and has_others and not ("t" in chosen or "T" in columns):
        raise HiddenflowError("T among capitals could be time or temperature; say data.columns.t=T or data.columns.T=T")
    if not set(chosen) & {*wanted, *OPTICAL, "track"}:
        example = f"T={list(contents.arrays)[-1]}" if "image" not in contents.arrays else "T=image or .n=image"
        raise HiddenflowError(
            f"none of the fields {', '.join(wanted)} is among {labels}; map one, as in data.columns.{example}"
        )
