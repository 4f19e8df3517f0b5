"""NumPy's elementwise functions that are no row of the table, or mean something else there."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tilery import _core, _dtypes
from tilery._core import DType, Tensor
from tilery._numpy.operands import (
    as_array,
    as_result,
    first_tensor,
    inexact,
    is_weak,
    mask_of,
    promoted,
    tensor,
    tensors,
)
from tilery._numpy.routes import TRANSLATIONS, in_numpy, translates

Function = Callable[..., Any]


@functools.cache
def _loop_of(ufunc: np.ufunc, given: tuple[Any, ...], dtype: Any, casting: Any) -> list[DType]:
    inputs = tuple(kind if type(kind) is type else _dtypes.to_numpy(kind) for kind in given)
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (np.dtype(dtype),) * ufunc.nout
    loop = ufunc.resolve_dtypes(inputs + (None,) * ufunc.nout, **options)
    return [_core._dtype(kind) for kind in loop[: ufunc.nin]]


def in_loop_dtypes(
    ufunc: np.ufunc, operands: Sequence[Any], dtype: Any = None, casting: str = "same_kind"
) -> tuple[Tensor, ...]:
    """The operands in the dtypes in which the ufunc would compute."""
    beside = first_tensor(operands)
    values: list[Any] = [x if is_weak(x) else tensor(x, beside) for x in operands]
    given: Any = tuple(map(_dtypes.promoting_as, values))
    return tuple(
        _core.astype(x, kind, copy=False)
        if type(x) is Tensor
        else _core.full((), x, dtype=kind, device=None if beside is None else beside.device)
        for x, kind in zip(values, _loop_of(ufunc, given, dtype, casting), strict=True)
    )


def with_loop_dtypes(ufunc: np.ufunc, function: Function) -> Function:
    def call(*operands: Any) -> Any:
        result = function(*in_loop_dtypes(ufunc, operands))
        return as_result(result) if type(result) is Tensor else result

    return call


def _ufunc(*names: str) -> Callable[[Function], Function]:
    """Registers a function of tensors that have the dtypes of the ufunc's loop."""

    def register(function: Function) -> Function:
        for ufunc in map(in_numpy, names):
            TRANSLATIONS[ufunc] = with_loop_dtypes(ufunc, function)
        return function

    return register


def _of_floats(name: str, row: Function) -> None:
    """For a row that has NumPy's dtype only for floats."""
    general = with_loop_dtypes(in_numpy(name), row)
    translates(name)(lambda x: row(x) if type(x) is Tensor and x.dtype.kind == "f" else general(x))


