"""Excel workbooks. A sheet is read as the text table that it shows."""

import csv
import io
import warnings
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers.contents import Contents
from hiddenflow.data.readers.headers import find_header
from hiddenflow.data.readers.tables import Text
from hiddenflow.data.readers.text import from_text

_MAX_BYTES = 2**30


def read_workbook(path: Path, mapped: Collection[str]) -> Contents:
    """The one sheet with measurements. A formula gives the value that was saved with it."""
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
            raise HiddenflowError(f"a workbook may unpack to {_MAX_BYTES:,} bytes; save the sheet as CSV")
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles that it does not know
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = {sheet.title: Text(path, _as_text(sheet)) for sheet in book.worksheets}
    except (KeyError, TypeError, ParseError) as error:
        raise HiddenflowError(f"not a whole Excel workbook ({error})") from error
    tables = [title for title, text in sheets.items() if find_header(text, mapped)]
    tables = tables or [title for title, text in sheets.items() if text.first_row() is not None]
    if len(tables) > 1:
        raise HiddenflowError(f"the sheets {tables[0]} and {tables[1]} both hold a table; save each as its own file")
    if not tables:
        raise HiddenflowError("no sheet holds a table of numbers")
    return from_text(sheets[tables[0]], mapped)


def _as_text(sheet: Any) -> str:
    sheet.reset_dimensions()  # some writers state them wrongly
    rows = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in sheet.values]
    used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
    filled = ([row[column] if column < len(row) else "" for column in used] if any(row) else [] for row in rows)
    csv.writer(text := io.StringIO(), delimiter=";").writerows(filled)
    return text.getvalue()
