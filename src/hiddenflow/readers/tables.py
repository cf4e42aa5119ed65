"""The table reader that all text formats share."""

import csv
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError

_HEAD_LINES = 100
_MAX_BYTES = 2**32
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|[-+]?(nan|inf)|n/?a", re.IGNORECASE)
DELIMITERS = ("\t", ";", ",", None)


@dataclass
class Text:
    """A text file and its first lines, in which a format finds its header."""

    path: Path
    head: list[str]

    @classmethod
    def open(cls, path: Path) -> "Text":
        if path.stat().st_size > _MAX_BYTES:
            raise HiddenflowError(f"a text file may hold {_MAX_BYTES:,} bytes; write a file for each frame")
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            head = [line.rstrip("\n") for line in islice(file, _HEAD_LINES)]
        if "\0" in "".join(head):
            raise HiddenflowError("not UTF-8 text; save it as UTF-8")
        if not "".join(head).strip():
            raise HiddenflowError("the file is empty")
        return cls(path, head)

    def find(self, pattern: str) -> tuple[int, re.Match[str]] | None:
        """The number of the first line that matches, and the match."""
        for number, line in enumerate(self.head[: self.first_row() or None]):
            if found := re.search(pattern, line, re.IGNORECASE):
                return number, found
        return None

    def first_row(self, start: int = 0) -> int | None:
        """The number of the first line from `start` that holds several numbers and nothing else."""
        for number, line in enumerate(self.head[start:], start):
            words = [word for word in re.split(r'[\s;,"]+', line) if word]
            if len(words) > 2 and all(map(_NUMBER.fullmatch, words)):
                return number
        return None

    def numbers(self, start: int, names: list[str] | None = None) -> dict[str, np.ndarray]:
        """The columns of a table of numbers alone, which begins at or after the line `start`."""
        first = self.first_row(start)
        if first is None:
            raise HiddenflowError("the table has no rows")
        row = self.head[first].strip()
        delimiter = next((mark for mark in "\t;" if mark in row), None if re.search(r"\d +[-+\d]", row) else ",")
        delimiter = delimiter if delimiter and delimiter in row else None
        count = len(cells(row.rstrip(",;"), delimiter))
        return self.columns(first, delimiter, names or [str(number + 1) for number in range(count)])

    def columns(self, skip: int, delimiter: str | None, names: list[str]) -> dict[str, np.ndarray]:
        """The named columns below the first `skip` lines. Columns with an empty name are dropped."""
        import pandas as pd

        named = [name for name in names if name]
        if repeated := {name for name in named if named.count(name) > 1}:
            raise HiddenflowError(f"more than one column is called {min(repeated)}")
        has_commas = delimiter != "," and any(re.search(r"\d,\d", line) for line in self.head[skip:])
        layout: dict[str, Any] = {"sep": delimiter or r"\s+", "decimal": "," if has_commas else ".", "header": None}
        try:
            with self.path.open(encoding="utf-8-sig", errors="replace") as file:
                list(islice(file, skip))  # pandas would miscount title lines with a stray quote or a bare CR
                table = pd.read_csv(file, skipinitialspace=True, low_memory=False, **layout)
        except pd.errors.EmptyDataError as error:
            raise HiddenflowError("the table has no rows") from error
        columns = [_values(column.to_numpy(), delimiter) for _, column in table.items()]
        if len(columns) < len(named) or any(pd.notna(extra).any() for extra in columns[len(names) :]):
            raise HiddenflowError(f"the header names {len(names)} columns but the rows have {len(columns)}")
        if pd.isna(columns[: len(names)][-1][-1]) and 0 < self._cells_in_last_row(delimiter) < len(named):
            raise HiddenflowError("the last row is cut short")
        if pd.isna(columns[0]).any():
            columns = [column[table.notna().any(axis=1)] for column in columns]
        return {name: column for name, column in zip(names, columns, strict=False) if name}

    def _cells_in_last_row(self, delimiter: str | None) -> int:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - 2**14))
            return len(cells(file.read().decode(errors="replace").rstrip("\r\n").splitlines()[-1], delimiter))


@lru_cache(maxsize=256)
def cells(line: str, delimiter: str | None) -> list[str]:
    """One line's cells. Where spaces separate, a unit in brackets stays with the name before it."""
    if delimiter is None:
        found = re.findall(r'"[^"]*"|(?i:vector type|\S+)(?: +\[[^\]]*\]| +\([^)]*\))?', line)
    else:
        found = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip().strip('"') for cell in found]


def require_rows(columns: dict[str, np.ndarray], count: int) -> None:
    if (found := len(next(iter(columns.values())))) != count:
        raise HiddenflowError(f"the header promises {count} rows but there are {found}; is the file cut short?")


def _values(column: np.ndarray, delimiter: str | None) -> np.ndarray:
    if column.dtype.kind in "fiub" or delimiter == ",":
        return column
    return np.array([cell.replace(",", ".") if isinstance(cell, str) else cell for cell in column], object)