_of_floats("ceil", _core.ceil)
_of_floats("fabs", _core.abs)
_of_floats("floor", _core.floor)
_of_floats("rint", _core.round)
_of_floats("trunc", _core.trunc)
translates("fix")(lambda x: np.trunc(x))
_ufunc("divmod")(lambda a, b: (a // b, a % b))
_ufunc("float_power")(_core.pow)
_ufunc("fmax")(lambda a, b: _core.where((a >= b) | _core.isnan(b), a, b))
_ufunc("fmin")(lambda a, b: _core.where((a <= b) | _core.isnan(b), a, b))
_ufunc("reciprocal")(lambda x: _core.reciprocal(x) if x.dtype.kind in "fc" else x * (abs(x) == 1))


@translates("power")
def _power(base: Any, exponent: Any) -> Tensor:
    """NumPy takes a square root, which differs from a power at -0 and -inf."""
    is_root = type(exponent) is float and exponent == 0.5
    if is_root and getattr(base, "dtype", None) in ("float32", "float64"):
        return _core.sqrt(base)
    return _core.pow(base, exponent)


def _scaled(x: Tensor, factor: float) -> Tensor:
    """Halves meet the factor in float32."""
    return _core.astype(_core.astype(x, _core.result_type(x, "float32")) * factor, x.dtype)


_ufunc("deg2rad", "radians")(lambda x: _scaled(x, math.pi / 180))
_ufunc("rad2deg", "degrees")(lambda x: _scaled(x, 180 / math.pi))


def _odd(x: Tensor, of_size: Function) -> Tensor:
    """A function of `abs(x)` with the sign of `x`, which keeps its slope at 0."""
    sign = _core.copysign(1, x)
    return _core.multiply(sign, of_size(sign * x))


@_ufunc("fmod")
def _fmod(a: Tensor, b: Tensor) -> Tensor:
    if a.dtype.kind == "f":
        return _odd(a, lambda size: size % abs(b))
    rest = a % b
    return _core.where((rest != 0) & ((rest < 0) != (a < 0)), rest - b, rest)


@_ufunc("modf")
def _modf(x: Tensor) -> tuple[Tensor, Tensor]:
    part = _odd(x, lambda size: _core.where(_core.isinf(size), 0, size - _core.trunc(size)))
    return part, _core.trunc(x)


@_ufunc("heaviside")
def _heaviside(x: Tensor, at_zero: Tensor) -> Tensor:
    return _core.where(x == 0, at_zero, _core.where(x < 0, 0, _core.sign(x)))


def _cube_root(x: Tensor) -> Tensor:
    """A third is not exact, so Newton's method takes a step from the power."""
    size = _core.astype(x, "float64")
    guess = size ** (1 / 3)
    root = guess - (guess - size / (guess * guess)) / 3
    return _core.astype(_core.where((size > 0) & _core.isfinite(size), root, guess), x.dtype)


_ufunc("cbrt")(lambda x: _odd(x, _cube_root))


@_ufunc("logaddexp2")
def _logaddexp2(a: Tensor, b: Tensor) -> Tensor:
    high, low = _core.where(a > b, a, b), _core.where(a > b, b, a)
    rest = _core.log1p(_core.exp2(low - high)) / math.log(2)
    return _core.where((a == b) & _core.isinf(a), a, high + rest)


@translates("ldexp")
def _ldexp(x: Any, exponent: Any) -> Any:
    """In three exact factors, of which only the last can round."""
    is_number = is_weak(x)
    x, exponent = tensors((x, exponent))
    if is_number or x.dtype.kind != "f" or exponent.dtype.kind != "i":
        return NotImplemented
    rest, steps = _core.astype(exponent, "float64"), []
    for _ in range(3):
        steps.append(_core.clip(rest, -1022, 1023))
        rest = rest - steps[-1]
    wide = _core.astype(x, "float64")
    for step in reversed(steps):
        wide = wide * _core.exp2(step)
    return _core.astype(wide, x.dtype)


@translates("clip", "_core.umath.clip")
def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    """NumPy's promotes, where the standard's keeps the dtype."""
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = tensor(a)
    bounds = [b if is_weak(b) else tensor(b, a) for b in (low, high) if b is not None]
    return _core.clip(_core.astype(a, _core.result_type(a, *bounds), copy=False), low, high)


@translates("round", "around")
def _round(a: Tensor, decimals: int = 0) -> Any:
    kind = a.dtype.kind
    if kind == "b" or (kind == "c" and decimals != 0):
        return NotImplemented
    if decimals == 0 or (kind in "iu" and decimals > 0):
        return _core.round(a)
    scale = 10.0 ** abs(decimals)
    if decimals > 0:
        return _core.round(a * scale) / scale
    return _core.astype(_core.round(a / scale) * scale, a.dtype)


@translates("where")
def _where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if x is None and y is None:
        return _core.nonzero(condition)
    return _core.where(condition, x, y)


@translates("nan_to_num")
def _nan_to_num(
    x: Tensor, copy: Any = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Tensor:
    result = _core.nan_to_num(x, nan=nan, posinf=posinf, neginf=neginf)
    if copy or _core._is_scalar(x):
        return result
    x[...] = result
    return x


@translates("angle")
def _angle(z: Tensor, deg: bool = False) -> Tensor:
    angle = _core.atan2(z.imag, z.real) if z.dtype.kind == "c" else _core.atan2(0, z)
    return angle * (180 / math.pi) if deg else angle


def sinc(x: Tensor) -> Tensor:
    y = x * math.pi
    if _core._is_differentiated([y]):  # Near 0, the quotient's derivatives cancel.
        series = 1 - y * y / 6 * (1 - y * y / 20 * (1 - y * y / 42 * (1 - y * y / 72)))
        return _core.where(abs(y) < 0.1, series, _core.sin(y) / y)
    return _core.where(y == 0, 1, _core.sin(y) / y)


@translates("sinc")
def _sinc(x: Tensor) -> Tensor:
    return as_result(sinc(inexact(x)))


translates("i0")(lambda x: as_array(_core.bessel_i0(inexact(x))))
translates("isposinf")(lambda x: _core.isinf(x) & ~_core.signbit(x))
translates("isneginf")(lambda x: _core.isinf(x) & _core.signbit(x))
translates("isreal")(lambda x: _core.imag(x) == 0)
translates("iscomplex")(lambda x: _core.imag(x) != 0)


@translates("isclose")
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a = a if is_weak(a) else tensor(a, first_tensor([b]))
    if is_weak(b) and type(b) is not Tensor:
        is_finite: Any = math.isfinite(abs(b))
        b = b * 1.0
    else:
        b = inexact(tensor(b, first_tensor([a])))
        is_finite = _core.isfinite(b)
    close = (_core.abs(_core.subtract(a, b)) <= atol + rtol * abs(b)) & is_finite
    close = close | _core.equal(a, b)
    return close | ((a != a) & (b != b)) if equal_nan else close


@translates("allclose")
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(_core.all(_isclose(a, b, rtol, atol, equal_nan)))


@translates("array_equal")
def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a1, a2 = tensors((a1, a2))
    if a1.shape != a2.shape:
        return False
    return bool(_core.all((a1 == a2) | ((a1 != a1) & (a2 != a2)) if equal_nan else a1 == a2))


translates("array_equiv")(lambda a1, a2: bool(_core.all(_core.equal(*tensors((a1, a2))))))


@translates("select")
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    masks = tensors(condlist)
    *choices, result = promoted([*choicelist, default], beside=masks[0])
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        result = _core.where(mask_of(mask, mask), choice, result)
    return _core._copy(result)
