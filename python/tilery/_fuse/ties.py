"""Views that have a base of their own while they are recorded, and must be real ones as results."""

import collections
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from tilery import _core
from tilery._core import Tensor


class Origin(NamedTuple):
    """That of `view[integers]`, where those have no values, or of what is detached."""

    view: Tensor
    integers: list[Tensor]
    is_detached: bool


def origins_among(results: Mapping[int, Tensor], arguments: Collection[int]) -> dict[int, Origin]:
    """Where the caller has another way to the same memory. `arguments` are their bases."""
    found = ((key, _core._Tape.origin_of(x)) for key, x in results.items())
    origins = {key: Origin(*origin) for key, origin in found if origin}
    roots = {key: _core._base_id(origin.view) for key, origin in origins.items()}
    bases = collections.defaultdict(set)
    for key, x in results.items() if origins else ():
        bases[roots.get(key, _core._base_id(x))].add(_core._base_id(x))
    return {
        key: origins[key]
        for key, root in roots.items()
        if root in arguments or len(bases[root]) > 1
    }


def view_of(is_detached: bool, arrays: Sequence[Any]) -> Any:
    """From the arrays for an origin's view and integers."""
    view, *integers = arrays
    return (view.detach() if is_detached else view)[(*map(int, integers), ...)]
