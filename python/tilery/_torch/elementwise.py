"""PyTorch's elementwise functions. Those that Tilery has by name are read off its table."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from tilery import _core, _dtypes
from tilery._core import Device, DType, Tensor
from tilery._numpy.elementwise import sinc
from tilery._torch.operands import (
    BOOL,
    COMPLEX,
    FLOAT32,
    FLOAT64,
    FLOATS,
    HALVES,
    INEXACT,
    INTEGERS,
    NUMBERS,
    REALS,
    TORCH_DTYPES,
    Function,
    are_ordinary,
    cast,
    first_tensor,
    floating,
    promoted,
    require,
    require_alike,
    widened,
)
from tilery._torch.subgradients import (
    choice,
    constant,
    flat_at_nan,
    is_differentiated,
    magnitude,
    sloped_as,
)

#: PyTorch's name for a function of the table, where it is another.
_RENAMED = {
    "bitwise_invert": "bitwise_not",
    "conj": "conj_physical",
    "equal": "eq",
    "ndtri": "special.ndtri",
    "zeta": "special.zeta",
    "bessel_i0": "i0",
    "bessel_k0e": "special.scaled_modified_bessel_k0",
    "bessel_k1e": "special.scaled_modified_bessel_k1",
    **{f"bessel_{name}": f"special.{name}" for name in ("i0e", "i1", "i1e")},
    **{f"bessel_{name}": f"special.bessel_{name}" for name in ("j0", "j1", "y0", "y1")},
    **{f"bessel_{name}": f"special.modified_bessel_{name}" for name in ("k0", "k1")},
}


def _from_table() -> Iterator[tuple[str, int]]:
    """The name of each elementwise function, and the number of its operands."""
    for *_, rows in _core._table():
        # The families of one operand, of two, and of special functions.
        if {"abs", "add", "erfc"} & {row[0] for row in rows}:
            for name, signature, *_ in rows:
                # The three give views.
                is_view = name in ("real", "imag", "positive")
                if (count := signature.count("ArrayLike")) <= 2 and not is_view:
                    yield name, count


def _makes_floats(name: str, count: int) -> bool:
    """Of integers Tilery then gives float64, and PyTorch its default dtype."""
    return getattr(_core, name)(*[_core.ones(0, dtype="int64")] * count).dtype in FLOATS


def _unary(name: str) -> Function:
    function, makes_floats = getattr(_core, name), _makes_floats(name, 1)

    def call(input: Tensor) -> Any:
        return function(floating(input)) if makes_floats else _unless_counted(function, input)

    return call


def _binary(name: str) -> Function:
    function = _pow if name == "pow" else getattr(_core, name)
    makes_floats = _makes_floats(name, 2)

    def call(input: Any, other: Any) -> Any:
        operands = promoted(input, other, to_floating=makes_floats)
        tensor = first_tensor(operands)
        dtype = tensor.dtype
        if dtype is FLOAT32 or dtype is FLOAT64:
            return function(*operands)
        if dtype not in HALVES:
            _require_in_range(operands, dtype)
            if name in ("floor_divide", "remainder"):
                require(type(other) is Tensor or other != 0)
            return _unless_counted(function, *operands)
        given = input, other
        kept = [_stays_wide(name, side, given[side], tensor.device) for side in (0, 1)]
        if not any(kept):
            return function(*operands)
        wide = (
            _core.astype(x, FLOAT32, device=tensor.device) if type(x) is Tensor else x
            for x in (given[side] if kept[side] else operands[side] for side in (0, 1))
        )
        return _core.astype(function(*wide), dtype)

    return call


def _pow(base: Any, exponent: Any) -> Tensor:
    """PyTorch takes square roots, which differ from powers at -0 and -inf."""
    if type(exponent) is float and abs(exponent) == 0.5:
        return _core.sqrt(base) if exponent > 0 else _core.rsqrt(base)
    return _core.pow(base, exponent)


def _unless_counted(function: Function, *operands: Any) -> Any:
    """Where NumPy computes with booleans as int8, PyTorch has other rules."""
    result = function(*operands)
    require(first_tensor(operands).dtype is not BOOL or result.dtype is BOOL)
    return result


def _require_in_range(operands: Sequence[Any], dtype: DType) -> None:
    """PyTorch wraps a number that does not fit in some functions, and refuses it in others."""
    if dtype in INTEGERS:
        limits = torch.iinfo(TORCH_DTYPES[dtype])
        require(all(limits.min <= x <= limits.max for x in operands if type(x) is int))


def _stays_wide(name: str, side: int, operand: Any, device: Device) -> bool:
    """Whether PyTorch keeps an operand of halves in float32: some kernels do, for a host scalar."""
    if type(operand) is Tensor and (operand.ndim > 0 or operand.device.is_cuda):
        return False
    if device.is_cuda and name in ("add", "subtract", "multiply", "divide"):
        return True
    return side == 1 and name in ("multiply", "divide", "floor_divide")


_TABLE = {
    _RENAMED.get(name, name): _unary(name) if count == 1 else _binary(name)
    for name, count in _from_table()
}

#: Of ordinary operands, and without options, these are Tilery's functions as they stand.
COMMON: dict[str, Function] = {
    _RENAMED.get(name, name): getattr(_core, name)
    for name, _ in _from_table()
    if name not in "abs conj maximum minimum polygamma pow sign".split()
    and not name.startswith("bitwise")
}


def _composed(formula: Function, *operands: Any, dtypes: frozenset[DType] = FLOATS) -> Tensor:
    """A formula that PyTorch computes in one kernel, if the operands promote to one of `dtypes`."""
    if are_ordinary(operands) and FLOAT32 in dtypes:
        result: Tensor = formula(*operands)
        return result
    values = promoted(*operands)
    dtype = first_tensor(values).dtype
    require(dtype in dtypes)
    return cast(formula(*map(widened, values)), dtype)


def of_floats(formula: Function, *, takes_integers: bool = False) -> Function:
    """The translation of a function of one real tensor, and of options."""

    def call(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if args or kwargs:
            args, kwargs = (*map(_number, args),), {k: _number(v) for k, v in kwargs.items()}
        if are_ordinary((input,)):
            result: Tensor = formula(input, *args, **kwargs)
            return result
        x = floating(input) if takes_integers else input
        require(x.dtype in FLOATS)
        return cast(formula(widened(x), *args, **kwargs), x.dtype)

    return call


def _number(value: Any) -> Any:
    """Where PyTorch takes a number, it also takes a tensor of rank 0, which does not promote."""
    require(type(value) is not Tensor or value.ndim == 0)
    if type(value) is not Tensor:
        return value
    if _core._has_values(value):
        return value.item()
    return _core._weak(constant(value))


def _scaling(name: str) -> Function:
    plain, function = _TABLE[name], getattr(_core, name)

    def call(input: Any, other: Any, *, alpha: Any = None) -> Any:
        if name == "subtract":
            require(type(other) is not bool and getattr(other, "dtype", None) is not BOOL)
            require(type(input) is not bool and getattr(input, "dtype", None) is not BOOL)
        if alpha is None or (type(alpha := _number(alpha)) is int and alpha == 1):
            return plain(input, other)
        dtypes = {int: NUMBERS, float: INEXACT, complex: COMPLEX}[_dtypes.promoting_as(alpha)]
        return _composed(lambda x, y: function(x, alpha * y), input, other, dtypes=dtypes)

    return call


def _divide(input: Any, other: Any, *, rounding_mode: str | None = None) -> Any:
    if rounding_mode is None:
        return _TABLE["divide"](input, other)
    if rounding_mode == "floor":
        return _TABLE["floor_divide"](input, other)
    require(rounding_mode == "trunc")
    x, y = promoted(input, other)
    dtype = first_tensor((x, y)).dtype
    require(dtype in REALS - HALVES)
    if dtype in FLOATS:
        return _core.trunc(x / y)
    quotient = _TABLE["floor_divide"](x, y)
    return _core.where((quotient < 0) & (quotient * y != x), quotient + 1, quotient)


def _fmod(input: Tensor, other: Any) -> Tensor:
    x, y = promoted(input, other)
    require(x.dtype in FLOATS)
    rest = _core.copysign(_core.remainder(abs(x), abs(y)), x)
    return sloped_as(rest, lambda: x - _core.trunc(x / y) * y)


def _adding(combine: Function, dtypes: frozenset[DType]) -> Function:
    def call(input: Tensor, tensor1: Tensor, tensor2: Tensor, *, value: Any = 1) -> Tensor:
        scale = _number(value)
        require(_dtypes.promoting_as(scale) is int or tensor1.dtype in INEXACT)
        return _composed(
            lambda x, a, b: x + combine(scale * a, b), input, tensor1, tensor2, dtypes=dtypes
        )

    return call


def _lerp(input: Tensor, end: Tensor, weight: Any) -> Tensor:
    """From the nearer end, so that both ends are exact."""
    require_alike(FLOATS, input, end, weight if getattr(weight, "ndim", 0) else None)

    def formula(start: Tensor, stop: Tensor, w: Any) -> Any:
        span = stop - start
        if type(w) is not Tensor:
            return start + w * span if abs(w) < 0.5 else stop - span * (1 - w)
        return _core.where(abs(w) < 0.5, start + w * span, stop - span * (1 - w))

    return _composed(formula, input, end, weight)


def _clamp(input: Tensor, min: Any = None, max: Any = None) -> Any:
    x, *bounds = promoted(input, *(bound for bound in (min, max) if bound is not None))
    require(bounds and x.dtype in REALS)
    require(all(type(bound) is Tensor or bound == bound for bound in bounds))
    _require_in_range(bounds, x.dtype)
    low, high = None if min is None else bounds[0], None if max is None else bounds[-1]
    raised = x if low is None else _core.maximum(x, low)
    clamped = raised if high is None else _core.minimum(raised, high)

    def passed() -> Tensor:
        y = x if low is None else choice("clamp_min", x, low, x > low, x < low)
        if high is None:
            return y
        y = _core._Tape.sloped_as(raised, y)
        return choice("clamp_max", y, high, y < high, y > high)

    return sloped_as(clamped, passed)


def _where(condition: Tensor, input: Any, other: Any) -> Tensor:
    require(condition.dtype is BOOL)
    if are_ordinary((input, other)) and not condition.device.is_cuda:
        return _core.where(condition, input, other)
    choices = promoted(input, other) if Tensor in (type(input), type(other)) else None
    if choices is None:
        dtype = torch.result_type(input, other)
        choices = _core.full((), input, dtype=dtype, device=condition.device), other
    # A host tensor of rank 0 may meet the condition of a GPU.
    device = condition.device
    if device.is_cuda:
        choices = [
            x.to_device(device) if getattr(x, "ndim", 1) == 0 and x.device != device else x
            for x in choices
        ]
    _require_in_range(choices, first_tensor(choices).dtype)
    return _core.where(condition, *choices)


def _sign(input: Tensor) -> Tensor:
    """That of NaN is 0."""
    require(input.dtype in REALS)
    sign = cast(input > 0, input.dtype) - cast(input < 0, input.dtype)
    return _core._Tape.sloped_as(sign, _core.sign(input)) if is_differentiated(input) else sign


def _round(input: Tensor, *, decimals: int = 0) -> Any:
    require(input.dtype in (FLOATS if decimals else REALS))
    if decimals == 0:
        return _core.round(input)
    scale, x = 10.0 ** abs(decimals), widened(input)
    rounded = _core.round(x * scale) / scale if decimals > 0 else _core.round(x / scale) * scale
    return cast(rounded, input.dtype)


def _nan_to_num(input: Tensor, nan: Any = None, posinf: Any = None, neginf: Any = None) -> Tensor:
    return _core.nan_to_num(input, nan=nan or 0.0, posinf=posinf, neginf=neginf)


def is_close(
    input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    require_alike(INEXACT - HALVES, input, other)
    require(rtol >= 0 and atol >= 0)
    error = abs(input - other)
    close = (input == other) | (_core.isfinite(error) & (error <= atol + abs(rtol * other)))
    return close | (_core.isnan(input) & _core.isnan(other)) if equal_nan else close


def _extreme(name: str) -> Function:
    def call(input: Any, other: Any) -> Any:
        def chosen() -> Tensor:
            x, y = (
                _core.full_like(value, v) if type(v) is not Tensor else v
                for v in promoted(input, other)
            )
            return choice(name, x, y, *_wins_and_loses(name, x, y))

        value = _TABLE[name](input, other)
        return sloped_as(value, chosen)

    return call


def _wins_and_loses(name: str, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    return (x > y, x < y) if "max" in name else (x < y, x > y)


def _ignoring_nan(name: str, choose: Function) -> Function:
    def formula(x: Tensor, y: Tensor) -> Tensor:
        chosen = _core.where(_core.isnan(x), y, _core.where(_core.isnan(y), x, choose(x, y)))
        return sloped_as(chosen, lambda: choice(name, x, y, *_wins_and_loses(name, x, y)))

    return lambda input, other: _composed(formula, input, other, dtypes=REALS)


def _times(logarithm: Function) -> Function:
    def formula(x: Any, y: Any) -> Tensor:
        product = _core.where((x == 0) & (y == y), 0, x * (factor := logarithm(y)))
        return sloped_as(
            product, lambda: _core.where((x == 0) & ~_core.isfinite(factor), 0, x * factor)
        )

    def call(input: Any, other: Any) -> Tensor:
        x, y = promoted(input, other, to_floating=True)
        return _composed(formula, x, y if type(y) is Tensor else _core.full_like(x, y))

    return call


def _logit(x: Tensor, eps: float | None = None) -> Tensor:
    if eps is not None:
        require(0 <= eps <= 0.5)
        x = _core.where(x < eps, eps, _core.where(x > 1 - eps, 1 - eps, x))

    def sloped() -> Tensor:
        return _core.where((x < 0) | (x > 1), x * math.nan, _core.log(x) - _core.log1p(-x))

    return sloped_as(_core.log(x / (1 - x)), sloped)


def _polygamma(n: int, input: Tensor) -> Tensor:
    require(type(n) is int and n >= 0)
    x = floating(input)
    return _core.polygamma(n, x)


def _angle(input: Tensor) -> Tensor:
    """That of a real -0 depends on PyTorch's version."""
    require(input.dtype in COMPLEX)
    return _core.atan2(input.imag, input.real)


