"""Arrays with their axes and units: NetCDF and MATLAB."""

from pathlib import Path

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.output.sampling import Arrays, Series, allocate

_MATLAB_BYTES = 2**31


def write_netcdf(series: Series, folder: Path) -> Path:
    import netCDF4

    axes = ({"t": series.times} if len(series.times) else {}) | series.axes
    with netCDF4.Dataset(folder / "fields.nc", "w") as file:
        file.comment = " ".join(["Fitted by hiddenflow.", *series.run.physics.scope.notes])
        for name, axis in axes.items():
            file.createDimension(name, len(axis))
            file.createVariable(name, "f8", (name,))[:] = axis
        for name, example in series.example().items():
            file.createVariable(name, example.dtype, tuple(axes), fill_value=False)
        for name, variable in file.variables.items():
            variable.setncatts({"units": unit} if (unit := series.run.unit(name)) else {})
        file["y"].setncatts({"positive": "up"} if "up" in (series.run.diagnostics.data or {}).get("y_axis", "") else {})
        for number, time in enumerate(series.frame_times):
            for name, values in _frames(series, [time], folder).items():
                file[name][number if len(series.times) else ...] = values[0]
    return folder / "fields.nc"


def write_matlab(series: Series, folder: Path) -> Path:
    """Fields are indexed (y, x[, z][, t]), as `meshgrid` makes them, and the struct `units` names their units."""
    from scipy.io import savemat

    if (size := 4 * series.lattice.size * len(series.frame_times)) >= _MATLAB_BYTES:
        raise HiddenflowError(f"a MATLAB array holds 2 GB, and each field has {size / 1e9:.3g}; NetCDF has no limit")
    order = [2, 3, 1, 0] if len(series.axes) == 3 else [1, 2, 0]
    fields = {name: a.transpose(order) for name, a in _frames(series, series.frame_times, folder).items()}
    fields = fields if len(series.times) else {name: a[..., 0] for name, a in fields.items()}
    arrays = ({"t": series.times} if len(series.times) else {}) | series.axes | fields
    units = {name: unit for name in arrays if (unit := series.run.unit(name))}
    savemat(folder / "fields.mat", arrays | ({"units": units} if units else {}), long_field_names=True)
    return folder / "fields.mat"


def _frames(series: Series, times: list[float], scratch: Path) -> Arrays:
    """Shaped (t, [z,] y, x)."""
    arrays: Arrays = {}
    for number, time in enumerate(times):
        for nodes, _, chunk in series.chunks(time):
            for name, values in chunk.items():
                if name not in arrays:
                    arrays[name] = allocate((len(times), series.lattice.size), values.dtype, scratch)
                arrays[name][number, nodes] = values
    return {name: np.reshape(a, (len(times), *series.lattice.counts[::-1])) for name, a in arrays.items()}
