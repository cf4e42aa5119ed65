"""Read measurements and prepare them as the settings say."""

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import OPTICAL
from hiddenflow.base.settings import InstrumentSettings
from hiddenflow.data import Measurements, Record
from hiddenflow.data.preparation import cutting
from hiddenflow.data.preparation.averaging import average
from hiddenflow.data.preparation.outliers import reject_outliers
from hiddenflow.data.preparation.temperature import from_optics, optical_needs
from hiddenflow.data.record import every


def prepare(record: Record, options: InstrumentSettings, fluid: dict[str, float], is_view: bool = True) -> Record:
    """An optical quantity stays as it is if the settings do not suffice to turn it into temperature.

    A record that `is_view` shows a region, so that a vector has neighbours to be tested against.
    """
    depth = options.depth
    record = cutting.choose_frames(record, options)
    view = record.select(record.times[:3]) if record.is_streamed else record.select(record.times)
    image = cutting.read_mask(options.mask, view) if options.mask else None
    is_optical = bool(set(OPTICAL) & set(view.fields)) and not optical_needs(view, fluid, depth)

    def step(data: Measurements) -> Measurements:
        if image:
            data = cutting.mask_image(data, *image)
        data = cutting.crop(cutting.mask_polygons(data, options.polygons), options)
        if is_optical:
            data = from_optics(data, fluid, depth)
        return every(reject_outliers(data) if options.reject_outliers and is_view else data, options.every_node)

    record = record.map(step)
    if not record.is_streamed:
        data = record.survey()
        if not data.measured.any() or (is_view and data.extended != view.extended):
            raise HiddenflowError("the settings under prepare leave no region with measurements")
    return Record.holding(average(record)) if options.steady else record
