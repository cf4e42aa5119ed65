"""What an analysis returns."""

import warnings
from collections.abc import Mapping

import numpy as np

from hiddenflow.results.run import Run


class Figures(dict[str, np.ndarray]):
    """Arrays by name, with the `units` of each, and the `verdict` on their run if that failed."""

    def __init__(self, run: Run, arrays: Mapping[str, np.ndarray], units: Mapping[str, str]) -> None:
        super().__init__(arrays)
        self.units = {name: units.get(name.removesuffix("_std"), run.unit(name)) for name in arrays}
        self.verdict = run.diagnostics.verdict.objections if run.diagnostics.verdict else ""
        if self.verdict:
            self.verdict = f"Do not rely on these figures. {self.verdict}"
            warnings.warn(self.verdict, stacklevel=3)
