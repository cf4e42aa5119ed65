"""Write a run as a ParaView series: a `.pvd` index of binary `.vti` frames."""

import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

from hiddenflow.output.lattice import Lattice
from hiddenflow.output.sampling import CHUNK, sample
from hiddenflow.run.result import Run

_NODES_IN_MEMORY = 2**21
_VECTORS = {"velocity": ("u", "v", "w"), "vorticity": ("vorticity_x", "vorticity_y", "vorticity_z")}


class VTKInferencer:
    """Evaluates a run on a lattice, one frame at a time. A large frame is staged on disk and not in memory."""

    def __init__(self, run: Run, lattice: Lattice) -> None:
        self.run, self.lattice = run, lattice

    def write(self, folder: Path, times: np.ndarray) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
        collection = ElementTree.SubElement(root, "Collection")
        for number, time in enumerate(times.tolist() or [None]):
            name = f"fields_{number:04d}.vti"
            self._write_frame(folder / name, self._frame(time, folder))
            ElementTree.SubElement(collection, "DataSet", timestep=repr(time or 0.0), file=name)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(folder / "fields.pvd", encoding="utf-8", xml_declaration=True)
        return folder / "fields.pvd"

    def _frame(self, time: float | None, scratch: Path) -> dict[str, np.ndarray]:
        frame: dict[str, np.ndarray] = {}
        for start in range(0, self.lattice.size, CHUNK):
            for name, chunk in self._arrays(time, self.lattice.positions(start, start + CHUNK)).items():
                if name not in frame:
                    frame[name] = self._allocate(chunk, scratch)
                frame[name][start : start + CHUNK] = chunk
        return frame

    def _arrays(self, time: float | None, positions: np.ndarray) -> dict[str, np.ndarray]:
        arrays = sample(self.run, time, positions)
        if "vorticity_z" in arrays:  # the run has every velocity component
            for vector, components in _VECTORS.items():
                arrays[vector] = np.stack([arrays.pop(name, np.zeros(len(positions))) for name in components], axis=1)
        if self.run.domain.solids:
            hidden = vtkDataSetAttributes.HIDDENPOINT * self.run.domain.in_solid(positions)
            arrays[vtkDataSetAttributes.GhostArrayName()] = hidden
        return {name: a.astype(np.float32 if a.dtype.kind == "f" else np.uint8) for name, a in arrays.items()}

    def _allocate(self, like: np.ndarray, scratch: Path) -> np.ndarray:
        shape = (self.lattice.size, *like.shape[1:])
        if self.lattice.size <= _NODES_IN_MEMORY:
            return np.empty(shape, like.dtype)
        with tempfile.TemporaryFile(dir=scratch) as file:
            return np.memmap(file, like.dtype, "w+", shape=shape)

    def _write_frame(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        lattice, flat = self.lattice, 3 - len(self.lattice.counts)
        image = vtkImageData()
        image.SetDimensions(*lattice.counts, *[1] * flat)
        image.SetOrigin(*lattice.lower, *[0.0] * flat)
        image.SetSpacing(*(step or lattice.spacing.max() or 1.0 for step in [*lattice.spacing, *[0.0] * flat]))
        for name, values in arrays.items():
            array = numpy_to_vtk(values)
            array.SetName(name)
            image.GetPointData().AddArray(array)
        image.GetPointData().SetActiveVectors("velocity")
        writer = vtkXMLImageDataWriter()
        writer.SetFileName(str(path))
        writer.SetInputData(image)
        writer.SetHeaderTypeToUInt64()
        writer.SetCompressorTypeToNone()
        writer.EncodeAppendedDataOff()
        if not writer.Write() or writer.GetErrorCode():
            raise OSError(f"could not write {path}")
