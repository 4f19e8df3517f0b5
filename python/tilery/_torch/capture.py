"""PyTorch's factories while a function is captured, or where it gives them tensors."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _arrays, _core, _dtypes
from tilery._compile.guards import Uncapturable
from tilery._core import Tensor
from tilery._fuse import nesting
from tilery._fuse.calls import Watch
from tilery._torch import apart, spoken
from tilery._torch.operands import DTYPES, TORCH_DTYPES
from tilery._torch.subgradients import constant

Function = Callable[..., Any]

#: What they make is mostly written to next, which only a tensor can be.
_BLANK = {torch.empty, torch.eye, torch.full, torch.ones, torch.zeros}
#: Which argument has the elements.
_PLACES = {torch.tensor: 0, torch.as_tensor: 0, torch.full: 1}


class Factories(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __init__(self, watch: Watch | None = None) -> None:
        """A capture has a `watch`."""
        super().__init__()
        self._watch = watch

    def __torch_function__(
        self,
        function: Function,
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if function in _PLACES and spoken.get(None):
            if (made := apart(_of_tensors, function, args, kwargs)) is not None:
                return made
        if self._watch is None:
            return function(*args, **kwargs)
        result = _without_draws(function, args, kwargs)
        if not spoken.get(None) or type(result) is not torch.Tensor:
            return result
        is_new = not any(isinstance(x, torch.Tensor) for x in nesting.leaves_of((args, kwargs)))
        is_plain = (result.is_cpu or result.is_cuda) and result.dtype in DTYPES
        is_adopted = is_new and is_plain and self._watch.adopts(function in _BLANK)
        return apart(_arrays.asarray, result) if is_adopted else result


def _without_draws(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    generators = torch.default_generator, *torch.cuda.default_generators
    states = [generator.get_state() for generator in generators]
    result = function(*args, **kwargs)
    if all(each.get_state().equal(state) for each, state in zip(generators, states, strict=True)):
        return result
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(state)
    raise Uncapturable("random numbers")


def _of_tensors(function: Function, args: Sequence[Any], kwargs: dict[str, Any]) -> Tensor | None:
    """For `tensor` and `full`, whose elements may have no values for PyTorch to read."""
    place = _PLACES[function]
    if len(args) != place + 1 or not kwargs.keys() <= {"dtype", "device"}:
        return None
    data = args[place]
    given = [x for x in nesting.leaves_of(data) if type(x) is Tensor]
    if not given or any(x.ndim for x in given) or (data is given[0] and not _core._is_weak(data)):
        return None
    example = function(*args[:place], nesting.map_leaves(_example_of, data), **kwargs)
    values = _arrays.stacked(data, DTYPES[example.dtype]).to_device(str(example.device))
    return _core._copy(_core.broadcast_to(constant(values), tuple(example.shape)))


def _example_of(x: Any) -> Any:
    if type(x) is not Tensor:
        return x
    if _core._is_weak(x):
        return _dtypes.NUMBER_OF_KIND[x.dtype.kind]()
    return torch.zeros((), dtype=TORCH_DTYPES[x.dtype])
