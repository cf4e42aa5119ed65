"""Turn Hydra overrides into checked settings."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hiddenflow.errors import HiddenflowError
from hiddenflow.settings import Settings

_TAKEN_AS_TYPED = re.compile(r"data\.path|prepare\.mask|run\.dir|data\.columns\.\w+|data\.units\.\w+")


def configure(
    overrides: Sequence[str], config_dir: str | Path | None = None, saved: dict[str, Any] | None = None
) -> Settings:
    """Compose the settings. `config_dir` holds a user's own config groups and the modules that they name.

    `saved` are the settings of an earlier fit, to start from.
    """
    given = [*[f"--config-dir={config_dir}"] * bool(config_dir), *overrides]
    overrides = [*overrides, *["case=mlp"] * (saved is not None)]
    overrides = [_opened(_quoted(override)) for override in overrides]
    if config_dir is not None:
        folder = Path(config_dir).resolve()
        if not folder.is_dir():
            raise HiddenflowError(f"the config folder {config_dir} does not exist")
        sys.path.append(str(folder))
        overrides.append(f"hydra.searchpath=[{_literal(f'file://{folder}')}]")
    with one_line_errors(), initialize_config_module("hiddenflow.conf", version_base="1.3"):
        layers = [compose("config", overrides)]
        if saved is not None:  # between the defaults and what the overrides name
            OmegaConf.set_struct(layers[0], False)
            keys = [parsed.key_or_group for parsed in OverridesParser.create().parse_overrides(overrides)]
            layers += [OmegaConf.create(_escaped(saved)), OmegaConf.create()]
            for key in set(keys) - {"case", "hydra.searchpath"}:
                OmegaConf.update(layers[2], key, _escaped(OmegaConf.select(layers[0], key)))
        settings = cast(Settings, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), *layers)))
    settings.given = given if saved is None else settings.given
    settings.check()
    return settings


def expand_sweep(overrides: Sequence[str]) -> list[list[str]]:
    """Every combination of the comma-separated values and ranges in `overrides`."""
    choices = []
    for override in overrides:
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
        key = prefix + name
        if isinstance(value, Mapping):
            overrides += as_overrides(value, key + ".")
        else:
            is_open_group = prefix in ("parameters.", "equations.")
            overrides.append(f"{'++' * is_open_group}{key}={_literal(value)}")
    return overrides


def _opened(override: str) -> str:
    """`data.columns` takes any key, which Hydra allows only behind `++`."""
    return "++" * override.startswith("data.columns") + override


def _escaped(value: Any) -> Any:
    """Saved text stays text, and is not interpolated."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _plain_text(override: str) -> tuple[str, str] | None:
    """Paths, labels and units are taken as typed, since Hydra's grammar gives meanings to characters that they have."""
    key, _, value = override.partition("=")
    is_text = _TAKEN_AS_TYPED.fullmatch(key) and value != "null" and not value.startswith(("[", "'", '"'))
    return (key, value) if is_text else None


def _quoted(override: str) -> str:
    return f"{text[0]}={_literal(text[1])}" if (text := _plain_text(override)) else override


def _literal(value: Any) -> str:
    from hydra.core.override_parser.types import Quote, QuotedString

    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{_literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ",".join(map(_literal, value)) + "]"
    if isinstance(value, str | os.PathLike):
        return QuotedString(_escaped(os.fspath(value)), Quote.single).with_quotes()
    return "null" if value is None else str(value)


@contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        options = f"; choose from {', '.join(error.options)}" if error.options else ""
        raise HiddenflowError(f"there is no preset {error.missing_cfg_file}{options}") from error
    except (HydraException, OmegaConfBaseException) as error:
        raise HiddenflowError(_explain(error)) from error


def _explain(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0]
    if first.startswith("You must specify 'case'"):
        return "choose the equations: case=bos, case=piv, case=piv_continuity or case=mlp"
    if first.startswith("Could not override"):
        return f"there is no setting {first.split(chr(39))[1]}; docs/configuration.md lists them"
    key = getattr(error, "full_key", None) or getattr(error, "override", None)
    return f"{key}: {first}" if key else first
