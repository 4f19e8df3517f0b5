"""Arrays inside tuples, lists and dicts."""

import copy
from collections.abc import Callable
from typing import Any


def map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """A tuple, list or dict with `function` applied to its items. Anything else, as it is."""
    if type(value) in (tuple, list):
        return type(value)(map(function, value))
    if isinstance(value, dict):
        mapped = copy.copy(value)
        mapped.update({key: function(item) for key, item in value.items()})
        return mapped
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(function, value))
    return value
