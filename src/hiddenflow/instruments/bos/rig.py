"""An experiment's cameras as one instrument, whose record is the temperature that they show together."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import IN_PIXELS, SI
from hiddenflow.base.settings import InstrumentSettings
from hiddenflow.data import Measurements, Provenance
from hiddenflow.data.preparation.refraction import Gas, Refraction, refraction_of
from hiddenflow.data.record import spread_evenly
from hiddenflow.instruments.advice import addressed_to
from hiddenflow.instruments.bos.arrangement import Arrangement
from hiddenflow.instruments.bos.extents import Slab
from hiddenflow.instruments.instrument import Comparison, Flow, Instrument, Recorder, register

if TYPE_CHECKING:
    from hiddenflow.instruments.bos.reconstruction import Reconstruction
    from hiddenflow.physics.physics import Physics

_COMPARED = {2: 12, 3: 4}  # frames, by the dimensions of the flow; each takes the field at every node
_SEVERAL = "cameras"
_MEANINGS = {
    "projection": "the refractive index summed along the line of sight, in square pixels",
    "opd": "the refractive index summed along the line of sight",
    "dn": "the refractive index less that of the surroundings",
    "density": "the density",
    "T": "the temperature at constant pressure",
}


@register("bos")
@dataclass
class Rig(Instrument):
    """With `needs`, the cameras give no velocity, and the record is the refractive index or its projection."""

    is_reconstructed: ClassVar[bool] = True

    reconstruction: "Reconstruction" = field(kw_only=True)

    @property
    def arrangement(self) -> Arrangement:
        return self.reconstruction.tomography.arrangement

    @property
    def meaning(self) -> str:
        return " and ".join(f"{name} ({_MEANINGS[name]})" for name in self.recorded)

    @property
    def recorders(self) -> list[Recorder]:
        return [Recorder(each.name, each.record, each.data) for each in self.arrangement.cameras]

    def remarks(self) -> list[str]:
        return [*self.arrangement.describe(), *super().remarks()]

    def describe(self) -> str:
        names = ", ".join(each.name for each in self.arrangement.cameras)
        return f"{', '.join(self.recorded)} from the displacements of {names}"

    def revised(self, flow: Flow, physics: "Physics") -> Self:
        return replace(self, data=self.reconstruction.revised(self.data, flow, physics))

    def comparisons(self, flow: Flow, physics: "Physics", times: np.ndarray) -> dict[str, Comparison]:
        """The displacements are without each frame's shake and drift."""
        tomography, times = self.reconstruction.tomography, self.times_during(times)
        times = spread_evenly(times, _COMPARED[tomography.extent.dim]) if len(times) else times
        seen, found = tomography.seen(self.reconstruction.index_of(flow, physics, times)), {}
        cameras = zip(
            self.arrangement.cameras, tomography.frames(times), seen, tomography.within(physics.domain), strict=True
        )
        for camera, data, fitted, is_within in cameras:
            data = data if len(times) else replace(data, coords={axis: data.coords[axis] for axis in "yx"})
            recorded = _as_fields(np.where(is_within, camera.displacements(data), np.nan), data)
            held = np.moveaxis(camera.held_out(data), -1, 0).reshape(recorded["dx"].shape)
            found[camera.name] = Comparison(
                replace(data, fields=recorded, std={}), _as_fields(fitted, data), held, camera.noise
            )
        return found


def _as_fields(displacements: np.ndarray, like: Measurements) -> dict[str, np.ndarray]:
    shape = [len(like.coords[axis]) for axis in like.grid_axes]
    return dict(zip(IN_PIXELS, np.moveaxis(displacements, -1, 1).reshape(2, *shape), strict=True))


def velocity_needs(arrangement: Arrangement, fluid: dict[str, float], is_alone: bool) -> list[str]:
    """What the cameras lack for a velocity. Beside other instruments, one frame of theirs is of use."""
    first, needs = arrangement.cameras[0], list(arrangement.needs)
    if not refraction_of(fluid):
        needs.append("fluid=air or fluid=water")
    if len(arrangement.times) > 1 and (need := first.data.origin.needs.get("time")):
        needs.append(addressed_to(first.name, need))
    if len(arrangement.times) < 2 and not first.settings.steady and is_alone:
        needs.append("a series of frames, or data.steady=true if the flow is steady")
    return needs


def open_rig(arrangement: Arrangement, fluid: dict[str, float], wanted: list[str], is_alone: bool) -> Rig:
    """`wanted` are the fields of the equations that were asked for."""
    from hiddenflow.instruments.bos.doubts import doubts_of
    from hiddenflow.instruments.bos.reconstruction import Reconstruction
    from hiddenflow.instruments.bos.tomography import Tomography

    first, needs = arrangement.cameras[0], velocity_needs(arrangement, fluid, is_alone)
    if needs and not is_alone:
        raise HiddenflowError(
            f"a camera can join other instruments only if it gives a temperature: set {'; '.join(needs)}"
        )
    tomography, refraction = Tomography(arrangement), refraction_of(fluid)
    names = _names(arrangement, refraction, wanted, gives_velocity=not needs)
    times = arrangement.times if len(arrangement.times) > 1 or not is_alone else np.empty(0)
    reconstruction = Reconstruction(tomography, refraction, names, _origin(arrangement), times)
    depth = arrangement.extent.depth if isinstance(arrangement.extent, Slab) else None
    return Rig(
        first.name if len(arrangement.cameras) == 1 else _SEVERAL,
        InstrumentSettings(kind="bos", path=first.settings.path, steady=first.settings.steady, depth=depth or None),
        *reconstruction.record(),
        is_alone=is_alone,
        doubts=doubts_of(tomography, times[len(times) // 2 :][:1]),
        reconstruction=reconstruction,
        needs=needs,
    )


def _names(
    arrangement: Arrangement, refraction: Refraction | None, wanted: list[str], gives_velocity: bool
) -> list[str]:
    """An index is a temperature only at constant pressure, which the equations of a buoyant flow take for granted."""
    if arrangement.needs:
        return ["opd" if arrangement.is_calibrated else "projection"]
    if gives_velocity and wanted:
        return ["T"]
    names = ["dn", "density"] if isinstance(refraction, Gas) else ["dn"]
    return [*names, "T"] if refraction and "T" in wanted else names


def _origin(arrangement: Arrangement) -> Provenance:
    own = arrangement.cameras[0].data.origin
    length, time = "m" if arrangement.is_calibrated else "px", own.units.get("time", "s")
    units = SI | {"length": length, "time": time, "velocity": f"{length}/{time}" if time else ""}
    needs = own.needs | ({} if arrangement.is_calibrated else {"length": "data.camera"})
    return Provenance("reconstructed", units, needs, is_plain=False, y_axis="up")
