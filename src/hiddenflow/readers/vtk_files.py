"""VTK's legacy and XML files."""

from pathlib import Path
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkLogger, vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkFiltersCore import vtkCellCenters
from vtkmodules.vtkIOLegacy import vtkDataSetReader
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

from hiddenflow.errors import HiddenflowError
from hiddenflow.readers.contents import Contents, components


def read_vtk(path: Path) -> Contents:
    """The point data, or else the cell data. A mesh one cell thick is a plane."""
    data = _load(path)
    is_slab = not data.IsA("vtkImageData") and len(np.unique(_points(data)["z"])) == 2
    stamp = data.GetFieldData().GetArray("TimeValue")
    if data.GetCellData().GetNumberOfArrays() and (is_slab or not data.GetPointData().GetNumberOfArrays()):
        centers = vtkCellCenters()
        centers.SetInputData(data)
        centers.Update()
        data = centers.GetOutput()
    arrays = _points(data)
    shape = data.GetDimensions()[::-1] if len(arrays["x"]) < data.GetNumberOfPoints() else (-1,)
    values = data.GetPointData()
    for array in filter(None, map(values.GetArray, range(values.GetNumberOfArrays()))):
        name, numbers = array.GetName(), np.array(vtk_to_numpy(array))
        numbers = numbers.reshape(*shape, *numbers.shape[1:])
        arrays |= components(name, numbers) if array.GetNumberOfComponents() > 1 else {name: numbers}
    if is_slab and len(shape) == 1:
        arrays["z"] = np.zeros_like(arrays["z"])
    return Contents("VTK", arrays | ({"t": np.array(stamp.GetTuple1(0))} if stamp else {}), one_grid=False)


def _load(path: Path) -> Any:
    """VTK reports a damaged file to its output window, and returns what it has."""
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
    return data


def _points(data: Any) -> dict[str, np.ndarray]:
    """The three axes of an upright image, and the three columns of anything else."""
    if data.IsA("vtkImageData") and data.GetDirectionMatrix().IsIdentity():
        bounds, counts = data.GetBounds(), data.GetDimensions()
        return {axis: np.linspace(bounds[2 * i], bounds[2 * i + 1], counts[i]) for i, axis in enumerate("xyz")}
    return dict(zip("xyz", np.array(vtk_to_numpy(data.GetPoints().GetData()), float).T, strict=True))
