"""Linear algebra on batches of matrices, which lie in the last two axes."""

import dataclasses as _dataclasses
import enum as _enum

from tilery import _core
from tilery._linalg import *  # noqa: F403


class EighStatus(_enum.IntEnum):
    """What became of one matrix. Unless it converged, its values and vectors are all NaN."""

    CONVERGED = 0
    NOT_FINITE = 1
    NOT_CONVERGED = 2


@_dataclasses.dataclass
class EighReport:
    """Pass one as `report`, and it gets each matrix's `EighStatus` and count of sweeps."""

    status: _core.Tensor | None = None
    sweeps: _core.Tensor | None = None
