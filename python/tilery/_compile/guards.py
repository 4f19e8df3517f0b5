"""The steps that a warm call takes through its arguments. python/src/guards.cpp runs them."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

#: The numbers of the first two values. Each guard fetches one more.
ARGS, KWARGS = 0, 1


class Fetch(NamedTuple):
    """`key` is an item's or an attribute's, a constant, or a function to call on the holder.

    To apply, it has a function and then the numbers of its operands.
    """

    source: Literal["constant", "item", "attribute", "call", "apply", "again"]
    holder: int = -1
    key: Any = None


class Guards(list[tuple[Any, ...]]):
    def __init__(self) -> None:
        self._distinct: set[int] = set()
        self._topics: set[str] = set()

    def add(self, fetch: Fetch, test: str, expected: Any = None, detail: Any = 0) -> int:
        """The number of the value that it fetches. From `of_type` on, `expected` is its class.

        identical, equal, absent
        same_as                  the value whose number is `detail`
        distinct                 from each other value with this test
        of_type
        sized, keyed             it has `detail` for its length, or for its keys
        number                   it is the program's next
        numpy, tensor, address   it lies as `detail`, a `memory.Member`, says
        """
        self.append((*fetch, test, expected, detail))
        return len(self) + KWARGS

    def add_call(self, holder: int, function: Any, expected: Any) -> None:
        self.add(Fetch("call", holder, function), "equal", expected)

    def is_first(self, topic: str) -> bool:
        """Whether the guards of this topic are yet to be added, as they then must be."""
        is_new = topic not in self._topics
        self._topics.add(topic)
        return is_new

    def add_distinct(self, numbers: Iterable[int]) -> None:
        for number in sorted(set(numbers) - self._distinct):
            self._distinct.add(number)
            self.add(Fetch("again", number), "distinct")

    def pin(self, number: int, value: float) -> None:
        """Makes a run-time value part of the signature."""
        place = number - KWARGS - 1
        self[place] = (*self[place][: len(Fetch._fields)], "equal", value, 0)


class Uncapturable(Exception):
    """A replay could not do what the function does, which so runs as a fused one."""
