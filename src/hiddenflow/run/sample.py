"""The part of its measurements that a run keeps, so that it can be shown beside them."""

import numpy as np

from hiddenflow.measurements import Measurements, Record
from hiddenflow.measurements.record import spread_evenly

FRAMES = 12
_SAMPLES = 2**20
_SCATTERED_SAMPLES = 2**17
_FEWEST_IN_FRAME = 200


def keep_sample(record: Record, times: np.ndarray) -> Measurements:
    """Frames spread over `times`, or every time if a frame is too sparse to look at."""
    is_gridded = next(record.chunks(times)).gridded
    if is_gridded or record.frame_size >= _FEWEST_IN_FRAME:
        times = spread_evenly(times, FRAMES)
    data = record.select(times, _SAMPLES if is_gridded else _SCATTERED_SAMPLES)
    return data.apply(lambda values: values.astype(np.float32))
