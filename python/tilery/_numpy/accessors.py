"""What a tensor's `flags`, `flat` and `at` give."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

from tilery import _core
from tilery._core import Tensor
from tilery._numpy import layouts
from tilery._numpy.indexing import put_flat
from tilery._numpy.operands import on_host

_FLAG_LETTERS = {"A": "aligned", "C": "c_contiguous", "F": "f_contiguous", "W": "writeable"}


class Flags:
    aligned = True
    writebackifcopy = False

    def __init__(self, x: Tensor) -> None:
        self._x = x

    @property
    def c_contiguous(self) -> bool:
        return layouts.is_row_major(self._x)

    @property
    def f_contiguous(self) -> bool:
        return layouts.is_column_major(self._x)

    contiguous, fortran = c_contiguous, f_contiguous

    @property
    def forc(self) -> bool:
        return self.f_contiguous or self.c_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    @property
    def writeable(self) -> bool:
        return _core._is_writeable(self._x)

    @writeable.setter
    def writeable(self, value: bool) -> None:
        x = self._x
        _core._rebind(x, _core._strided(x, x.shape, x.strides, writeable=bool(value)))

    def __getitem__(self, name: str) -> Any:
        return getattr(self, _FLAG_LETTERS.get(name, name.lower()))

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, _FLAG_LETTERS.get(name, name.lower()), value)


class FlatIterator:
    def __init__(self, x: Tensor) -> None:
        self.base = x
        self.index = 0

    @property
    def coords(self) -> tuple[int, ...]:
        return self._unravelled(self.index)

    def _unravelled(self, index: int) -> tuple[int, ...]:
        places = []
        for extent in reversed(self.base.shape):
            index, place = divmod(index, extent)
            places.append(place)
        return tuple(reversed(places))

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> FlatIterator:
        return self

    def __next__(self) -> Tensor:
        if self.index >= len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Tensor:
        if type(key) is int:
            return self.base[self._unravelled(range(len(self))[key])]
        part = _core.reshape(self.base, -1)[key]
        return _core._copy(part) if part.ndim else part

    def __setitem__(self, key: Any, values: Any) -> None:
        put_flat(self.base, slice(None) if key is ... else key, values)

    def copy(self) -> Tensor:
        return self[:]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = on_host(self.copy())
        return values.astype(values.dtype if dtype is None else dtype)

    def __eq__(self, other: object) -> Any:
        return self.copy() == other

    def __ne__(self, other: object) -> Any:
        return self.copy() != other


class At:
    """JAX's updates, which leave the tensor as it is. Each value for a repeated place counts."""

    def __init__(self, x: Tensor, key: Any = ...) -> None:
        self._x = x
        self._key = key

    def __getitem__(self, key: Any) -> At:
        return At(self._x, key)

    def get(self) -> Tensor:
        return _core._copy(self._x[self._key])

    def set(self, values: Any, **hints: bool) -> Tensor:
        _check(hints)
        result = _core._copy(self._x)
        result[self._key] = values
        return result

    def add(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.add, _core.scatter_add, values, hints)

    def subtract(self, values: Any, **hints: bool) -> Tensor:
        negated = -values if type(values) in (int, float, complex) else _core.negative(values)
        return self.add(negated, **hints)

    def min(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.minimum, _core.scatter_min, values, hints)

    def max(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.maximum, _core.scatter_max, values, hints)

    def multiply(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.multiply, None, values, hints)

    def divide(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.divide, None, values, hints)

    def power(self, values: Any, **hints: bool) -> Tensor:
        return self._combined(_core.pow, None, values, hints)

    def _combined(
        self,
        combine: Callable[..., Tensor],
        scatter: Callable[..., Tensor] | None,
        values: Any,
        hints: dict[str, bool],
    ) -> Tensor:
        x, key = self._x, self._key
        _check(hints)
        entries = key if isinstance(key, tuple) else (key,)
        if not all(
            entry is None or entry is ... or isinstance(entry, (int, slice)) for entry in entries
        ):
            if scatter is not None:
                return scatter(x, key, values)
            if _core._happens(_core.scatter_add(_core.zeros_like(x, dtype="int64"), key, 1) > 1):
                raise ValueError(f"at[...]: {combine.__name__} takes each place at most once")
        return self.set(combine(x[key], values))


def _check(hints: dict[str, bool]) -> None:
    if unknown := hints.keys() - {"indices_are_sorted", "unique_indices"}:
        raise TypeError(f"at[...]: a tensor takes no {', '.join(sorted(unknown))}")
