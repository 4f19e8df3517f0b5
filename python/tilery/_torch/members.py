"""Gives tensors the members of PyTorch's, while its dialect is spoken."""

import operator
from types import MethodType
from typing import Any, NoReturn

import torch

from tilery import _core
from tilery._core import Tensor
from tilery._fuse import calls
from tilery._torch import apart, arguments, routes, spoken, tape, views
from tilery._torch.operands import Function

#: They mean the same in both libraries, or the bindings ask the dialect.
_BOUND = "T mT imag real device dtype item ndim shape size tolist".split()
#: On the copy that PyTorch would get, they would have no effect or another answer.
_REFUSED = (
    "backward data_ptr is_set_to register_hook register_post_accumulate_grad_hook retain_grad "
    "set_ share_memory_ storage untyped_storage"
).split()


class _Member(property):
    def __call__(self, x: Tensor, /, *args: Any, **kwargs: Any) -> Any:
        """Lets a method be called on the class, as in `Tensor.sum(x)`."""
        return self.__get__(x)(*args, **kwargs)


def install() -> None:
    for name in dir(torch.Tensor):
        if not name.startswith("_") and name not in _BOUND:
            setattr(Tensor, name, _either(name, vars(Tensor).get(name)))


def _either(name: str, own: Any) -> property:
    """PyTorch's member in its dialect, and otherwise the tensor's `own`, if it has one."""
    is_spoken, is_method = spoken.get, callable(getattr(torch.Tensor, name))
    theirs = _method(name) if is_method else _attribute(name)

    def getter(x: Tensor) -> Any:
        if is_spoken(None):
            return MethodType(theirs, x) if is_method else theirs(x)
        if own is None:
            raise AttributeError(f"a tilery.Tensor has no attribute {name!r}")
        return own.__get__(x, Tensor)

    def setter(x: Tensor, value: Any) -> None:
        if is_spoken(None) and name in _SETTERS:
            _SETTERS[name](x, value)
        elif hasattr(own, "__set__"):
            own.__set__(x, value)
        else:
            raise AttributeError(f"the attribute {name!r} of a tilery.Tensor cannot be set")

    return _Member(getter, setter)


def _method(name: str) -> Function:
    theirs = getattr(torch.Tensor, name)
    return _METHODS.get(name) or routes.ROUTES.get(theirs) or routes.handed_over(theirs)


def _attribute(name: str) -> Function:
    """Most are the same for a stand-in."""
    ask = views.asking(operator.attrgetter(name))
    return _ATTRIBUTES.get(name, lambda x: apart(ask, x))


def _refusing(name: str) -> Function:
    def refuse(*args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(
            f"fuse: {name} needs PyTorch's own tensor, with its memory and its gradients; "
            "call it outside the fused function"
        )

    return refuse


def _argument(x: Tensor) -> Any:
    """The caller's tensor, if `x` stands for one."""
    lent = (array for array, tensor in arguments.get() if tensor is x)
    return next((array for array in lent if isinstance(array, torch.Tensor)), None)


def _requires_grad(x: Tensor) -> bool:
    if (recording := tape.get()) is not None:
        return bool(recording.core.varies(x))
    return getattr(_argument(x), "requires_grad", False)


def _in_graph(name: str, default: Any) -> Function:
    """An attribute that tells of a tensor's place in PyTorch's graph."""

    def get(x: Tensor) -> Any:
        if not _requires_grad(x):
            return default
        call = calls.current(None)
        if _argument(x) is None or (call and call.watch) or _core._Tape.was_written(x):
            _refusing(name)()
        return getattr(_argument(x), name)

    return get


def _requires_grad_(x: Tensor, requires_grad: bool = True) -> Tensor:
    if requires_grad != _requires_grad(x):
        _refusing("a change of requires_grad")()
    return x


def _tell_of_gradient(x: Tensor, is_read: bool) -> None:
    call = calls.current(None)
    if call is not None and call.watch and _argument(x) is not None:
        call.watch.before_gradient(is_read)


def _grad(x: Tensor) -> Any:
    """It may be an argument too."""
    _tell_of_gradient(x, True)
    grad = getattr(_argument(x), "grad", None)
    return next((tensor for array, tensor in arguments.get() if array is grad), grad)


def _set_grad(x: Tensor, grad: Any) -> None:
    _tell_of_gradient(x, False)
    if (array := _argument(x)) is not None and type(grad) is not Tensor:
        array.grad = grad
    elif grad is not None:
        _refusing("setting grad")()


def _set_data(x: Tensor, data: Any) -> None:
    if type(data) is Tensor and _core._Tape.is_detached_from(data, x):
        return  # This ends `x.data += y`.
    if tape.get() is not None and _requires_grad(x):
        _refusing("setting data")()
    _core._rebind(x, _core._Tape.detached(apart(routes.operand, data)))


def _as_operator(name: str, operate: Function) -> Function:
    """The bindings do the small ones of these without Python."""
    route = routes.ROUTES[getattr(torch.Tensor, name)]
    return lambda *args, **kwargs: route(*args, **kwargs) if kwargs else operate(*args)


_METHODS: dict[str, Function] = {
    **{name: _refusing(name) for name in _REFUSED},
    "requires_grad_": _requires_grad_,
    "add_": _as_operator("add_", operator.iadd),
    "sub_": _as_operator("sub_", operator.isub),
    "mul_": _as_operator("mul_", operator.imul),
    "div_": _as_operator("div_", operator.itruediv),
}
_ATTRIBUTES: dict[str, Function] = {
    "H": lambda x: _method("conj")(_method("t")(x)),
    "mH": _method("adjoint"),
    "data": _method("detach"),
    "grad": _grad,
    "is_cpu": lambda x: not _core._device_of(x).is_cuda,
    "is_cuda": lambda x: _core._device_of(x).is_cuda,
    "is_meta": lambda x: False,
    "grad_fn": _in_graph("grad_fn", None),
    "is_leaf": _in_graph("is_leaf", True),
    "requires_grad": _requires_grad,
}
_SETTERS: dict[str, Function] = {
    "data": _set_data,
    "grad": _set_grad,
    "requires_grad": _requires_grad_,
}
