"""Open a run in ParaView, with iso-surfaces and streamlines set up.

HIDDENFLOW_RUN=outputs/cup paraview --script examples/paraview_open.py
pvpython examples/paraview_open.py outputs/cup picture.png
"""

import os
import sys
from pathlib import Path

from paraview import simple

source = Path(os.environ.get("HIDDENFLOW_RUN") or sys.argv[1])
series = simple.OpenDataFile(str(source if source.suffix == ".pvd" else source / "vtk" / "fields.pvd"))
times = list(series.TimestepValues) or [0.0]
middle = times[len(times) // 2]
series.UpdatePipeline(middle)
bounds = series.GetDataInformation().GetBounds()
lower, upper = bounds[::2], bounds[1::2]
center, size = [(a + b) / 2 for a, b in zip(lower, upper)], [b - a for a, b in zip(lower, upper)]  # noqa: B905
is_plane = min(size) == 0
print(f"{len(times)} times from {times[0]} to {times[-1]}; bounds {bounds}")

view = simple.GetActiveViewOrCreate("RenderView")
simple.GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
simple.GetAnimationScene().AnimationTime = middle

arrays = series.PointData.keys()
flow, scalar = series, next((name for name in ("T", "p") if name in arrays), "speed")
if "velocity" in arrays:
    flow = simple.Calculator(series, ResultArrayName="speed", Function="mag(velocity)", registrationName="flow")
    flow.UpdatePipeline(middle)
low, high = flow.PointData[scalar].GetRange()
whole = simple.Show(flow, view, Representation="Surface" if is_plane else "Outline")
levels = [low + share * (high - low) for share in (0.2, 0.4, 0.6)]
surfaces = simple.Contour(flow, ContourBy=["POINTS", scalar], Isosurfaces=levels, registrationName="iso-surfaces")
shown = simple.Show(surfaces, view, Opacity=1.0 if is_plane else 0.4)
coloured = whole if is_plane else shown
simple.ColorBy(coloured, ("POINTS", scalar))
simple.GetColorTransferFunction(scalar).RescaleTransferFunction(low, high)
coloured.SetScalarBarVisibility(view, True)

if "velocity" in arrays:
    lines = simple.StreamTracer(flow, SeedType="Line" if is_plane else "Point Cloud", registrationName="streamlines")
    lines.Vectors, lines.MaximumStreamlineLength = ["POINTS", "velocity"], 2 * max(size)
    if is_plane:
        lines.SeedType.Point1, lines.SeedType.Point2, lines.SeedType.Resolution = lower, upper, 30
    else:
        lines.SeedType.Center, lines.SeedType.Radius, lines.SeedType.NumberOfPoints = center, min(size) / 2, 80
    simple.Show(lines, view).ColorArrayName = [None, ""]
    lines.UpdatePipeline(middle)
    print(f"{lines.GetDataInformation().GetNumberOfCells()} streamlines")
if is_plane:
    shown.ColorArrayName, shown.DiffuseColor, shown.AmbientColor = [None, ""], [0, 0, 0], [0, 0, 0]
else:
    view.GetActiveCamera().Azimuth(30)
    view.GetActiveCamera().Elevation(15)
simple.ResetCamera(view)
simple.Render(view)
if len(sys.argv) > 2 and sys.argv[2].endswith(".png"):
    simple.SaveScreenshot(sys.argv[2], view, ImageResolution=[700, 800])
