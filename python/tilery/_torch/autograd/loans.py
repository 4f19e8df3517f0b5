"""Whether a fused call takes part in autograd, and its arguments and results if it does."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _core
from tilery._core import Tensor
from tilery._fuse import ties
from tilery._fuse.aliases import Reach
from tilery._fuse.arguments import Arguments
from tilery._loan import Loan
from tilery._torch.autograd import modes
from tilery._torch.autograd.eager import EagerTape, is_plain
from tilery._torch.autograd.tape import refusal


def judged(arguments: Arguments, reach: Reach) -> tuple[str | None, bool]:
    """Why the function must get PyTorch's own tensors, and else whether it needs a tape."""
    arrays = arguments.arrays.values()
    if (obstacle := modes.obstacle()) and any(isinstance(x, torch.Tensor) for x in arrays):
        return obstacle, False
    if not torch.is_grad_enabled() and modes.ENABLERS.isdisjoint(reach.names):
        return None, False
    if not any(map(_requires_grad, (*arrays, *arguments.reached.values()))):
        return None, False
    if any(map(_is_left_out, arrays)):
        return "an empty or unusual tensor that requires a gradient", False
    if obstacle := modes.obstacle_in(reach.names, reach):
        return obstacle, False
    return None, any(map(is_plain, arrays))


def _requires_grad(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        return bool(value.requires_grad)
    return isinstance(value, torch.nn.Module) and any(x.requires_grad for x in value.parameters())


def _is_left_out(array: Any) -> bool:
    return isinstance(array, torch.Tensor) and array.requires_grad and not is_plain(array)


class TapeLoan(Loan):
    """PyTorch's tensors are the inputs of a tape. Other arrays are lent as usual."""

    has_gradients = True

    def __init__(self, reached: dict[int, Any]) -> None:
        super().__init__()
        self._scopes = contextlib.ExitStack()
        self._tape: EagerTape | None = EagerTape(list(reached.values()))
        self._recorded: list[tuple[Any, Tensor]] = []

    def lend(self, arrays: Sequence[Any]) -> list[Any]:
        assert self._tape is not None
        with modes.recording():
            self._recorded = [(x, self._tape.lend(x)) for x in arrays if is_plain(x)]
        tensors = {id(array): x for array, x in self._recorded}
        others = [array for array in arrays if id(array) not in tensors]
        tensors.update(zip(map(id, others), super().lend(others), strict=True))
        self.library, self._example = "torch", self._recorded[0][0]
        self._scopes.enter_context(self._tape.in_use())
        return [tensors[id(array)] for array in arrays]

    def pairs(self) -> list[tuple[Any, Tensor]]:
        return super().pairs() + self._recorded

    def has_only(self, results: list[Tensor]) -> bool:
        return False

    def end_plainly(self, returned: list[Any]) -> Any:
        return self.end(returned)[0]

    def end(
        self,
        tensors: list[Tensor],
        out: Any = None,
        deliver: Callable[[list[Any]], None] | None = None,
    ) -> list[Any]:
        if out is not None:
            raise refusal("takes no out=, as PyTorch's own functions do not")
        self._scopes.close()
        assert self._tape is not None
        keys = list(map(id, tensors))
        origins = ties.origins_among(dict(zip(keys, tensors, strict=True)), self._tape.arguments)
        parts = {key: [origin.view, *origin.integers] for key, origin in origins.items()}
        tensors[:] = [part for x in tensors for part in parts.get(id(x), [x])]
        arrays = self._recorded_among(tensors)
        tensors[:] = [x for x in tensors if id(x) not in arrays]
        rest = list(map(id, tensors))

        def with_rest(others: list[Any]) -> list[Any]:
            arrays.update(zip(rest, others, strict=True))
            for key, origin in origins.items():
                arrays[key] = ties.view_of(origin.is_detached, [arrays[id(x)] for x in parts[key]])
            return [arrays[key] for key in keys]

        return with_rest(
            super().end(tensors, None, deliver and (lambda others: deliver(with_rest(others))))
        )

    def _recorded_among(self, tensors: list[Tensor]) -> dict[int, Any]:
        """By their ids, the arrays of those that the tape has."""
        tape = self._tape
        assert tape is not None
        own = {id(x): array for array, x in self._recorded}
        views = [x for x in tensors if tape.has(x) and id(x) not in own]
        with modes.recording():
            tape.settle(is_last=True)
            tape.core.stop()
            for x in views:
                array = tape.array_for(x)
                own[id(x)] = array.item() if _core._is_weak(x) else array
        return own

    def close(self) -> None:
        tape, self._tape, self._recorded = self._tape, None, []
        try:
            self._scopes.close()
            if tape is not None:
                tape.close()
        finally:
            super().close()
