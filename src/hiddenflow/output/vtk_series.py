"""Write a run as a ParaView series: a `.pvd` index of binary `.vti` frames."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkDataSetAttributes, vtkImageData
from vtkmodules.vtkIOXML import vtkXMLImageDataWriter

from hiddenflow.base.names import SPACE, VELOCITY
from hiddenflow.output.sampling import Arrays, Series, allocate
from hiddenflow.results.derived import QUANTITIES

_VECTORS = {"velocity": VELOCITY} | {name: tuple(f"{name}_{axis}" for axis in SPACE) for name in QUANTITIES}


class VTKInferencer:
    """Writes a series one frame at a time. A large frame is staged on disk and not in memory."""

    def __init__(self, series: Series) -> None:
        self.series = series
        has_velocity = series.run.system.has_velocity
        self.vectors = _VECTORS if has_velocity else {}

    def write(self, folder: Path) -> Path:
        root = ElementTree.Element("VTKFile", type="Collection", version="1.0")
        collection = ElementTree.SubElement(root, "Collection")
        for number, time in enumerate(self.series.frame_times):
            name = f"fields_{number:04d}.vti"
            self._write_frame(folder / name, self._frame(time, folder))
            ElementTree.SubElement(collection, "DataSet", timestep=repr(0.0 if np.isnan(time) else time), file=name)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(folder / "fields.pvd", encoding="utf-8", xml_declaration=True)
        return folder / "fields.pvd"

    def _frame(self, time: float, scratch: Path) -> Arrays:
        frame: Arrays = {}
        for nodes, positions, arrays in self.series.chunks(time):
            for name, chunk in self._for_vtk(positions, arrays).items():
                if name not in frame:
                    frame[name] = allocate((self.series.lattice.size, *chunk.shape[1:]), chunk.dtype, scratch)
                frame[name][nodes] = chunk
        return frame

    def _for_vtk(self, positions: np.ndarray, arrays: Arrays) -> Arrays:
        zeros, sampler = np.zeros(len(positions), np.float32), self.series.sampler
        for vector, components in self.vectors.items():
            if not arrays.keys().isdisjoint(components):
                arrays[vector] = np.stack([arrays.pop(name, zeros) for name in components], axis=1)
        if sampler.run.domain.solids:
            hidden = vtkDataSetAttributes.HIDDENPOINT * sampler.in_solid(positions)
            arrays[vtkDataSetAttributes.GhostArrayName()] = hidden.astype(np.uint8)
        return arrays

    def _write_frame(self, path: Path, arrays: dict[str, np.ndarray]) -> None:
        lattice, flat = self.series.lattice, 3 - len(self.series.lattice.counts)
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
