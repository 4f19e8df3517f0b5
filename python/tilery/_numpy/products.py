"""NumPy's products and convolutions."""

import string
from collections.abc import Callable
from typing import Any

from tilery import _core, linalg
from tilery._core import Tensor
from tilery._numpy.operands import as_array, can_cast, tensors
from tilery._numpy.routes import translates
from tilery._numpy.views import at_least

Function = Callable[..., Any]

translates("matvec")(lambda x1, x2: _core.matmul(x1, _core.expand_dims(x2, -1))[..., 0])
translates("vecmat")(lambda x1, x2: _core.vecdot(_core.expand_dims(x1, -1), x2, axis=-2))
translates("vdot")(lambda a, b: _core.vecdot(*(_core.reshape(x, -1) for x in tensors((a, b)))))
translates("tensordot", "linalg.tensordot")(
    lambda a, b, axes=2: as_array(_core.tensordot(a, b, axes=axes))
)


@translates("inner")
def _inner(a: Any, b: Any) -> Any:
    a, b = tensors((a, b))
    if a.ndim == 0 or b.ndim == 0:
        return a * b
    return _core.tensordot(a, b, axes=(-1, -1))


@translates("kron")
def _kron(a: Any, b: Any) -> Tensor:
    a, b = tensors((a, b))
    a, b = at_least(b.ndim, a), at_least(a.ndim, b)
    product = a[(slice(None), None) * a.ndim] * b[(None, slice(None)) * b.ndim]
    return _core.reshape(product, [m * n for m, n in zip(a.shape, b.shape, strict=True)])


@translates("cross")
def _cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Tensor:
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = tensors((a, b))
    product = linalg.cross(_core.moveaxis(a, axisa, -1), _core.moveaxis(b, axisb, -1))
    return _core.moveaxis(product, -1, axisc)


@translates("linalg.multi_dot")
def _multi_dot(arrays: Any) -> Any:
    """`einsum` finds the order."""
    factors = tensors(arrays)
    labels = string.ascii_letters[: len(factors) + 1]
    if len(factors) < 2 or len(labels) <= len(factors):
        return NotImplemented
    terms = [labels[i : i + 2] for i in range(len(factors))]
    if factors[0].ndim == 1:
        terms[0] = labels[1]
    if factors[-1].ndim == 1:
        terms[-1] = labels[-2]
    output = labels[0] * (factors[0].ndim > 1) + labels[-1] * (factors[-1].ndim > 1)
    return _core.einsum(f"{','.join(terms)}->{output}", *factors)


def _subscripts_of(sublists: list[Any]) -> list[str]:
    letters = string.ascii_uppercase + string.ascii_lowercase
    return ["".join("..." if i is ... else letters[i] for i in sublist) for sublist in sublists]


@translates("einsum")
def _einsum(*operands: Any, dtype: Any = None, casting: str = "safe") -> Any:
    subscripts, *arrays = operands
    if not isinstance(subscripts, str):
        arrays, output = [*operands[:-1:2]], [*operands[-1:]] * (len(operands) % 2)
        inputs = ",".join(_subscripts_of([*operands[1::2]]))
        subscripts = "->".join([inputs, *_subscripts_of(output)])
    arrays = tensors(arrays)
    if dtype is not None:
        if not all(can_cast(x.dtype, _core._dtype(dtype), casting) for x in arrays):
            return NotImplemented
        arrays = [_core.astype(x, dtype, copy=False) for x in arrays]
    result = _core.einsum(subscripts, *arrays)
    if len(arrays) == 1 and result.ndim > 0:
        return _view_for(subscripts.replace(" ", ""), arrays[0], result)
    return result


def _view_for(subscripts: str, x: Tensor, result: Tensor) -> Tensor:
    """Where nothing is summed, NumPy gives a view that may be written."""
    term, arrow, output = subscripts.partition("->")
    if not arrow:
        output = "..." + "".join(sorted(c for c in term if c != "." and term.count(c) == 1))
    unnamed = "".join(map(chr, range(x.ndim - len(term.replace("...", "")))))
    term, output = term.replace("...", unnamed), output.replace("...", unnamed)
    if set(term) != set(output):
        return result
    if len(term) == len(output):
        return _core.permute_dims(x, [term.index(label) for label in output])
    steps = list(zip(term, x.strides, strict=True))
    strides = [sum(step for each, step in steps if each == label) for label in output]
    return _core._strided(x, result.shape, strides)


def _vectors(a: Any, v: Any) -> list[Tensor]:
    vectors = [at_least(1, x) for x in tensors((a, v))]
    if any(x.ndim > 1 or x.size == 0 for x in vectors):
        raise ValueError("NumPy's convolutions take two vectors that are not empty")
    return vectors


@translates("convolve")
def _convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    a, v = _vectors(a, v)
    if not isinstance(mode, str):
        return NotImplemented
    return _core.convolve(*((v, a) if v.size > a.size else (a, v)), padding=mode)


@translates("correlate")
def _correlate(a: Any, v: Any, mode: Any = "valid") -> Any:
    a, v = _vectors(a, v)
    if not isinstance(mode, str):
        return NotImplemented
    if v.size <= a.size:
        return _core.correlate(a, v, padding=mode)
    backwards = _core.correlate(v, a, padding=mode)[::-1]
    return _core.conj(backwards) if backwards.dtype.kind == "c" else _core._copy(backwards)
