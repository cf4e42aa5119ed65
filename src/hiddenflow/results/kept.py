"""The part of its measurements that a run keeps, so that it can be shown beside them."""

from dataclasses import dataclass, replace

import numpy as np

from hiddenflow.data import Measurements
from hiddenflow.data.record import spread_evenly
from hiddenflow.fields import Field
from hiddenflow.instruments import Instrument
from hiddenflow.instruments.experiment import Experiment
from hiddenflow.instruments.instrument import Comparison

# More would make smoother pictures, and a larger run.
FRAMES = 12
_SAMPLES = 2**20
_SCATTERED_SAMPLES = 2**17
_FEWEST_IN_FRAME = 200  # points that make a picture


@dataclass
class Sample:
    """`fitted` is what the instrument would have recorded of the run, unless that is just the run's fields.

    Until it is saved, a camera's has its whole `comparison` too.
    """

    data: Measurements
    fitted: dict[str, np.ndarray] | None = None
    comparison: Comparison | None = None


def keep_samples(experiment: Experiment, field: Field) -> dict[str, Sample]:
    during = [
        each
        for each in experiment.instruments
        if not len(each.record.times) or len(each.times_during(experiment.times))
    ]
    samples: dict[str, Sample] = {}
    for each in during:
        compared = each.comparisons(field.evaluate, experiment.physics, experiment.times)
        samples |= {name: Sample(own.data, own.fitted, own) for name, own in compared.items()}
        if not compared:
            samples[each.name] = _sample(each, experiment, field, len(during))
    return samples


def _sample(instrument: Instrument, experiment: Experiment, field: Field, sharing: int) -> Sample:
    """Frames spread over the run, or every time if a frame is too sparse to look at."""
    record, times, sight = (
        instrument.record,
        instrument.times_during(experiment.times),
        instrument.sight(experiment.physics),
    )
    if len(times) and (instrument.data.gridded or record.frame_size >= _FEWEST_IN_FRAME):
        times = spread_evenly(times, FRAMES)
    limit = (_SAMPLES if instrument.data.gridded else _SCATTERED_SAMPLES) / max(sharing, sight.looks / 2)
    data = replace(record.select(times, limit), ends={}).apply(lambda values: values.astype(np.float32))
    if not (sight.blurs or sight.shifts or instrument.derived):
        return Sample(data)
    seen = instrument.reading(field.evaluate, experiment.physics, data.points(np.arange(data.size)))
    return Sample(data, dict(zip(instrument.recorded, seen.T.reshape(-1, *data.shape).astype(np.float32), strict=True)))
