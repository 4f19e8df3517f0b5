"""Keeps `np.asarray(x)`, `np.zeros(...)` and their kin from ending fusion.

NumPy has no hook for these. So while a fused call runs, an instruction of its thread that looks one
up in order to call it gets a substitute. Every other lookup gets the original: those of other
threads, of compiled code, and of code that stores, compares or passes on what it has looked up.
"""

import importlib
import math
import operator
import sys
from collections.abc import Callable
from types import FrameType, SimpleNamespace, UnionType
from typing import Any

import numpy as np

from tilery import _arrays, _core, _dtypes, _handover
from tilery._core import DType, Tensor
from tilery._fuse import calls, exposure
from tilery._fuse.bytecode import Listing, Use, listing_of

Function = Callable[..., Any]

#: Up to so many elements an array gains nothing from being a tensor, unless it meets one.
_SMALL_SIZE = 2048


def install() -> None:
    watched = _core._watch_numpy(
        np, frozenset(_SUBSTITUTES), _substitute_for, _class_for, _buffer_for
    )
    watched.__reduce__ = lambda module: (importlib.import_module, (module.__name__,))


def _substitute_for(frame: FrameType, name: str) -> Any:
    listing = listing_of(frame.f_code)
    key = frame.f_lasti, name
    if key not in listing.findings:
        substitute = _SUBSTITUTES.get(name) or _taking_lists(name)
        is_needed = name not in _IMITATIONS or "output" in listing.keywords
        is_given = substitute and is_needed and _only_calls(listing, *key)
        listing.findings[key] = substitute if is_given else None
    return listing.findings[key]


def _only_calls(listing: Listing, offset: int, name: str) -> bool:
    """Whether the instruction is the lookup of `name`, and what it finds is only called."""
    names = ("random", "shuffle") if name == "random" else (name,)
    last = listing.step_at(offset) + len(names) - 1
    return any(
        use.last == last
        and use.names[1:][-len(names) :] == names
        and (name in _JOINS or listing.is_only_called(use))
        for use in listing.uses
    )


def _class_for(frame: FrameType, x: Tensor) -> type | None:
    """Makes `isinstance` take a tensor for what the plain function would have had."""
    if frame.f_globals.get("__name__") == "abc" and frame.f_back is not None:
        frame = frame.f_back
    listing = listing_of(frame.f_code)
    now = listing.step_at(frame.f_lasti)
    callee = listing.callees.get(now)
    call = calls.current(None)
    if _core._is_weak(x):
        step = listing.steps[now]
        is_asked = step.operation == "MATCH_CLASS" or step.argument == "__class__"
        is_asked = callee.names == ("isinstance",) if callee else is_asked
        return _dtypes.NUMBER_OF_KIND[_core._dtype_of(x).kind] if is_asked else None
    if call is not None and call.library == "torch" and callee is not None:
        return _class_for_torch(frame, listing, callee)
    if call is None or call.library != "numpy":
        return None
    if callee is not None and callee.names[-1] == "shuffle":
        return _class_to_shuffle(x)
    is_asked = (
        callee.names == ("isinstance",) if callee else listing.steps[now].operation == "MATCH_CLASS"
    )
    if not is_asked:
        return None
    if _core._is_scalar(x) and x.dtype in _DTYPE_OF:
        return _DTYPE_OF[x.dtype].type  # Compiled code takes it for a number too.
    is_safe = _is_own_code(call, frame) or exposure.allows_tensors(call, frame)
    return np.ndarray if is_safe else None


def _class_for_torch(frame: FrameType, listing: Listing, callee: Use) -> type | None:
    """PyTorch's C++ would take the answer for its own memory, so it must be sure not to hear it.

    That asks when a function of PyTorch is called, and for `isinstance(x, torch.FloatTensor)`.
    """
    torch = sys.modules["torch"]
    uses = [use for use in listing.uses if callee.last < use.first < callee.taker]
    values = [exposure.value_in(frame, use) for use in uses]
    groups = [value.__args__ if type(value) is UnionType else value for value in values]
    kinds = [kind for group in groups for kind in (group if type(group) is tuple else [group])]
    is_safe = (
        exposure.value_in(frame, callee) is isinstance
        and not any(use.is_called or use.scope == "computed" for use in uses[1:])
        and not any(type(kind) in (tuple, type(torch.FloatTensor)) for kind in kinds)
    )
    tensor_class: type = torch.Tensor
    return tensor_class if is_safe and any(kind is tensor_class for kind in kinds) else None


