"""The types and limits of every setting. Their defaults are in conf/."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import yaml

from hiddenflow.errors import HiddenflowError


@dataclass
class UnitSettings:
    length: str | None = None
    time: str | None = None
    velocity: str | None = None
    pressure: str | None = None
    temperature: str | None = None
    density: str | None = None


@dataclass
class DataSettings:
    """What a reader may be told. These have defaults here too, so that data can be read without a case."""

    path: Any = None
    fields: list[str] | None = None
    columns: dict[str, str | None] = field(default_factory=dict)
    units: UnitSettings = field(default_factory=UnitSettings)
    dt: float | None = None
    numbering: str | None = None
    pulse: float | None = None
    pixel: float | None = None
    y_axis: str | None = None
    flip_v: bool = False
    depth: float | None = None
    steady: bool = False
    laminar: bool = False
    planar: bool | None = None
    approximate_pressure: bool = False


@dataclass
class Bounds:
    x: list[float] | None
    y: list[float] | None
    z: list[float] | None


@dataclass
class Crop(Bounds):
    t: list[float] | None


@dataclass
class PrepareSettings:
    crop: Crop
    every_frame: int
    every_node: int
    mask: str | None
    polygons: list[Any]
    reject_outliers: bool


@dataclass
class FluidSettings:
    substance: str | None
    temperature: float | None
    nu: float | None
    rho: float | None
    alpha: float | None
    beta: float | None
    ambient: float | None
    heat_capacity: float | None
    gladstone_dale: float | None
    gravity: list[float]


@dataclass
class GeometrySettings:
    region: str
    bounds: Bounds
    walls: list[str]
    solids: list[Any]


@dataclass
class ScaleSettings:
    length: float | None
    velocity: float | None
    temperature: float | None


@dataclass
class AnchorSettings:
    at: list[float] | None
    T: float | None


@dataclass
class ModelSettings:
    layers: int | None
    width: int | None
    activation: str
    init: str
    frequency: float | None


@dataclass
class TrainSettings:
    max_seconds: float | None
    max_steps: int | None
    max_epochs: int | None
    seed: int
    device: str
    compile: Any
    progress: bool
    checkpoint_seconds: float
    windows: int | None
    diagnose: bool
    method: str
    data_weight: float | None
    optimizer: str
    learning_rate: float | None
    schedule: str
    batch: int | None


@dataclass
class UncertaintySettings:
    enabled: bool
    max_seconds: float | None


@dataclass
class ExportSettings:
    enabled: bool


@dataclass
class RunSettings:
    dir: str | None
    overwrite: bool


@dataclass
class Settings:
    equations: dict[str, str]
    parameters: dict[str, float]
    infer: list[str]
    data: DataSettings
    prepare: PrepareSettings
    fluid: FluidSettings
    geometry: GeometrySettings
    scales: ScaleSettings
    anchor: AnchorSettings
    model: ModelSettings
    train: TrainSettings
    uncertainty: UncertaintySettings
    export: ExportSettings
    run: RunSettings
    given: list[str] = field(default_factory=list)  # the overrides that made these settings

    def to_yaml(self) -> str:
        return yaml.safe_dump(asdict(self), sort_keys=False, allow_unicode=True)

    def lookup(self, key: str) -> Any:
        group, name = key.split(".")
        return getattr(getattr(self, group), name)

    def check(self) -> None:
        """Refuse impossible values."""
        for key in _POSITIVE:
            if (value := self.lookup(key)) is not None and not 0 < value < math.inf:
                raise HiddenflowError(f"{key} must be a positive number, not {value}")
        for key, choices in _CHOICES.items():
            if (value := self.lookup(key)) not in choices:
                raise HiddenflowError(f"{key} must be one of {', '.join(map(str, choices))}, not {value}")
        numbers = {key: [self.lookup(key) or 0] for key in ("fluid.beta", "fluid.ambient", "anchor.T")}
        numbers |= {"fluid.gravity": self.fluid.gravity, "parameters": list(self.parameters.values())}
        for key, values in numbers.items():
            if not all(map(math.isfinite, values)):
                raise HiddenflowError(f"{key} must be finite")
        if len(self.fluid.gravity) not in (2, 3):
            raise HiddenflowError(f"fluid.gravity needs 2 or 3 components, as in [0,-9.8], not {self.fluid.gravity}")
        if not 0 <= self.train.seed < 2**63:
            raise HiddenflowError(f"train.seed must be a whole number from 0, not {self.train.seed}")
        if self.fluid.temperature and not self.fluid.substance:
            raise HiddenflowError("fluid.temperature sets the properties of fluid=air or fluid=water; choose one")
        if (self.anchor.at is None) != (self.anchor.T is None):
            raise HiddenflowError("anchor.at and anchor.T go together: a probe's position and its mean temperature")


_POSITIVE = (
    *("data.dt", "fluid.nu", "fluid.rho", "fluid.alpha", "scales.length", "scales.velocity", "scales.temperature"),
    *("model.layers", "model.width", "model.frequency", "train.max_seconds", "train.max_steps", "train.max_epochs"),
    *("train.data_weight", "train.learning_rate", "train.batch", "train.checkpoint_seconds", "train.windows"),
    *("data.pulse", "data.pixel", "data.depth", "prepare.every_frame", "prepare.every_node"),
    *("fluid.temperature", "fluid.heat_capacity", "fluid.gladstone_dale", "uncertainty.max_seconds"),
)
_CHOICES: dict[str, tuple[Any, ...]] = {
    "data.y_axis": ("up", "down", None),
    "data.numbering": ("frames", "decimal", "clock", "order", None),
    "fluid.substance": ("air", "water", None),
    "geometry.region": ("data", "box"),
    "model.activation": ("sin", "tanh", "relu", "leaky_relu"),
    "model.init": ("waves", "xavier"),
    "train.device": ("auto", "cpu", "cuda"),
    "train.compile": ("auto", True, False),
    "train.method": ("auto", "plain"),
    "train.optimizer": ("soap", "adam"),
    "train.schedule": ("decay", "thirds", "constant"),
}
