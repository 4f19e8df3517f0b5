"""Finds the translation of each of PyTorch's functions, and calls it.

A translation gets tensors and plain numbers, and runs with the dialect off. If it raises, PyTorch
gets the call, and has a result or an error of its own.
"""

import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from tilery import _arrays, _core, _handover, _operands
from tilery._core import Device, DType, Tensor
from tilery._fuse.nesting import leaves_of
from tilery._torch import (
    algebra,
    apart,
    creation,
    elementwise,
    indexing,
    layers,
    reductions,
    spoken,
    taken,
    tape,
    views,
    writes,
)
from tilery._torch.operands import (
    DTYPES,
    INEXACT,
    Function,
    are_ordinary,
    like_operands,
    require,
    row_major,
)

_REFUSALS = TypeError, ValueError, LookupError, AttributeError, OverflowError, BufferError
_PLAIN = frozenset(
    {Tensor, int, float, bool, complex, str, type(None), torch.dtype, torch.Size, DType, Device}
)
# PyTorch takes these for its own.
_NUMPY_KEYWORDS = {"axis": "dim", "keepdims": "keepdim"}

_OF_WEIGHTS = [
    *"addmm addmv bmm gather index_select matmul mm mv".split(),
    *(f"nn.functional.{name}" for name in "conv1d conv2d conv3d embedding linear".split()),
]

#: Other names of a function, with the same parameters.
_ALIASES = {
    **{name: f"arc{name[1:]}" for name in "acos acosh asin asinh atan atan2 atanh".split()},
    **{
        name: f"special.{name}"
        for name in "erf erfc exp2 expm1 i0 log1p logit logsumexp polygamma sinc xlogy".split()
    },
    "abs": "absolute",
    "cat": "concat concatenate",
    "clamp": "clip",
    "digamma": "special.digamma special.psi",
    "divide": "div true_divide",
    "greater": "gt",
    "greater_equal": "ge",
    "igamma": "special.gammainc",
    "igammac": "special.gammaincc",
    "less": "lt",
    "less_equal": "le",
    "lgamma": "special.gammaln",
    "linalg.cholesky": "cholesky",
    "linalg.det": "det",
    "linalg.inv": "inverse",
    "linalg.matrix_power": "matrix_power",
    "log_softmax": "special.log_softmax nn.functional.log_softmax",
    "matmul": "linalg.matmul",
    "multiply": "mul",
    "negative": "neg",
    "not_equal": "ne",
    "outer": "ger",
    "relu": "nn.functional.relu",
    "round": "special.round",
    "sigmoid": "special.expit",
    "softmax": "special.softmax nn.functional.softmax",
    "special.i1": "special.modified_bessel_i1",
    "subtract": "sub",
    "trapezoid": "trapz",
    "trunc": "fix",
    "vstack": "row_stack",
}


def _names_of(name: str) -> list[str]:
    return [name, *_ALIASES.get(name, "").split()]


def is_for_another_class(types: Sequence[type]) -> bool:
    """Whether a class has the hook too. PyTorch's own subclasses expect its tensors instead."""
    return any(kind is not Tensor and not issubclass(kind, torch.Tensor) for kind in types)


def handed_over(function: Function) -> Function:
    return lambda *args, **kwargs: apart(_handover.run_in_torch, function, args, kwargs)


def operand(value: Any) -> Any:
    """An argument as translations take it. To PyTorch, NumPy's scalars are plain numbers."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is tuple or kind is list:
        return kind(map(operand, value))
    if isinstance(value, np.generic):
        return value.item()
    require(_operands.is_plain(kind))
    if isinstance(value, torch.Tensor):
        require(value.layout == torch.strided)
        if value.requires_grad and torch.is_grad_enabled():
            if type(value := taken(value)) is Tensor:
                return value
            require(not value.requires_grad)
        if value.is_cpu and value.dtype is not torch.bfloat16:
            # DLPack takes many times as long.
            return _core.astype(value.numpy(force=True), DTYPES[value.dtype])
    if isinstance(value, (torch.Tensor, np.ndarray)):
        return _arrays.asarray(value)
    return next((plain(value) for plain in (int, float) if isinstance(value, plain)), value)


def _options(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    options = {_NUMPY_KEYWORDS.get(name, name): value for name, value in kwargs.items()}
    require(len(options) == len(kwargs))
    return options


def has_gradient(x: Any) -> bool:
    """In PyTorch's graph, which the call is to join."""
    own = tape.get()
    is_recorded = own is not None and own.core.is_innermost() and torch.is_grad_enabled()
    return bool(is_recorded and (own.core.varies(x) if type(x) is Tensor else x.requires_grad))


