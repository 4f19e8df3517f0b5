"""Running a function of foreign arrays as fused kernels."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

import numpy as np

from tilery import _aliases, _calls, _core, _nesting, _results, _torch
from tilery._arguments import Arguments
from tilery._calls import Call
from tilery._core import Tensor
from tilery._loan import Loan

Function = Callable[..., Any]

_USUAL_ARGUMENTS = _nesting.ATOMS | {np.ndarray, np.float32, np.float64, np.int32, np.int64}
_RUNS_LATER = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


@overload
def fuse(function: Function, /, *, strict: bool = False) -> Function: ...
@overload
def fuse(*, strict: bool = False) -> Callable[[Function], Function]: ...
def fuse(function: Any = None, /, *, strict: bool = False) -> Any:
    """Makes a function of NumPy, PyTorch, CuPy or JAX arrays run as fused kernels.

    Each array among the arguments is borrowed for the call, and reaches `function` as a Tensor.
    The tensors in its result are evaluated together and become arrays of the arguments' library.
    Both may be nested in tuples, lists, dicts, dataclasses and xarray's objects. What the function
    does to its arguments reaches the caller's.

    Another library runs what Tilery cannot. With `strict`, that is a RuntimeError instead.
    With `out=`, an array or one for each result, results are written there and `out` is returned,
    unless `function` has a parameter of that name.
    Given only tensors, or called by another fused function with any, it returns pending tensors.
    """
    if function is None:
        return functools.partial(fuse, strict=strict)
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(fuse(function.__func__, strict=strict))
    if not callable(function):
        raise TypeError(f"fuse: expected a function, not {type(function).__name__}")
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is not None and code.co_flags & _RUNS_LATER:
        # Its body runs after the call, when nothing can be borrowed any more.
        if strict:
            raise TypeError(
                f"fuse: {code.co_name} is a generator or coroutine, and cannot be fused"
            )
        return function
    count = 0 if code is None else code.co_argcount + code.co_kwonlyargcount
    takes_out = code is not None and "out" in code.co_varnames[:count]
    reach: _aliases.Reach | None = None

    # `_exposure` knows the frames of a call by this name.
    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        nonlocal reach
        if reach is None:  # Not before the globals that it names exist.
            reach = _aliases.Reach(function)
        call = Call(function, strict, reach.allows_buffers)
        if not (kwargs or reach.owners or call.outer) and _USUAL_ARGUMENTS.issuperset(
            map(type, args)
        ):
            if arrays := {id(value): value for value in args if type(value) is np.ndarray}:
                return _call_with_arrays(call, args, arrays, reach)
        out = None if takes_out else kwargs.pop("out", None)
        return _call(call, Arguments(args, kwargs, reach), out)

    return fused


def _call_with_arrays(
    call: Call, args: tuple[Any, ...], arrays: dict[int, Any], reach: _aliases.Reach
) -> Any:
    """`_call` without containers. A warm call on small arrays is mostly overhead."""
    loan, returned = Loan(), [None]
    try:
        tensors = loan.lend(list(arrays.values()))
        if reach.variables:
            call.exports = _aliases.export_overlapping(arrays.values(), tensors, reach.search(()))
        if len(tensors) < len(args):
            lent = dict(zip(arrays, tensors, strict=True))
            tensors = [lent.get(id(value), value) for value in args]
            del lent
        loan.library = "numpy"
        returned[0] = _core._run_as(call, True, call.has_buffers, call.function, tensors, {})
        del tensors
        call.end()
    except BaseException:
        loan.end([])
        raise
    return _results.finish(loan, returned, None)


def _call(call: Call, arguments: Arguments, out: Any) -> Any:
    outer = call.outer
    # Its caller is fused and wants tensors, so it keeps its arrays as it would undecorated.
    if outer is not None and out is None and (arguments.has_tensors or not arguments.arrays):
        call.is_joined, call.library, call.has_tensors = True, outer.library, outer.has_tensors
        try:
            return _run(call, None, *arguments.given)
        finally:
            outer.has_tensors |= call.has_tensors
    loan, returned = Loan(), [None]
    try:
        given = arguments.lend(loan, call)
        call.library = loan.library or "numpy"
        call.has_tensors = loan.library is not None or arguments.has_tensors
        returned[0] = _run(call, loan, *given)
    except BaseException:
        loan.library = call.library
        _results.finish(loan, returned, arguments.changes())
        raise
    del given
    if loan.library is None and out is None and (arguments.has_tensors or not call.has_tensors):
        loan.close()
        for value in _nesting.leaves_of(returned) if call.handovers else ():
            if type(value) is Tensor:
                _calls.note_result(value, call.handovers)
        return returned[0]
    loan.library = call.library
    return _results.finish(loan, returned, arguments.changes(), out)


def _run(call: Call, loan: Loan | None, args: Any, kwargs: dict[str, Any]) -> Any:
    order = call, call.library == "numpy", call.has_buffers, call.function, args, kwargs
    if loan is None:
        result = _core._run_as(*order)
    elif call.library == "torch":
        result = _torch.call_as_torch(_core._run_as, order, {}, loan.pairs())
    else:
        result = _torch.apart(_core._run_as, *order)
    call.end()
    return result
