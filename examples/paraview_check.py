"""Open a series in ParaView, print its times and ranges, and render its middle frame.

pvpython examples/paraview_check.py outputs/demo/vtk/fields.pvd picture.png
"""

import sys

from paraview import simple

series = simple.OpenDataFile(sys.argv[1])
times = list(series.TimestepValues) or [0.0]
middle = times[len(times) // 2]
series.UpdatePipeline(middle)
print(f"{len(times)} times from {times[0]} to {times[-1]}; bounds {series.GetDataInformation().GetBounds()}")
for array in series.PointData.values():
    print(f"t = {middle}", array.Name, [array.GetRange(i) for i in range(array.GetNumberOfComponents())])

view = simple.CreateRenderView(ViewSize=[700, 800])
simple.GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
simple.GetAnimationScene().AnimationTime = middle
display = simple.Show(series, view, Representation="Surface")
simple.ColorBy(display, ("POINTS", "T" if "T" in series.PointData.keys() else "velocity"))  # noqa: SIM118
display.SetScalarBarVisibility(view, True)
arrows = simple.Glyph(series, OrientationArray=["POINTS", "velocity"], ScaleArray=["POINTS", "velocity"])
lower, upper = series.GetDataInformation().GetBounds()[:2]
arrows.ScaleFactor = 0.08 * (upper - lower) / series.PointData["velocity"].GetRange(-1)[1]
arrows.MaximumNumberOfSamplePoints = 600
simple.Show(arrows, view).ColorArrayName = [None, ""]
simple.ResetCamera(view)
simple.SaveScreenshot(sys.argv[2], view)
