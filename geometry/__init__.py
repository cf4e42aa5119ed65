"""Where the fluid is: shapes, the region that measurements cover, and the domain that they make."""

from hiddenflow.geometry.coverage import cover_all, cover_grid, cover_points
from hiddenflow.geometry.domain import Domain, by_radius
from hiddenflow.geometry.shapes import Box, Cylinder, Mask, Mesh, Shape

__all__ = ["Box", "Cylinder", "Domain", "Mask", "Mesh", "Shape", "by_radius", "cover_all", "cover_grid", "cover_points"]
