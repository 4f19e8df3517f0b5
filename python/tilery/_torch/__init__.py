"""Lets code that was written for PyTorch run on tensors.

The modules of this package import PyTorch, so they are loaded when it first meets a tensor.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar

from tilery import _core
from tilery._core import Tensor

Function = Callable[..., Any]
Result = TypeVar("Result")

# `x.var()`, `x.size` and `x / 2` mean one thing in NumPy and another in PyTorch. While PyTorch is
# spoken this holds the module `dialect`, whose functions the bindings call.
spoken: ContextVar[Any] = _core._dialect_variable()
#: Each array among the arguments of the fused call, and the tensor that stands for it.
arguments: ContextVar[Sequence[tuple[Any, Tensor]]] = ContextVar("arguments", default=())
#: That of the call, if it takes part in autograd.
tape: ContextVar[Any] = ContextVar("tape", default=None)
#: Whether the caller of a transform wants no gradients, although PyTorch's mode is on inside it.
takes_constants: ContextVar[bool] = ContextVar("takes_constants", default=False)


def install() -> None:
    """Adds the hook that PyTorch looks for. It is no part of Tensor's interface."""
    Tensor.__torch_function__ = classmethod(_torch_function)  # type: ignore[attr-defined]


def call_as_torch(
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    lent: Sequence[tuple[Any, Tensor]] = (),
) -> Any:
    """Calls `function` with the members and operators of tensors meaning what PyTorch's do."""
    outer_dialect, outer_arguments = spoken.get(None), arguments.get()
    try:  # Ctrl-C may follow any call, and must not leave the dialect spoken.
        arguments.set(lent)
        spoken.set(_dialect())
        return function(*args, **kwargs)
    finally:
        spoken.set(outer_dialect)
        arguments.set(outer_arguments)


def apart(function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    """Calls `function` with tensors meaning what NumPy's arrays do, whatever the caller speaks."""
    token = spoken.set(None)
    try:
        return function(*args, **kwargs)
    finally:
        spoken.reset(token)


def taken(array: Any) -> Any:
    """For a tensor of PyTorch's that requires a gradient: what stands for it, or else itself."""
    if takes_constants.get():
        return array.detach()
    recording = tape.get()
    if recording is None or not sys.modules["torch"].is_grad_enabled():
        return array
    return apart(recording.take, array)


@functools.cache
def of_autograd(module: str) -> Any:
    return apart(importlib.import_module, f"tilery._torch.autograd.{module}")


@functools.cache
def _dialect() -> Any:
    _core._expect_dialects()
    apart(importlib.import_module, "tilery._torch.members").install()
    return importlib.import_module("tilery._torch.dialect")


@functools.cache
def _routes() -> Any:
    return apart(importlib.import_module, "tilery._torch.routes")


def _torch_function(
    _: type,
    function: Function,
    types: Sequence[type],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    routes = _routes()
    if len(types) > 1 and routes.is_for_another_class(types):
        return NotImplemented
    route = routes.ROUTES.get(function) or routes.handed_over(function)
    return route(*args, **kwargs) if kwargs else route(*args)
