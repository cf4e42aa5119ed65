"""What an experiment's instruments cover together, and what each covers of that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.names import position_label
from hiddenflow.geometry import Box, Domain, Mask, by_radius, cover_all
from hiddenflow.instruments.instrument import Instrument
from hiddenflow.physics.region import covered_region

_POINTS = 4096  # give a share to about 1 %
_REACH = 0.05  # of the view: how far from a plane or a probe the flow still counts as measured
_WITHIN = 0.99  # of a view's positions; the rest would not be worth resampling the region for


@dataclass
class Coverage:
    """`regions` are those of the views that span every axis, by name."""

    instruments: list[Instrument]

    def __post_init__(self) -> None:
        self.views = [each for each in self.instruments if not each.is_probe] or self.instruments
        spanning = [each for each in self.views if not each.is_probe and each.data.extended == each.data.space]
        self.regions = {each.name: covered_region(each.data) for each in spanning}

    def whole(self) -> tuple[Mask, Box]:
        """The covered region and its box. Planes and probes that reach beyond every region cover the whole box."""
        space = self.views[0].data.space
        boxes = [region.bounds(len(space)) for region in self.regions.values()]
        others = [each for each in self.views if each.name not in self.regions]
        boxes += [
            Box(*(np.array([end(each.data.coords[x]) for x in space]) for end in (np.min, np.max))) for each in others
        ]
        box = Box(np.min([each.lower for each in boxes], axis=0), np.max([each.upper for each in boxes], axis=0))
        if (is_flat := box.lower == box.upper).any():
            raise HiddenflowError(f"every instrument has the same {space[is_flat.argmax()]}, so they span no region")
        for region in self.regions.values():
            if len(self.views) == 1 or all(_holds(region, each) for each in self.views):
                return region, region.bounds(len(space))
        joined = cover_all(list(self.regions.values()), box) if self.regions else None
        if joined and all(_holds(joined, each) for each in others):
            return joined, box
        return Mask(np.column_stack([box.lower, box.upper]).ravel(), np.ones([2] * len(space), bool)), box

    def shown(self, domain: Domain, times: np.ndarray) -> dict[str, np.ndarray]:
        """For each instrument, whether it shows each of some points that are spread evenly over the experiment."""
        rng = np.random.default_rng(0)
        positions = domain.sample_interior(_POINTS, rng)
        when = rng.uniform(times[0], times[-1], _POINTS) if len(times) else None
        return {each.name: self._shows(each, domain.is_round, positions, when) for each in self.instruments}

    def near(
        self, instruments: list[Instrument], is_round: bool, positions: np.ndarray, time: float | None
    ) -> np.ndarray:
        """Whether any of `instruments` measured near each position, at `time` or ever."""
        from scipy.spatial import KDTree

        found = np.zeros(len(positions), bool)
        for each in instruments:
            if each.name in self.regions:
                found |= self._shows(each, is_round, positions, time)
            elif _runs_at(each, time):
                own = np.unique(each.data.positions()[:: 1 + each.data.size // 2**20], axis=0)
                own = by_radius(own) if is_round else own
                reach = _REACH * np.ptp(positions, axis=0).mean()
                found |= KDTree(own).query(positions, distance_upper_bound=reach)[0] < reach
        return found

    def unused_part(self, instrument: Instrument, domain: Domain, times: np.ndarray) -> str:
        """A remark on a probe's samples that lie outside the experiment. An instrument with none inside is refused."""
        data = instrument.data
        if instrument.is_probe:
            is_inside = domain.touches(data.positions())
            if len(times):
                is_inside &= np.isin(data.coords["t"], instrument.times_during(times))
        else:
            index = np.flatnonzero(instrument.clear_of(domain.solids, domain.is_round).measured)
            is_inside = domain.contains(data.points(index[:: 1 + len(index) // 2**17 | 1])[:, -domain.dim :])
        if not is_inside.any():
            raise HiddenflowError("no measurement lies in the fluid; check its units, and the settings under geometry")
        if not instrument.is_probe or is_inside.all():
            return ""
        count = f"{np.count_nonzero(~is_inside):,} of the {len(is_inside):,} samples of {instrument.name}"
        return f"{count} lie outside the region or the period that the other instruments show, and are not used."

    def unlevelled_part(self, times: np.ndarray) -> str:
        """A remark if the pressure is measured during only part of the experiment, since nothing carries its level."""
        periods = [each.record.times[[0, -1]] for each in self.instruments if "p" in each.sees and len(times)]
        if not periods:
            return ""
        first, last = max(times[0], np.min(periods)), min(times[-1], np.max(periods))
        if last - first >= 0.9 * np.ptp(times):
            return ""
        period = f"from t = {position_label(first)} to {position_label(last)}"
        return f"The pressure's level is measured only {period}; at other times, use its differences alone."

    def _shows(self, instrument: Instrument, is_round: bool, positions: np.ndarray, when: Any) -> np.ndarray:
        if (region := self.regions.get(instrument.name)) is None:
            return np.zeros(len(positions), bool)
        if not is_round:
            return _inside(region, positions) & _runs_at(instrument, when)
        x = region.axes[0]
        positions = np.column_stack([positions[:, 0].clip(min(np.abs(x).min(), 2 * (x[1] - x[0]))), positions[:, 1]])
        return (_inside(region, positions) | _inside(region, positions * [-1, 1])) & _runs_at(instrument, when)


def _runs_at(instrument: Instrument, when: Any) -> Any:
    times = instrument.record.times
    return when is None or np.abs(when - (times[0] + times[-1]) / 2) <= np.ptp(times) * (0.5 + 1e-6)


def _inside(region: Mask, positions: np.ndarray) -> np.ndarray:
    return region.contains(positions) & region.bounds(positions.shape[1]).contains(positions)


def _holds(region: Mask, instrument: Instrument) -> bool:
    data = instrument.data
    index = np.flatnonzero(data.measured)
    positions = data.points(np.random.default_rng(0).choice(index, _POINTS))[:, -len(data.space) :]
    return bool(_inside(region, positions).mean() >= _WITHIN)
