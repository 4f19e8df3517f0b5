"""PyTorch's factories while a function is captured."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _arrays
from tilery._compile.guards import Uncapturable
from tilery._torch import apart, spoken

#: What they make is mostly written to next, which only a tensor can be.
_BLANK = {torch.empty, torch.eye, torch.full, torch.ones, torch.zeros}
_RANDOM = {
    getattr(owner, name)
    for owner, names in (
        (torch, "bernoulli multinomial normal poisson rand randint randn randperm"),
        (torch, "rand_like randint_like randn_like"),
        (torch.Tensor, "bernoulli_ exponential_ normal_ random_ uniform_"),
    )
    for name in names.split()
}


class Factories(torch.overrides.TorchFunctionMode):  # type: ignore[misc, unused-ignore]
    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Sequence[type],
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if function in _RANDOM:
            raise Uncapturable("random numbers")
        result = function(*args, **(kwargs or {}))
        if function in _BLANK and spoken.get(None) and type(result) is torch.Tensor:
            return apart(_arrays.asarray, result) if result.is_cpu or result.is_cuda else result
        return result
