"""Make advice speak of the settings of the instrument that it concerns, in place of those under data and prepare."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import SHORT_FORM, InstrumentSettings


@contextmanager
def advising(name: str) -> Iterator[None]:
    try:
        yield
    except HiddenflowError as error:
        if name == SHORT_FORM:
            raise
        raise HiddenflowError(f"{name}: {addressed_to(name, str(error))}") from error


def addressed_to(name: str, text: str) -> str:
    if name == SHORT_FORM:
        return text
    keys = "|".join(key.name for key in fields(InstrumentSettings))
    return re.sub(rf"(?<![\w./\\-])(data|prepare)\.(?=({keys})\b)", f"instruments.{name}.", text)
