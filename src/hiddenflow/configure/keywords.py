"""Python's keywords as overrides, and what no override can hold: arrays and `PDE` classes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.settings import Settings, import_path
from hiddenflow.configure.overrides import as_overrides, literal
from hiddenflow.physics.system import equations_of


@dataclass
class Keywords:
    """`arrays` are by instrument, and `classes` by their keys under `equations`."""

    overrides: list[str]
    arrays: dict[str, Any]
    classes: dict[str, type]

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> "Keywords":
        plain, arrays = dict(keywords), {}
        equations = plain.pop("equations", None) or {}
        if not isinstance(equations, Mapping):
            listed = equations if isinstance(equations, list | tuple) else [equations]
            equations = {each.rpartition(".")[2] if isinstance(each, str) else _name(each): each for each in listed}
        classes = {key: each for key, each in equations.items() if not isinstance(each, str | None)}
        plain["equations"] = {key: each for key, each in equations.items() if key not in classes}
        if isinstance(entries := plain.get("instruments"), Mapping):
            plain["instruments"] = dict(entries)
            for name, entry in entries.items():
                if isinstance(entry, Mapping) and "data" in entry:
                    arrays[name] = entry["data"]
                    plain["instruments"][name] = {"path": None} | {k: v for k, v in entry.items() if k != "data"}
        return cls(as_overrides(plain), arrays, classes)

    def add_classes(self, settings: Settings) -> None:
        """Each class takes the place of any of the case's that has an equation of the same name."""
        names = {name for key, each in self.classes.items() for name in equations_of(key, each, 3, True)}
        changes: dict[str, Any] = {
            key: None
            for key, each in settings.classes.items()
            if key not in self.classes and self.classes and not names.isdisjoint(equations_of(key, each, 3, True))
        }
        settings.equations |= changes | self.classes
        settings.given += [
            f"equations.{key}={literal(each and import_path(each))}" for key, each in (changes | self.classes).items()
        ]


def _name(kind: Any) -> str:
    if not isinstance(kind, type):
        raise HiddenflowError(f"equations= takes PDE classes, not {kind!r}")
    return kind.__name__
