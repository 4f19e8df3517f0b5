"""PyTorch's functions and methods in Tilery's terms, with PyTorch's arguments and defaults.

A translation returns NotImplemented for arguments that it does not cover.
"""

import functools
import math
import numbers
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tilery import _arrays, _core, linalg
from tilery._core import Device, DType, Tensor

Function = Callable[..., Any]


class Extremes(NamedTuple):
    values: Tensor
    indices: Tensor


def promoted(*operands: Any, to_floating: bool = False) -> list[Any]:
    """The operands, with each array cast to the dtype in which PyTorch would combine them."""
    values = [_operand(operand) for operand in operands]
    kinds: list[Any] = [(x.dtype, x.ndim > 0) if isinstance(x, Tensor) else type(x) for x in values]
    dtype = _result_type(tuple(kinds), to_floating, _default_dtype())
    # A host array of rank 0 may meet those of a GPU.
    gpu = next((x.device for x in values if isinstance(x, Tensor) and x.device.is_cuda), None)
    return [
        _core.astype(x, dtype, copy=False, device=None if x.ndim else gpu)
        if isinstance(x, Tensor)
        else x
        for x in values
    ]


def _operand(value: Any) -> Any:
    """A tensor or a plain number. To PyTorch, NumPy's scalars are plain numbers."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Tensor):
        return value
    plain = next((kind for kind in (bool, int, float, complex) if isinstance(value, kind)), None)
    return _arrays.asarray(value) if plain is None else plain(value)


@functools.cache
def _result_type(kinds: tuple[Any, ...], to_floating: bool, default: Any) -> DType:
    """Asks PyTorch, with stand-ins: its rule depends on which operands have axes."""
    torch = sys.modules["torch"]

    def array(dtype: Any, has_axes: bool) -> Any:
        return torch.empty((1,) if has_axes else (), dtype=dtype, device="meta")

    def joined(first: Any, second: Any) -> Any:
        return array(torch.result_type(first, second), first.ndim + getattr(second, "ndim", 0) > 0)

    stand_ins = [
        array(getattr(torch, kind[0].name), kind[1]) if isinstance(kind, tuple) else kind()
        for kind in kinds
    ]
    dtype = torch.result_type(
        functools.reduce(joined, stand_ins[1:-1], stand_ins[0]), stand_ins[-1]
    )
    is_exact = not (dtype.is_floating_point or dtype.is_complex)
    return _core._dtype(default if to_floating and is_exact else dtype)


def _axes(dim: Any) -> Any:
    """To PyTorch, no axes are all of them."""
    return None if isinstance(dim, (tuple, list)) and not dim else dim


def _truth(reduce: Function) -> Function:
    """Unlike other reductions, these take no axes for none, and keep uint8."""

    def call(input: Any, dim: Any = None, keepdim: bool = False) -> Any:
        result = reduce(input, axis=dim, keepdims=keepdim)
        return _core.astype(result, "uint8") if input.dtype == "uint8" else result

    return call


def _reduction(reduce: Function) -> Function:
    return lambda input, dim=None, keepdim=False: reduce(input, axis=_axes(dim), keepdims=keepdim)


def _total_dtype(x: Any) -> str | None:
    """PyTorch sums unsigned integers as int64 too."""
    return "int64" if _core.isdtype(x.dtype, "unsigned integer") else None


def _accumulation(reduce: Function) -> Function:
    return _reduction(lambda x, **options: reduce(x, dtype=_total_dtype(x), **options))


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
        result = reduce(input, axis=_axes(dim), correction=correction, keepdims=keepdim)
        return NotImplemented if result.size < input.size <= correction * result.size else result

    return call


def _extreme(reduce: Function, locate: Function, of_two: Function) -> Function:
    def call(input: Any, dim: Any = None, keepdim: bool = False) -> Any:
        if dim is None:
            return NotImplemented if keepdim else reduce(input)
        if not isinstance(dim, numbers.Integral):
            return of_two(*promoted(input, dim))
        return Extremes(*(each(input, axis=dim, keepdims=keepdim) for each in (reduce, locate)))

    return call


def _log_softmax(x: Tensor, dim: int) -> Tensor:
    """An infinity spoils all of its row in PyTorch, and in SciPy only its own place."""
    is_spoiled = _core.any(_core.equal(x, math.inf), axis=dim, keepdims=True)
    return _core.where(is_spoiled, math.nan, _core.log_softmax(x, dim))


def _softmax_like(function: Function) -> Function:
    def call(input: Any, dim: int, *, _stacklevel: int = 0, dtype: Any = None) -> Any:
        if dtype is None and isinstance(dim, int) and _core.isdtype(input.dtype, "real floating"):
            return function(input, dim)
        return NotImplemented

    return call


def _running(scan: Function) -> Function:
    return lambda input, dim: scan(input, axis=operator.index(dim), dtype=_total_dtype(input))


def _triangle(keep: Function) -> Function:
    return lambda input, diagonal=0: keep(input, k=diagonal)


def _is_of_one_dtype(operands: Sequence[Any], kind: Any) -> bool:
    """PyTorch's products do not promote."""
    if not all(hasattr(x, "dtype") for x in operands):
        return False
    dtypes = {_core._dtype(x.dtype) for x in operands}
    return len(dtypes) == 1 and _core.isdtype(dtypes.pop(), kind)


