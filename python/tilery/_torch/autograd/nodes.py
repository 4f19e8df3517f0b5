"""A recording as one node of PyTorch's graph."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from tilery import _torch
from tilery._core import _Recording
from tilery._torch.autograd import modes

Function = Callable[..., Any]
Flags = tuple[bool, ...]


class Differentiable:
    """A function of PyTorch's tensors, and of floats. `prepare` is `fuse` or `compile`."""

    def __init__(self, recording: _Recording, prepare: Function) -> None:
        self._recording, self._prepare = recording, prepare
        self._plans: dict[Flags, _Plan] = {}

    def __call__(self, operands: Sequence[Any]) -> Any:
        """A tuple of new row-major tensors."""
        varies = tuple([type(x) is not float and x.requires_grad for x in operands])
        if (plan := self._plans.get(varies)) is None:
            floats = [place for place, x in enumerate(operands) if type(x) is float]
            plan = self._plans[varies] = _Plan(self._recording, self._prepare, varies, floats)
        outputs = _apply(plan, *operands)
        if plan.count - len(plan.constants) < 2:
            return outputs
        # A hook on an output itself would also be called, with None, when only others are used.
        return tuple([x.view_as(x) if x.requires_grad else x for x in outputs])


class _Plan:
    """The forward and the backwards, for some operands that require gradients."""

    def __init__(
        self, recording: _Recording, prepare: Function, varies: Flags, floats: list[int]
    ) -> None:
        self._recording, self._prepare, self._varies = recording, prepare, varies
        self.floats = floats
        flags = recording.results_of(varies)
        self.count = len(flags)
        self.constants = [place for place, flag in enumerate(flags) if not flag]
        if any(flags):
            self._split = _with_users_rules(recording.split, varies)
            recording = self._split.forward
        self.forward = prepare(recording)
        self._backwards: dict[tuple[Flags, bool], tuple[Function, list[int]]] = {}

    def backward(self, given: Flags, is_differentiable: bool) -> tuple[Function, list[int]]:
        """A function of a list, and the places of the gradients that it gives."""
        if (found := self._backwards.get((given, is_differentiable))) is not None:
            return found
        reached = self._recording.operands_of(given)
        wanted = [a and b for a, b in zip(self._varies, reached, strict=True)]
        function: Function
        if is_differentiable:
            pullback = _with_users_rules(self._recording.pullback, wanted, given)
            function = Differentiable(pullback, self._prepare)
        else:
            backward = _with_users_rules(self._split.backward, wanted, given)
            function = functools.partial(_spread, self._prepare(backward))
        places = [place for place, is_wanted in enumerate(wanted) if is_wanted]
        return self._backwards.setdefault((given, is_differentiable), (function, places))


def _spread(function: Function, operands: Sequence[Any]) -> Any:
    return function(*operands)


def _with_users_rules(function: Function, *args: Any) -> Any:
    """They were written for PyTorch's tensors too."""
    return _torch.call_as_torch(function, args, {})


class Tilery(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Users see its name in `grad_fn`."""

    @staticmethod
    def forward(ctx: Any, plan: _Plan, *operands: Any) -> Any:
        outputs = plan.forward(*operands)
        if len(plan.constants) < plan.count:
            saved = [*operands, *outputs[plan.count :]]
            ctx.plan, ctx.floats = plan, [saved[place] for place in plan.floats]
            for place in plan.floats:
                saved[place] = None
            ctx.save_for_backward(*saved)
            ctx.set_materialize_grads(False)
        if plan.constants:
            ctx.mark_non_differentiable(*[outputs[place] for place in plan.constants])
        return outputs[: plan.count]

    @staticmethod
    def backward(ctx: Any, *cotangents: Any) -> Any:
        operands, plan = list(ctx.saved_tensors), ctx.plan
        if not _keeps_graph():
            ctx.plan = None  # A fused call's has copies of its constants.
        for place, number in zip(plan.floats, ctx.floats, strict=True):
            operands[place] = number
        gradients = [None] * len(ctx.needs_input_grad)
        given = tuple([x is not None for x in cotangents])
        if True not in given:
            return tuple(gradients)
        operands += [_plain(x) for x in cotangents if x is not None]
        if obstacle := modes.obstacle():
            raise RuntimeError(f"the backward of a fused function cannot run under {obstacle}")
        if is_differentiable := torch.is_grad_enabled():
            del operands[len(gradients) - 1 : -given.count(True)]
        function, places = plan.backward(given, is_differentiable)
        for place, gradient in zip(places, function(operands), strict=True):
            gradients[place + 1] = gradient
        return tuple(gradients)


def _plain(cotangent: Any) -> Any:
    if cotangent.layout is not torch.strided:
        return cotangent.to_dense()
    if not torch._C._has_storage(cotangent):
        raise RuntimeError(
            "the backward of a fused function takes no batch of gradients, as from torch.vmap, "
            "is_grads_batched=True or vectorize=True; pass one at a time"
        )
    return cotangent.resolve_conj().resolve_neg() if cotangent.is_complex() else cotangent


_keeps_graph = torch._C._autograd._get_current_graph_task_keep_graph
#: Without the steps for torch.func, under which nothing is fused.
_apply = vars(torch._C._FunctionBase)["apply"].__get__(None, Tilery)
