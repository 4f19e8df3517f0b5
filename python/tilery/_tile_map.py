"""The user's own code, once for each tile."""

from __future__ import annotations

import contextvars
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from tilery import _core
from tilery._core import Device, Tensor

if TYPE_CHECKING:
    from tilery._typing import ArrayLike, DTypeLike, Integers

_Slices = tuple[slice, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class TileInput:
    """A tensor whose shape begins with the domain's. A tile gets all of any further axes.

    `halo` is how far a tile reads past itself, in the forms of `pad`'s widths. `border` says what
    lies beyond the tensor: as in `pad`, with `value` for the constant, or nothing with "clip".
    With `whole`, every tile gets the whole tensor, which may have any shape.
    """

    tensor: ArrayLike
    _: dataclasses.KW_ONLY
    halo: Integers | Sequence[Integers] | None = None
    border: Literal["constant", "edge", "reflect", "wrap", "clip"] = "constant"
    value: complex = 0
    whole: bool = False


@dataclasses.dataclass(frozen=True)
class TileOutput:
    """A result with the domain's axes, then `inner_shape`.

    With `per_tile` the leading axes count tiles, and a tile sees only the inner ones. It starts as
    zeros; without `zeroed`, what the function does not write is left as memory happened to be.
    """

    dtype: DTypeLike
    _: dataclasses.KW_ONLY
    inner_shape: Integers = ()
    per_tile: bool = False
    zeroed: bool = True


@dataclasses.dataclass(frozen=True)
class HostTile:
    """Where a tile lies in the domain. `x[tile.cores[i]]` is input `i`'s view without its halo."""

    offsets: tuple[int, ...]
    sizes: tuple[int, ...]
    cores: tuple[_Slices, ...]


@dataclasses.dataclass(frozen=True)
class CudaKernel:
    """CUDA C++ with a `__device__` function `name`, which a work-group calls for each tile.

    It takes a `Tile`, an `InputView` for each input, an `OutputView` for each output, and then the
    `scalars`. `shared_bytes` is the size of its `extern __shared__` array.
    """

    source: str
    name: str
    _: dataclasses.KW_ONLY
    scalars: Sequence[complex] = ()
    group_size: int = 256
    shared_bytes: int = 0


class _Job:
    def __init__(self, inputs: Any, outputs: Any, tile: Any, domain: Any, device: Any) -> None:
        for name, operands in ("inputs", inputs), ("outputs", outputs):
            if not isinstance(operands, list | tuple):
                raise TypeError(f"tile_map: {name} must be a list, not {type(operands).__name__}")
        self.inputs = [x if isinstance(x, TileInput) else TileInput(x) for x in inputs]
        self.outputs = [y if isinstance(y, TileOutput) else TileOutput(y) for y in outputs]
        self.tile, self.domain, self.device = tile, domain, device


def _view(tensor: Tensor, writable: bool) -> Any:
    is_bfloat16 = tensor.dtype == _core._dtype("bfloat16")
    bits_as = _core._dtype("uint16") if is_bfloat16 else None
    return np.asarray(_core._export(tensor, writable, bits_as))


def _call(
    context: contextvars.Context,
    function: Callable[..., object],
    offsets: tuple[int, ...],
    sizes: tuple[int, ...],
    inputs: list[tuple[Tensor, _Slices]],
    outputs: list[tuple[Tensor, _Slices]],
) -> None:
    tile = HostTile(offsets, sizes, tuple(core for _, core in inputs))
    written = [_view(y, True) for y, _ in outputs]
    # The caller's settings, such as np.errstate, hold on whichever thread takes the tile.
    result = context.copy().run(function, tile, *(_view(x, False) for x, _ in inputs), *written)
    returned = result if isinstance(result, tuple) else (result,)
    if not all(any(each is y for y in (None, *written)) for each in returned):
        raise TypeError(
            f"tile_map: the function returned a {type(result).__name__}, which would be lost; "
            "write to its outputs, as in `out[...] = values`"
        )


def tile_map(
    function: Callable[..., object] | CudaKernel,
    inputs: Sequence[ArrayLike | TileInput],
    outputs: Sequence[DTypeLike | TileOutput],
    *,
    tile: Integers | None = None,
    domain: Integers | None = None,
    device: Device | str | None = None,
) -> list[Tensor]:
    """Runs `function(tile, *inputs, *outputs)` for each tile of the domain; returns the outputs.

    A Python function runs on the CPU's threads, in no order, with a `HostTile` and NumPy views.
    A `CudaKernel` runs on a GPU. The domain is by default the shape of the first tiled input.
    """
    job = _Job(inputs, outputs, tile, domain, device)
    if isinstance(function, CudaKernel):
        return _core._tile_map_cuda(function, job)
    if not callable(function):
        raise TypeError(f"tile_map: a {type(function).__name__} is no function or CudaKernel")
    return _core._tile_map_cpu(functools.partial(_call, contextvars.copy_context(), function), job)


def check_kernel(
    kernel: CudaKernel,
    inputs: Sequence[ArrayLike | TileInput],
    outputs: Sequence[DTypeLike | TileOutput],
    *,
    tile: Integers | None = None,
    domain: Integers | None = None,
    architecture: int = 90,
) -> None:
    """Raises what `tile_map` would for the source, and runs nothing. It needs NVRTC but no GPU."""
    _core._check_kernel(kernel, _Job(inputs, outputs, tile, domain, None), architecture)
