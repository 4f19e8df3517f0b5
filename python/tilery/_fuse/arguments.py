"""What a fused function gets for its arguments.

A container that holds arrays is stood in for by a copy that holds tensors, so other threads may go
on reading it. When the call ends, the original gets the changes that the copy has had.
"""

from typing import Any

import numpy as np

from tilery._core import Tensor
from tilery._fuse import aliases, nesting, obstacles
from tilery._fuse.calls import Call
from tilery._fuse.nesting import ARRAY, ATOM, CONTAINER, OBJECT, TENSOR, Nest, role_of
from tilery._fuse.results import Changes
from tilery._loan import Loan


class Arguments:
    """A warm call on small arrays is mostly overhead, so only containers cost a search."""

    has_tensors = False
    _nest: Nest | None = None

    def __init__(self, values: tuple[Any, ...], reach: aliases.Reach) -> None:
        self._values = values
        #: Those to lend, by their ids.
        self.arrays: dict[int, Any] = {}
        #: The caller's own, in which the function may leave tensors.
        self._objects = reach.owners
        #: What else the function may reach, by id.
        self.reached: dict[int, Any] = {}
        for value in values:
            if (role := role_of(type(value))) == ARRAY:
                self.arrays[id(value)] = value
            elif role == TENSOR:
                self.has_tensors = True
            elif role == OBJECT:
                self._objects += (value,)
            elif role != ATOM:
                if not nesting.has_only_atoms(value):
                    self._search(reach)
                    return
                self._objects += () if type(value) is tuple else (value,)
        if self.arrays and (self._objects or reach.variables):
            self.reached = reach.search(self._objects)

    def _search(self, reach: aliases.Reach) -> None:
        nest = Nest((ARRAY, TENSOR))
        nest.enter(self._values)
        if nest.leaves and (nest.objects or reach.variables):
            self.reached = reach.search(nest.objects.values())
            # A copy would miss what is done to these by their other names.
            shared = nest.containers.keys() & self.reached.keys()
            if shared := {key for key in shared if not isinstance(self.reached[key], tuple)}:
                nest = Nest((ARRAY, TENSOR), closed=shared)
                nest.enter(self._values)
        self._nest = nest
        self._stand_ins: dict[int, Any] = {}
        self.arrays = {key: x for key, x in nest.leaves.items() if type(x) is not Tensor}
        self.has_tensors = len(self.arrays) < len(nest.leaves)

    def obstacle(self, reach: aliases.Reach) -> str | None:
        """Why NumPy's arrays, if there are no others, must stay as they are."""
        objects = self._objects if self._nest is None else self._nest.objects.values()
        obstacle = reach.obstacle or (obstacles.among(objects) if objects else None)
        obstacle = obstacle or (obstacles.trap_in(obstacles.error_state()) if self.arrays else None)
        if obstacle is None or self.has_tensors:
            return None
        return obstacle if all(isinstance(x, np.ndarray) for x in self.arrays.values()) else None

    def lend(self, loan: Loan, call: Call) -> Any:
        """What the function gets for the values."""
        tensors = loan.lend(list(self.arrays.values()))
        if loan.has_gradients:  # A tensor that is left anywhere could not keep its own.
            self._objects += tuple(x for x in self.reached.values() if role_of(type(x)) > TENSOR)
        elif self.reached:
            call.exports = aliases.export_overlapping(self.arrays.values(), tensors, self.reached)
        if self._nest is None and len(tensors) == len(self._values):
            return tensors
        stand_ins = dict(zip(self.arrays, tensors, strict=True))
        if self._nest is None:
            return list(map(stand_ins.get, map(id, self._values), self._values))
        self._stand_ins = {key: x for key, x in stand_ins.items() if x is not self.arrays[key]}
        self._nest.copy_with(self._stand_ins)
        return self._stand_ins.pop(id(self._values), self._values)

    def changes(self, loan: Loan, result: Any) -> Changes | None:
        """Once the function has ended. None if it has had nothing to change."""
        if self._nest is None:
            return Changes(loan, self._objects) if self._objects else None
        stand_ins, containers = self._stand_ins, self._nest.containers
        could_keep_copies = self._objects or self._nest.objects or role_of(type(result)) > TENSOR
        if not could_keep_copies and self._nest.has_intact_copies(stand_ins):
            stand_ins.clear()
            return None
        own = [value for value in self._values if id(value) not in stand_ins]
        own = [value for value in own if role_of(type(value)) in (CONTAINER, OBJECT)]
        changes = Changes(loan, (*self._objects, *own))
        for key in stand_ins.keys() & containers.keys():
            changes.add_container(stand_ins[key], *containers[key])
        stand_ins.clear()
        return changes