def _buffer_for(frame: FrameType, x: Tensor) -> Any:
    """For compiled routines. A conversion does better with `__array__`, which it tries next."""
    callee = listing_of(frame.f_code).callee_at(frame.f_lasti)
    if callee is None or callee.names[-1] in CONVERTERS or _core._is_scalar(x):
        return None
    if type(exposure.value_in(frame, callee)).__module__.startswith("numba."):
        importlib.import_module("tilery._numba")  # It asks for the buffer before the type.
    array = _handover.export_to_numpy(x)
    if not _core._is_writeable(x):
        array.flags.writeable = False
    return array


def _is_own_code(call: calls.Call, frame: FrameType) -> bool:
    """Code that converts what is no array does better to hear the truth."""
    is_own = frame.f_globals.get("__name__") == getattr(call.function, "__module__", None)
    return is_own and CONVERTERS.keys().isdisjoint(frame.f_code.co_names)


def _class_to_shuffle(x: Tensor) -> type:
    """A generator of NumPy's asks whether it is a sequence, and then swaps its items."""
    if x.ndim > 1:
        raise TypeError("shuffle would lose rows of a tensor; give it np.asarray(x), an alias")
    return list


def _shuffle(x: Any) -> None:
    if type(x) is Tensor:
        _handover.run_in_numpy(np.random.shuffle, (x,), {}, (x,))
    else:
        np.random.shuffle(x)


def _isscalar(element: Any) -> bool:
    return _core._is_scalar(element) if type(element) is Tensor else np.isscalar(element)


_DTYPES = _dtypes.FROM_NUMPY
_DTYPE_OF = {own: theirs for theirs, own in _DTYPES.items()}


def _dtype(dtype: Any) -> DType:
    return dtype if type(dtype) is DType else _DTYPES[np.dtype(dtype)]


def _in_order(x: Tensor, order: str) -> Tensor:
    """A copy. `order` is C or F."""
    return _core._copy(x, {"C": None, "F": tuple(range(x.ndim))[::-1]}[order])


def _is_in_order(x: Tensor, order: str) -> bool:
    return _core._is_row_major(x if order == "C" else x.T)


def _with_numbers(value: Any, depth: int = 0) -> Any:
    """Scalars in lists are read, together: a kernel that stacks them has a branch for each."""
    if type(value) not in (list, tuple) or depth > _core._max_rank:
        return value
    items, scalars = list(value), {}
    for place, item in enumerate(items):
        if type(item) in (list, tuple):
            items[place] = _with_numbers(item, depth + 1)
        elif type(item) is Tensor and _core._is_scalar(item):
            scalars[place] = item
    if len(scalars) > 1:
        _core.eval(*scalars.values())
    for place, item in scalars.items():
        items[place] = _arrays.numpy_number(item)
    return items


def _array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> Any:
    x: Tensor = _arrays.stacked(object, None if dtype is None else _dtype(dtype))
    if x.device.is_cuda or order not in (None, "K", "C", "F") or copy not in (None, True, False):
        return NotImplemented
    if order in ("C", "F") and (copy or not _is_in_order(x, order)):
        x = _in_order(x, order)
    elif _core._is_scalar(x):
        x = _core._copy(x)
    elif copy and x is object:
        x = _core.astype(x, x.dtype, copy=True)
    if copy is False and x is not object:
        return NotImplemented
    return x if x.ndim >= ndmin else x[(None,) * (ndmin - x.ndim)]


def _asarray(a: Any, dtype: Any = None, order: Any = None, *, copy: bool | None = None) -> Any:
    return _array(a, dtype, copy=copy, order=order)


