"""VTK's legacy and XML files."""

from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkFiltersCore import vtkCellCenters, vtkCellDataToPointData
from vtkmodules.vtkFiltersGeneral import vtkImageDataToPointSet
from vtkmodules.vtkIOLegacy import vtkDataSetReader
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.data.readers import pivlab
from hiddenflow.data.readers.contents import Contents, components
from hiddenflow.data.readers.spellings import meaning

_GHOSTS = "vtkGhostType"
_UNUSED_CELLS = 1 | 8 | 32  # duplicate, refined, hidden


def read_vtk(path: Path) -> Contents:
    """The point data, or else the cell data. A mesh one cell thick is a plane."""
    data, title = _load(path)
    is_solid = data.GetNumberOfCells() and data.GetCell(0).GetCellDimension() == 3
    is_slab = is_solid and not data.IsA("vtkImageData") and len(np.unique(_points(data)["z"])) == 2
    stamp, is_unused = data.GetFieldData().GetArray("TimeValue"), _take_ghosts(data.GetCellData(), _UNUSED_CELLS)
    gaps = _take_ghosts(data.GetPointData(), 255)
    is_centred = data.GetCellData().GetNumberOfArrays() and (is_slab or not data.GetPointData().GetNumberOfArrays())
    if is_centred:
        data, gaps = _filtered(vtkCellCenters(), data), [*is_unused]
    else:
        gaps += [_only_in(data, cells) for cells in is_unused]
    arrays = _points(data)
    is_grid = len(arrays["x"]) < data.GetNumberOfPoints()
    shape = tuple(len(arrays[axis]) for axis in "zyx") if is_grid else (-1,)
    values = data.GetPointData()
    for array in filter(None, map(values.GetArray, range(values.GetNumberOfArrays()))):
        name, numbers = array.GetName(), np.array(vtk_to_numpy(array))
        numbers = numbers.reshape(*shape, *numbers.shape[1:])
        parts = components(name, numbers) if array.GetNumberOfComponents() > 1 else {name: numbers}
        if name == "vtkValidPointMask":
            gaps.append(numbers.ravel() == 0)
        else:
            arrays |= {label: part for label, part in parts.items() if meaning(label) not in ("x", "y", "z")}
    if gaps:
        arrays["invalid"] = np.any(gaps, axis=0).reshape(shape) | (arrays.get("invalid", 0) != 0)
    if is_slab:
        arrays = _as_plane(arrays, is_grid, is_centred)
    contents = Contents("VTK", arrays | ({"t": np.array(stamp.GetTuple1(0))} if stamp else {}), one_grid=False)
    return pivlab.from_vtk(title, contents) if title.startswith("VTK from PIVlab") else contents


def _as_plane(arrays: dict[str, Any], is_grid: bool, is_centred: bool) -> dict[str, Any]:
    """The cells' centres, or the points of one face."""
    face = arrays["z"] == arrays["z"].min()
    if not is_centred:
        arrays = {name: values if is_grid and name in "xy" else values[face] for name, values in arrays.items()}
    return arrays | {"z": np.zeros_like(arrays["z"])}


def _take_ghosts(attributes: Any, bits: int) -> list[np.ndarray]:
    """Remove the array of ghosts, if there is one, and give where it has any of `bits`."""
    ghosts = [vtk_to_numpy(array).astype(int) & bits != 0 for array in [attributes.GetArray(_GHOSTS)] if array]
    attributes.RemoveArray(_GHOSTS)
    return ghosts


def _only_in(data: Any, cells: np.ndarray) -> np.ndarray:
    """The points that belong to no other cells."""
    bare = data.NewInstance()
    bare.CopyStructure(data)
    bare.GetCellData().AddArray(others := numpy_to_vtk((~cells).astype(np.float32), deep=True))
    others.SetName("others")
    return vtk_to_numpy(_filtered(vtkCellDataToPointData(), bare).GetPointData().GetArray("others")) == 0


def _filtered(algorithm: Any, data: Any) -> Any:
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def _load(path: Path) -> tuple[Any, str]:
    """The data set and its title. VTK reports a damaged file to its output window, and returns what it has."""
    reader = vtkDataSetReader() if path.suffix.lower() == ".vtk" else vtkXMLGenericDataObjectReader()
    if path.suffix.lower() == ".vtk":
        reader.ReadAllScalarsOn()
        reader.ReadAllVectorsOn()
    window, messages = vtkOutputWindow.GetInstance(), vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(messages)
    vtkLogger.SetStderrVerbosity(vtkLogger.VERBOSITY_OFF)
    try:
        reader.SetFileName(str(path))
        reader.Update()
    finally:
        vtkOutputWindow.SetInstance(window)
    data = reader.GetOutput()
    if messages.GetOutput().strip() or data is None or not data.IsA("vtkDataSet") or not data.GetNumberOfPoints():
        cause = "".join(messages.GetOutput().strip().splitlines()[1:2]).rpartition("): ")[2] or "it has no points"
        raise HiddenflowError(f"not a whole VTK data set ({cause})")
    return data, str(reader.GetHeader() or "") if path.suffix.lower() == ".vtk" else ""


def _points(data: Any) -> dict[str, np.ndarray]:
    """The three axes of an upright image or a rectilinear grid, and the three columns of anything else."""
    if data.IsA("vtkImageData") and data.GetDirectionMatrix().IsIdentity():
        bounds, counts = data.GetBounds(), data.GetDimensions()
        return {axis: np.linspace(bounds[2 * i], bounds[2 * i + 1], counts[i]) for i, axis in enumerate("xyz")}
    if data.IsA("vtkRectilinearGrid"):
        axes = data.GetXCoordinates(), data.GetYCoordinates(), data.GetZCoordinates()
        return {
            name: np.array(vtk_to_numpy(axis), float) if axis.GetNumberOfTuples() else np.zeros(1)
            for name, axis in zip("xyz", axes, strict=True)
        }
    data = _filtered(vtkImageDataToPointSet(), data) if data.IsA("vtkImageData") else data
    return dict(zip("xyz", np.array(vtk_to_numpy(data.GetPoints().GetData()), float).T, strict=True))
