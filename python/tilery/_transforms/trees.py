"""Between nested values and the lists of tensors that the transforms work on."""

import copy
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from tilery import _core, _torch
from tilery._arrays import asarray
from tilery._core import Device, Tensor
from tilery._fuse import nesting


def is_array(value: Any) -> bool:
    return nesting.role_of(type(value)) in (nesting.ARRAY, nesting.TENSOR)


def is_numeric(value: Any) -> bool:
    return is_array(value) or isinstance(value, (int, float, complex, np.number, np.bool_))


def is_container(value: Any) -> bool:
    return nesting.role_of(type(value)) == nesting.CONTAINER


def are_alike(example: Any, value: Any) -> bool:
    """Whether two containers have the same places."""
    are_sequences = isinstance(example, (tuple, list)) and isinstance(value, (tuple, list))
    return (are_sequences or type(example) is type(value)) and (
        nesting.contents_of(example).keys() == nesting.contents_of(value).keys()
    )


def filled(example: Any, values: Iterator[Any], is_leaf: Callable[[Any], bool]) -> Any:
    """A copy of `example` with `values` for its leaves."""
    if is_leaf(example):
        return next(values)
    if not is_container(example):
        return example
    old = nesting.contents_of(example)
    new = {key: filled(item, values, is_leaf) for key, item in old.items()}
    if isinstance(example, tuple):
        return nesting.tuple_of(type(example), new.values())
    made = copy.copy(example)
    nesting.store(made, old, new)
    return made


def describe(value: Any) -> str:
    if value is None:
        return "None"
    kind = f"a {type(value).__name__}"
    if isinstance(value, nesting.SEQUENCES):
        return f"{kind} of {len(value)}"
    return f"{kind} of {list(nesting.contents_of(value))}" if is_container(value) else kind


def device_in(value: Any) -> Device | None:
    """That of the first tensor in it, where its numbers and other arrays go."""
    if type(value) is Tensor:
        return _torch.apart(lambda: value.device)
    items = nesting.contents_of(value).values() if is_container(value) else ()
    return next(filter(None, map(device_in, items)), None)


class Tree:
    """A value, and the leaves in it."""

    def __init__(self, value: Any, is_leaf: Callable[[Any], bool] = is_numeric) -> None:
        self._value, self._is_leaf = value, is_leaf
        self.leaves = self.match(value, "")

    def match(self, other: Any, what: str, is_prefix: bool = False) -> list[Any]:
        """What `other` has for each leaf. None, or in a prefix anything, may stand for several."""
        return list(self._matches(self._value, other, what, is_prefix))

    def _matches(self, own: Any, given: Any, path: str, is_prefix: bool) -> Iterator[Any]:
        is_whole = given is None or (is_prefix and not is_container(given))
        if self._is_leaf(own) and not is_container(given):
            yield given
        elif is_container(own) and (is_whole or are_alike(own, given)):
            items = nesting.contents_of(own)
            others = dict.fromkeys(items, given) if is_whole else nesting.contents_of(given)
            for key, item in items.items():
                yield from self._matches(item, others[key], f"{path}[{key!r}]", is_prefix)
        elif self._is_leaf(own) or is_container(own):
            raise TypeError(f"{path} is {describe(given)}, for {describe(own)}")

    def tensors(self, device: Device | None) -> list[Tensor]:
        return _torch.apart(lambda: [_tensor(leaf, device) for leaf in self.leaves])

    def tensors_in(self, other: Any, what: str, like: list[Tensor]) -> list[Tensor]:
        """What `other` has for `like`, which are those of the leaves. None stands for zeros."""

        def fitted(given: Any, x: Tensor) -> Tensor:
            return _core.zeros_like(x) if given is None else _tensor(given, x.device)

        return _torch.apart(lambda: list(map(fitted, self.match(other, what), like)))

    def blank(self) -> "Tree":
        """One of the same form that holds no array."""
        made = copy.copy(self)
        made.leaves = [0.0 if _is_scalar(leaf) else np.empty(0) for leaf in self.leaves]
        made._value = self.with_leaves(made.leaves)
        return made

    def with_leaves(self, leaves: Iterable[Any]) -> Any:
        return filled(self._value, iter(leaves), self._is_leaf)

    def with_arrays(self, tensors: Iterable[Tensor]) -> Any:
        """A leaf that was a number or a scalar is a scalar."""
        return self.with_leaves(_torch.apart(lambda: list(map(_like, self.leaves, tensors))))

    def with_arguments(self, tensors: Iterable[Tensor]) -> Any:
        """Likewise, but a number still promotes as one."""
        pairs = zip(self.leaves, tensors, strict=True)
        return self.with_leaves(
            _torch.apart(lambda: [_core._weak(x) if _is_weak(a) else _like(a, x) for a, x in pairs])
        )


def _tensor(value: Any, device: Device | None) -> Tensor:
    return value if type(value) is Tensor else asarray(value, device=device)


def _is_weak(leaf: Any) -> bool:
    return type(leaf) in (int, float, complex) or (type(leaf) is Tensor and _core._is_weak(leaf))


def _is_scalar(leaf: Any) -> bool:
    return _core._is_scalar(leaf) if type(leaf) is Tensor else not is_array(leaf)


def _like(leaf: Any, x: Tensor) -> Tensor:
    return x[()] if _is_scalar(leaf) and x.ndim == 0 else x
