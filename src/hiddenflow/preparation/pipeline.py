"""Read measurements and prepare them as the settings say."""

from collections.abc import Collection
from typing import Any

from hiddenflow.errors import HiddenflowError
from hiddenflow.fluids import properties
from hiddenflow.measurements import Measurements, Record, open_record
from hiddenflow.measurements.record import every
from hiddenflow.names import OPTICAL
from hiddenflow.preparation import cutting
from hiddenflow.preparation.averaging import average
from hiddenflow.preparation.outliers import reject_outliers
from hiddenflow.preparation.temperature import from_optics, optical_needs
from hiddenflow.settings import Settings


def prepare(source: Any, fields: Collection[str], settings: Settings) -> Record:
    """An optical quantity stays as it is if the settings do not suffice to turn it into temperature."""
    options, depth, fluid = settings.prepare, settings.data.depth, properties(settings.fluid)
    record = cutting.choose_frames(open_record(source, fields, settings.data), options)
    view = record.select(record.times[:3]) if record.is_streamed else record.select(record.times)
    image = cutting.read_mask(options.mask, view) if options.mask else None
    is_optical = bool(set(OPTICAL) & set(view.fields)) and not optical_needs(view, fluid, depth)

    def step(data: Measurements) -> Measurements:
        if image:
            data = cutting.mask_image(data, *image)
        data = cutting.crop(cutting.mask_polygons(data, options.polygons), options)
        if is_optical:
            data = from_optics(data, fluid, depth)
        return every(reject_outliers(data) if options.reject_outliers else data, options.every_node)

    record = record.map(step)
    if not record.is_streamed:
        data = record.survey()
        if not data.measured.any() or any(data.coords[axis].min() == data.coords[axis].max() for axis in data.space):
            raise HiddenflowError("the settings under prepare leave no region with measurements")
    return Record.holding(average(record)) if settings.data.steady else record