def _complex(real: Tensor, imag: Tensor) -> Tensor:
    """Arithmetic would spread an infinity from one part to the other."""
    require_alike(FLOATS - HALVES, real, imag)
    pairs = _core._copy(_core.stack(_core.broadcast_arrays(real, imag), axis=-1))
    dtype = _core.result_type(real, 1j)
    return _core._strided(pairs, pairs.shape[:-1], pairs.strides[:-1], dtype=dtype)


def _polar(abs: Tensor, angle: Tensor) -> Tensor:
    require_alike(FLOATS, abs, angle)
    size = sloped_as(abs, lambda: magnitude(abs))  # PyTorch's is along the result.
    return _complex(size * _core.cos(angle), size * _core.sin(angle))


def _relu(input: Tensor) -> Tensor:
    require(input.dtype in REALS)
    return sloped_as(_core.maximum(input, 0), lambda: _core.where(input <= 0, 0, input))


FUNCTIONS: dict[str, Function] = {
    **_TABLE,
    "abs": lambda input: _TABLE["abs"](flat_at_nan(input)),
    "add": _scaling("add"),
    "addcdiv": _adding(_core.divide, INEXACT),
    "addcmul": _adding(_core.multiply, NUMBERS),
    "angle": _angle,
    "clamp": _clamp,
    "clamp_max": lambda input, max: _clamp(input, None, max),
    "clamp_min": lambda input, min: _clamp(input, min),
    "complex": _complex,
    "deg2rad": of_floats(lambda x: x * (math.pi / 180), takes_integers=True),
    "divide": _divide,
    "fmax": _ignoring_nan("fmax", _core.maximum),
    "fmin": _ignoring_nan("fmin", _core.minimum),
    "fmod": _fmod,
    "frac": of_floats(lambda x: x - _core.trunc(x)),
    "isclose": is_close,
    "isneginf": lambda input: _core.isinf(input) & (input < 0),
    "isposinf": lambda input: _core.isinf(input) & (input > 0),
    "lerp": _lerp,
    "logit": of_floats(_logit, takes_integers=True),
    "maximum": _extreme("maximum"),
    "minimum": _extreme("minimum"),
    "nan_to_num": _nan_to_num,
    "polar": _polar,
    "polygamma": _polygamma,
    "Tensor.polygamma": lambda input, n: _polygamma(n, input),
    "pow": lambda input, exponent: _TABLE["pow"](input, exponent),
    "rad2deg": of_floats(lambda x: x * (180 / math.pi), takes_integers=True),
    "relu": _relu,
    "round": _round,
    "sgn": lambda input: _core.sign(input) if input.dtype in COMPLEX else _sign(input),
    "sign": _sign,
    "sinc": of_floats(sinc, takes_integers=True),
    "special.ndtr": of_floats(lambda x: (1 + _core.erf(x * 0.5**0.5)) * 0.5, takes_integers=True),
    "special.xlog1py": _times(_core.log1p),
    "subtract": _scaling("subtract"),
    "where": _where,
    "xlogy": _times(_core.log),
}
