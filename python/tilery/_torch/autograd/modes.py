"""PyTorch's modes of differentiation, while Tilery differentiates code that was written for it."""

import contextlib
import threading
from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch
from torch.autograd import Function, forward_ad

from tilery import _core, _handover, _torch
from tilery._core import Tensor
from tilery._fuse import nesting
from tilery._fuse.aliases import Reach

#: Code that spells one of these may want gradients under `no_grad`.
ENABLERS = frozenset({"enable_grad", "set_grad_enabled"})

are_transforms_active = torch._C._are_functorch_transforms_active


def obstacle() -> str | None:
    """A mode in which a tensor is more than its memory."""
    if are_transforms_active():
        return "torch.func"
    return "PyTorch's forward-mode AD" if forward_ad._current_level >= 0 else None


def obstacle_in(names: Collection[str], reach: Reach) -> str | None:
    """What code that spells `names` does for gradients, and that has no hook."""
    if reach.names_a_torch_function:
        return "the apply of a torch.autograd.Function"
    return "a checkpoint" if "checkpoint" in names else None


@contextlib.contextmanager
def recording() -> Iterator[None]:
    """PyTorch's graph grows, whatever the mode was."""
    with torch.inference_mode(False), torch.enable_grad():
        yield


@contextlib.contextmanager
def followed() -> Iterator[None]:
    """Tilery's derivatives pause where PyTorch's would."""
    is_in_forward = not torch._C._is_fwd_grad_enabled()
    outer = _core._record_only_while(torch.is_grad_enabled if is_in_forward else _is_recording)
    try:
        with _users_functions:
            yield
    finally:
        _core._record_only_while(outer)


def _is_recording() -> bool:
    if torch.is_grad_enabled():
        return True
    if not torch._C._is_fwd_grad_enabled() and not torch.is_inference_mode_enabled():
        raise RuntimeError(
            "fuse: the backward of a torch.autograd.Function would be lost, since its apply was "
            "looked up before the call; call it as TheClass.apply(...)"
        )
    return False


def transformed(transform: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls `ty.grad(f)` or its kin. As with torch.func, a `no_grad` outside is not theirs."""
    is_paused = not torch.is_grad_enabled()
    token = _torch.takes_constants.set(is_paused or _torch.takes_constants.get())
    try:
        with recording(), followed():
            result = transform(*args, **kwargs)
    finally:
        _torch.takes_constants.reset(token)
    return nesting.map_leaves(_detached, result) if is_paused else result


def _detached(x: Any) -> Any:
    return _core._Tape.detached(x) if type(x) is Tensor else x


def _apply(kind: type, /, *args: Any, **kwargs: Any) -> Any:
    """`Function.apply` has no hook, and would take tensors for constants. This hands them over."""
    own = _OWN_APPLY.__get__(None, kind)
    tensors = [x for x in nesting.leaves_of((args, kwargs)) if type(x) is Tensor]
    if not tensors or not (_torch.tape.get() or _core._is_differentiated(tensors)):
        return own(*args, **kwargs)
    return _torch.apart(_handover.run_in_torch, own, args, kwargs)


class _UsersFunctions:
    """Has `_apply` in place for as long as some thread needs it."""

    def __init__(self) -> None:
        self._count, self._lock = 0, threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            self._count += 1
            if self._count == 1:
                Function.apply = classmethod(_apply)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._count -= 1
            if self._count == 0:
                Function.apply = _OWN_APPLY


_OWN_APPLY = vars(Function)["apply"]
_users_functions = _UsersFunctions()
