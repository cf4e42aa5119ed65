"""Read a delimited text table into named columns."""

import csv
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hiddenflow.errors import HiddenflowError

_TITLE_LINES = 50


def read_table(path: Path) -> dict[str, np.ndarray]:
    """The columns under the first line that names x and y. Lines above it are titles."""
    import pandas as pd

    skip, delimiter, names = _find_header(path)
    named = [name for name in names if name]
    if repeated := {name for name in named if named.count(name) > 1}:
        raise HiddenflowError(f"more than one column is called {min(repeated)}")
    layout: dict[str, Any] = {"sep": delimiter or r"\s+", "skiprows": skip + 1, "header": None}
    try:
        table = pd.read_csv(path, skipinitialspace=True, encoding="utf-8-sig", low_memory=False, **layout)
    except pd.errors.EmptyDataError as error:
        raise HiddenflowError("the table has no rows") from error
    if table.iloc[:, len(names) :].notna().any(axis=None) or table.shape[1] < len(named):
        raise HiddenflowError(f"the header names {len(names)} columns but the rows have {table.shape[1]}")
    table = table.dropna(how="all")
    columns = {}
    for name, (_, column) in zip(names, table.items(), strict=False):
        if column.dtype.kind not in "fiub" and delimiter != ",":
            column = column.str.replace(",", ".")  # decimal commas
        if name:
            columns[name] = column.to_numpy()
    return columns


def _find_header(path: Path) -> tuple[int, str | None, list[str]]:
    with path.open(encoding="utf-8-sig") as file:
        for number, line in enumerate(islice(file, _TITLE_LINES)):
            line = line.lstrip("#% ")
            for delimiter in ("\t", ";", ",", None):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) if delimiter else []
                names = [cell.strip().strip('"') for cell in (cells if delimiter else line.split())]
                if {"x", "y"} <= {name.lower() for name in names}:
                    return number, delimiter, names
    raise HiddenflowError("no header line names the columns x and y, as in t,x,y,u,v")