def _loses_gradient(result: Any, args: Sequence[Any]) -> bool:
    """A tensor without elements is a constant. PyTorch's passes zeros back."""
    parts = result if isinstance(result, (tuple, list)) else (result,)
    if not any(type(x) is Tensor and x.size == 0 and x.dtype in INEXACT for x in parts):
        return False
    return any(has_gradient(x) for x in leaves_of(args) if type(x) is Tensor or torch.is_tensor(x))


def route(function: Function, attempt: Function) -> Function:
    """What is called in the place of `function`: `attempt(args, kwargs)`, or else PyTorch."""

    def call(*args: Any, **kwargs: Any) -> Any:
        token = spoken.set(None)
        try:
            try:
                result = attempt(args, kwargs)
                if tape.get() is None or not _loses_gradient(result, args):
                    return result
            except _REFUSALS:
                pass
            return _handover.run_in_torch(function, args, kwargs)
        finally:
            spoken.reset(token)

    return call


_is_autocasting = torch._C._is_any_autocast_enabled


def _computing(translation: Function, lay_out: Function | None) -> Function:
    """For a function whose results are new."""

    def attempt(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        require(not _is_autocasting())
        values = args if _PLAIN.issuperset(map(type, args)) else operand(args)
        if not kwargs:
            out, result = None, translation(*values)
        else:
            options = _options(kwargs)
            out = args[0] if options.pop("inplace", False) else options.pop("out", None)
            options = {name: operand(value) for name, value in options.items()}
            result = translation(*values, **options)
            values = (*values, *options.values())
        result = lay_out(result, values) if lay_out else result
        return result if out is None else writes.write_out(out, result, values)

    return attempt


def _borrowing(attempt: Function) -> Function:
    """For a function of weights, whose copy may take longer than the function does.

    A large tensor of PyTorch's is read where it lies, and so at once, before it can change.
    """

    def borrowing(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if _PLAIN.issuperset(map(type, args)) or not any(map(_is_large, args)) or "out" in kwargs:
            return attempt(args, kwargs)
        result = attempt(tuple(_arrays.borrow(x) if _is_large(x) else x for x in args), kwargs)
        _core.eval(result)
        return result

    return borrowing


def _is_large(value: Any) -> bool:
    is_large = type(value) in (torch.Tensor, torch.nn.Parameter) and value.numel() > 2**16
    # What is recorded cannot be evaluated at once.
    return is_large and not _core._is_capturing()


def _updating(translation: Function) -> Function:
    """For the in-place form of a function."""

    def attempt(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        require(type(args[0]) is Tensor)
        values = args if _PLAIN.issuperset(map(type, args)) else operand(args)
        if not kwargs:
            return writes.write(args[0], translation(*values), values)
        options = {name: operand(value) for name, value in _options(kwargs).items()}
        return writes.write(args[0], translation(*values, **options), (*values, *options.values()))

    return attempt


def _sharing(translation: Function, reads_others: bool = False) -> Function:
    """For a function that may write to its first tensor or give a view of it."""

    def attempt(args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if reads_others:
            require(type(args[0]) is Tensor)
            args, kwargs = operand(args), {name: operand(x) for name, x in kwargs.items()}
        return translation(*args, **_options(kwargs)) if kwargs else translation(*args)

    return attempt


def _attempts() -> Iterator[tuple[str, Function]]:
    """A name without `Tensor.` stands for the method too. Of two attempts the later counts."""
    modules = reductions, indexing, algebra, layers
    groups: list[tuple[dict[str, Function], Function | None]] = [
        (elementwise.FUNCTIONS | layers.ELEMENTWISE, like_operands),
        *((module.FUNCTIONS, row_major) for module in modules),
        *((module.LAID_OUT, None) for module in modules),
    ]
    for translations, lay_out in groups:
        for name, translation in translations.items():
            for alias in _names_of(name):
                yield alias, _computing(translation, lay_out)
                yield f"{alias}_", _updating(translation)
    for name, translation in (views.FUNCTIONS | creation.FUNCTIONS).items():
        yield name, _sharing(translation)
    for name, view in views.REBINDING.items():
        yield f"{name}_", _sharing(writes.rebinding(view))
    for name, translation in writes.FUNCTIONS.items():
        yield name, _sharing(translation, reads_others=True)


_ATTEMPTS = dict(_attempts())
_ATTEMPTS |= {name: _borrowing(_ATTEMPTS[name]) for name in _OF_WEIGHTS}

ROUTES: dict[Function, Function] = {
    function: route(function, attempt)
    for name, attempt in _ATTEMPTS.items()
    for _, function in views.named(name)
}


def _with_shortcut(route: Function, function: Function) -> Function:
    """Most of a small call's time would go to deciding that there is nothing to translate."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if not kwargs and are_ordinary(args):
            try:
                return function(*args)
            except _REFUSALS:
                pass
        return route(*args, **kwargs)

    return call


ROUTES |= {
    theirs: _with_shortcut(ROUTES[theirs], ours)
    for name, ours in elementwise.COMMON.items()
    for alias in _names_of(name)
    for _, theirs in views.named(alias)
}


def _sparing_counts(route: Function) -> Function:
    """An elementwise function of `x[mask]` need not know how many elements that has."""

    def call(*args: Any, **kwargs: Any) -> Any:
        result = None if kwargs else _core._on_uncounted(route, args)
        return route(*args, **kwargs) if result is None else result

    return call


ROUTES |= {
    theirs: _sparing_counts(ROUTES[theirs])
    for name in elementwise.FUNCTIONS
    for alias in _names_of(name)
    for _, theirs in views.named(alias)
}


def of_operator(name: str, function_name: str) -> Function:
    """The route of the operator `__name__`, which means what a function does."""
    return route(getattr(operator, f"__{name}__"), _ATTEMPTS[function_name])


def _where(*args: Any, **kwargs: Any) -> Any:
    if len(args) + len(kwargs) == 1:
        return ROUTES[torch.nonzero](*args, *kwargs.values(), as_tuple=True)
    return _choose(*args, **kwargs)


_choose = ROUTES[torch.where]
ROUTES[torch.where] = _where
ROUTES[torch.Tensor.where] = lambda input, condition, other: _choose(condition, input, other)


def _for_each(function: Function, each: Function) -> Function:
    """The route of a function of lists. Items are routed one by one, so none is done twice."""
    route_of_item = ROUTES[each]

    def call(*args: Any, **kwargs: Any) -> Any:
        lists = [arg for arg in (*args, *kwargs.values()) if isinstance(arg, (tuple, list))]
        # The factors of `addcmul` and `addcdiv` come fourth, and may come as one tensor.
        factors = args[3:]
        if (
            len(set(map(len, lists))) != 1
            or not lists[0]
            or any(hasattr(x, "shape") for x in factors)
        ):
            return handed_over(function)(*args, **kwargs)
        args, kwargs = args[:3], dict(zip(["value"], factors, strict=False), **kwargs)
        results = [
            route_of_item(
                *(_item(arg, i) for arg in args),
                **{name: _item(arg, i) for name, arg in kwargs.items()},
            )
            for i in range(len(lists[0]))
        ]
        return args[0] if function.__name__.endswith("_") else tuple(results)

    return call


def _item(arg: Any, i: int) -> Any:
    return arg[i] if isinstance(arg, (tuple, list)) else arg


def _routes_of_lists() -> Iterator[tuple[Function, Function]]:
    renamed = {"maximum": "clamp_min", "minimum": "clamp_max", "norm": "linalg.vector_norm"}
    for name in filter(lambda name: name.startswith("_foreach_"), dir(torch)):
        stem = name.removeprefix("_foreach_").removesuffix("_")
        for _, each in views.named(renamed.get(stem, stem) + "_" * name.endswith("_"))[:1]:
            if each in ROUTES:
                yield getattr(torch, name), _for_each(getattr(torch, name), each)


ROUTES.update(_routes_of_lists())
