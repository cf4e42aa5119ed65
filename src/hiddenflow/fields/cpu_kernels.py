"""The passes of `jets.Propagate`, fused for a CPU in single precision.

A few points at a time go through every layer, so that their jets never leave the cache. Numba builds the passes
without a C++ compiler, and one build serves every shape and thread count. They share a file because its cache
does not notice a change in another.
"""

import math
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
import torch
from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import float32
from torch import Tensor

from hiddenflow.fields.activations import ACTIVATIONS, LEAK
from hiddenflow.fields.jets import Kernels
from hiddenflow.physics.channels import Channels

# The part of a product that is summed in registers. AVX-512 has four times the room of other processors.
_TILE_ROWS, _TILE_COLUMNS = (8, 32) if binding.get_host_cpu_features().get("avx512f") else (4, 16)
_ROWS = 192  # points times channels that go through together; they stay in the second-level cache
_BLOCK = 1024  # values of each channel that are activated together; they stay in the first-level cache
_SIN, _TANH, _RELU = map(list(ACTIVATIONS).index, ("sin", "tanh", "relu"))
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_ONE, _TWO = float32(1), float32(2)
_PI_HEAD = 3.140625  # has so few bits that its multiples are exact
_SIN_TERMS = tuple(float32((-1) ** n / math.factorial(2 * n + 1)) for n in range(6, -1, -1))
_COS_TERMS = tuple(float32((-1) ** n / math.factorial(2 * n)) for n in range(6, -1, -1))


class FusedKernels(Kernels):
    def propagate(self, jets: Tensor, activation: str, channels: Channels, layers: list[Tensor]) -> Tensor:
        return _Fused.apply(jets, activation, channels, *layers)

    def infer(self, jets: Tensor, activation: str, channels: Channels, layers: list[Tensor]) -> Tensor:
        return self.propagate(jets, activation, channels, layers)


