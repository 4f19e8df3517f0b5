"""What all transforms share: a function of lists for the core, and a fused one for the user."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core, _torch
from tilery._core import Device, Tensor
from tilery._fuse import calls
from tilery._fuse.decorator import fuse
from tilery._transforms.trees import Tree, describe, is_array

Function = Callable[..., Any]


class Recorded:
    """Calls `function` with a value like `given`, and keeps the form of its result."""

    result: Tree
    auxiliary: Tree

    def __init__(
        self,
        name: str,
        function: Function,
        given: Tree,
        device: Device | None,
        has_aux: bool = False,
    ) -> None:
        self._name, self._function, self._given = name, function, given
        self._device, self._has_aux = device, has_aux

    def __call__(self, tensors: list[Tensor]) -> list[Tensor]:
        value, other = self._function(self._given.with_arguments(tensors)), None
        if self._has_aux:
            if not isinstance(value, (tuple, list)) or len(value) != 2:
                raise TypeError(
                    f"{self._name}: with has_aux the function must give a pair, not "
                    f"{describe(value)}"
                )
            value, other = value
        self.result = Tree(value)
        self.auxiliary = Tree(other, lambda leaf: type(leaf) is Tensor)
        return self.result.tensors(self._device) + self.auxiliary.tensors(self._device)

    def count_auxiliary(self) -> int:
        return len(self.auxiliary.leaves)

    def parts(self, values: list[Tensor]) -> tuple[Any, Any]:
        """The result, and what is auxiliary."""
        count = len(self.result.leaves)
        return self.result.with_arrays(values[:count]), self.auxiliary.with_arrays(values[count:])


def fused_like(function: Function, transformed: Function) -> Function:
    """`transformed`, which gives tensors, as a fused function with the name of `function`."""
    if not callable(function):
        raise TypeError(f"expected a function, not {type(function).__name__}")

    @functools.wraps(function, updated=())
    def in_callers_library(*args: Any, **kwargs: Any) -> Any:
        if call := calls.current(None):
            call.is_transformed = True
        if call and call.library == "torch":
            return _torch.of_autograd("modes").transformed(transformed, args, kwargs)
        result = transformed(*args, **kwargs)
        # `fuse` leaves NumPy's arrays as they are for a function that names compiled code.
        given = Tree((args, kwargs), is_array).leaves
        if not given or not all(isinstance(x, np.ndarray) for x in given):
            return result
        tensors = Tree(result, lambda leaf: type(leaf) is Tensor)
        _core.eval(*tensors.leaves)
        return tensors.with_leaves(_to_numpy(x) for x in tensors.leaves)

    fused = fuse(in_callers_library)

    @functools.wraps(function, updated=())
    def anywhere(*args: Any, **kwargs: Any) -> Any:
        if _core._is_capturing():
            args, kwargs = _with_tensors((args, kwargs))
        return fused(*args, **kwargs)

    return anywhere


def _with_tensors(arguments: Any) -> Any:
    """Inside another transform, results may have no values to make arrays of."""
    arrays = Tree(arguments, is_array)
    if any(type(x) is Tensor or hasattr(x, "requires_grad") for x in arrays.leaves):
        return arguments
    copies = arrays.tensors(None)
    for x in copies:  # A write would not reach the array.
        _torch.apart(x.setflags, write=False)
    return arrays.with_leaves(copies)


def _to_numpy(x: Tensor) -> Any:
    array = np.array(x.to_device("cpu"))
    return array[()] if _core._is_scalar(x) else array
