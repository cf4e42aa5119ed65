"""How a fluid's refractive index follows from its temperature, at the pressure of its surroundings."""

from dataclasses import dataclass

import numpy as np

_THINNEST = 0.08  # of the ambient density, which in a room is a flame of 3,700 K


@dataclass
class Gas:
    """n - 1 is the Gladstone-Dale constant times the density, and the density is inversely as the temperature."""

    ambient: float
    rho: float
    gladstone_dale: float

    def index(self, temperature: np.ndarray) -> np.ndarray:
        """Here and below, less that of the surroundings."""
        return self.gladstone_dale * self.rho * (self.ambient / temperature - 1)

    def density(self, index: np.ndarray) -> np.ndarray:
        return self.rho + index / self.gladstone_dale

    def temperature(self, index: np.ndarray) -> np.ndarray:
        return self.temperature_at(self.density(index).clip(_THINNEST * self.rho))

    def temperature_at(self, density: np.ndarray) -> np.ndarray:
        return self.ambient * self.rho / density

    def is_possible(self, index: np.ndarray) -> np.ndarray:
        return self.density(index) > 0


@dataclass
class Liquid:
    """The index is a parabola in the temperature, with `slope` and `curvature` at ambient."""

    ambient: float
    slope: float
    curvature: float

    def index(self, temperature: np.ndarray) -> np.ndarray:
        excess = temperature - self.ambient
        return excess * (self.slope + self.curvature * excess / 2)

    def temperature(self, index: np.ndarray) -> np.ndarray:
        there = np.sign(self.slope) * np.sqrt((self.slope**2 + 2 * self.curvature * index).clip(0))
        return self.ambient + 2 * index / (self.slope + there)

    def is_possible(self, index: np.ndarray) -> np.ndarray:
        return np.abs(self.temperature(index) - self.ambient) < 100


Refraction = Gas | Liquid


def refraction_of(fluid: dict[str, float]) -> Refraction | None:
    """None if too little is known of the fluid."""
    if fluid.get("dn_dt") and "ambient" in fluid:
        return Liquid(fluid["ambient"], fluid["dn_dt"], fluid.get("d2n_dt2", 0.0))
    keys = ("ambient", "rho", "gladstone_dale")
    return Gas(*(fluid[key] for key in keys)) if set(keys) <= set(fluid) else None
