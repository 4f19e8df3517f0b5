"""Generators of random numbers, whose draws a replay would repeat."""

import pickle
import random
from collections.abc import Iterable
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

_CLASSES = (np.random.RandomState, random.Random)


def behind(value: Any) -> Any:
    """The generator that a value is, or draws from. None if there is none."""
    owner = value.__self__ if type(value) in (MethodType, BuiltinMethodType) else value
    if type(owner) is np.random.Generator:
        return owner.bit_generator
    is_one = issubclass(type(owner), _CLASSES) or owner is random or owner is np.random
    return owner if is_one else None


class Watch:
    def __init__(self, generators: Iterable[Any]) -> None:
        self._states = [(generator, _state_of(generator)) for generator in generators]

    def take_back_draws(self) -> bool:
        """Whether there were any."""
        changed = [
            (generator, state)
            for generator, state in self._states
            if pickle.dumps(_state_of(generator)) != pickle.dumps(state)
        ]
        for generator, state in changed:
            if isinstance(generator, np.random.BitGenerator):
                generator.state = state
            else:
                (getattr(generator, "setstate", None) or generator.set_state)(state)
        return bool(changed)


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.BitGenerator):
        return generator.state
    return (getattr(generator, "getstate", None) or generator.get_state)()
