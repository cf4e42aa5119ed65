"""The representations of a flow, and their derivatives. Importing a kind here registers it."""

from hiddenflow.fields.axisymmetric import AxisymmetricNetwork
from hiddenflow.fields.blend import Blend, Window
from hiddenflow.fields.field import Field, Sum, TrainableField, field_from
from hiddenflow.fields.network import FieldNetwork
from hiddenflow.fields.splines import Spline
from hiddenflow.physics.channels import VALUES, Channels

__all__ = [
    "VALUES",
    "AxisymmetricNetwork",
    "Blend",
    "Channels",
    "Field",
    "FieldNetwork",
    "Spline",
    "Sum",
    "TrainableField",
    "Window",
    "field_from",
]
