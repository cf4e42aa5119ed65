"""Evaluate a SymPy expression on tensors.

PhysicsNeMo's printer is not used: it clamps the argument of a root at 1e-6, which is large in SI units, and makes a
host tensor of each number in `Max`, which a CUDA graph cannot capture.
"""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import sympy
import torch
from torch import Tensor

from hiddenflow.physics.trees import to_tree


class Formula:
    def __init__(self, expression: sympy.Expr) -> None:
        self.tree = to_tree(expression)

    def __call__(self, symbols: Mapping[str, Tensor]) -> Tensor:
        """A plain number if the expression is one."""
        return _evaluate(self.tree, symbols)


def _evaluate(tree: Any, symbols: Mapping[str, Tensor]) -> Any:
    if not isinstance(tree, list):
        return symbols[tree] if isinstance(tree, str) else tree
    name, arguments = tree[0], [_evaluate(branch, symbols) for branch in tree[1:]]
    if name in _OF_NUMBERS:
        return reduce(_OF_NUMBERS[name], arguments)
    like = next(argument for argument in arguments if isinstance(argument, Tensor))
    tensors = [each if isinstance(each, Tensor) else torch.full_like(like, each) for each in arguments]
    return reduce(_OF_TENSORS[name], tensors) if name in _OF_TENSORS else getattr(torch, name.lower())(*tensors)


def _power(base: Any, exponent: Any) -> Tensor:
    """A root's argument is kept above zero, where its slope is infinite. A symbolic exponent may be a whole number."""
    if not isinstance(base, Tensor) or (not isinstance(exponent, Tensor) and exponent == int(exponent)):
        return base**exponent
    tiny = torch.finfo(base.dtype).tiny
    return (base.masked_fill(base == 0, tiny) if isinstance(exponent, Tensor) else base.clamp(min=tiny)) ** exponent


def _step(x: Tensor, at_zero: Tensor) -> Tensor:
    return (x > 0) + (x == 0) * at_zero


# Functions of two arguments, which may or may not be plain numbers. PyTorch has all others under SymPy's names.
_OF_NUMBERS: dict[str, Callable[[Any, Any], Any]] = {"Add": operator.add, "Mul": operator.mul, "Pow": _power}
_OF_TENSORS: dict[str, Callable[..., Tensor]] = {"Max": torch.maximum, "Min": torch.minimum, "Heaviside": _step}