def _require(a: Any, dtype: Any = None, requirements: Any = None) -> Any:
    letters = {requirement[0].upper() for requirement in requirements or ()}
    if not letters <= set("CFAWE") or letters >= set("CF"):
        return NotImplemented
    x = _array(a, dtype, copy=None, order=next(iter(letters & set("CF")), None))
    return _array(x) if "W" in letters and not _core._is_writeable(x) else x


def _cast_to(kind: type) -> Function:
    def cast(value: Any, /) -> Any:
        x = _array(value, kind, copy=None)
        return _core._scalar(x) if x is not NotImplemented and x.ndim == 0 else x

    return cast


#: For arguments with a tensor in the first place. Each gives a tensor, NotImplemented or an error.
CONVERTERS: dict[str, Function] = {
    "array": _array,
    "asarray": _asarray,
    "asanyarray": _asarray,
    "ascontiguousarray": lambda a, dtype=None: _array(a, dtype, copy=None, order="C", ndmin=1),
    "asfortranarray": lambda a, dtype=None: _array(a, dtype, copy=None, order="F", ndmin=1),
    "require": _require,
}
_CASTS = {dtype.name: _cast_to(dtype.type) for dtype in _DTYPES}


def _full(shape: Any, fill_value: Any, dtype: Any = None, order: str = "C") -> Any:
    value = _arrays.stacked(fill_value, None if dtype is None else _dtype(dtype))
    return _in_order(_core.broadcast_to(value, _shape(shape)), order)


def _filled_with(number: int) -> Function:
    def filled(shape: Any, dtype: Any = None, order: str = "C") -> Tensor:
        x = _core.full(_shape(shape), number, dtype=_dtype(dtype))
        return x if order == "C" and x.ndim else _in_order(x, order)

    return filled


def _shape(shape: Any) -> tuple[int, ...]:
    if type(shape) is int:
        return (shape,)
    is_sequence = isinstance(shape, (tuple, list)) or getattr(shape, "ndim", 0) > 0
    return tuple(map(operator.index, shape)) if is_sequence else (operator.index(shape),)


#: These make no array until one is needed.
CREATORS: dict[str, Function] = {
    "zeros": _filled_with(0),
    "empty": _filled_with(0),
    "ones": _filled_with(1),
    "full": _full,
    "ndarray": lambda shape, dtype=None, *, order="C": CREATORS["empty"](shape, dtype, order),
}
# NumPy makes these, to its own last bit. Small ranges are mostly counted through or used as
# indices, and coordinates are mostly broadcast into a grid.
_RANGES = ("arange", "indices")
_COORDINATES = ("linspace", "logspace", "geomspace")
_MATRICES = ("eye", "identity", "tri")
#: These give tensors by themselves, which SciPy's `output=` would take for a dtype.
_IMITATIONS = ("empty_like", "zeros_like")

#: Whatever Tilery refuses, NumPy has a result or an error of its own for.
_REFUSALS = (TypeError, ValueError, LookupError, OverflowError)


def _converting(name: str, convert: Function) -> Function:
    def substitute(*args: Any, **kwargs: Any) -> Any:
        call, original = calls.current(None), getattr(np, name)
        source = args[0] if args else kwargs.get("a", kwargs.get("object"))
        if call is None or not _arrays.holds_tensor(source):
            array = original(*args, **kwargs)
            is_new = name == "array" and type(source) is list and _core._is_capturing()
            return _adopted(array) if is_new and _is_wanted(array.size, True) else array
        if args and not _core._is_capturing():
            args = (source := _with_numbers(source), *args[1:])
        if not _arrays.holds_tensor(source):
            array = original(*args, **kwargs)
            return _adopted(array) if _is_wanted(array.size, False) else array
        if not exposure.allows_tensors(call, sys._getframe(1)):
            return original(*args, **kwargs)
        try:
            result = convert(*args, **kwargs)
        except _REFUSALS:
            result = NotImplemented
        return original(*args, **kwargs) if result is NotImplemented else result

    return substitute


def _adopted(array: Any) -> Any:
    """A tensor over a new array, if there can be one."""
    is_known = type(array) is np.ndarray and array.dtype in _DTYPES
    return _core._borrow(array, None, False, True) if is_known else array


