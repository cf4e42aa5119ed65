"""The table reader that all text formats share."""

import csv
import io
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError

_HEAD_LINES, _HEAD_CHARACTERS = 100, 2**19
_MAX_BYTES = 2**32
# As C libraries, Java, MATLAB, R, Fortran, spreadsheets and people write it.
NOT_A_NUMBER = (
    r"[-+]?(?:[qs]?nan[qs]?(?:\(\w*\))?|1[.,]#(?:ind|[qs]nan)\d*)|#?n[/.]?a\.?|#nv|<na>|null|none|missing|-+|\*+|\?"
)
_GAP = re.compile(rf"\s*(?:{NOT_A_NUMBER}|)\s*", re.IGNORECASE)
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_FOR_PYTHON = str.maketrans("\u2212dD,", "-ee.")
DELIMITERS = ("\t", ";", ",", None)
Columns = dict[str, np.ndarray]


@dataclass
class Text:
    """The text of the file at `path`."""

    path: Path
    content: str

    @classmethod
    def open(cls, path: Path) -> "Text":
        """UTF-16 is known by its byte order mark. Other text is UTF-8 if it can be, and else Windows' own."""
        from bs4 import UnicodeDammit

        if path.stat().st_size > _MAX_BYTES:
            raise HiddenflowError(f"a text file may hold {_MAX_BYTES:,} bytes; write a file for each frame")
        with path.open("rb") as file:
            raw = b"\0" if b"\0" * 8 in file.read(4096) else path.read_bytes()
        content = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252", "iso-8859-1"]).unicode_markup or ""
        if "\0" in content:
            raise HiddenflowError("not text: it holds zero bytes, as a binary file or a failed copy does")
        if not content or content.isspace():
            raise HiddenflowError("the file is empty")
        return cls(path, content)

    @cached_property
    def head(self) -> list[str]:
        """The first lines, in which a format finds its header."""
        return [line.rstrip("\r\n") for line in self._head_with_endings]

    @cached_property
    def _head_with_endings(self) -> list[str]:
        lines = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+").finditer(self.content, 0, _HEAD_CHARACTERS)
        return [line[0] for line, _ in zip(lines, range(_HEAD_LINES), strict=False)]

    def below(self, skip: int) -> str:
        """All but the first `skip` lines."""
        return self.content[sum(map(len, self._head_with_endings[:skip])) :]

    def find(self, pattern: str) -> tuple[int, re.Match[str]] | None:
        """The number of the first line above the rows that matches, and the match."""
        for number, line in enumerate(self.head[: self.first_row() or None]):
            if found := re.search(pattern, line, re.IGNORECASE):
                return number, found
        return None

    def first_row(self, start: int = 0) -> int | None:
        """The number of the first line from `start` that holds several numbers and nothing else."""
        return next((number for number, line in enumerate(self.head[start:], start) if is_row(line)), None)

    def numbers(self, start: int, names: list[str] | None = None) -> Columns:
        """The columns of a table of numbers alone, which begins at or after the line `start`."""
        first = self.first_row(start)
        if first is None:
            raise HiddenflowError("the table has no rows")
        delimiter = delimiter_of(self.head[first])
        count = len(cells(self.head[first].strip().rstrip(",;"), delimiter))
        return self.columns(first, delimiter, names or [str(number + 1) for number in range(count)])

    def columns(self, skip: int, delimiter: str | None, names: list[str]) -> Columns:
        """The named columns below the first `skip` lines. Columns with an empty name are dropped."""
        import pandas as pd

        named = [name for name in names if name]
        if len(set(named)) < len(named):
            raise HiddenflowError(f"more than one column is called {max(named, key=named.count)}")
        has_commas = delimiter != "," and any(re.search(r"\d,\d", line) for line in self.head[skip:])
        layout: dict[str, Any] = {"sep": delimiter or r"\s+", "decimal": "," if has_commas else ".", "header": None}
        try:
            rows = io.BytesIO(self.below(skip).encode())
            table = pd.read_csv(rows, skipinitialspace=True, low_memory=False, **layout)
        except pd.errors.EmptyDataError as error:
            raise HiddenflowError("the table has no rows") from error
        columns = [as_values(column.to_numpy(), delimiter != ",") for _, column in table.items()]
        if len(columns) < len(named) or any(pd.notna(extra).any() for extra in columns[len(names) :]):
            raise HiddenflowError(f"the header names {len(names)} columns but the rows have {len(columns)}")
        last_row = self.content[-(2**16) :].rstrip("\r\n").splitlines()[-1]
        if pd.isna(columns[: len(names)][-1][-1]) and 0 < len(cells(last_row, delimiter)) < len(named):
            raise HiddenflowError("the last row is cut short")
        if pd.isna(columns[0]).any():
            columns = [column[table.notna().any(axis=1)] for column in columns]
        return {name: column for name, column in zip(names, columns, strict=False) if name}


@lru_cache(maxsize=256)
def is_row(line: str) -> bool:
    words = [word for word in re.split(r'[\s;"]+|,(?!#[QSI])', line) if word]
    numbers = [word for word in words if not _GAP.fullmatch(word)]
    return len(words) > 2 and all(map(_NUMBER.fullmatch, numbers)) and bool(numbers or re.search("[aA]", line))


def delimiter_of(row: str) -> str | None:
    """Of a line of numbers; None for spaces."""
    is_spaced = re.search(r"[^\s,] +[^\s,]", row) or "," not in row
    return next((mark for mark in "\t;" if mark in row.strip()), None if is_spaced else ",")


@lru_cache(maxsize=256)
def cells(line: str, delimiter: str | None) -> list[str]:
    """One line's cells. Where spaces separate, a unit in brackets stays with the name before it."""
    if delimiter is None:
        found = re.findall(r'"[^"]*"|\S+(?: +\[[^\]]*\]| +\([^)]*\))?', line)
    else:
        try:
            found = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error:  # a cell past the module's limit of length
            found = [line]
    return [cell.strip().strip('"') for cell in found]


def require_rows(columns: Columns, count: int) -> None:
    if (found := len(next(iter(columns.values())))) != count:
        raise HiddenflowError(f"the header promises {count} rows but there are {found}; is the file cut short?")


def require_whole_lines(slow: np.ndarray) -> None:
    """`slow` is the coordinate that changes from one line of a grid to the next."""
    if len(slow) % run_length(slow):
        raise HiddenflowError("the last line of the grid is incomplete; is the file cut short?")


def run_length(values: np.ndarray) -> int:
    return int(np.argmax(values != values[0])) or len(values)


def as_values(column: np.ndarray, has_decimal_commas: bool = False) -> np.ndarray:
    """Numbers, with NaN for its spellings. Any other text stays as it is, in an array of objects."""
    if column.dtype.kind in "fiub":
        return column
    values = [_value(cell, has_decimal_commas) if isinstance(cell, str) else cell for cell in column.ravel().tolist()]
    return np.array(values, float if all(isinstance(v, float) for v in values) else object).reshape(column.shape)


def _value(cell: str, has_decimal_commas: bool) -> float | str:
    if _NUMBER.fullmatch(text := cell.strip()) and (has_decimal_commas or "," not in text):
        return float(text.translate(_FOR_PYTHON))
    return np.nan if _GAP.fullmatch(cell) else cell