def _product(rank: int | None) -> Function:
    """`mm` and `bmm` take one rank, and do not broadcast."""

    def call(input: Any, other: Any, /) -> Any:
        if not _is_of_one_dtype([input, other], "numeric"):
            return NotImplemented
        fits = input.ndim == other.ndim == rank and input.shape[:-2] == other.shape[:-2]
        return _core.matmul(input, other) if rank is None or fits else NotImplemented

    return call


def _einsum(equation: Any, *operands: Any) -> Any:
    arrays = operands[0] if operands and isinstance(operands[0], (tuple, list)) else operands
    # PyTorch widens some sums of integers, and not others.
    if not _is_of_one_dtype(arrays, ("real floating", "complex floating")):
        return NotImplemented
    return _core.einsum(equation, *arrays)


def _joining(join: Function) -> Function:
    return lambda tensors, dim=0: join(promoted(*tensors), axis=operator.index(dim))


def _clamp(input: Any, min: Any = None, max: Any = None) -> Any:
    x, *bounds = promoted(input, *(bound for bound in (min, max) if bound is not None))
    if _overflows(bounds, x.dtype) or any(type(b) is float and math.isnan(b) for b in bounds):
        return NotImplemented
    return _core.clip(x, None if min is None else bounds[0], None if max is None else bounds[-1])


def _where(condition: Any, input: Any, other: Any) -> Any:
    if not isinstance(input := _operand(input), Tensor) and isinstance(other, numbers.Number):
        kinds: tuple[Any, ...] = type(input), type(_operand(other))
        dtype = _result_type(kinds, False, _default_dtype())
        input = _core.full((), input, dtype=dtype, device=_arrays.asarray(condition).device)
    choices = promoted(input, other)
    if _overflows(choices, _first_tensor(choices).dtype):
        return NotImplemented
    return _core.where(condition, *choices)


def _to(input: Any, dtype: Any) -> Any:
    if not isinstance(dtype, (DType, sys.modules["torch"].dtype)):
        return NotImplemented
    return _core.astype(input, dtype, copy=False)


def _default_dtype() -> Any:
    return sys.modules["torch"].get_default_dtype()


def _unary(name: str) -> Function:
    function, to_floating = getattr(_core, name), name in _FLOATING.split()

    def call(input: Any) -> Any:
        [x] = promoted(input, to_floating=True) if to_floating else [input]
        return _unless_counted(x, function(x))

    return call


def binary(name: str) -> Function:
    function = _pow if name == "pow" else getattr(_core, name)
    to_floating = name in _FLOATING.split()

    def call(input: Any, other: Any) -> Any:
        given = _operand(input), _operand(other)
        operands = promoted(*given, to_floating=to_floating)
        tensor = _first_tensor(operands)
        if _overflows(operands, tensor.dtype):
            return NotImplemented
        if tensor.dtype.name not in ("float16", "bfloat16"):
            return _unless_counted(tensor, function(*operands))
        kept = [_stays_wide(name, side, given[side], tensor.device) for side in (0, 1)]
        if not any(kept):
            return function(*operands)
        wide = (
            _core.astype(x, "float32", device=tensor.device) if isinstance(x, Tensor) else x
            for x in (given[side] if kept[side] else operands[side] for side in (0, 1))
        )
        return _core.astype(function(*wide), tensor.dtype)

    return call


def _pow(base: Any, exponent: Any) -> Tensor:
    """PyTorch takes square roots, which differ from powers at -0 and -inf."""
    if type(exponent) is float and abs(exponent) == 0.5:
        return _core.sqrt(base) if exponent > 0 else _core.rsqrt(base)
    return _core.pow(base, exponent)


def _first_tensor(operands: Sequence[Any]) -> Tensor:
    return next(x for x in operands if isinstance(x, Tensor))


def _unless_counted(operand: Tensor, result: Tensor) -> Any:
    """Where NumPy computes with booleans as int8, PyTorch has other rules."""
    is_counted = operand.dtype.name == "bool" and result.dtype.name == "int8"
    return NotImplemented if is_counted else result


