"""How a replay makes the function's result, and its changes to containers, from its outputs."""

import collections
import copy
import operator
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from tilery import _core, _loan
from tilery._compile import holders
from tilery._compile.findings import Found
from tilery._compile.formulas import Formulas
from tilery._compile.guards import Guards, Uncapturable
from tilery._compile.kinds import Kind, kind_of
from tilery._compile.libraries import Array, View, row_major_strides
from tilery._compile.memory import Memory
from tilery._compile.stand_ins import Change
from tilery._core import Tensor
from tilery._fuse import nesting, ties

#: Makes one object, given the outputs, the values of the guards, and the objects made so far.
Step = Callable[[Sequence[Any], Sequence[Any], list[Any]], Any]


class Outcome:
    def __init__(
        self,
        capture: _core._Capture,
        memory: Memory,
        originals: dict[int, Found],
        formulas: Formulas,
    ) -> None:
        self._formulas = formulas
        self._capture, self._memory, self._originals = capture, memory, originals
        self._library = memory.library
        self.outputs: list[tuple[Any, ...]] = []
        #: Each fills a place of its own. Those of tensors come first, once all are known.
        self._steps: list[tuple[int, Step]] = []
        self._tensors: dict[int, Tensor] = {}
        self._places: dict[int, tuple[int, Any]] = {}
        self._count = 0
        #: The places that get an output as it is, with its number.
        self._direct: dict[int, int] = {}

    def add_change(self, change: Change, guards: Guards) -> None:
        holder, old, new = change
        if any(nesting.role_of(type(leaf)) for key in new for leaf in nesting.leaves_of(key)):
            raise Uncapturable("a key that is an object")
        changed = {
            key: self._place_of_item(change, key)
            for key, item in new.items()
            if key not in old or old[key] is not item
        }
        old_keys, new_keys, number = list(old), list(new), holder.number
        setters = [(holders.setter_for(holder.value, key), key, at) for key, at in changed.items()]

        def replace(_: Any, values: Sequence[Any], made: list[Any]) -> None:
            for setter, key, place in setters:
                setter(values[number], key, made[place])

        def rearrange(_: Any, values: Sequence[Any], made: list[Any]) -> None:
            now = holders.contents_of(values[number])
            before = {key: now[key] for key in old_keys}
            after = {key: made[changed[key]] if key in changed else now[key] for key in new_keys}
            holders.store(values[number], before, after)

        self._add(replace if old_keys == new_keys else rearrange)
        # What is done to it must not show in another that the function reads.
        kind = type(holder.value)
        alike = {other.number for other in self._originals.values() if type(other.value) is kind}
        if len(alike) > 1:
            guards.add_distinct(alike)

    def _place_of_item(self, change: Change, key: Any) -> int:
        if key not in change.holder.tallies:
            return self._place_of(change.new[key])
        number, increase = change.holder.tallies[key], change.new[key] - change.old[key]
        return self._add(lambda _, values, __: values[number] + increase)

    def add_logged(self, log: Found, items: list[Any]) -> None:
        places = list(map(self._place_of, items))
        self._add(lambda _, values, made: values[log.number].extend(made[at] for at in places))

    def finisher(self, result: Any) -> Callable[[Sequence[Any], Sequence[Any]], Any] | None:
        """None if the result is the only output."""
        last = self._place_of(result)
        written = [
            found.number
            for each in self._memory.inputs
            if each.is_written
            for found, _ in each.members
        ]
        if written and self._library.name == "torch":
            self._add(lambda _, values, __: _loan.note_torch_writes([values[at] for at in written]))
        later, self._steps = self._steps, []
        later = self._steps_for_ties() + later
        self._add_tensors()
        steps, count = self._steps + later, self._count
        if not later and self._direct == {last: 0}:
            return None
        if type(result) is tuple and len(later) == 1 and len(steps) == len(result) + 1:
            numbers = [self._direct.get(self._place_of(item)) for item in result]
            if numbers == list(range(len(self.outputs))):
                return lambda outputs, _: outputs

        def finish(outputs: Sequence[Any], values: Sequence[Any]) -> Any:
            made = [None] * count
            for place, step in steps:
                made[place] = step(outputs, values, made)
            return made[last]

        return finish

    def _add(self, step: Step | None, place: int | None = None) -> int:
        if place is None:
            place, self._count = self._count, self._count + 1
        if step is not None:
            self._steps.append((place, step))
        return place

    def _place_of(self, value: Any) -> int:
        if id(value) not in self._places:
            step = self._step_for(value)
            self._places[id(value)] = self._add(step), value
            if step is None:
                self._tensors[self._places[id(value)][0]] = value
        return self._places[id(value)][0]

    def _step_for(self, value: Any) -> Step | None:
        """None for a tensor that the program gives."""
        kind, role = type(value), nesting.role_of(type(value))
        found = self._originals.get(id(value))
        if (number := found.number if found else self._formulas.number_of(value)) is not None:
            return lambda _, values, __: values[number]
        if role == nesting.TENSOR:
            return None
        if role == nesting.ARRAY:
            if hasattr(value, "clone"):
                return lambda *_: value.clone()
            return lambda *_: copy.copy(value)
        how = kind_of(value)
        if how in (Kind.CELL, Kind.FUNCTION, Kind.PARTS, Kind.WINDOW):
            raise Uncapturable(f"a {kind.__name__} as a result")
        if how is Kind.TABLE:
            return lambda *_: copy.copy(value)
        if how not in (Kind.MAPPING, Kind.OBJECT, Kind.SEQUENCE):
            return lambda *_: value
        contents = holders.contents_of(value)
        places = {key: self._place_of(item) for key, item in contents.items()}
        if id(kind) in self._originals:
            kind = self._originals[id(kind)].value
        if issubclass(kind, tuple):
            return lambda _, __, made: nesting.tuple_of(kind, [made[at] for at in places.values()])
        blank = holders.copy_of(value)
        if kind is not type(value):
            object.__setattr__(blank, "__class__", kind)
        blanks = dict.fromkeys(contents)
        nesting.store(blank, contents, blanks)

        def make(_: Any, __: Any, made: list[Any]) -> Any:
            new = holders.copy_of(blank)
            nesting.store(new, blanks, {key: made[at] for key, at in places.items()})
            return new

        return make

    def _argument_bases(self) -> Collection[int]:
        return {_core._base_id(each.whole) for each in self._memory.inputs}

    def _steps_for_ties(self) -> list[tuple[int, Step]]:
        """They take the place of some tensors, and come after the rest."""
        if not self._library.has_views:
            return []
        origins = ties.origins_among(self._tensors, self._argument_bases())
        for place in origins:
            del self._tensors[place]
        return [(place, self._step_for_tie(origin)) for place, origin in origins.items()]

    def _step_for_tie(self, origin: ties.Origin) -> Step:
        places = list(map(self._place_of, (origin.view, *origin.integers)))
        is_detached = origin.is_detached
        return lambda _, __, made: ties.view_of(is_detached, [made[at] for at in places])

    def _add_tensors(self) -> None:
        by_base: dict[int, dict[int, Tensor]] = collections.defaultdict(dict)
        for place, x in self._tensors.items():
            may_alias = self._library.has_views and x.size and not _core._is_scalar(x)
            by_base[_core._base_id(x) if may_alias else -1 - place][place] = x
        inputs = {_core._base_id(each.whole): each for each in self._memory.inputs}
        for base, tensors in by_base.items():
            if base in inputs:
                for place, x in tensors.items():
                    self._add_view_of_argument(place, x, inputs[base].members, inputs[base].low)
            elif len(tensors) > 1:
                self._add_views(tensors)
            else:
                self._add_output(*tensors.popitem())

    def _add_output(self, place: int, x: Tensor) -> None:
        library, shape, dtype, device = self._library, x.shape, x.dtype, x.device
        if not x.size:
            self._add(lambda *_: library.array(_core._allocate(shape, dtype, device)), place)
            return
        order = _core._axes_in_memory(x)
        packed = row_major_strides(tuple(shape[axis] for axis in order))
        strides = tuple(packed[order.index(axis)] for axis in range(x.ndim))
        make, address_of, convert, is_aligned = library.output(shape, strides, dtype, device)
        self._capture.add_output(_core.permute_dims(x, order), is_aligned)
        number = len(self.outputs)
        self.outputs.append((make, address_of, dtype, shape, strides))
        stages = [convert] if convert else []
        if _core._is_scalar(x):
            stages.append(operator.methodcaller("item") if _core._is_weak(x) else library.scalar)
        if not stages:
            self._direct[place] = number
        self._add(lambda outputs, *_: _through(stages, outputs[number]), place)

    def _add_views(self, tensors: dict[int, Tensor]) -> None:
        spans = [_span_of(x) for x in tensors.values()]
        widest = max(tensors.values(), key=lambda x: x.dtype.itemsize)
        size, start = widest.dtype.itemsize, _core._offset(widest)
        low = start - -(-(start - min(low for low, _ in spans)) // size) * size
        count = -(-(max(high for _, high in spans) - low) // size)
        owner = self._add(None)
        self._add_output(owner, _core._strided(widest, (count,), (size,), low - start))
        for place, x in tensors.items():
            self._add_view(place, x, low, lambda _, __, made: made[owner])

    def _add_view_of_argument(
        self, place: int, x: Tensor, members: Iterable[tuple[Found, Array]], start: int
    ) -> None:
        low, high = (start + end for end in _span_of(x))
        for found, array in members:
            is_own = (type(found.value) is Tensor) == (self._library.name == "tilery")
            is_own = is_own and (array.test == "numpy") == (self._library.name == "numpy")
            if (
                is_own
                and not array.is_converted
                and array.span()[0] <= low < high <= array.span()[1]
            ):
                self._add_view(place, x, array.address - start, self._step_for(found.value))
                return
        raise Uncapturable("a view of another library's array as a result")

    def _add_view(self, place: int, x: Tensor, first: int, owner: Any) -> None:
        like = View(x.shape, x.strides, _core._offset(x) - first, x.dtype, _core._is_writeable(x))
        view = self._library.view
        self._add(lambda *given: view(owner(*given), like), place)


def _through(stages: Iterable[Callable[[Any], Any]], value: Any) -> Any:
    for stage in stages:
        value = stage(value)
    return value


def _span_of(x: Tensor) -> tuple[int, int]:
    """In bytes, from the start of its base."""
    reaches = [(n - 1) * step for n, step in zip(x.shape, x.strides, strict=True)]
    first = _core._offset(x)
    low, high = sum(min(each, 0) for each in reaches), sum(max(each, 0) for each in reaches)
    return first + low, first + high + x.dtype.itemsize
