"""Linear algebra on batches of matrices, which lie in the last two axes."""

from __future__ import annotations

import dataclasses as _dataclasses
import enum as _enum
import typing as _typing

from tilery import _arrays, _core
from tilery._core import matmul, matrix_transpose, outer, tensordot, trace, vecdot
from tilery._matrices import (
    LstsqResult,
    QRResult,
    SlogdetResult,
    SVDResult,
    cholesky,
    cond,
    cross,
    det,
    hessenberg,
    inv,
    lstsq,
    matrix_norm,
    matrix_power,
    matrix_rank,
    norm,
    pinv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
    vector_norm,
)

if _typing.TYPE_CHECKING:
    from tilery._core import Tensor
    from tilery._typing import ArrayLike, Path

__all__ = [
    "EighReport",
    "EighResult",
    "EighStatus",
    "LstsqResult",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "hessenberg",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "norm",
    "outer",
    "pinv",
    "qr",
    "save_eigh",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EighResult(_typing.NamedTuple):
    """Ascending eigenvalues, and a unit eigenvector in each column."""

    eigenvalues: Tensor
    eigenvectors: Tensor


class EighStatus(_enum.IntEnum):
    """What became of one matrix. Unless it converged, its values and vectors are all NaN."""

    CONVERGED = 0
    NOT_FINITE = 1
    NOT_CONVERGED = 2


@_dataclasses.dataclass
class EighReport:
    """Pass one as `report`, and it gets each matrix's `EighStatus` and count of sweeps."""

    status: Tensor | None = None
    sweeps: Tensor | None = None


def eigh(
    a: ArrayLike,
    /,
    uplo: str = "L",
    method: str = "auto",
    *,
    tolerance: float | None = None,
    max_sweeps: int | None = None,
    report: EighReport | None = None,
) -> EighResult:
    """Decomposes each symmetric or Hermitian matrix, reading only triangle `uplo`: 'L' or 'U'.

    `method='jacobi'` gets even the small eigenvalues of a graded matrix right. `tolerance` and
    `max_sweeps` belong to Jacobi, so giving either selects it.
    """
    return EighResult(*_decompose(a, (uplo, method, tolerance, max_sweeps, True), report))


def eigvalsh(
    a: ArrayLike,
    /,
    uplo: str = "L",
    method: str = "auto",
    *,
    tolerance: float | None = None,
    max_sweeps: int | None = None,
    report: EighReport | None = None,
) -> Tensor:
    """The eigenvalues of `eigh`, without the work for the vectors."""
    return _decompose(a, (uplo, method, tolerance, max_sweeps, False), report)[0]


def save_eigh(
    a: ArrayLike,
    /,
    values_path: Path | None = None,
    vectors_path: Path | None = None,
    *,
    uplo: str = "L",
    method: str = "auto",
    tolerance: float | None = None,
    max_sweeps: int | None = None,
    report: EighReport | None = None,
) -> None:
    """Writes the results of `eigh` to .npy files, of which one may be left out.

    Inside `streaming`, tiles go straight to the files.
    """
    options = (uplo, method, tolerance, max_sweeps, vectors_path is not None)
    _decompose(a, options, report, (values_path, vectors_path))


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Tensor:
    """Each matrix's diagonal; above the main one if `offset` is positive."""
    return _core.diagonal(x, offset=offset)


def _decompose(
    a: ArrayLike,
    options: tuple[str, str, float | None, int | None, bool],
    report: EighReport | None,
    files: tuple[Path | None, Path | None] | None = None,
) -> list[Tensor]:
    # The matrices are read before this returns, so a foreign array needs no copy.
    matrices = a if isinstance(a, _core.Tensor) else _arrays.read(a)
    results = _core._eigh(matrices, *options, files, report is not None)
    if report is not None:
        *results, report.status, report.sweeps = results
    return results
