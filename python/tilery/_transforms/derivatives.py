"""`grad`, `value_and_grad`, `vjp` and `jvp`."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tilery import _core, _handover, _torch
from tilery._core import Tensor
from tilery._fuse import calls
from tilery._fuse.decorator import fuse
from tilery._transforms.recording import Function, Recorded, fused_like
from tilery._transforms.trees import Tree, describe, device_in, is_array, is_numeric


def grad(fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Function:
    """A function that gives the gradient of `fun`, whose result is a real number.

    It is taken with respect to the argument `argnums`, or is a tuple for several. Each may nest
    arrays and floats in tuples, lists, dicts and dataclasses. With `has_aux`, `fun` gives a pair,
    whose second part is passed on beside the gradient.
    """

    def gradient(*args: Any, **kwargs: Any) -> Any:
        _, other, gradients = _gradients(fun, argnums, has_aux, args, kwargs)
        return (gradients, other) if has_aux else gradients

    return fused_like(fun, gradient)


def value_and_grad(
    fun: Function, argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Function:
    """As `grad`, but the new function gives the result of `fun` and the gradient."""

    def both(*args: Any, **kwargs: Any) -> Any:
        value, other, gradients = _gradients(fun, argnums, has_aux, args, kwargs)
        return (value, other) if has_aux else value, gradients

    return fused_like(fun, both)


def jvp(
    fun: Function, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """`fun(*primals)`, and its derivative along `tangents`; with `has_aux`, also that part."""
    for name, given in ("primals", primals), ("tangents", tangents):
        if not isinstance(given, (tuple, list)):
            raise TypeError(f"jvp: {name} must be a tuple or a list, not {describe(given)}")

    def forward(primals: Sequence[Any], tangents: Sequence[Any]) -> tuple[Any, ...]:
        given, device = Tree(primals), device_in((primals, tangents))
        recorded = Recorded("jvp", lambda args: fun(*args), given, device, has_aux)
        tensors = given.tensors(device)
        directions = given.tensors_in(tangents, "jvp: tangents", tensors)
        values, found = _core._jvp(recorded, tensors, directions, recorded.count_auxiliary)
        value, other = recorded.parts(values)
        return (value, recorded.result.with_arrays(found), other)[: 3 if has_aux else 2]

    return tuple(fused_like(fun, forward)(primals, tangents))


def vjp(fun: Function, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and its pullback; with `has_aux`, also its second part.

    The pullback takes a cotangent that is like the result, and gives a tuple like `primals`.
    """
    pullbacks: list[Callable[[Any, Any], Any]] = []

    def forward(*primals: Any) -> tuple[Any, Any]:
        given, device = Tree(primals), device_in(primals)
        recorded = Recorded("vjp", lambda args: fun(*args), given, device, has_aux)
        values, back, residuals = _core._vjp(
            recorded, given.tensors(device), recorded.count_auxiliary
        )
        results = values[: len(recorded.result.leaves)]
        like = _torch.apart(lambda: list(map(_core.zeros_like, results)))
        forms, call = (given.blank(), recorded.result.blank()), calls.current(None)
        if call and not call.is_joined and (tape := _torch.tape.get()):
            pullbacks.append(_torchs_pullback(_torch.apart(tape.kept, back, like), *forms, like))
        else:
            pullbacks.append(_pullback(back, residuals, *forms, like))
        return recorded.parts(values)

    value, other = fused_like(fun, forward)(*primals)
    # An argument tells whose arrays the pullback gives, even for a cotangent that is a float.
    pullback = functools.partial(pullbacks[0], Tree(primals, is_array).leaves[:1])
    return (value, pullback, other)[: 3 if has_aux else 2]


def _pullback(
    back: Function, residuals: list[Tensor], primals: Tree, result: Tree, like: list[Tensor]
) -> Function:
    def pullback(_: Any, cotangent: Any) -> Any:
        return primals.with_arrays(back(result.tensors_in(cotangent, "vjp: cotangent", like)))

    # While tensors stand for them, they keep their values, whatever is written to an argument.
    vars(pullback)["residuals"] = residuals
    return fuse(pullback)


def _torchs_pullback(back: Function, primals: Tree, result: Tree, like: list[Tensor]) -> Function:
    """For a call that takes part in autograd, as this then does too."""

    def fitted(_: Any, cotangent: Any) -> list[Tensor]:
        tensors = result.tensors_in(cotangent, "vjp: cotangent", like)
        return _torch.apart(lambda: list(map(_cotangent_like, tensors, like)))

    def pullback(example: Any, cotangent: Any) -> Any:
        arrays = fuse(fitted)(example, cotangent)
        is_fused = Tensor in map(type, arrays)
        found = (
            _torch.apart(_handover.run_in_torch, back, [arrays], {}) if is_fused else back(arrays)
        )
        return primals.with_leaves(found)

    return pullback


def _cotangent_like(given: Tensor, x: Tensor) -> Tensor:
    if given.shape != x.shape:
        raise ValueError(f"vjp: a cotangent has shape {given.shape}, but its value has {x.shape}")
    return _core.astype(given, x.dtype)


def _gradients(
    fun: Function, argnums: Any, has_aux: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, Any, Any]:
    is_several = isinstance(argnums, Sequence)
    places = [_place(number, len(args)) for number in (argnums if is_several else [argnums])]
    if len(set(places)) < len(places):
        raise ValueError(f"grad: argnums {tuple(argnums)} names an argument twice")

    def loss(chosen: tuple[Any, ...]) -> Any:
        replaced = dict(zip(places, chosen, strict=True))
        value = fun(*(replaced.get(place, arg) for place, arg in enumerate(args)), **kwargs)
        is_pair = has_aux and isinstance(value, (tuple, list)) and len(value) == 2
        if not is_numeric(first := value[0] if is_pair else value) and is_pair == has_aux:
            raise TypeError(
                f"grad: the function must give one number, not {describe(first)}; pass other "
                "results on with has_aux=True"
            )
        return value

    given, device = Tree(tuple(args[place] for place in places)), device_in((args, kwargs))
    for place in places:
        if not Tree(args[place]).leaves and not isinstance(args[place], (tuple, list, dict)):
            raise TypeError(f"grad: argument {place} is {describe(args[place])}, with no array")
    recorded = Recorded("grad", loss, given, device, has_aux)
    values, found = _core._gradients(recorded, given.tensors(device))
    gradients = given.with_arrays(found)
    return *recorded.parts(values), gradients if is_several else gradients[0]


def _place(number: int, count: int) -> int:
    if not -count <= number < count:
        raise TypeError(f"grad: argnums has {number}, for a call with {count} positional arguments")
    return number % count
