"""Find the line of a table that names its columns, and any line of units below it."""

import re
from collections.abc import Collection, Iterator

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.spellings import is_unit_guessed, meaning, split_unit
from hiddenflow.data.readers.tables import DELIMITERS, NOT_A_NUMBER, Columns, Text, cells, delimiter_of, is_row

_UNIT_ROW = re.compile(r"[\[(]?([^\d\s.,+#]\S{0,11}|1/\S+)?[\])]?")


def headed(text: Text, mapped: Collection[str]) -> Columns | None:
    """The columns under the first line that names x and y. Lines above it are titles."""
    if found := find_header(text, mapped):
        number, delimiter, names = found
        below = cells("".join(text.head[number + 1 : number + 2]), delimiter)
        if len(below) == len(names) and any(below) and all(map(_is_unit, below)):
            names, number = list(map(_with_unit, names, below)), number + 1
        return text.columns(number + 1, delimiter, names)
    return None


def find_header(text: Text, mapped: Collection[str]) -> tuple[int, str | None, list[str]] | None:
    """Its line number, the delimiter and the names. A probe's series has no x and y, but names its time."""
    of_series = None
    for number, line in enumerate(text.head):
        for delimiter, names in () if is_row(line) else _splittings(text, number):
            labels = {label for name in names for label in (name, split_unit(name)[0]) if not label.isdigit()}
            meanings = set(map(meaning, names))
            if len({"x", "y"} & meanings) + len(labels & set(mapped)) >= 2:
                return number, delimiter, names
            if not of_series and {"t", "frame"} & meanings and "image" not in mapped and len(names) > 1:
                below = [cells(each, delimiter) for each in text.head[number + 1 : number + 3]]
                if any(len(row) == len(names) and is_row(f"0 0 {row[-1]}") for row in below):
                    of_series = number, delimiter, names
    return of_series


def unheaded(text: Text) -> Columns:
    """Columns named by their numbers."""
    first = text.first_row()
    if first is None:
        raise HiddenflowError("no header line names the columns x and y, as in t,x,y,u,v; map others by data.columns")
    columns = text.numbers(first)
    above = text.head[first - 1] if first else ""
    if re.search(r"[^\W\d]", above) and any(len(names) == len(columns) for _, names in _splittings(text, first - 1)):
        raise HiddenflowError(
            f"the header {above[:200]!r} does not name x and y; say which they are by data.columns.x= and "
            "data.columns.y=, or for a matrix of temperatures data.columns.T=image"
        )
    return columns


def _splittings(text: Text, number: int) -> Iterator[tuple[str | None, list[str]]]:
    """Where spaces both separate names and occur in them, each name may end with its unit."""
    line = re.sub(r'^("?)[#% ]+', r"\1", text.head[number])
    row = text.first_row(number + 1)
    if row is not None and delimiter_of(text.head[row]) is None:
        names = [name.strip() for name in re.findall(r"[^\[\]]+\[[^\]]*\]", line)]
        if len(names) == len(text.head[row].split()):
            yield None, [name.strip('",; ') for name in names]
    for delimiter in DELIMITERS:
        yield delimiter, cells(line, delimiter)


def _with_unit(label: str, cell: str) -> str:
    unit = re.sub(r"^\[(.*)\]$|^\((.*)\)$", r"\1\2", cell)
    name, written = split_unit(label)
    if unit in ("", "-") or not label:
        return label
    if written and written != "-" and not is_unit_guessed(label) and written.lower() != unit.lower():
        raise HiddenflowError(f"the column {label} has the unit {unit} below it; remove one of the two")
    return f"{name} [{unit}]"


def _is_unit(cell: str) -> bool:
    return cell == "-" or bool(
        _UNIT_ROW.fullmatch(cell) and not re.fullmatch(rf"(?i)-[\d.].*|-?inf|{NOT_A_NUMBER}", cell)
    )
