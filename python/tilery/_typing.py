"""What the type stubs call the arguments that take several types."""

import os
from collections.abc import Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Protocol, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike as NumPyArrayLike
from numpy.typing import DTypeLike as NumPyDTypeLike

if TYPE_CHECKING:
    from tilery._core import DType, Tensor


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[Any, int]: ...


ArrayLike: TypeAlias = "Tensor | SupportsDLPack | NumPyArrayLike"
DTypeLike: TypeAlias = "DType | NumPyDTypeLike"
Integers: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Index: TypeAlias = "SupportsIndex | slice | EllipsisType | ArrayLike | None"
Key: TypeAlias = "Index | tuple[Index, ...]"
Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
