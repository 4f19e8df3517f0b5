"""Evaluating tile by tile, within a memory limit."""

import dataclasses
import threading
from collections.abc import Callable

from tilery import _core
from tilery._typing import Path


class streaming:
    """Inside `with`, this thread evaluates host tensors tile by tile, with the same bits.

    `memory_limit` is a count of bytes or a size such as '512M'. Kernels run on `device`, and the
    tensors stay on the host. `save` writes tiles straight to its file, and other large results lie
    in unnamed files in `scratch_folder`. `progress` gets the finished part of each evaluation, from
    0 to 1, and stops it by raising. Blocks nest, and the innermost counts.
    """

    def __init__(
        self,
        memory_limit: int | str | None = None,
        *,
        device: _core.Device | str | None = None,
        scratch_folder: Path | None = None,
        progress: Callable[[float], object] | None = None,
    ) -> None:
        if progress is not None and not callable(progress):
            raise TypeError(f"streaming: progress must be callable, not {type(progress).__name__}")
        self._options = (memory_limit, device, scratch_folder, progress)

    def __enter__(self) -> None:
        _thread.blocks.append(_Block(self, _core._begin_streaming(*self._options)))

    def __exit__(self, *exception: object) -> None:
        blocks = _thread.blocks
        block = next((block for block in reversed(blocks) if block.owner is self), None)
        if block is None:
            raise RuntimeError("streaming: this thread is not inside the block that it leaves")
        block.owner = None
        if block is not blocks[-1]:
            raise RuntimeError(
                "streaming: a block was left before one inside it, as by a suspended generator or "
                "coroutine; it ends when that one does"
            )
        while blocks and blocks[-1].owner is None:
            _core._end_streaming(blocks.pop().scope)


@dataclasses.dataclass
class _Block:
    owner: streaming | None  # None once it has been left.
    scope: object


class _Thread(threading.local):
    def __init__(self) -> None:
        self.blocks: list[_Block] = []


_thread = _Thread()