def _overflows(operands: Sequence[Any], dtype: DType) -> bool:
    """PyTorch wraps such an integer in some functions, and refuses it in others."""
    integers = [x for x in operands if type(x) is int]
    if not integers or not _core.isdtype(dtype, "integral"):
        return False
    limits = np.iinfo(dtype.name)
    return not all(limits.min <= x <= limits.max for x in integers)


def _stays_wide(name: str, side: int, operand: Any, device: Device) -> bool:
    """Whether PyTorch keeps an operand of halves in float32: some kernels do, for a host scalar."""
    if isinstance(operand, Tensor) and (operand.ndim > 0 or operand.device.is_cuda):
        return False
    if device.is_cuda and name in ("add", "subtract", "multiply", "divide"):
        return True
    return side == 1 and name in ("multiply", "divide", "floor_divide")


def _unpacked(values: tuple[Any, ...]) -> Any:
    return values[0] if len(values) == 1 else values


def _swapped(x: Tensor, first: int, second: int) -> Tensor:
    axes = list(range(x.ndim))
    axes[first], axes[second] = axes[second], axes[first]
    return _core.permute_dims(x, axes)


def _cast(dtype: str) -> Function:
    return lambda input: _core.astype(input, dtype)


_FLOATING = (
    "acos acosh asin asinh atan atan2 atanh copysign cos cosh divide erf erfc exp exp2 expm1 "
    "lgamma log log1p log2 log10 reciprocal rsqrt sigmoid sin sinh sqrt tan tanh"
)
_SAME_UNARY = (
    "abs acos acosh asin asinh atan atanh ceil conj cos cosh erf erfc exp exp2 expm1 floor imag "
    "isfinite isinf isnan log log1p log2 log10 logical_not negative real reciprocal round rsqrt "
    "lgamma sigmoid signbit sin sinh sqrt square tan tanh trunc"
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

_LIBRARY: dict[str, Function] = {
    "softmax": _softmax_like(_core.softmax),
    "log_softmax": _softmax_like(_log_softmax),
    "cumsum": _running(_core.cumulative_sum),
    "cumprod": _running(_core.cumulative_prod),
    "einsum": _einsum,
    "tril": _triangle(_core.tril),
    "triu": _triangle(_core.triu),
    "matmul": _product(None),
    "mm": _product(2),
    "bmm": _product(3),
    "cat": _joining(_core.concat),
    "stack": _joining(_core.stack),
}

FUNCTIONS: dict[str, Function] = {
    **_LIBRARY,
    **{name: _unary(name) for name in _SAME_UNARY.split()},
    **{name: binary(name) for name in _SAME_BINARY.split()},
    **{name: binary(ours) for name, ours in _RENAMED_BINARY.items()},
    **{name: _reduction(getattr(_core, name)) for name in ("mean", "argmin", "argmax")},
    "any": _truth(_core.any),
    "all": _truth(_core.all),
    "sum": _accumulation(_core.sum),
    "prod": _accumulation(_core.prod),
    "amax": _reduction(_core.max),
    "amin": _reduction(_core.min),
    "max": _extreme(_core.max, _core.argmax, _core.maximum),
    "min": _extreme(_core.min, _core.argmin, _core.minimum),
    "std": _variance(_core.std),
    "var": _variance(_core.var),
    "neg": _unary("negative"),
    "relu": lambda input, inplace=False: NotImplemented if inplace else _core.maximum(input, 0),
    "clamp": _clamp,
    "clip": _clamp,
    "where": _where,
    "half": _cast("float16"),
    "float": _cast("float32"),
    "double": _cast("float64"),
    "int": _cast("int32"),
    "long": _cast("int64"),
    "clone": lambda input: _core._copy(input),
    "contiguous": lambda input: input,
    "dim": lambda input: input.ndim,
    "numel": lambda input: int(input.size),
    "flip": lambda input, *dims: _core.flip(input, axis=_unpacked(dims)),
    "permute": lambda input, *dims: _core.permute_dims(input, _unpacked(dims)),
    "reshape": lambda input, *shape: _core.reshape(input, _unpacked(shape)),
    "roll": lambda input, shifts, dims=None: _core.roll(input, shifts, axis=_axes(dims)),
    "transpose": lambda input, dim0, dim1: _swapped(input, dim0, dim1),
    "unsqueeze": lambda input, dim: _core.expand_dims(input, dim),
    "ones_like": _unary("ones_like"),
    "zeros_like": _unary("zeros_like"),
}

LINALG: dict[str, Function] = {
    "eigh": lambda A, UPLO="L": linalg.eigh(A, UPLO.upper()),
    "eigvalsh": lambda A, UPLO="L": linalg.eigvalsh(A, UPLO.upper()),
}

METHODS: dict[str, Function] = {
    **FUNCTIONS,
    "to": _to,
    "where": lambda input, condition, other: _where(condition, input, other),
}
