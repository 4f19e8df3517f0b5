"""Lets code that was written for PyTorch run on tensors."""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tilery import _core, _handover, _operands
from tilery._core import Tensor
from tilery._torch import dialect, functions

Function = Callable[..., Any]

_dialect = _core._dialect_variable()

# PyTorch takes these for its own.
_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}


def install() -> None:
    Tensor.__torch_function__ = classmethod(_torch_function)  # type: ignore[attr-defined]


def call_as_torch(function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Calls `function` with the methods and operators of tensors meaning what PyTorch's do."""
    _add_methods()
    token = _dialect.set(dialect)
    try:
        return function(*args, **kwargs)
    finally:
        _dialect.reset(token)


@functools.cache
def _add_methods() -> None:
    theirs = sys.modules["torch"].Tensor
    for name in dir(theirs):
        if name[0] != "_" and name not in ("size", "item") and callable(getattr(theirs, name)):
            setattr(Tensor, name, _method(name, getattr(theirs, name), vars(Tensor).get(name)))


def _method(name: str, original: Function, own: Any) -> property:
    def get(x: Tensor) -> Any:
        if _dialect.get(None):
            return lambda *args, **kwargs: _torch_function(Tensor, original, (), (x, *args), kwargs)
        if own is None:
            raise AttributeError(f"a tilery.Tensor has no attribute {name!r}")
        return own.__get__(x, Tensor)

    return property(get)


def _torch_function(
    _: type,
    function: Function,
    types: Any,
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
) -> Any:
    torch = sys.modules["torch"]
    if any(kind is not Tensor and not issubclass(kind, torch.Tensor) for kind in types):
        return NotImplemented
    name = getattr(function, "__name__", "")
    translation = None
    if function is getattr(torch.Tensor, name, None):
        translation = functions.METHODS.get(name)
    elif any(getattr(module, name, None) is function for module in (torch, torch.nn.functional)):
        translation = functions.FUNCTIONS.get(name)
    elif getattr(torch.linalg, name := name.removeprefix("linalg_"), None) is function:
        translation = functions.LINALG.get(name)
    kwargs = kwargs or {}
    own = {_NUMPY_KEYWORDS.get(key, key): value for key, value in kwargs.items()}
    result = NotImplemented
    if translation and all(map(_operands.is_plain, (*types, *map(type, args)))):
        try:
            result = translation(*args, **own)
        except (TypeError, ValueError, IndexError):
            pass  # PyTorch has a result or an error of its own.
    return _handover.run_in_torch(function, args, kwargs) if result is NotImplemented else result
