"""The state of an unfinished fit on disk: one file for each window, each replaced whole."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hiddenflow.base.errors import HiddenflowError
from hiddenflow.base.files import write_atomically

State = dict[str, Any]
_ARRAY = "ndarray"


@dataclass
class Checkpoints:
    folder: Path

    def read(self, name: str | int) -> State:
        """What was last written under `name`; empty if nothing was. Only tensors and plain values are accepted."""
        path = self.folder / f"{name}.pt"
        if not path.exists():
            return {}
        try:
            return _convert(torch.load(path, "cpu", weights_only=True), to_arrays=True)
        except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
            raise HiddenflowError(f"{path} is damaged, or holds more than plain data") from error

    def write(self, name: str | int, state: State) -> None:
        torch.save(_convert(state, to_arrays=False), buffer := io.BytesIO())
        self.folder.mkdir(parents=True, exist_ok=True)
        write_atomically(self.folder / f"{name}.pt", buffer.getvalue())


def _convert(value: Any, to_arrays: bool) -> Any:
    """NumPy arrays travel as tagged tensors, since the safe loader takes no others."""
    if isinstance(value, dict):
        if to_arrays and set(value) == {_ARRAY}:
            return value[_ARRAY].numpy()
        return {key: _convert(item, to_arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert(item, to_arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return {_ARRAY: torch.tensor(np.ascontiguousarray(value))} if isinstance(value, np.ndarray) else value
