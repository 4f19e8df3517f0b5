"""What a fused function gets for its arguments.

A container that holds arrays is stood in for by a copy that holds tensors, so other threads may go
on reading it. When the call ends, the original gets the changes that the copy has had.
"""

from typing import Any

from tilery import _aliases, _nesting
from tilery._calls import Call
from tilery._core import Tensor
from tilery._loan import Loan
from tilery._nesting import Nest
from tilery._results import Changes


class _Given(Nest):
    def is_leaf(self, value: Any) -> bool:
        return hasattr(type(value), "__dlpack__")

    def prepare(self, container: Any) -> None:
        # Only data is lent. xarray compares and looks up the rest.
        if _nesting.is_xarrays(type(container)):
            labels = container.coords.variables.values() if hasattr(container, "coords") else ()
            self.closed.update(map(id, (*labels, container.attrs, container.encoding)))


class Arguments:
    def __init__(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], reach: _aliases.Reach
    ) -> None:
        self.given: list[Any] = [args, kwargs]
        self._owners = reach.owners
        self._nest = nest = _Given()
        nest.enter(self.given)
        self._reached: dict[int, Any] = {}
        if nest.leaves and (nest.objects or reach.variables):
            self._reached = reach.search(nest.objects.values())
            # A copy would miss what is done to these by their other names.
            shared = nest.containers.keys() & self._reached.keys()
            if shared := {key for key in shared if not isinstance(self._reached[key], tuple)}:
                self._nest = nest = _Given(closed=shared)
                nest.enter(self.given)
        self.arrays = [array for array in nest.leaves.values() if type(array) is not Tensor]
        self.has_tensors = len(self.arrays) < len(nest.leaves)
        #: For each array and each container of arrays, by its id, what the function gets.
        self._stand_ins: dict[int, Any] = {}

    def lend(self, loan: Loan, call: Call) -> list[Any]:
        """The positional arguments and the keywords to call the function with."""
        tensors = loan.lend(self.arrays)
        call.exports = _aliases.export_overlapping(self.arrays, tensors, self._reached)
        pairs = zip(self.arrays, tensors, strict=True)
        self._stand_ins = {id(array): x for array, x in pairs if x is not array}
        self._nest.copy_with(self._stand_ins)
        given: list[Any] = self._stand_ins.pop(id(self.given), self.given)
        for part in self.given:
            self._stand_ins.pop(id(part), None)
        return given

    def changes(self) -> Changes:
        """Once the function has ended."""
        changes = Changes([*self.given, *self._owners])
        for key, stand_in in self._stand_ins.items():
            if key in self._nest.leaves:
                changes.add_array(stand_in, self._nest.leaves[key])
            else:
                changes.add_container(stand_in, *self._nest.containers[key])
        self._stand_ins.clear()
        return changes
