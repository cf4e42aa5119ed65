"""Hydra's overrides: make them from Python's values, expand their sweeps, and explain their errors."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from hiddenflow.base.errors import HiddenflowError

_TAKEN_AS_TYPED = re.compile(
    r"run\.dir|(data|prepare|instruments\.[\w-]+)\.(path|mask|reference|columns\.\w+|units\.\w+)"
)
_OPEN = re.compile(r"(instruments|boundaries|data\.(columns|position|noise))[.=]|(parameters|equations)\.")


def expand_sweep(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination of the comma-separated values and ranges in `overrides`."""
    choices = []
    for override in overrides:
        if is_experiment_file(override):
            choices.append([override])
            continue
        if text := _plain_text(override):
            choices.append([f"{text[0]}={value}" for value in text[1].split(",")])
            continue
        with one_line_errors():
            parsed = OverridesParser.create().parse_override(override)
            values = parsed.sweep_string_iterator() if parsed.is_sweep_override() else None
            choices.append([f"{parsed.get_key_element()}={value}" for value in values] if values else [override])
    return [list(combination) for combination in product(*choices)]


def as_overrides(values: Mapping[str, Any], prefix: str = "") -> list[str]:
    """Nested keywords as overrides: `train={"seed": 1}` is `train.seed=1`."""
    overrides = []
    for name, value in values.items():
        key = f"{prefix}{name}"
        if isinstance(value, Mapping):
            overrides += as_overrides(value, key + ".")
        else:
            overrides.append(f"{key}={literal(value)}")
    return overrides


def is_experiment_file(word: str) -> bool:
    return word.lower().endswith((".yaml", ".yml")) and ("=" not in word or Path(word[:255]).is_file())


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def for_hydra(override: str) -> str:
    """Some groups take any key, which Hydra allows only behind `++`."""
    text = _plain_text(override)
    quoted = f"{text[0]}={literal(text[1])}" if text else override
    return f"++{quoted}" if _OPEN.match(quoted) else quoted


def escaped(value: Any) -> Any:
    """Saved text stays text, and is not interpolated."""
    if isinstance(value, dict):
        return {key: escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _plain_text(override: str) -> tuple[str, str] | None:
    """Paths, labels and units are taken as typed, since Hydra's grammar gives meanings to characters that they have."""
    key, _, value = override.partition("=")
    is_text = _TAKEN_AS_TYPED.fullmatch(key) and value != "null" and not value.startswith(("[", "'", '"'))
    return (key, value) if is_text else None


def literal(value: Any) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ",".join(map(literal, value)) + "]"
    if isinstance(value, str | os.PathLike):
        return QuotedString(escaped(os.fspath(value)), Quote.single).with_quotes()
    return "null" if value is None else str(value)


@contextmanager
def one_line_errors(prefix: str = "") -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        options = f"; choose from {', '.join(error.options)}" if error.options else ""
        raise HiddenflowError(f"there is no preset {error.missing_cfg_file}{options}") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise HiddenflowError(prefix + _explain(error)) from error


def _explain(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0]
    if first.startswith("You must specify 'case'"):
        return "choose the equations: case=bos, case=piv, case=piv_continuity or case=mlp"
    if first.startswith("Could not override"):
        return f"there is no setting {first.split(chr(39))[1]}; docs/configuration.md lists them"
    key = getattr(error, "full_key", None) or getattr(error, "override", None)
    return f"{key}: {first}" if key else first
