"""Walks of a graph that is given by a function from a node to its neighbours."""

from collections.abc import Callable, Iterable
from typing import TypeVar

_Node = TypeVar("_Node")


def reachable(starts: Iterable[_Node], neighbours: Callable[[_Node], list[_Node]]) -> set[_Node]:
    """`starts`, and every node that they lead to."""
    found, waiting = set(), list(starts)
    while waiting:
        if (node := waiting.pop()) not in found:
            found.add(node)
            waiting += neighbours(node)
    return found
