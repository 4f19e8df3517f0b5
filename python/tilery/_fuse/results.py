"""Turns the tensors that a fused call leaves, in its result and its arguments, into arrays."""

import itertools
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from tilery import _arrays, _core
from tilery._core import Tensor
from tilery._fuse import nesting
from tilery._fuse.nesting import ARRAY, CONTAINER, TENSOR, Nest, role_of
from tilery._loan import Loan

#: So many objects are searched even if no tensor is missing, as one may be stored in two places.
_OBJECTS_ALWAYS_SEARCHED = 32
_PLAIN_KEYS = frozenset({str, int})


def finish(loan: Loan, returned: list[Any], changes: "Changes | None", out: Any = None) -> Any:
    """Ends the loan. It takes the result out of `returned`: a tensor's holder may cost a copy."""
    kind = type(returned[0])
    if out is not None:
        tensors = list(values_in(returned.pop()))
        if changes is None:
            loan.end(tensors, out)
        else:
            changes.apply(tensors, [], out)
        return out
    if kind is Tensor:
        return loan.end_plainly(returned) if changes is None else changes.apply(returned, [])[0]
    is_tuple = issubclass(kind, tuple) and not kind.__dictoffset__
    # Nothing but `returned` and this question hold a list or dict that was made for the result.
    is_own = kind in (list, dict) and sys.getrefcount(returned[0]) == 2
    is_own = is_own and (kind is list or _PLAIN_KEYS.issuperset(map(type, returned[0])))
    items: Any = list(returned[0]) if is_tuple else returned[0] if is_own else returned
    keys, values = (items, items.values()) if type(items) is dict else (range(len(items)), items)
    if max(map(role_of, map(type, values)), default=TENSOR) > TENSOR:
        return (changes or Changes(loan, ())).apply([], returned)[0]

    places = [place for place in keys if type(items[place]) is Tensor]
    tensors = list(map(items.__getitem__, places))
    for place in places:
        items[place] = None
    if is_tuple:
        returned.clear()
    arrays = loan.end(tensors) if changes is None else changes.apply(tensors, [])
    for place, array in zip(places, arrays, strict=True):
        items[place] = array
    return nesting.tuple_of(kind, items) if is_tuple else returned[0]


def values_in(result: Any) -> Iterator[Tensor]:
    """In order, and also what another library has computed."""
    role = role_of(type(result))
    if role == TENSOR:
        yield result
    elif role == ARRAY or isinstance(result, np.generic):
        yield _arrays.asarray(result)
    elif nesting.is_xarrays(type(result)):
        yield from values_in([*result.values()] if isinstance(result, Mapping) else result.data)
    elif role == CONTAINER:
        for item in nesting.contents_of(result).values():
            yield from values_in(item)


class _Leavings(Nest):
    """The tensors that a call has left. Scalars that are keys become NumPy's on the way."""

    def __init__(self, loan: Loan) -> None:
        super().__init__((TENSOR,))
        self._loan = loan

    def prepare(self, container: Any) -> None:
        if not isinstance(container, (dict, set)) or self._loan.library != "numpy":
            return
        if _PLAIN_KEYS.issuperset(map(type, container)):
            return
        keys = nesting.map_leaves(self._number, old := list(container))
        if keys is old:
            return
        if isinstance(container, set):
            container.clear()
            container.update(keys)
        else:
            items = list(container.values())
            container.clear()
            for key, item in zip(keys, items, strict=True):
                container[key] = item

    def _number(self, key: Any) -> Any:
        is_ours = type(key) is Tensor and _core._is_scalar(key) and self._loan.made(key)
        return _arrays.numpy_number(key) if is_ours else key


class Changes:
    """What a function may have done to the containers and objects among its arguments."""

    def __init__(self, loan: Loan, objects: Sequence[Any]) -> None:
        self._loan = loan
        self._objects = objects
        #: By the id of a tensor or a stand-in, what the caller gets for it.
        self._new: dict[int, Any] = {}
        #: Each stand-in for a container, with what that held when it was copied.
        self._copies: dict[int, tuple[Any, dict[Any, Any]]] = {}
        self._nest: Nest | None = None

    def add_container(self, copy: Any, original: Any, contents: dict[Any, Any]) -> None:
        self._copies[id(copy)], self._new[id(copy)] = (copy, contents), original

    def apply(self, tensors: list[Tensor], returned: list[Any], out: Any = None) -> list[Any]:
        """The arrays for `tensors`, which is emptied, and then what `returned` holds, with arrays.

        A tensor from before the call is the user's own, and becomes an array only in the result.
        """
        loan = self._loan
        if not (returned or self._copies) and loan.has_only(tensors):
            return loan.end(tensors, out)
        try:
            made, older = self._find_tensors(returned, tensors)
            if not made and not older:
                self._put_back()
                return loan.end(tensors, out) + returned
            if out is not None:
                loan.end(tensors, out)
            count = len(tensors)
            keys = list(map(id, made + older))
            made_count = len(made)
            tensors += made + older
            del made, older

            def deliver(arrays: list[Any]) -> None:
                self._new.update(zip(keys[:made_count], arrays[count:], strict=False))
                self._put_back()

            arrays = loan.end(tensors, deliver=deliver)
        finally:
            self._put_back()
        if copies := dict(zip(keys[made_count:], arrays[count + made_count :], strict=True)):
            nest = Nest((TENSOR,))
            nest.enter(returned)
            nest.copy_with(copies)
            returned = copies[id(returned)]
        return arrays[:count] + returned

    def _find_tensors(self, returned: list[Any], known: list[Tensor]) -> tuple[list[Tensor], ...]:
        """Those made in the call, but not for arguments, and the older ones of the result."""
        loan, nest = self._loan, _Leavings(self._loan)
        self._nest = nest
        lent = {id(x): array for array, x in loan.pairs()}
        self._new |= lent
        if returned:
            nest.enter(returned)
        older = list(itertools.filterfalse(loan.made, nest.leaves.values()))
        nest.enter(*[copy for copy, _ in self._copies.values()])
        # Objects are searched nearest first.
        found, waiting, searched = {*lent, *map(id, filter(loan.made, known))}, self._objects, 0
        while True:
            made = [x for key, x in nest.leaves.items() if key not in lent and loan.made(x)]
            waiting = [*waiting, *nest.objects.values()]
            nest.objects = {}
            if not waiting:
                return made, older
            if not (is_missing := loan.has_survivors(len(found.union(map(id, made))))):
                if (searched := searched + len(waiting)) > _OBJECTS_ALWAYS_SEARCHED:
                    return made, older
                waiting = list(itertools.filterfalse(nesting.is_long, waiting))
            nest.enter(*waiting, passes_long=not is_missing)
            waiting = ()

    def _put_back(self) -> None:
        """Changes the caller's containers, once, and lets go of the tensors."""
        nest, new, copies = self._nest, self._new, self._copies
        if nest is None:
            return
        self._nest, self._new, self._copies = None, {}, {}
        for key in copies.keys() | nest.holders_of(new):
            container, old = nest.containers[key]
            if isinstance(container, tuple):
                continue
            contents = nest.replaced_contents(key, new)
            if nesting.is_xarrays(type(container)):  # It keeps a number in an array.
                for name, item in contents.items():
                    if isinstance(item, np.generic) and type(old[name]) is Tensor:
                        contents[name] = np.asarray(item)
            if key in copies:
                container, old = new[key], copies[key][1]
            nesting.store(container, old, contents)
