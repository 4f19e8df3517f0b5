"""A tensor beside the array that it must equal. Dtypes go by name; float32 arrays hold bfloat16."""

from dataclasses import dataclass

import numpy as np

import tilery as ty

INTEGERS = [f"{sign}int{bits}" for bits in (32, 64, 8, 16) for sign in ("", "u")]
FLOATS = ["float32", "float64", "float16", "bfloat16", "complex64", "complex128"]
DTYPES = [*FLOATS, *INTEGERS, "bool"]


@dataclass
class Value:
    tensor: ty.Tensor
    array: np.ndarray
    dtype: str
    # How far each element may be off. Without it the bits must match, but for those of a NaN.
    tolerance: np.ndarray | None = None

    @property
    def shape(self):
        return self.array.shape

    @property
    def kind(self):
        return self.array.dtype.kind


def tensor_of(operand):
    return operand.tensor if isinstance(operand, Value) else operand


def array_of(operand):
    return operand.array if isinstance(operand, Value) else operand


def storage(dtype):
    return np.dtype("float32" if dtype == "bfloat16" else dtype)


def epsilon(dtype):
    return 2.0**-7 if dtype == "bfloat16" else float(np.finfo(dtype).eps)


def ulp(magnitude, dtype):
    normal = np.maximum(np.abs(magnitude).astype(np.longdouble), np.finfo(storage(dtype)).tiny)
    return np.ldexp(np.longdouble(epsilon(dtype)), np.frexp(normal)[1] - 1)


def widened(array):
    """With 11 bits more than float64, and a range in which products of doubles fit."""
    return np.asarray(array, np.clongdouble if np.iscomplexobj(array) else np.longdouble)


def cast(array, dtype):
    """As `astype` is documented: it rounds once, saturates, and drops no imaginary part."""
    array = np.asarray(array)
    kind = storage(dtype).kind
    if array.dtype.kind == "c" and kind not in "cb":
        raise TypeError(f"complex to {dtype}")
    if dtype in ("float16", "bfloat16"):
        step = ulp(widened(array), dtype)
        array = np.rint(widened(array) / step) * step
    elif array.dtype.kind == "f" and kind in "iu":
        limits = np.iinfo(dtype)
        array = np.clip(np.nan_to_num(widened(array)), widened(limits.min), widened(limits.max))
    return np.asarray(array).astype(storage(dtype))


def result_dtype(function, *operands):
    """The dtype that NumPy gives, with float16 standing in for bfloat16."""
    dtypes = {x.dtype for x in operands if isinstance(x, Value)}
    stand_in = {"bfloat16": "float32" if "float16" in dtypes else "float16"}
    samples = [
        np.ones(1, stand_in.get(x.dtype, x.dtype)) if isinstance(x, Value) else x for x in operands
    ]
    result = np.asarray(function(*samples)).dtype.name
    return "bfloat16" if result == "float16" and "bfloat16" in dtypes else result


def common_dtype(*operands):
    return result_dtype(lambda *samples: np.empty(0, np.result_type(*samples)), *operands)


def upload(array, dtype, device):
    """A stored tensor that, on the CPU, reads the array where it lies."""
    tensor = ty.asarray(array, copy=False).to_device(device)
    if dtype == "bfloat16":
        tensor = ty.astype(tensor, ty.bfloat16)
        ty.eval(tensor)
    return tensor


def download(tensor):
    if tensor.dtype == ty.bfloat16:
        ty.eval(tensor)
        tensor = ty.astype(tensor, ty.float32)
    return np.array(tensor.to_device("cpu"))


def _same_bits(a, b):
    if a.dtype.kind == "c":
        return _same_bits(a.real, b.real) & _same_bits(a.imag, b.imag)
    if a.dtype.kind != "f":
        return a == b
    return (a == b) & (np.signbit(a) == np.signbit(b)) | np.isnan(a) & np.isnan(b)


def _distance(a, b, dtype):
    """Infinity counts as the next number after the largest, since a last bit can overflow."""
    if a.dtype.kind == "c":
        return np.hypot(_distance(a.real, b.real, dtype), _distance(a.imag, b.imag, dtype))
    top = np.ldexp(np.longdouble(1), np.finfo(storage(dtype)).maxexp)
    return np.abs(np.clip(widened(a), -top, top) - np.clip(widened(b), -top, top))


def check(value):
    """Evaluates the tensor, compares it with the array, and returns its elements."""
    actual, expected = download(value.tensor), value.array
    good = _same_bits(actual, expected)
    if value.tolerance is not None:
        good |= np.isinf(value.tolerance)
        good |= _distance(actual, expected, value.dtype) <= value.tolerance
    if not good.all():
        at = tuple(map(int, np.argwhere(~good)[0]))
        allowed = "" if value.tolerance is None else f" +- {value.tolerance[at]:.3g}"
        raise AssertionError(
            f"{np.sum(~good)} of {good.size} {value.dtype} elements differ; "
            f"at {at}: {actual[at]!r}, expected {expected[at]!r}{allowed}"
        )
    return actual
