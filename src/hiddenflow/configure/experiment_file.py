"""Experiment files: ordinary settings in YAML, with paths relative to the file. Reading one never runs code."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from hiddenflow.base.errors import HiddenflowError, naming
from hiddenflow.base.settings import Settings
from hiddenflow.configure.overrides import as_overrides, is_experiment_file, key_of
from hiddenflow.data.readers.tables import Text
from hiddenflow.physics.fluids import PROPERTIES

_PRESETS = ("case", "fluid", "model", "train")
_GROUPS = ("case", *(key.name for key in fields(Settings) if key.name != "given"))
_OF_SUBSTANCE = {"substance", *PROPERTIES} - {"ambient"}
_OWN_EQUATIONS = "hiddenflow.equations.pdes"
_MAX_BYTES = 2**20


def with_experiment(words: Sequence[str], may_name_code: bool) -> list[str]:
    """Overrides, with an experiment file among them replaced by its settings, which the others then override."""
    files = [word for word in words if is_experiment_file(word)]
    overrides = [word for word in words if word not in files]
    if not files:
        return overrides
    if len(files) > 1:
        raise HiddenflowError(f"{files[0]} and {files[1]} are both experiment files; a fit takes one")
    path, keys = Path(files[0]).expanduser(), set(map(key_of, overrides))
    with naming(files[0]):
        stated = _load(path)
        if "fluid" in keys and isinstance(stated.get("fluid"), dict):
            stated["fluid"] = {key: value for key, value in stated["fluid"].items() if key not in _OF_SUBSTANCE}
        stated = with_paths(stated, lambda name: str(path.parent / Path(name).expanduser()))
        if not may_name_code:
            named = stated.get("equations", {})
            require_own_equations((target for key, target in named.items() if f"equations.{key}" not in keys), "it")
    return [*(each for each in as_overrides(stated) if key_of(each) not in keys), *overrides]


def require_own_equations(targets: Iterable[Any], source: object) -> None:
    """A file may name code to import only if the command says where that code is."""
    for target in targets:
        if isinstance(target, str) and target.rpartition(".")[0] != _OWN_EQUATIONS:
            raise HiddenflowError(
                f"{source} uses {target}; if you trust that code, name its folder by --config-dir, or in Python give "
                "the class as equations="
            )


def with_paths(plain: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Settings as plain data, with `change` made to each path."""

    def changed(entry: Any, *keys: str) -> Any:
        if not isinstance(entry, dict):
            return entry
        return entry | {key: each_changed(entry[key]) for key in keys if entry.get(key) is not None}

    def each_changed(value: Any) -> Any:
        return list(map(each_changed, value)) if isinstance(value, list) else change(str(value))

    keys = {"data": ("path", "reference"), "prepare": ("mask",), "run": ("dir",)}
    result = plain | {group: changed(plain[group], *own) for group, own in keys.items() if group in plain}
    if isinstance(instruments := plain.get("instruments"), dict):
        result["instruments"] = {
            name: changed(entry, "path", "mask", "reference") for name, entry in instruments.items()
        }
    if isinstance(geometry := plain.get("geometry"), dict) and isinstance(solids := geometry.get("solids"), list):
        result["geometry"] = geometry | {"solids": [changed(solid, "path") for solid in solids]}
    return result


def as_experiment(plain: dict[str, Any]) -> str:
    """The file that repeats a fit. `plain` are its settings, of which the file has those that the fit was given."""
    words = [word for word in plain["given"] if not word.startswith(("--", "run."))]
    presets = {key_of(word): word.partition("=")[2].strip("'\"") for word in words if key_of(word) in _PRESETS}
    stated: dict[str, Any] = {"case": "mlp"} | presets
    budgets = [f"train.{key}" for key in ("max_seconds", "max_steps") if plain["train"][key]]
    for key in [*map(key_of, words), *budgets]:
        group = key.partition(".")[0]
        if key in _PRESETS or group not in plain:
            continue
        if isinstance(stated.get(group), str):  # a group is a preset or a mapping, and not both
            stated[group] = {name: value for name, value in plain[group].items() if value is not None}
        _copy(key.split("."), plain, stated)
    return yaml.safe_dump(stated, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _copy(keys: list[str], source: dict[str, Any], target: dict[str, Any]) -> None:
    """The value at the end of `keys`, or the first on the way that is not a mapping."""
    key, *rest = keys
    if rest and isinstance(source.get(key), dict):
        _copy(rest, source[key], target.setdefault(key, {}))
    else:
        target[key] = source.get(key)


def _load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MAX_BYTES:
        raise HiddenflowError(f"an experiment file may have {_MAX_BYTES:,} bytes")
    try:
        stated = OmegaConf.to_container(OmegaConf.create(Text.open(path).content), resolve=False)
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError, RecursionError) as error:
        raise HiddenflowError(f"not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(stated, dict) or not stated:
        raise HiddenflowError("it must hold settings, such as case: piv")
    _check_keys(stated)
    for key, value in stated.items():
        if key not in _GROUPS:
            raise HiddenflowError(f"there is no setting {key!s}; a file may have {', '.join(_GROUPS)}")
        is_preset = key in _PRESETS and isinstance(value, str) and re.fullmatch(r"[\w-]+", value)
        if not is_preset and (key == "case" or not isinstance(value, list if key == "infer" else dict | None)):
            raise HiddenflowError(f"{key!s} cannot be {value!r}")
    return {str(key): value for key, value in stated.items() if value is not None}


def _check_keys(value: Any) -> None:
    """Keys become parts of overrides, in whose grammar other characters have meanings."""
    for key in value if isinstance(value, dict) else ():
        if not re.fullmatch(r"[\w-]+", str(key)):
            raise HiddenflowError(f"{key!r} cannot be a key: use letters, digits and underscores, and indent a group")
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_keys(item)
