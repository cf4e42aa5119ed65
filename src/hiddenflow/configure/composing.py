"""Turn an experiment file and Hydra overrides into checked settings."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_module
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import Settings
from hiddenflow.configure.experiment_file import with_experiment
from hiddenflow.configure.instruments import instrument_settings
from hiddenflow.configure.overrides import escaped, for_hydra, key_of, literal, one_line_errors


def configure(
    overrides: Sequence[str],
    config_dir: str | Path | None = None,
    saved: dict[str, Any] | None = None,
    will_fit: bool = True,
) -> Settings:
    """Compose the settings. `config_dir` holds a user's own config groups and the modules that they name.

    One of `overrides` may be an experiment file. `saved` are the settings of an earlier fit, to start from.
    Unless the caller `will_fit`, no case is needed, and a file may name any equations, since none are imported.
    """
    overrides = with_experiment(overrides, may_name_code=config_dir is not None or not will_fit)
    given = [f"--config-dir={config_dir}", *overrides] if config_dir else list(overrides)
    keys = set(map(key_of, overrides))
    if "case" not in keys and (saved is not None or not will_fit or any(k.startswith("equations.") for k in keys)):
        overrides = ["case=mlp", *overrides]
    overrides = list(map(for_hydra, overrides))
    if config_dir is not None:
        folder = Path(config_dir).resolve()
        if not folder.is_dir():
            raise HiddenflowError(f"the config folder {config_dir} does not exist")
        sys.path.append(str(folder))
        overrides.append(f"hydra.searchpath=[{literal(f'file://{folder}')}]")
    with one_line_errors(), initialize_config_module("hiddenflow.conf", version_base="1.3"):
        layers = [compose("config", overrides)]
        if saved is not None:  # between the defaults and what the overrides name
            OmegaConf.set_struct(layers[0], False)
            keys = {parsed.key_or_group for parsed in OverridesParser.create().parse_overrides(overrides)}
            layers += [OmegaConf.create(escaped(saved)), OmegaConf.create()]
            for key in keys - {"case", "hydra.searchpath"}:
                OmegaConf.update(layers[2], key, escaped(OmegaConf.select(layers[0], key)))
        settings = cast(Settings, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), *layers)))
    settings.given = given if saved is None else settings.given
    settings.check()
    instrument_settings(settings)
    return settings
