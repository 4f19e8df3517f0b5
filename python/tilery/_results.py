"""Turns the tensors that a fused call leaves, in its result and its arguments, into arrays."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np

from tilery import _arrays, _nesting
from tilery._core import Tensor
from tilery._loan import Loan
from tilery._nesting import Nest

_FLAT = _nesting.ATOMS | {Tensor, np.ndarray}
#: So many objects are searched even if no tensor is missing, as one may be stored in two places.
_OBJECTS_ALWAYS_SEARCHED = 32


def finish(loan: Loan, returned: list[Any], changes: "Changes | None", out: Any = None) -> Any:
    """Ends the loan. It takes the result out of `returned`: a tensor's holder may cost a copy."""
    if out is not None:
        tensors = list(_values_in(returned.pop()))
        returned.append(None)
    elif type(returned[0]) is Tensor and changes is None:
        return loan.end(returned)[0]
    kind = type(returned[0])
    items = list(returned[0]) if issubclass(kind, tuple) else returned
    if not _FLAT.issuperset(map(type, items)) or (items is not returned and kind.__dictoffset__):
        return (changes or Changes([])).apply(loan, [], returned)[-1]

    positions = [at for at, item in enumerate(items) if type(item) is Tensor]
    if out is None:
        tensors = [items[at] for at in positions]
    items = [None if type(item) is Tensor else item for item in items]
    returned.clear()
    arrays = loan.end(tensors, out) if changes is None else changes.apply(loan, tensors, [], out)
    for at, array in zip(positions, arrays, strict=False):
        items[at] = array
    if out is not None:
        return out
    return _nesting.tuple_of(kind, items) if issubclass(kind, tuple) else items[0]


def _values_in(result: Any) -> Iterator[Tensor]:
    """In order, and also what another library has computed."""
    if type(result) is Tensor:
        yield result
    elif isinstance(result, np.generic) or hasattr(type(result), "__dlpack__"):
        yield _arrays.asarray(result)
    elif _nesting.is_xarrays(type(result)):
        yield from _values_in(
            result.data
            if hasattr(result, "variable") or not hasattr(result, "data_vars")
            else list(result.values())
        )
    elif _nesting.is_container(type(result)) or dataclasses.is_dataclass(type(result)):
        for item in _nesting.contents_of(result).values():
            yield from _values_in(item)


class _Left(Nest):
    def is_leaf(self, value: Any) -> bool:
        return type(value) is Tensor


class Changes:
    """What a function may have done to the containers and objects among its arguments."""

    def __init__(self, arguments: list[Any]) -> None:
        self._arguments = arguments
        self._nest = _Left()
        #: By the id of a tensor or a stand-in, what the caller gets for it.
        self._new: dict[int, Any] = {}
        self._lent: dict[int, Tensor] = {}
        #: Each stand-in for a container, with what that held when it was copied.
        self._copies: dict[int, tuple[Any, dict[Any, Any]]] = {}

    def add_array(self, tensor: Tensor, array: Any) -> None:
        self._lent[id(tensor)], self._new[id(tensor)] = tensor, array

    def add_container(self, copy: Any, original: Any, contents: dict[Any, Any]) -> None:
        self._copies[id(copy)], self._new[id(copy)] = (copy, contents), original

    def apply(
        self, loan: Loan, tensors: list[Tensor], returned: list[Any], out: Any = None
    ) -> list[Any]:
        """The arrays for `tensors`, which is emptied, and then what `returned` holds, with arrays.

        A tensor from before the call is the user's own, and becomes an array only in the result.
        """
        nest = self._nest
        nest.enter(returned)
        older = [key for key, x in nest.leaves.items() if not loan.made(x)]
        made = self._find_tensors(loan, {id(x) for x in tensors if loan.made(x)})
        arrays: list[Any] = []

        def deliver(results: list[Any]) -> None:
            arrays.extend(results)
            self._new.update(zip(made, results[count:], strict=False))
            self._put_back()

        try:
            if not made and not older:
                del nest
                self._put_back()
                return loan.end(tensors, out) + returned
            if out is not None:
                loan.end(tensors, out)
            count = len(tensors)
            tensors += map(nest.leaves.__getitem__, made + older)
            del nest
            loan.end(tensors, deliver=deliver)
        finally:
            self._put_back()
        if older:
            copies = dict(zip(older, arrays[count + len(made) :], strict=True))
            nest = _Left()
            nest.enter(returned)
            nest.copy_with(copies)
            returned = copies[id(returned)]
        return arrays[:count] + returned

    def _find_tensors(self, loan: Loan, known: set[int]) -> list[int]:
        """The ids of those that were made in the call. Objects are searched nearest first."""
        nest = self._nest
        nest.enter(*(copy for copy, _ in self._copies.values()))
        waiting, searched = [self._arguments], 0
        while True:
            made = [k for k, x in nest.leaves.items() if k not in self._lent and loan.made(x)]
            waiting += nest.objects.values()
            is_missing = loan.has_survivors(len(known.union(made, self._lent)))
            if not is_missing:
                waiting = [value for value in waiting if not _nesting.is_long(value)]
                searched += len(waiting)
            if not waiting or (not is_missing and searched > _OBJECTS_ALWAYS_SEARCHED):
                return made
            nest.enter(*waiting, passes_long=not is_missing)
            waiting = []

    def _put_back(self) -> None:
        """Changes the caller's containers, once, and lets go of the tensors."""
        nest, new = self._nest, self._new
        for key in dict.fromkeys([*self._copies, *nest.holders_of(new)]):
            container, old = nest.containers[key]
            if not isinstance(container, tuple):
                contents = nest.replaced_contents(key, new)
                if _nesting.is_xarrays(type(container)):  # It keeps a number in an array.
                    contents |= {
                        name: np.asarray(item)
                        for name, item in contents.items()
                        if isinstance(item, np.generic) and type(old[name]) is Tensor
                    }
                if key in self._copies:
                    container, old = new[key], self._copies[key][1]
                _nesting.store(container, old, contents)
        self._nest, self._new, self._lent, self._copies = _Left(), {}, {}, {}
