"""PyTorch's products, `torch.linalg` and `torch.fft`."""

import math
from typing import Any

import torch
from torch import return_types

from tilery import _core, fft, linalg
from tilery._core import Tensor
from tilery._torch.operands import (
    COMPLEX,
    FLOATS,
    HALVES,
    INEXACT,
    INT64,
    NUMBERS,
    Function,
    cast,
    column_major,
    floating,
    promoted,
    require,
    require_alike,
    row_major,
    widened,
)
from tilery._torch.reductions import axes
from tilery._torch.subgradients import flat_at_nan, hermitian, sloped_as
from tilery._torch.views import asking

#: The dtypes of LAPACK.
_FACTORABLE = INEXACT - HALVES


def _matmul(input: Tensor, other: Tensor) -> Tensor:
    require_alike(NUMBERS, input, other)
    return _core.matmul(input, other)


def _product(*ranks: int) -> Function:
    """`mm`, `bmm`, `mv` and `dot` take fixed ranks, and do not broadcast."""

    def call(input: Tensor, other: Tensor, /) -> Tensor:
        require((input.ndim, other.ndim) == ranks and input.shape[:-2] == other.shape[:-2])
        return _matmul(input, other)

    return call


def _adding(multiply: Function) -> Function:
    def call(input: Tensor, a: Tensor, b: Tensor, /, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
        require_alike(INEXACT, input, a, b)
        product = multiply(a, b)
        addend = _core.broadcast_to(widened(input), product.shape)
        result = widened(product) if alpha == 1 else alpha * widened(product)
        # Without a weight, not even a NaN of `input` counts.
        if beta != 0:
            result = result + (addend if beta == 1 else beta * addend)
        require(result.dtype is addend.dtype)
        return cast(result, input.dtype)

    return call


def _outer(input: Tensor, vec2: Tensor) -> Tensor:
    require(input.ndim == vec2.ndim == 1)
    return _core.outer(*promoted(input, vec2))


def _tensordot(a: Tensor, b: Tensor, dims: Any = 2) -> Tensor:
    require_alike(INEXACT, a, b)
    return _core.tensordot(a, b, axes=dims)


def _vecdot(x: Tensor, y: Tensor, *, dim: int = -1) -> Tensor:
    require_alike(INEXACT, x, y)
    return _core.vecdot(*_core.broadcast_arrays(x, y), axis=dim)


def _einsum(equation: str, *operands: Any) -> Any:
    tensors = operands[0] if isinstance(operands[0], (tuple, list)) else operands
    if len(tensors) == 1 and _only_rearranges(equation):
        return _rearranged(tensors[0], equation)
    # PyTorch widens some sums of integers, and not others.
    require_alike(INEXACT, *tensors)
    return row_major(_core.einsum(equation, *tensors))


_rearranged = asking(lambda x, equation: torch.einsum(equation, x))


def _only_rearranges(equation: str) -> bool:
    inputs, arrow, output = equation.replace(" ", "").partition("->")
    letters = inputs.replace(".", "")
    return set(inputs) == set(output) if arrow else len(set(letters)) == len(letters)


def _trace(input: Tensor) -> Tensor:
    require(input.ndim == 2)
    return _core.trace(input if input.dtype in INEXACT else cast(input, INT64))


def _cross(input: Tensor, other: Tensor, *, dim: int = -1) -> Tensor:
    require_alike(NUMBERS, input, other)
    require(input.ndim == other.ndim)
    return linalg.cross(input, other, axis=dim)


def _vector_norm(
    x: Tensor, ord: float = 2, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    require(x.dtype in INEXACT and x.size > 0)
    x = flat_at_nan(x) if ord in (1, math.inf, -math.inf) else x
    return linalg.vector_norm(cast(x, dtype), axis=axes(dim), keepdims=keepdim, ord=ord)


def _linalg_norm(
    input: Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> Tensor:
    require(input.dtype in INEXACT and input.size > 0)
    return linalg.norm(cast(input, dtype), ord, axes(dim), keepdim)


def _matrix_norm(
    input: Tensor, ord: Any = "fro", dim: Any = (-2, -1), keepdim: bool = False, **options: Any
) -> Tensor:
    require(len(dim) == 2)
    return _linalg_norm(input, ord, dim, keepdim, **options)


def _norm(
    input: Tensor, p: Any = "fro", dim: Any = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    if p == "nuc":
        require(dim is not None or input.ndim == 2)
        return _matrix_norm(input, p, (0, 1) if dim is None else dim, keepdim, dtype=dtype)
    return _vector_norm(input, 2 if p in ("fro", None) else p, dim, keepdim, dtype=dtype)


def _cdist(x1: Tensor, x2: Tensor, p: float = 2, compute_mode: str = "") -> Tensor:
    require_alike(FLOATS - HALVES, x1, x2)
    require(p >= 0 and x1.shape[-1] == x2.shape[-1])
    if p == 2 and x1.shape[-1] > 16 and max(x1.shape[-2], x2.shape[-2]) > 25:
        if compute_mode != "donot_use_mm_for_euclid_dist":
            # As PyTorch does, this trades digits for the speed of a matrix product.
            first, second = (_core.sum(x * x, axis=-1, keepdims=True) for x in (x1, x2))
            squares = first + second.mT - 2 * (x1 @ x2.mT)
            distances = _core.sqrt(_core.maximum(squares, 0))
            return sloped_as(distances, lambda: _core.where(squares > 0, distances, 0))
    return _vector_norm(x1[..., :, None, :] - x2[..., None, :, :], p, -1)


def _of_matrices(function: Function) -> Function:
    def call(A: Tensor, *args: Any, **kwargs: Any) -> Any:
        require(A.dtype in _FACTORABLE and A.size > 0)
        return function(A, *args, **kwargs)

    return call


def _nothing_like(x: Tensor) -> Tensor:
    return _core.empty(0, dtype=x.dtype, device=x.device)


def _cholesky(A: Tensor, upper: bool = False) -> Tensor:
    return column_major(linalg.cholesky(hermitian(A), upper=upper))


def _eigh(A: Tensor, UPLO: str = "L") -> Any:
    values, vectors = linalg.eigh(hermitian(A), UPLO.upper())
    return return_types.linalg_eigh((row_major(values), column_major(vectors)))


def _qr(A: Tensor, mode: str = "reduced") -> Any:
    q, r = map(column_major, linalg.qr(A, mode="reduced" if mode == "r" else mode))
    return return_types.linalg_qr((_nothing_like(q) if mode == "r" else q, r))


def _svd(A: Tensor, full_matrices: bool = True) -> Any:
    u, s, vh = linalg.svd(A, full_matrices=full_matrices)
    # cuSOLVER gives V, of which Vh is a view.
    right = row_major(vh) if A.device.is_cuda else column_major(vh)
    return return_types.linalg_svd((column_major(u), row_major(s), right))


def _old_svd(input: Tensor, some: bool = True) -> Any:
    u, s, vh = _svd(input, not some)
    return return_types.svd((u, s, _core.conj(vh).mT))


def _solve(A: Tensor, B: Tensor, *, left: bool = True) -> Any:
    require_alike(_FACTORABLE, A, B)
    if B.ndim == 1 or B.shape == A.shape[:-1]:
        require(left)
        return row_major(linalg.solve(A, B[..., None])[..., 0])
    return column_major(linalg.solve(A, B)) if left else column_major(linalg.solve(A.mT, B.mT)).mT


def _lstsq(A: Tensor, B: Tensor, rcond: float | None = None, *, driver: str | None = None) -> Any:
    """Each driver leaves other results empty."""
    require_alike(_FACTORABLE, A, B)
    drivers = ["gels"] if A.device.is_cuda else ["gelsy", "gels", "gelsd", "gelss"]
    driver = driver or drivers[0]
    is_vector = B.ndim == 1 or B.shape == A.shape[:-1]
    require(driver in drivers and B.ndim == A.ndim - is_vector and (rcond is None or rcond >= 0))
    rows, columns = A.shape[-2:]
    # "gels" takes the rank to be full.
    solution, residuals, rank, values = linalg.lstsq(
        A, B[..., None] if is_vector else B, 0.0 if driver == "gels" else rcond
    )
    has_residuals = rows > columns and driver != "gelsy"
    if has_residuals and driver != "gels":
        has_residuals = bool(_core.all(rank == columns))
    kept = [
        (residuals, has_residuals),
        (rank, driver != "gels"),
        (values, driver in ("gelsd", "gelss")),
    ]
    rest = [row_major(x) if is_kept else _nothing_like(x) for x, is_kept in kept]
    first = row_major(solution[..., 0]) if is_vector else column_major(solution)
    return return_types.linalg_lstsq((first, *rest))


def _logdet(input: Tensor) -> Tensor:
    require(input.dtype not in COMPLEX)
    sign, logarithm = linalg.slogdet(input)
    return _core.where(sign < 0, math.nan, logarithm)


def _signal(input: Tensor) -> Tensor:
    require(input.dtype not in HALVES and input.size > 0)
    return floating(input)


def _transform(transform: Function) -> Function:
    return lambda input, n=None, dim=-1, norm=None: transform(_signal(input), n, dim, norm)


def _transform_of_axes(transform: Function, default: Any) -> Function:
    def call(input: Tensor, s: Any = None, dim: Any = default, norm: str | None = None) -> Any:
        require(input.ndim > 0 and s not in ((), []) and dim not in ((), []))
        return transform(_signal(input), s, dim, norm)

    return call


FUNCTIONS: dict[str, Function] = {
    "addmm": _adding(_product(2, 2)),
    "addmv": _adding(_product(2, 1)),
    "addr": _adding(_outer),
    "baddbmm": _adding(_product(3, 3)),
    "bmm": _product(3, 3),
    "cdist": _cdist,
    "cross": lambda input, other, dim=None: _cross(
        input, other, dim=input.shape.index(3) if dim is None else dim
    ),
    "dist": lambda input, other, p=2: _vector_norm(_core.subtract(*promoted(input, other)), p),
    "dot": _product(1, 1),
    "inner": lambda input, other: _tensordot(input, other, ([-1], [-1])),
    "logdet": _of_matrices(_logdet),
    "matmul": _matmul,
    "mm": _product(2, 2),
    "mv": _product(2, 1),
    "norm": _norm,
    "outer": _outer,
    "pinverse": _of_matrices(lambda A, rcond=1e-15: linalg.pinv(A, rtol=rcond)),
    "tensordot": _tensordot,
    "trace": _trace,
    "vdot": lambda input, other: _product(1, 1)(_core.conj(input), other),
    "linalg.cond": _of_matrices(lambda A, p=None: linalg.cond(A, p)),
    "linalg.cross": _cross,
    "linalg.det": _of_matrices(lambda A: linalg.det(A)),
    "linalg.eigvalsh": _of_matrices(
        lambda A, UPLO="L": linalg.eigvalsh(hermitian(A), UPLO.upper())
    ),
    "linalg.matrix_norm": _matrix_norm,
    "linalg.matrix_power": _of_matrices(lambda A, n: linalg.matrix_power(A, n)),
    "linalg.matrix_rank": _of_matrices(lambda A, *, rtol=None: linalg.matrix_rank(A, rtol=rtol)),
    "linalg.norm": _linalg_norm,
    "linalg.pinv": _of_matrices(
        lambda A, rcond=None, *, rtol=None: linalg.pinv(A, rtol=rcond if rtol is None else rtol)
    ),
    "linalg.slogdet": _of_matrices(lambda A: return_types.linalg_slogdet(linalg.slogdet(A))),
    "slogdet": _of_matrices(lambda A: return_types.slogdet(linalg.slogdet(A))),
    "linalg.svdvals": _of_matrices(lambda A: linalg.svdvals(A)),
    "linalg.vecdot": _vecdot,
    "linalg.vector_norm": _vector_norm,
    "fft.fftshift": lambda input, dim=None: fft.fftshift(input, dim),
    "fft.ifftshift": lambda input, dim=None: fft.ifftshift(input, dim),
    **{
        f"fft.{name}": _transform(getattr(fft, name))
        for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft")
    },
    **{
        f"fft.{name}{suffix}": _transform_of_axes(getattr(fft, f"{name}n"), default)
        for name in ("fft", "ifft", "rfft", "irfft")
        for suffix, default in (("2", (-2, -1)), ("n", None))
    },
}

#: These lay out their results themselves.
LAID_OUT: dict[str, Function] = {
    "einsum": _einsum,
    "svd": _of_matrices(_old_svd),
    "linalg.cholesky": _of_matrices(_cholesky),
    "linalg.eigh": _of_matrices(_eigh),
    "linalg.inv": _of_matrices(lambda A: column_major(linalg.inv(A))),
    "linalg.lstsq": _of_matrices(_lstsq),
    "linalg.qr": _of_matrices(_qr),
    "linalg.solve": _of_matrices(_solve),
    "linalg.svd": _of_matrices(_svd),
}
