"""NumPy's `linalg`, where it differs from the rows."""

import functools
import sys
from collections.abc import Callable
from typing import Any

from tilery import _core, linalg
from tilery._core import DType, Tensor
from tilery._numpy.operands import inexact, tensors
from tilery._numpy.routes import translates

Function = Callable[..., Any]


def _matrices(*operands: Any) -> list[Tensor]:
    """NumPy refuses halves, and makes each integer operand float64 before it promotes."""
    matrices = [inexact(x) for x in tensors(operands)]
    if any(x.dtype.name == "float16" for x in matrices):
        raise TypeError("NumPy's linalg takes no float16")
    return matrices


def _of_matrices(row: Function) -> Function:
    @functools.wraps(row)
    def call(x: Any, *args: Any, **kwargs: Any) -> Any:
        return row(*_matrices(x), *args, **kwargs)

    return call


for _name in ("cholesky", "det", "inv", "slogdet", "svdvals"):
    translates(f"linalg.{_name}")(_of_matrices(getattr(linalg, _name)))

translates("linalg.eigh")(lambda a, UPLO="L": linalg.eigh(_matrices(a)[0], UPLO.upper()))
translates("linalg.eigvalsh")(lambda a, UPLO="L": linalg.eigvalsh(_matrices(a)[0], UPLO.upper()))
translates("linalg.solve")(lambda a, b: linalg.solve(*_matrices(a, b)))
translates("linalg.matrix_power")(lambda a, n: a if n == 1 else linalg.matrix_power(a, n))


@translates("linalg.qr")
def _qr(a: Any, mode: str = "reduced") -> Any:
    [x] = _matrices(a)
    return linalg.qr(x).R if mode == "r" else linalg.qr(x, mode=mode)


@translates("linalg.svd")
def _svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    [x] = _matrices(a)
    return linalg.svd(x, full_matrices=full_matrices) if compute_uv else linalg.svdvals(x)


def _doubled(x: Tensor) -> Tensor:
    """NumPy factors in double precision, where it also tells a singular value from 0."""
    return _core.astype(x, _core.result_type(x, "float64"), copy=False)


def _real(dtype: DType) -> DType:
    real: DType = _core._finfo(dtype)[-1]
    return real


@translates("linalg.pinv")
def _pinv(a: Any, rcond: Any = None, hermitian: bool = False, rtol: Any = 1e-15) -> Any:
    [x] = _matrices(a)
    if hermitian:
        below = _core.tril(x, k=-1)
        x = below + _core.conj(below).mT + _core.tril(_core.triu(x.real))
    if rcond is None:
        rcond = _default_tolerance(x) if rtol is None else rtol
    return _core.astype(linalg.pinv(_doubled(x), rtol=rcond), x.dtype, copy=False)


def _default_tolerance(x: Tensor) -> float:
    eps: float = _core._finfo(x.dtype)[1]
    return max(x.shape[-2:]) * eps


@translates("linalg.matrix_rank")
def _matrix_rank(A: Any, tol: Any = None, rtol: Any = None) -> Any:
    [x] = _matrices(A)
    if tol is None:
        return linalg.matrix_rank(_doubled(x), rtol=_default_tolerance(x) if rtol is None else rtol)
    is_kept = linalg.svdvals(_doubled(x)) > tensors((x, tol))[1][..., None]
    return _core.count_nonzero(is_kept, axis=-1) if rtol is None else NotImplemented


@translates("linalg.cond")
def _cond(x: Any, p: Any = None) -> Tensor:
    [x] = _matrices(x)
    return _core.astype(linalg.cond(_doubled(x), p), _real(x.dtype))


@translates("linalg.lstsq")
def _lstsq(a: Any, b: Any, rcond: Any = None) -> Any:
    a, b = _matrices(a, b)
    if a.ndim != 2 or b.ndim > 2:
        return NotImplemented
    dtype, (m, n) = _core.result_type(a, b), a.shape
    rcond = sys.float_info.epsilon * max(m, n) if rcond is None else rcond
    x, residuals, rank, values = linalg.lstsq(_doubled(a), _doubled(b), rcond)
    residuals = _core.reshape(residuals, -1)
    return (
        _core.astype(x, dtype),
        _core.astype(residuals if m > n and rank == n else residuals[:0], _real(dtype)),
        _core.astype(rank, "int32"),
        _core.astype(values, _real(dtype)),
    )
