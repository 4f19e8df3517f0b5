"""The steps that a warm call takes through its arguments. python/src/guards.cpp runs them."""

from typing import Any, Literal, NamedTuple

#: The numbers of the first two values. Each guard fetches one more.
ARGS, KWARGS = 0, 1


class Fetch(NamedTuple):
    """`key` is an item's or an attribute's, a constant, or a function to call on the holder."""

    source: Literal["constant", "item", "attribute", "call", "again"]
    holder: int = -1
    key: Any = None


class Guards(list[tuple[Any, ...]]):
    def add(self, fetch: Fetch, test: str, expected: Any = None, detail: Any = 0) -> int:
        """The number of the value that it fetches. From `of_type` on, `expected` is its class.

        identical, equal, absent
        same_as, differs_from    the value whose number is `detail`
        of_type
        sized, keyed             it has `detail` for its length, or for its keys
        number                   it is the program's next
        numpy, tensor, address   it lies as `detail`, a `memory.Member`, says
        """
        self.append((*fetch, test, expected, detail))
        return len(self) + KWARGS

    def add_call(self, holder: int, function: Any, expected: Any) -> None:
        self.add(Fetch("call", holder, function), "equal", expected)


class Uncapturable(Exception):
    """A replay could not do what the function does, which so runs as a fused one."""
