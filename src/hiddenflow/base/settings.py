"""The types and limits of every setting. Their defaults are in conf/."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

import yaml

from hiddenflow.base.errors import HiddenflowError

LEARN = "learn"
SHORT_FORM = "data"  # the name of the instrument that data.path gives


@dataclass
class UnitSettings:
    length: str | None = None
    time: str | None = None
    velocity: str | None = None
    acceleration: str | None = None
    pressure: str | None = None
    temperature: str | None = None
    density: str | None = None


@dataclass
class LensSettings:
    matrix: Any = None
    rotation: Any = None
    translation: Any = None
    pixel: float | None = None
    distance: float | None = None
    origin: list[float] | None = None
    size: list[int] | None = None


@dataclass
class DataSettings:
    """How a record is read, and how its instrument sees. The defaults here let data be read without a case."""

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
    position: dict[str, float] = field(default_factory=dict)
    time_offset: float = 0.0
    kind: str | None = None
    window: float | None = None
    blur: Any = None
    offset: Any = None
    noise: Any = None
    reference: Any = None
    camera: LensSettings = field(default_factory=LensSettings)
    background: float | None = None
    reversed: bool = False
    drift: bool = True


@dataclass
class Bounds:
    x: list[float] | None = None
    y: list[float] | None = None
    z: list[float] | None = None


@dataclass
class Crop(Bounds):
    t: list[float] | None = None


@dataclass
class PrepareSettings:
    crop: Crop = field(default_factory=Crop)
    every_frame: int = 1
    every_node: int = 1
    mask: str | None = None
    polygons: list[Any] = field(default_factory=list)
    reject_outliers: bool = True


@dataclass
class InstrumentSettings(DataSettings, PrepareSettings):
    """All that is said of one source."""

    def check(self, prefix: str) -> None:
        for key in ("dt", "pulse", "pixel", "depth", "every_frame", "every_node", "window", "background"):
            _require_positive(prefix + key, getattr(self, key))
        for key in ("pixel", "distance"):
            _require_positive(f"{prefix}camera.{key}", getattr(self.camera, key))
        if self.camera.size is not None and (len(self.camera.size) != 2 or min(self.camera.size) < 1):
            raise HiddenflowError(f"{prefix}camera.size must be the picture's columns and rows, as in [1920,1080]")
        _require_among(prefix + "y_axis", self.y_axis, ("up", "down", None))
        _require_among(prefix + "numbering", self.numbering, ("frames", "decimal", "clock", "order", None))
        for axis in self.position:
            _require_among(f"a key of {prefix}position", axis, ("x", "y", "z"))
        for value in self.noise.values() if isinstance(self.noise, dict) else [self.noise]:
            _require_positive(prefix + "noise", value)
        if self.blur != LEARN:
            _require_positive(f"{prefix}blur, unless it is {LEARN},", self.blur)
        offsets = self.offset if isinstance(self.offset, list) else [self.offset]
        if self.offset not in (None, LEARN) and not all(map(is_number, offsets)):
            raise HiddenflowError(f"{prefix}offset must be {LEARN}, a number, or a list with a number for each frame")
        if not all(map(is_number, [self.time_offset, *self.position.values()])):
            raise HiddenflowError(f"{prefix}time_offset and {prefix}position must be finite")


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
    dn_dt: float | None
    variable_density: bool | None
    gravity: list[float]


@dataclass
class GeometrySettings:
    region: str
    bounds: Bounds
    walls: list[str]
    solids: list[Any]
    axisymmetric: bool
    axis: float | None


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
    equations: dict[str, Any]  # import paths, or classes that were given in Python
    parameters: dict[str, float]
    infer: list[str]
    data: DataSettings
    prepare: PrepareSettings
    instruments: dict[str, Any]
    fluid: FluidSettings
    geometry: GeometrySettings
    boundaries: dict[str, Any]
    scales: ScaleSettings
    anchor: AnchorSettings
    model: ModelSettings
    train: TrainSettings
    uncertainty: UncertaintySettings
    export: ExportSettings
    run: RunSettings
    given: list[str] = field(default_factory=list)  # the overrides that made these settings

    @property
    def classes(self) -> dict[str, Any]:
        return {key: each for key, each in self.equations.items() if each is not None}

    def as_plain(self) -> dict[str, Any]:
        """As plain data, in which a class is its import path."""
        return asdict(self) | {"equations": {key: each and import_path(each) for key, each in self.equations.items()}}

    def lookup(self, key: str) -> Any:
        group, name = key.split(".")
        return getattr(getattr(self, group), name)

    def check(self) -> None:
        """Refuse impossible values."""
        for key in _POSITIVE:
            _require_positive(key, self.lookup(key))
        for key, choices in _CHOICES.items():
            _require_among(key, self.lookup(key), choices)
        numbers = {key: [self.lookup(key) or 0] for key in _FINITE}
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
        if self.geometry.axis and not self.geometry.axisymmetric:
            raise HiddenflowError("geometry.axis places the axis of a round flow; set geometry.axisymmetric=true")


def as_yaml(plain: dict[str, Any]) -> str:
    return yaml.safe_dump(plain, sort_keys=False, allow_unicode=True)


def import_path(target: str | type) -> str:
    return target if isinstance(target, str) else f"{target.__module__}.{target.__qualname__}"


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _require_positive(key: str, value: Any) -> None:
    if value is not None and not (is_number(value) and value > 0):
        raise HiddenflowError(f"{key} must be a positive number, not {value}")


def _require_among(key: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise HiddenflowError(f"{key} must be one of {', '.join(map(str, choices))}, not {value}")


_FINITE = ("fluid.beta", "fluid.ambient", "fluid.dn_dt", "anchor.T", "geometry.axis")
_POSITIVE = (
    *("fluid.nu", "fluid.rho", "fluid.alpha", "scales.length", "scales.velocity", "scales.temperature"),
    *("model.layers", "model.width", "model.frequency", "train.max_seconds", "train.max_steps", "train.max_epochs"),
    *("train.data_weight", "train.learning_rate", "train.batch", "train.checkpoint_seconds", "train.windows"),
    *("prepare.every_frame", "prepare.every_node"),
    *("fluid.temperature", "fluid.heat_capacity", "fluid.gladstone_dale", "uncertainty.max_seconds"),
)
_CHOICES: dict[str, tuple[Any, ...]] = {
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
