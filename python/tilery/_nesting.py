"""Arrays inside tuples, lists and dicts."""

import copy
import operator
from collections.abc import Callable
from typing import Any


def map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """A tuple, list or dict with `function` applied to its items. Anything else, as it is.

    A list or dict whose items all stay is not copied, so its owner sees what is added to it.
    """
    if type(value) is tuple:
        return tuple(map(function, value))
    if type(value) is list:
        items = list(map(function, value))
        return value if all(map(operator.is_, items, value)) else items
    if isinstance(value, dict):
        changed = {key: new for key, item in value.items() if (new := function(item)) is not item}
        if changed:
            value = copy.copy(value)
            value.update(changed)
        return value
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(function, value))
    return value


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """`map_items` at any depth. A closure that called itself would keep its tensors in a cycle."""
    if isinstance(value, (tuple, list, dict)):
        return map_items(lambda item: map_leaves(function, item), value)
    return function(value)
