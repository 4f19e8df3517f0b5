"""A hand-over under `ty.grad` or `ty.vjp`, whose rule is PyTorch's own backward."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from tilery import _arrays, _core, _torch
from tilery._core import Tensor
from tilery._fuse import calls
from tilery._fuse.nesting import leaves_of, map_leaves
from tilery._handover.common import Function
from tilery._handover.to_torch import ToTorch


class Ruled(ToTorch):
    def __init__(self, function: Function) -> None:
        super().__init__(function)
        #: By its id, each operand that varies, with a leaf of its values.
        self._leaves: dict[int, tuple[Tensor, Any]] = {}

    def array_for(self, x: Tensor) -> Any:
        try:
            return super().array_for(x)
        except TypeError:
            if _torch.tape.get() is not None:  # That would want a second derivative.
                raise
        leaf = _copy_for_torch(_core.stop_gradient(x)).requires_grad_()
        self._leaves[id(x)] = x, leaf
        return leaf.clone()

    def run_and_take_back(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        result = self.run(args, kwargs)
        calls.count_handover(self.name)
        for key, (x, array) in self.pairs.items():
            if key not in self._leaves:
                self.follow_changes(x, array)
            elif array._version > 0:
                raise TypeError(f"{self.name} has no derivative in place; use its other form")
        if not self._leaves:
            return map_leaves(self.take_back, result)
        if not _torch.takes_constants.get() and any(x.requires_grad for x in self.natives):
            raise TypeError(f"{self.name} would lose a gradient; pass that tensor as an argument")
        outputs = [y for y in leaves_of(result) if self.is_array(y) and y.requires_grad]
        ruled = dict(zip(map(id, outputs), self._with_rule(outputs), strict=True))
        return map_leaves(lambda y: ruled[id(y)] if id(y) in ruled else self.take_back(y), result)

    def _with_rule(self, outputs: list[Any]) -> list[Tensor]:
        name, (varying, leaves) = self.name, zip(*self._leaves.values(), strict=True)

        def rule(operands: list[Tensor], _: list[Tensor], given: list[Tensor]) -> list[Tensor]:
            if not all(map(_core._has_values, (*operands, *given))):
                raise TypeError(
                    f"{name} is handed over to PyTorch, which gives only its first derivative, in "
                    "reverse mode; give it a rule with custom_jvp or custom_vjp"
                )
            cotangents = [_torch.apart(_copy_for_torch, x) for x in given]
            options = {"retain_graph": True, "materialize_grads": True}
            found = torch.autograd.grad(outputs, leaves, cotangents, **options)
            return _torch.apart(lambda: list(map(_arrays.asarray, found)))

        values = [_arrays.asarray(y.detach()) for y in outputs]
        return _core._with_rule(lambda _: values, rule, False, varying) if values else []


def _copy_for_torch(x: Tensor) -> Any:
    return ToTorch(torch.clone).array_for(_core._copy(x)).clone()
