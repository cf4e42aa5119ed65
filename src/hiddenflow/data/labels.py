"""Decide which of a file's arrays is which axis, field or flag. No array wins by its place or its spelling."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import ACCELERATION, AXES, FLOW_FIELDS, OPTICAL, VELOCITY, quantity
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.spellings import meaning, split_unit, velocity_styles
from hiddenflow.data.units import base_of

FLAGS = ("valid", "invalid", "flag", "mask")
_MOST_LISTED = 14
Candidates = dict[str, list[str]]


def choose_labels(contents: Contents, wanted: Collection[str], columns: Mapping[str, str | None]) -> dict[str, str]:
    """The file's label for each standard name. The user's `columns` come first."""
    fields = [*wanted, *(f"{name}_std" for name in wanted), *(OPTICAL if "T" in wanted else ())]
    known = [*AXES, "frame", "track", *FLAGS, *fields]
    if unknown := set(columns) - {*known, *FLOW_FIELDS, *ACCELERATION, *OPTICAL}:
        raise HiddenflowError(f"data.columns.{min(unknown)} is not one of {', '.join(known)}")
    mapped = {
        name: _find(name, label, contents) for name, label in columns.items() if label is not None and name in known
    }
    candidates: Candidates = {name: [label] for name, label in mapped.items()}
    for label in contents.arrays:
        bare = split_unit(label)[0]
        own = [name for name in fields if name.lower() in (bare.lower(), label.lower()) and name != "T"]
        name = next(iter(own), None) or meaning(label, contents.units.get(label))
        if name in known and name not in columns and label not in mapped.values():
            candidates.setdefault(name, []).append(label)
    candidates = _of_one_style(_without_spares(candidates, wanted, mapped), mapped)
    chosen = {name: _only_one(name, labels, contents) for name, labels in candidates.items()}
    _check(chosen, contents, wanted, columns)
    return chosen


def _find(name: str, label: str, contents: Contents) -> str:
    found = [other for other in contents.arrays if other == label]
    found = found or [other for other in contents.arrays if split_unit(other)[0].lower() == label.lower()]
    if not found:
        raise HiddenflowError(f"data.columns names {label}, which is not among {_listed(contents.arrays)}")
    return _only_one(name, found, contents)


def _without_spares(candidates: Candidates, wanted: Collection[str], mapped: Collection[str]) -> Candidates:
    """Optical quantities stand in for a missing temperature, and tracks for a missing velocity.

    Only tracks have accelerations of their own; those of a grid are differences of its vectors.
    """
    names = set(candidates)
    spare = set() if "track" in names else {name for name in names if name.removesuffix("_std") in ACCELERATION}
    if "frame" in mapped and "t" not in mapped:
        spare.add("t")
    elif "t" in names and len(candidates.get("frame", [])) > 1:
        spare.add("frame")
    optical = sorted(set(OPTICAL) & names, key=lambda name: (name not in mapped, OPTICAL.index(name)))
    has_fields = bool(names & set(wanted) - set(ACCELERATION))
    spare |= set(optical[0 if has_fields and not set(optical) & set(mapped) else 1 :])
    tracks = [label for label in candidates.get("track", []) if label.lower() != "id" or "track" in mapped]
    if names & set(VELOCITY) or "u" not in wanted or not names & {"t", "frame"} or (has_fields and not tracks):
        spare.add("track")
    return {
        name: labels
        for name, labels in (candidates | ({"track": tracks} if tracks else {})).items()
        if name not in spare
    }


def _of_one_style(candidates: Candidates, mapped: Collection[str]) -> Candidates:
    """Components are spelt alike: `V` beside `Vx` and `Vy` is their speed, and `w` may be their vorticity."""
    styles = {name: set().union(*map(velocity_styles, candidates[name])) for name in VELOCITY if name in candidates}
    if len(styles) < 2:
        return candidates
    (first, shared), *others = sorted(styles.items(), key=lambda item: item[0] not in mapped)
    for name, theirs in others:
        if shared & theirs:
            shared = shared & theirs
        elif name not in mapped and first not in mapped:
            label = candidates[name][0]
            raise HiddenflowError(
                f"{label} is not spelt like {candidates[first][0]}, so it may not be a component of the same velocity; "
                f"say data.columns.{name}={label} if it is, or else data.columns.{name}=null"
            )
    alike = {name: [label for label in candidates[name] if velocity_styles(label) & shared] for name in styles}
    return candidates | {name: labels for name, labels in alike.items() if labels}


def _only_one(name: str, labels: list[str], contents: Contents) -> str:
    """A calibrated array wins over the same in pixels, frames or node numbers. No other does."""
    if len(labels) == 1:
        return labels[0]
    bases = {label: base_of(contents.units.get(label) or split_unit(label)[1], quantity(name)) for label in labels}
    calibrated = [label for label in labels if bases[label] and not {"px", "frame"} & set(bases[label].split("/"))]
    in_steps = [
        label for label in labels if label not in calibrated and (bases[label] or _counts(name, label, contents))
    ]
    if len(calibrated) == 1 and len(in_steps) == len(labels) - 1:
        return calibrated[0]
    first, *others = (contents.arrays[label] for label in labels)
    if len(set(bases.values())) == 1 and all(np.array_equal(first, other) for other in others):
        return labels[0]
    raise HiddenflowError(
        f"{labels[0]} and {labels[1]} could both be {name}; choose one, as in data.columns.{name}={labels[1]}"
    )


def _counts(name: str, label: str, contents: Contents) -> bool:
    values = np.asarray(contents.arrays[label]) if name in AXES else np.empty(0, object)
    return values.dtype.kind in "fiu" and not (values % 1).any()


def _check(chosen: dict[str, str], contents: Contents, wanted: Collection[str], columns: Collection[str]) -> None:
    labels, has_fields = _listed(contents.arrays), bool(set(chosen) & {*wanted, *OPTICAL, "track"})
    wanted = [name for name in wanted if name not in ACCELERATION]
    if "image" in contents.arrays and not has_fields:
        raise HiddenflowError("it holds one scalar; say which, as in data.columns.T=image or data.columns.n=image")
    if all(label.isdigit() for label in contents.arrays) and not {"x", "y"} <= set(chosen):
        raise HiddenflowError(
            f"its {len(contents.arrays)} columns have no names; give their numbers, as in data.columns.x=1 "
            "data.columns.y=2 data.columns.u=3, or for a matrix of temperatures say data.columns.T=image"
        )
    if not has_fields and ({"x", "y"} <= set(chosen) or not {"x", "y"} & set(chosen)):
        raise HiddenflowError(
            f"none of the fields {', '.join(wanted)} is among {labels}; name the file's own for each that it has, "
            f"by data.columns.{next(iter(wanted))}=NAME and so on"
        )
    if not {"x", "y"} <= set(chosen):
        raise HiddenflowError(
            f"coordinates x and y are needed, but the names are {labels}; give data.columns.x=NAME and "
            "data.columns.y=NAME, data.pixel for arrays on an even grid, or data.position for a probe"
        )
    has_others = set(chosen) - {*AXES, "frame", "T", "T_std", *FLAGS}
    if (chosen.get("T"), chosen["x"]) == ("T", "X") and has_others and not ("t" in chosen or "T" in columns):
        raise HiddenflowError("T among capitals could be time or temperature; say data.columns.t=T or data.columns.T=T")


def _listed(labels: Iterable[str]) -> str:
    names = list(labels)
    return ", ".join(names[:_MOST_LISTED]) + (f" and {len(names) - _MOST_LISTED} more" if names[_MOST_LISTED:] else "")
