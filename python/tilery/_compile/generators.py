"""Generators of random numbers, whose draws a replay would repeat."""

import pickle
import random
import secrets
import threading
from collections.abc import Iterable
from types import BuiltinMethodType, MethodType
from typing import Any

import numpy as np

from tilery._compile.guards import Uncapturable

_CLASSES = (np.random.RandomState, random.Random)


def behind(value: Any) -> Any:
    """The generator that a value is, or draws from. None if there is none."""
    owner = value.__self__ if type(value) in (MethodType, BuiltinMethodType) else value
    if type(owner) is np.random.Generator:
        return owner.bit_generator
    if type(owner) is random.SystemRandom:
        raise Uncapturable("random numbers")
    is_one = issubclass(type(owner), _CLASSES) or owner is random or owner is np.random
    return owner if is_one else None


class Watch:
    def __init__(self, generators: Iterable[Any], names: set[str]) -> None:
        # A library may draw from the global ones unnamed, but so may another thread.
        is_alone = threading.active_count() == 1
        shared = (np.random, random) if is_alone or names & {"random", "rvs"} else ()
        self._states = [(each, _state_of(each)) for each in {*generators, *shared}]
        self._seed_count = _Entropy.count_of_this_thread()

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
        return bool(changed) or _Entropy.count_of_this_thread() != self._seed_count


class _Entropy(threading.local):
    """Stands in for the source of NumPy's unseeded generators, which no name leads to."""

    count = 0

    def __call__(self, bit_count: int) -> int:
        self.count += 1
        return secrets.randbits(bit_count)

    @classmethod
    def count_of_this_thread(cls) -> int:
        namespace = vars(np.random.bit_generator)
        if namespace.get("randbits") is secrets.randbits:
            namespace["randbits"] = cls()
        return int(getattr(namespace.get("randbits"), "count", 0))


def _state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.BitGenerator):
        return generator.state
    return (getattr(generator, "getstate", None) or generator.get_state)()