def _is_wanted(size: int, is_filled_later: bool) -> bool:
    """For a substitute to ask, about a new array."""
    call = calls.current(None)
    if call is None:
        return False
    gains = size > _SMALL_SIZE or call.strict or (is_filled_later and call.has_tensors)
    gains = gains or call.is_transformed
    is_usual = gains and exposure.allows_tensors(call, sys._getframe(2), is_new=True)
    if not is_usual and not (call.watch and call.watch.adopts()):
        return False
    call.has_tensors = True
    return True


def _creating(name: str) -> Function:
    def substitute(*args: Any, **kwargs: Any) -> Any:
        try:
            if _is_wanted(math.prod(_shape(args[0] if args else kwargs["shape"])), True):
                return CREATORS[name](*args, **kwargs)
        except _REFUSALS:
            pass
        return getattr(np, name)(*args, **kwargs)

    return substitute


def _adopting(name: str) -> Function:
    def substitute(*args: Any, **kwargs: Any) -> Any:
        array = getattr(np, name)(*args, **kwargs)
        if type(array) is not np.ndarray:
            return array
        size = array.size ** (2 if name in _COORDINATES else 1)
        return _adopted(array) if _is_wanted(size, name in _MATRICES) else array

    return substitute


def _imitating(name: str) -> Function:
    """An array that compiled code is to fill must be a real one."""

    def substitute(*args: Any, **kwargs: Any) -> Any:
        call, frame = calls.current(None), sys._getframe(1)
        result = getattr(np, name)(*args, **kwargs)
        if type(result) is Tensor and call and not exposure.allows_tensors(call, frame):
            return np.array(_arrays.numpy_view(result))
        return result

    return substitute


class _Joining:
    """For `np.r_` and `np.c_`, which would read their pieces."""

    def __init__(self, name: str) -> None:
        self._original = getattr(np, name)
        self._join = _JOINS[name]

    def __getitem__(self, key: Any) -> Any:
        items = key if type(key) is tuple else (key,)
        is_needed = _core._is_capturing() and _arrays.holds_tensor(items)
        if not is_needed or any(type(item) is str for item in items):
            return self._original[key]
        pieces = list(map(_piece, items))
        dtype = _core.result_type(*pieces)
        return self._join([_arrays.stacked(x, dtype) for x in pieces])


def _piece(item: Any) -> Any:
    """A number stays one, since it promotes otherwise than an array."""
    if type(item) in (bool, int, float, complex):
        return item
    return _arrays.stacked(np.r_[item] if type(item) is slice else item, None)


_JOINS: dict[str, Function] = {
    "r_": lambda pieces: np.concatenate([np.atleast_1d(x) for x in pieces]),
    "c_": lambda pieces: np.concatenate(
        [x if x.ndim > 1 else x.reshape(-1, 1) for x in pieces], -1
    ),
}


#: Like a ufunc's operands, their first argument is one array, which NumPy would make of a list.
_OF_ONE_ARRAY = frozenset(
    "all amax amin any argmax argmin argsort average clip cumsum diag diff max mean median min "
    "nanmax nanmean nanmin nansum prod sort std sum var".split()
)


def _taking_lists(name: str) -> Function | _Joining | None:
    """Only in a capture, where the tensors in a list have no values for NumPy to read."""
    if name in _JOINS:
        return _Joining(name)
    original: Any = vars(np).get(name)
    if not (count := original.nin if type(original) is np.ufunc else name in _OF_ONE_ARRAY):
        return None

    def substitute(*args: Any, **kwargs: Any) -> Any:
        arrays = (_arrays.stacked(x, None) if _arrays.holds_tensor(x) else x for x in args[:count])
        return original(*arrays, *args[count:], **kwargs)

    return substitute


_SUBSTITUTES: dict[str, Any] = {
    **{name: _converting(name, convert) for name, convert in (CONVERTERS | _CASTS).items()},
    **{name: _creating(name) for name in CREATORS},
    **{name: _adopting(name) for name in _RANGES + _COORDINATES + _MATRICES},
    **{name: _imitating(name) for name in _IMITATIONS},
    "isscalar": _isscalar,
    "random": SimpleNamespace(shuffle=_shuffle),
}
