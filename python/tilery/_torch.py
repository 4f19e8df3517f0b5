"""PyTorch's functions and methods in Tilery's terms, with PyTorch's arguments and defaults.

A translation returns NotImplemented for arguments that it does not cover.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from tilery import _core, _numpy
from tilery._core import Tensor

Function = Callable[..., Any]


class Extremes(NamedTuple):
    values: Tensor
    indices: Tensor


def _axes(dim: Any) -> Any:
    """To PyTorch, no axes are all of them."""
    return None if isinstance(dim, (tuple, list)) and not dim else dim


def _reduction(reduce: Function) -> Function:
    return lambda input, dim=None, keepdim=False: reduce(input, axis=_axes(dim), keepdims=keepdim)


def _variance(reduce: Function) -> Function:
    def call(
        input: Any,
        dim: Any = None,
        unbiased: bool = True,
        keepdim: bool = False,
        *,
        correction: Any = None,
    ) -> Any:
        if isinstance(dim, bool):
            dim, unbiased = None, dim
        correction = int(unbiased) if correction is None else correction
        return reduce(input, axis=_axes(dim), correction=correction, keepdims=keepdim)

    return call


def _extreme(reduce: Function, locate: Function, of_two: Function) -> Function:
    def call(input: Any, dim: Any = None, keepdim: bool = False) -> Any:
        if dim is None:
            return reduce(input)
        if not isinstance(dim, int):
            return of_two(input, dim)
        return Extremes(*(each(input, axis=dim, keepdims=keepdim) for each in (reduce, locate)))

    return call


def _softmax(input: Any, dim: int, _stacklevel: int = 0, dtype: Any = None) -> Any:
    if dtype is not None or not isinstance(dim, int):
        return NotImplemented
    powers = _core.exp(input - _core.max(input, axis=dim, keepdims=True))
    return powers / _core.sum(powers, axis=dim, keepdims=True)


def _unary(function: Function) -> Function:
    return lambda input: function(input)


def _binary(function: Function) -> Function:
    return lambda input, other: function(input, other)


def _cast(dtype: str) -> Function:
    return lambda input: _core.astype(input, dtype)


_SAME_UNARY = (
    "abs acos acosh asin asinh atan atanh ceil conj cos cosh erf exp exp2 expm1 floor imag "
    "isfinite isinf isnan log log1p log2 log10 logical_not negative real reciprocal round rsqrt "
    "sigmoid signbit sin sinh sqrt square tan tanh trunc"
)
_SAME_BINARY = (
    "add atan2 bitwise_and bitwise_or bitwise_xor copysign divide floor_divide hypot logaddexp "
    "logical_and logical_or logical_xor maximum minimum multiply pow remainder subtract"
)
_RENAMED_BINARY = {
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}

FUNCTIONS: dict[str, Function] = {
    **{name: _unary(getattr(_core, name)) for name in _SAME_UNARY.split()},
    **{name: _binary(getattr(_core, name)) for name in _SAME_BINARY.split()},
    **{name: _binary(getattr(_core, ours)) for name, ours in _RENAMED_BINARY.items()},
    **{
        name: _reduction(getattr(_core, name))
        for name in ("sum", "prod", "mean", "argmin", "argmax", "any", "all")
    },
    "amax": _reduction(_core.max),
    "amin": _reduction(_core.min),
    "max": _extreme(_core.max, _core.argmax, _core.maximum),
    "min": _extreme(_core.min, _core.argmin, _core.minimum),
    "std": _variance(_core.std),
    "var": _variance(_core.var),
    "softmax": _softmax,
    "neg": _unary(_core.negative),
    "relu": lambda input, inplace=False: NotImplemented if inplace else _core.maximum(input, 0),
    "clamp": lambda input, min=None, max=None: _numpy.clip(input, min, max),
    "where": lambda condition, input, other: _core.where(condition, input, other),
    "half": _cast("float16"),
    "float": _cast("float32"),
    "double": _cast("float64"),
    "int": _cast("int32"),
    "long": _cast("int64"),
    "clone": lambda input: input[...],
    "contiguous": lambda input: input,
    "dim": lambda input: input.ndim,
    "numel": lambda input: input.size,
    "cat": lambda tensors, dim=0: _core.concat(tensors, axis=dim),
    "stack": lambda tensors, dim=0: _core.stack(tensors, axis=dim),
    "flip": lambda input, *dims: _core.flip(input, axis=_numpy.unpacked(dims)),
    "permute": lambda input, *dims: _core.permute_dims(input, _numpy.unpacked(dims)),
    "reshape": _numpy.METHODS["reshape"],
    "roll": lambda input, shifts, dims=None: _core.roll(input, shifts, axis=_axes(dims)),
    "transpose": lambda input, dim0, dim1: _numpy.swapaxes(input, dim0, dim1),
    "unsqueeze": lambda input, dim: _core.expand_dims(input, dim),
    "ones_like": _unary(_core.ones_like),
    "zeros_like": _unary(_core.zeros_like),
    "linalg_eigh": _numpy.FUNCTIONS["linalg.eigh"],
    "linalg_eigvalsh": _numpy.FUNCTIONS["linalg.eigvalsh"],
}
