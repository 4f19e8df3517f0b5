"""Running a function of foreign arrays as fused kernels."""

import functools
import inspect
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np

from tilery import _core, _torch
from tilery._core import Tensor
from tilery._fuse import aliases, calls, nesting, results
from tilery._fuse.arguments import Arguments
from tilery._fuse.calls import Call
from tilery._loan import Loan

Function = Callable[..., Any]
#: Arrays, each with the tensor that stands for it.
Pairs = Sequence[tuple[Any, Tensor]]

_FAILED_MATRIX = re.compile(r"\w+: (the matrix |matrix \[)")
_NUMPYS = frozenset({np.ndarray})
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
    has_own_out = takes_out(function)
    reach: aliases.Reach | None = None

    # `exposure` knows the frames of a call by this name.
    @functools.wraps(function)
    def fused(*args: Any, **kwargs: Any) -> Any:
        nonlocal reach
        if reach is None:  # Not before the globals that it names exist.
            reach = aliases.Reach(function)
        out = kwargs.pop("out", None) if kwargs and not has_own_out else None
        call = Call(function, strict, reach.allows_buffers)
        arguments = Arguments((*args, *kwargs.values()) if kwargs else args, reach)
        if call.outer and out is None and (arguments.has_tensors or not arguments.arrays):
            return _join(call, call.outer, args, kwargs)
        obstacle, needs_tape = arguments.obstacle(reach), False
        if sys.modules.get("torch") and not _NUMPYS.issuperset(
            map(type, arguments.arrays.values())
        ):
            if call.outer and out is None and _torch.tape.get():
                return _join(call, call.outer, args, kwargs)
            obstacle, needs_tape = _torch.of_autograd("loans").judged(arguments, reach)
        if out is None and obstacle:
            calls.permit_handover(obstacle, call)
            calls.count_handover(obstacle)
            return function(*args, **kwargs)
        loan = _torch.of_autograd("loans").TapeLoan(arguments.reached) if needs_tape else Loan()
        returned = [None]
        try:
            try:
                returned[0] = _run(call, loan, arguments, kwargs, reach)
            except BaseException as error:
                loan.library = call.library
                results.finish(loan, returned, arguments.changes(loan, returned[0]))
                if not isinstance(error, RuntimeError):
                    call.end()  # A library may have put an error of its own in a refusal's place.
                raise
            if loan.library is None:
                if out is None and (arguments.has_tensors or not call.has_tensors):
                    loan.raise_late_errors()
                    return _left_pending(call, returned[0])
                loan.library = call.library
            return results.finish(loan, returned, arguments.changes(loan, returned[0]), out)
        except ValueError as error:
            if _FAILED_MATRIX.match(str(error)) and type(error) is ValueError:
                _raise_as_library(error, call)
            raise
        finally:
            loan.close()  # Ctrl-C may have come before the loan's own end.

    return fused


def takes_out(function: Function) -> bool:
    code = getattr(inspect.unwrap(function), "__code__", None)
    count = 0 if code is None else code.co_argcount + code.co_kwonlyargcount
    return code is not None and "out" in code.co_varnames[:count]


def run_captured(call: Call, library: str, pairs: Pairs, args: Any, kwargs: dict[str, Any]) -> Any:
    """Runs a function whose tensors stand for arrays of `library`. `exposure` knows this name."""
    loan = Loan()
    try:
        loan.follow_rules_of(library)
        call.library = "numpy" if library == "tilery" else library
        call.poses_as_numpy = library == "numpy"
        return _call_in_dialect(call, pairs, args, kwargs)
    finally:
        loan.close()


def _run(
    call: Call, loan: Loan, arguments: Arguments, keywords: dict[str, Any], reach: aliases.Reach
) -> Any:
    values = arguments.lend(loan, call)
    if keywords:
        count = len(values) - len(keywords)
        values, keywords = values[:count], dict(zip(keywords, values[count:], strict=True))
    if loan.library is None:
        call.has_tensors = arguments.has_tensors
    else:
        call.library = loan.library
    call.poses_as_numpy = call.library == "numpy" and not arguments.has_tensors
    if call.library != "torch":
        return _call_in_dialect(call, (), values, keywords)
    if not reach.lists_for_torch:
        return _call_in_dialect(call, loan.pairs(), values, keywords)
    from tilery._torch.capture import Factories  # It costs each of PyTorch's functions some time.

    with Factories():
        return _call_in_dialect(call, loan.pairs(), values, keywords)


def _call_in_dialect(call: Call, pairs: Pairs, values: Any, keywords: dict[str, Any]) -> Any:
    order = call, call.library == "numpy", call.has_buffers, call.function, values, keywords
    if call.library == "torch":
        result = _torch.call_as_torch(_core._run_as, order, {}, pairs)
    else:
        result = _torch.apart(_core._run_as, *order) if call.outer else _core._run_as(*order)
    call.end()
    return result


def _join(call: Call, outer: Call, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The caller is fused and wants tensors, so nothing is lent or evaluated."""
    call.is_joined, call.library, call.has_tensors = True, outer.library, outer.has_tensors
    call.poses_as_numpy, is_numpy = outer.poses_as_numpy, call.library == "numpy"
    try:
        result = _core._run_as(call, is_numpy, call.has_buffers, call.function, args, kwargs)
    finally:
        outer.has_tensors |= call.has_tensors
    call.end()
    return result


def _raise_as_library(error: ValueError, call: Call) -> None:
    """An error that has waited comes too late for the library to raise its own."""
    if call.library == "torch":
        raise sys.modules["torch"].linalg.LinAlgError(str(error)) from error
    if call.poses_as_numpy:
        raise np.linalg.LinAlgError(str(error)) from error


def _left_pending(call: Call, result: Any) -> Any:
    for value in nesting.leaves_of(result) if call.handovers else ():
        if type(value) is Tensor:
            calls.note_result(value, call.handovers)
    return result
