"""Expressions as JSON trees. SymPy's own parsers run code, so a saved run cannot use them."""

import keyword
import re
from typing import Any

import sympy

from hiddenflow.base.errors import HiddenflowError

_FUNCTIONS = {
    name: getattr(sympy, name)
    for name in (
        *("Add", "Mul", "Pow", "Abs", "Max", "Min", "Heaviside", "sign", "exp", "log", "erf"),
        *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    )
}


def to_tree(expression: sympy.Expr) -> Any:
    """A number, a symbol's name, or [function, *arguments]."""
    if expression.is_number:
        return int(expression) if expression.is_Integer else float(expression)
    if expression.is_Symbol:
        return plain_name(expression.name)
    name = type(expression).__name__
    if name not in _FUNCTIONS:
        raise HiddenflowError(f"equations cannot use {name}; they can use {', '.join(_FUNCTIONS)}")
    return [name, *map(to_tree, expression.args)]


def from_tree(tree: Any) -> sympy.Expr:
    if isinstance(tree, str):
        return sympy.Symbol(plain_name(tree))
    if isinstance(tree, list):
        return _FUNCTIONS[tree[0]](*map(from_tree, tree[1:]))
    return sympy.Integer(tree) if isinstance(tree, int) else sympy.Float(float(tree))


def plain_name(name: str) -> str:
    """`name`, if it is safe in generated code and in file headers."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or keyword.iskeyword(name):
        raise HiddenflowError(f"{name!r} cannot name a symbol or an equation: use letters, digits and underscores")
    return name
