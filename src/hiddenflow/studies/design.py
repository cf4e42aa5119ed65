"""What a study is: its data, and the rows of its table."""

from dataclasses import dataclass, field, replace
from importlib.resources import files
from itertools import product
from typing import Any, cast

from hydra import compose, initialize_config_module
from omegaconf import DictConfig, OmegaConf

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.configure.overrides import one_line_errors

_OWN_KEYS = ("size", "truth", "piv", "rows", "diameter", "simulation")


@dataclass
class Row:
    """Overrides of the fit, and what is done to the data first.

    `interval` keeps frames that many seconds apart, `nodes` every nth node, and `share` that share of the points.
    `Re` and `Ri` replace the fluid by the one that has them, on the espresso paper's scales. With `cameras`, the fit is
    given the displacements that so many would see.
    """

    fit: list[str] = field(default_factory=list)
    is_paper: bool = False
    is_spline: bool = False
    fields: list[str] | None = None
    interval: float | None = None
    nodes: int = 1
    share: float = 1.0
    noise: float = 0.0
    proportional_noise: float = 0.0
    cameras: int = 0
    Re: float | None = None
    Ri: float | None = None

    def and_also(self, changes: dict[str, Any]) -> "Row":
        return replace(replace(self, **changes), fit=[*self.fit, *changes.get("fit", [])])


@dataclass
class Study:
    """A file of conf/study, with the user's settings. `overrides` are those that go on to every fit."""

    about: str
    flow: str
    fit: list[str]
    simulated: list[str]
    sizes: dict[str, Any]
    methods: dict[str, Any]
    grid: dict[str, Any]
    columns: list[str]
    figures: list[str]
    also: dict[str, Any] = field(default_factory=dict)
    every_row: dict[str, Any] = field(default_factory=dict)
    simulated_as_measured: dict[str, Any] = field(default_factory=dict)
    compare_with_piv: bool = False
    refine: float | None = None
    size: str = "quick"
    truth: str | None = None
    piv: str | None = None
    rows: int | None = None
    diameter: float | None = None
    simulation: dict[str, Any] = field(default_factory=dict)
    overrides: list[str] = field(default_factory=list)

    @property
    def is_simulated(self) -> bool:
        return not any(override.startswith("data.path=") for override in self.overrides)

    def table(self) -> list[tuple[dict[str, str], Row]]:
        """Each row's labels and settings: every combination of the grid's, then the further ones."""
        choices: list[list[tuple]] = [
            [(axis, *choice) for choice in options.items()] for axis, options in self.grid.items()
        ]
        combinations = [*product(*choices), *((("method", *choice),) for choice in self.also.items())]
        table = []
        for combination in combinations:
            row = Row(**self.every_row)
            for _, _, changes in sorted(combination, key=lambda choice: choice[0] != "method"):
                row = row.and_also(changes)
            table.append((dict.fromkeys(self.grid, "") | {axis: label for axis, label, _ in combination}, row))
        return table[: self.rows]


def study_names() -> list[str]:
    return sorted(entry.name[:-5] for entry in files("hiddenflow.conf.study").iterdir() if entry.name.endswith(".yaml"))


def load_study(name: str, overrides: list[str]) -> Study:
    if name not in study_names():
        raise HiddenflowError(f"there is no study {name}; choose from {', '.join(study_names())}")
    own = [override for override in overrides if override.partition("=")[0].split(".")[0] in _OWN_KEYS]
    with one_line_errors(), initialize_config_module("hiddenflow.conf.study", version_base="1.3"):
        described = cast(DictConfig, OmegaConf.create(cast(dict, OmegaConf.to_container(compose(name), resolve=True))))
        study = cast(Study, OmegaConf.to_object(OmegaConf.merge(Study, described, OmegaConf.from_dotlist(own))))
    if study.size not in study.sizes:
        raise HiddenflowError(f"size must be {' or '.join(study.sizes)}, not {study.size}")
    return replace(study, overrides=[override for override in overrides if override not in own])