class _Work(NamedTuple):
    """The arrays of a pass, with every layer padded by zeros to one width, and the points to whole groups.

    `weights` are (layer, from, to), with the biases in a last row. `products` (group, layer, channel, point, feature)
    are the hidden layers' jets before their activation. In the backward pass, `outputs` is their gradient, and `sums`
    receives each thread's part of the weights'; it is empty in the forward one.
    """

    inputs: np.ndarray
    outputs: np.ndarray
    weights: np.ndarray
    products: np.ndarray
    sums: np.ndarray
    scratch: np.ndarray
    sizes: np.ndarray
    pairs: np.ndarray
    activation: int


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, jets: Tensor, activation: str, channels: Channels, *layers: Tensor) -> Tensor:
        sizes = np.array([jets.shape[2], *map(len, layers)])
        width = -(-sizes.max() // _TILE_COLUMNS) * _TILE_COLUMNS
        weights = _zeros(len(layers), width + 1, width)
        for padded, layer in zip(weights, (each.detach().numpy().T for each in layers), strict=True):
            padded[: len(layer) - 1, : layer.shape[1]], padded[-1, : layer.shape[1]] = layer[:-1], layer[-1]
        group = _TILE_ROWS * max(1, _ROWS // len(jets) // _TILE_ROWS)
        groups, threads = -(-jets.shape[1] // group), numba.get_num_threads()
        ctx.work = _Work(
            jets.contiguous().numpy(),
            _empty(*jets.shape[:2], sizes[-1]),
            weights,
            _empty(groups if any(ctx.needs_input_grad) else threads, len(layers) - 1, len(jets), group, width),
            _empty(0, *weights.shape),
            _empty(threads, 3, len(jets), group, width),
            sizes,
            _products(channels),
            list(ACTIVATIONS).index(activation),
        )
        _on_threads(*ctx.work)
        return torch.from_numpy(ctx.work.outputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        work = ctx.work
        weights, sums = _empty(*work.weights.shape), _zeros(len(work.scratch), *work.weights.shape)
        weights[:, :-1] = work.weights[:, :-1].swapaxes(1, 2)
        _on_threads(*work._replace(outputs=gradient.contiguous().numpy(), weights=weights, sums=sums))
        by_layer = [
            np.column_stack([total[:after, :before], total[-1, :after]])
            for total, (before, after) in zip(sums.sum(axis=0), pairwise(work.sizes), strict=True)
        ]
        return None, None, None, *map(torch.from_numpy, by_layer)


def _empty(*shape: int) -> np.ndarray:
    """Unlike NumPy's own, it starts on a line of the cache, which doubles the speed of a product."""
    return torch.empty(shape, dtype=torch.float32, device="cpu").numpy()


def _zeros(*shape: int) -> np.ndarray:
    (array := _empty(*shape)).fill(0)
    return array


@cache
def _products(channels: Channels) -> np.ndarray:
    """Rows of a second-order channel and two first-order ones whose product enters it."""
    sums = enumerate(channels.second, 1 + len(channels.first))
    return np.array([(channel, 1 + i, 1 + j) for channel, pairs in sums for i, j in pairs], np.int64).reshape(-1, 3)


@numba.njit(**_OPTIONS)
def _derivatives(z: np.ndarray, kind: int) -> np.ndarray:
    """The activation and three derivatives. Polynomials vectorise, which the library's sine and tanh do not."""
    f = np.empty((4, len(z)), float32)
    if kind == _SIN:
        for k in range(len(z)):
            half_turns = np.rint(z[k] * float32(1 / math.pi))
            angle = z[k] - half_turns * float32(_PI_HEAD) - half_turns * float32(math.pi - _PI_HEAD)
            sign = _ONE - _TWO * (half_turns - _TWO * np.floor(half_turns / _TWO))
            sin = cos = float32(0)
            for n in range(len(_SIN_TERMS)):
                sin, cos = sin * (angle * angle) + _SIN_TERMS[n], cos * (angle * angle) + _COS_TERMS[n]
            sin, cos = sign * angle * sin, sign * cos
            f[0, k], f[1, k], f[2, k], f[3, k] = sin, cos, -sin, -cos
    elif kind == _TANH:
        for k in range(len(z)):
            quarter = (math.copysign(float32(10), z[k]) if abs(z[k]) > float32(10) else z[k]) / float32(4)
            above, below = float32(13), _ONE  # Lambert's continued fraction, from its end
            for odd in range(11, 0, -2):
                above, below = float32(odd) * above + quarter * quarter * below, above
            above, below = quarter * below, above
            for _ in range(2):  # tanh of twice the argument
                above, below = _TWO * above * below, above * above + below * below
            value = above / below
            slope = _ONE - value * value
            f[0, k], f[1, k], f[2, k] = value, slope, -_TWO * value * slope
            f[3, k] = slope * (float32(4) - float32(6) * slope)
    else:
        for k in range(len(z)):
            slope = _ONE if z[k] > 0 else float32(0 if kind == _RELU else LEAK)
            f[0, k], f[1, k], f[2, k], f[3, k] = slope * z[k], slope, 0, 0
    return f


@numba.njit(**_OPTIONS)
def _forward(jets: np.ndarray, out: np.ndarray, f: np.ndarray, products: np.ndarray, start: np.uint64) -> None:
    count = np.uint64(f.shape[1])
    for k in range(count):
        out[0, start + k] = f[0, k]
    for channel in range(1, len(jets)):
        for k in range(count):
            out[channel, start + k] = f[1, k] * jets[channel, start + k]
    for row in range(len(products)):
        channel, i, j = products[row, 0], products[row, 1], products[row, 2]
        for k in range(count):
            out[channel, start + k] += f[2, k] * jets[i, start + k] * jets[j, start + k]


@numba.njit(**_OPTIONS)
def _backward(jets: np.ndarray, gradient: np.ndarray, f: np.ndarray, products: np.ndarray, start: np.uint64) -> None:
    """In place, so each channel is changed only after its last use."""
    count = np.uint64(f.shape[1])
    for k in range(count):
        gradient[0, start + k] *= f[1, k]
    for channel in range(1, len(jets)):
        for k in range(count):
            gradient[0, start + k] += f[2, k] * gradient[channel, start + k] * jets[channel, start + k]
    first_sum = products[0, 0] if len(products) else len(jets)
    for channel in range(1, first_sum):
        for k in range(count):
            gradient[channel, start + k] *= f[1, k]
    for row in range(len(products)):
        channel, i, j = products[row, 0], products[row, 1], products[row, 2]
        for k in range(count):
            gradient[0, start + k] += f[3, k] * gradient[channel, start + k] * jets[i, start + k] * jets[j, start + k]
        for one, other in ((i, j), (j, i)):
            for k in range(count):
                gradient[one, start + k] += f[2, k] * gradient[channel, start + k] * jets[other, start + k]
    for channel in range(first_sum, len(jets)):
        for k in range(count):
            gradient[channel, start + k] *= f[1, k]


@intrinsic
def _add_tile(typing: Any, out: Any, left: Any, right: Any, at: Any, steps: Any, depth: Any) -> Any:
    """One tile of `_add_product`, written in vectors, as no loop would be kept in registers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arrays = (context.make_array(signature.args[i])(context, builder, arguments[i]).data for i in range(3))
        starts, (width, down, along) = (cgutils.unpack_tuple(builder, arguments[i]) for i in (3, 4))
        out, left, right = (builder.gep(data, [start]) for data, start in zip(arrays, starts, strict=True))
        vector, zero = ir.VectorType(ir.FloatType(), _TILE_COLUMNS), ir.IntType(32)(0)
        everywhere = ir.Constant(ir.VectorType(zero.type, _TILE_COLUMNS), None)

        def row_of(matrix: Any, number: Any) -> Any:
            return builder.bitcast(builder.gep(matrix, [builder.mul(number, width)]), vector.as_pointer())

        rows = list(map(width.type, range(_TILE_ROWS)))
        sums = [cgutils.alloca_once_value(builder, builder.load(row_of(out, row), align=4)) for row in rows]
        with cgutils.for_range(builder, arguments[5]) as loop:
            values = builder.load(row_of(right, loop.index), align=4)
            column = builder.gep(left, [builder.mul(loop.index, along)])
            for row, total in zip(rows, sums, strict=True):
                factor = builder.load(builder.gep(column, [builder.mul(row, down)]))
                first = builder.insert_element(vector(ir.Undefined), factor, zero)
                product = builder.fmul(builder.shuffle_vector(first, first, everywhere), values, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), row_of(out, row), align=4)

    return numba.void(out, left, right, at, steps, depth), generate


@numba.njit(**_OPTIONS)
def _add_product(
    out: np.ndarray, left: np.ndarray, right: np.ndarray, shape: tuple[int, int, int], steps: tuple[int, int]
) -> None:
    """Add `left @ right`, within `shape` (rows, depth, columns) of equally wide matrices. `steps` are those from one
    row and one column of `left` to the next. A library's product is far slower on matrices as small as these."""
    (rows, depth, columns), (down, along), width = shape, steps, out.shape[-1]
    for column in range(0, columns, _TILE_COLUMNS):
        for row in range(0, rows, _TILE_ROWS):
            starts = row * width + column, row * down, column
            _add_tile(out, left, right, starts, (width, down, along), depth)  # type: ignore[call-arg]


@numba.njit(**_OPTIONS)
def _activate(jets: np.ndarray, out: np.ndarray, gradient: np.ndarray, kind: int, pairs: np.ndarray) -> None:
    """And take `gradient` back through the activation, unless it is empty.

    Unsigned indices cannot wrap around, which lets the loops vectorise.
    """
    count = jets[0].size
    flat, activated, by_flat = jets.reshape(-1, count), out.reshape(-1, count), gradient.reshape(-1, count)
    for start in range(0, count, _BLOCK):
        f = _derivatives(flat[0, start : start + _BLOCK], kind)
        _forward(flat, activated, f, pairs, np.uint64(start))
        if len(gradient):
            _backward(flat, by_flat, f, pairs, np.uint64(start))


@numba.njit(**_OPTIONS)
def _clear(array: np.ndarray) -> None:
    for k in range(array.size):
        array.flat[k] = 0


@numba.njit(**_OPTIONS)
def _take_group(jets: np.ndarray, number: int, out: np.ndarray) -> None:
    _clear(out)
    first = number * out.shape[1]
    for channel in range(len(jets)):
        for point in range(min(out.shape[1], jets.shape[1] - first)):
            for feature in range(jets.shape[2]):
                out[channel, point, feature] = jets[channel, first + point, feature]


@numba.njit(**_OPTIONS)
def _forward_pass(work: _Work, thread: int) -> None:
    """If `products` is too short for all the groups, the thread's own place there is reused."""
    sizes, (channels, group, width) = work.sizes, work.products.shape[2:]
    jets, last = work.scratch[thread, 0], work.scratch[thread, 1]
    for number in range(thread, -(-work.inputs.shape[1] // group), len(work.scratch)):
        _take_group(work.inputs, number, jets)
        for depth in range(len(work.weights)):
            is_hidden = depth < len(work.weights) - 1
            out = work.products[number % len(work.products), depth] if is_hidden else last
            _clear(out)
            for point in range(group):
                for feature in range(width):
                    out[0, point, feature] = work.weights[depth, width, feature]
            _add_product(out, jets, work.weights[depth], (channels * group, sizes[depth], sizes[depth + 1]), (width, 1))
            if is_hidden:
                _activate(out, jets, jets[:0], work.activation, work.pairs)
        for channel in range(channels):
            for point in range(min(group, work.inputs.shape[1] - number * group)):
                for feature in range(sizes[-1]):
                    work.outputs[channel, number * group + point, feature] = last[channel, point, feature]


@numba.njit(**_OPTIONS)
def _backward_pass(work: _Work, thread: int) -> None:
    sums, (channels, group, width) = work.sums[thread], work.products.shape[2:]
    jets, gradient, earlier = work.scratch[thread, 0], work.scratch[thread, 1], work.scratch[thread, 2]
    for number in range(thread, len(work.products), len(work.scratch)):
        _take_group(work.outputs, number, gradient)
        for depth in range(len(work.weights) - 1, -1, -1):
            before, after = work.sizes[depth], work.sizes[depth + 1]
            if depth:
                _clear(earlier)
                _add_product(earlier, gradient, work.weights[depth], (channels * group, after, before), (width, 1))
                _activate(work.products[number, depth - 1], jets, earlier, work.activation, work.pairs)
            else:
                _take_group(work.inputs, number, jets)
            _add_product(sums[depth], gradient, jets, (after, channels * group, before), (1, width))
            for point in range(group):
                for feature in range(width):
                    sums[depth, width, feature] += gradient[0, point, feature]
            gradient, earlier = earlier, gradient


@numba.njit(parallel=True, cache=True, nogil=True)
def _on_threads(*parts: Any) -> None:
    """A parallel loop cannot take a named tuple, so it gets the parts of a `_Work`."""
    inputs, outputs, weights, products, sums, scratch, sizes, pairs, activation = parts
    for thread in numba.prange(len(scratch)):
        work = _Work(inputs, outputs, weights, products, sums, scratch, sizes, pairs, activation)
        if len(sums):
            _backward_pass(work, np.int64(thread))
        else:
            _forward_pass(work, np.int64(thread))
