"""Each instrument's own settings, from those under `instruments`, `data` and `prepare`."""

import re
from dataclasses import asdict, replace
from typing import Any, cast

from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import SHORT_FORM, InstrumentSettings, Settings
from hiddenflow.configure.overrides import escaped, one_line_errors
from hiddenflow.instruments import KINDS

_OF_THE_FLOW = ("steady", "laminar", "planar")


def instrument_settings(settings: Settings, has_arrays: bool = False) -> dict[str, InstrumentSettings]:
    """With a `data.path`, or arrays in its place, `data` and `prepare` are one more instrument's settings. Without,
    they are every instrument's defaults. What any of them says of the flow holds for all."""
    common = asdict(settings.data) | asdict(settings.prepare)
    has_short_form = has_arrays or settings.data.path is not None or not settings.instruments
    found = {SHORT_FORM: _entry("data.", {}, common)} if has_short_form else {}
    for name, entry in settings.instruments.items():
        if entry is None:
            continue
        if not re.fullmatch(r"[A-Za-z_][\w-]*", name) or name == SHORT_FORM:
            raise HiddenflowError(f"{name!r} cannot name an instrument: use a word other than {SHORT_FORM}")
        if not isinstance(entry, dict):
            raise HiddenflowError(f"instruments.{name} takes settings, as in instruments.{name}.path=FILES")
        found[name] = _entry(f"instruments.{name}.", {} if has_short_form else common, entry)
    if not found:
        raise HiddenflowError("every instrument is switched off")
    of_flow = {}
    for key in _OF_THE_FLOW:
        stated = [value for each in (settings.data, *found.values()) if (value := getattr(each, key)) is not None]
        of_flow[key] = any(stated) if stated else None
    return {name: replace(entry, **of_flow) for name, entry in found.items()}  # type: ignore[arg-type]


def _entry(prefix: str, defaults: dict[str, Any], own: dict[str, Any]) -> InstrumentSettings:
    kind = own.get("kind") or defaults.get("kind") or "points"
    if str(kind) not in KINDS:
        raise HiddenflowError(f"{prefix}kind must be one of {', '.join(KINDS)}, not {kind}")
    with one_line_errors(prefix):
        try:
            merged = OmegaConf.merge(OmegaConf.structured(KINDS[kind].options), escaped(defaults), escaped(own))
        except ConfigKeyError as error:
            raise HiddenflowError(
                f"there is no setting {prefix}{error.full_key}; docs/experiments.md lists them"
            ) from error
        entry = cast(InstrumentSettings, OmegaConf.to_object(merged))
    entry.check(prefix)
    stated = own if prefix != "data." else asdict(entry)
    is_camera = not entry.kind and any(stated.get(key) for key in ("reference", "background"))
    return replace(entry, kind="bos") if is_camera else entry
