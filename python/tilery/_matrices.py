"""The functions of `tilery.linalg` beside the eigensolvers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, overload

from tilery import _core

if TYPE_CHECKING:
    from tilery._core import Tensor
    from tilery._typing import ArrayLike, Integers

    NormOrder = float | Literal["fro", "nuc"]


class QRResult(NamedTuple):
    """Orthonormal columns, and an upper triangle."""

    Q: Tensor
    R: Tensor


class SVDResult(NamedTuple):
    """The matrix is `U @ diag(S) @ Vh`, and `S` descends."""

    U: Tensor
    S: Tensor
    Vh: Tensor


class SlogdetResult(NamedTuple):
    """The determinant is `sign * exp(logabsdet)`."""

    sign: Tensor
    logabsdet: Tensor


class LstsqResult(NamedTuple):
    """`residuals` holds the squared norm of each column of `a @ solution - b`."""

    solution: Tensor
    residuals: Tensor
    rank: Tensor
    singular_values: Tensor


def cholesky(x: ArrayLike, /, *, upper: bool = False, check: bool = True) -> Tensor:
    """L with `x = L @ L.conj().mT`, from the lower triangle; with `upper`, its like from the upper.

    A matrix that is not positive definite is a ValueError, or NaN without `check`.
    """
    return _core._cholesky(x, upper, check)


def qr(x: ArrayLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Factors each matrix as `Q @ R`. Q is square if `mode` is 'complete'."""
    return QRResult(*_core._qr(x, mode))


def svd(x: ArrayLike, /, *, full_matrices: bool = True) -> SVDResult:
    """The singular value decomposition. With `full_matrices`, U and Vh are square."""
    return SVDResult(*_core._svd(x, full_matrices))


def svdvals(x: ArrayLike, /) -> Tensor:
    """The singular values, descending, without the work for the vectors."""
    return _core._svdvals(x)


@overload
def hessenberg(a: ArrayLike, /, calc_q: Literal[False] = False) -> Tensor: ...
@overload
def hessenberg(a: ArrayLike, /, calc_q: Literal[True]) -> tuple[Tensor, Tensor]: ...
def hessenberg(a: ArrayLike, /, calc_q: bool = False) -> Tensor | tuple[Tensor, Tensor]:
    """H, zero below its subdiagonal; with `calc_q`, also Q of `a = Q @ H @ Q.conj().mT`."""
    h, q = _core._hessenberg(a)
    return (h, q) if calc_q else h


def solve(x1: ArrayLike, x2: ArrayLike, /, *, check: bool = True) -> Tensor:
    """The x of `x1 @ x = x2`, where `x2` is one vector or else matrices.

    A singular matrix is a ValueError, or NaN without `check`.
    """
    return _core._solve(x1, x2, check)


def inv(x: ArrayLike, /, *, check: bool = True) -> Tensor:
    """The inverse of each matrix. A singular one is a ValueError, or NaN without `check`."""
    return _core._inv(x, check)


def det(x: ArrayLike, /) -> Tensor:
    """The determinant of each matrix."""
    return _core._det(x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*_core._slogdet(x))


def matrix_power(x: ArrayLike, n: int, /) -> Tensor:
    """Each matrix to the power `n`, which may be negative."""
    return _core._matrix_power(x, n)


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Tensor:
    """The count of singular values above `rtol`, by default max(m, n) eps, times the largest."""
    return _core._matrix_rank(x, rtol)


def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Tensor:
    """The pseudoinverse of each matrix. `rtol` is that of `matrix_rank`."""
    return _core._pinv(x, rtol)


def lstsq(a: ArrayLike, b: ArrayLike, /, rcond: ArrayLike | None = None) -> LstsqResult:
    """The shortest x that minimises the norm of `a @ x - b`. `rcond` is `matrix_rank`'s `rtol`."""
    return LstsqResult(*_core._lstsq(a, b, rcond))


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Tensor:
    """The cross product of vectors of 3 elements along `axis`. The other axes broadcast."""
    return _core._cross(x1, x2, axis)


def vector_norm(
    x: ArrayLike, /, *, axis: Integers | None = None, keepdims: bool = False, ord: float = 2
) -> Tensor:
    """`sum(abs(x) ** ord) ** (1 / ord)`, with no overflow or underflow on the way."""
    return _core._vector_norm(x, axis, keepdims, ord)


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: NormOrder = "fro") -> Tensor:
    """The norm of each matrix. `ord` is 'fro', 'nuc', or 1, 2 or inf with either sign."""
    return _core._matrix_norm(x, keepdims, ord)


def norm(
    x: ArrayLike,
    /,
    ord: NormOrder | None = None,
    axis: Integers | None = None,
    keepdims: bool = False,
) -> Tensor:
    """As NumPy's: a vector norm over one axis, and a matrix norm over two."""
    return _core._norm(x, axis, keepdims, ord)


def cond(x: ArrayLike, /, p: NormOrder | None = None) -> Tensor:
    """The condition number of each matrix in the norm `p`, by default 2."""
    return _core._cond(x, 2 if p is None else p)
