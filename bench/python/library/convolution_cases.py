"""Filters, pooling and layers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from contraction_cases import operands
from harness import Case, in_jax, optional
from numpy.lib.stride_tricks import sliding_window_view

import tilery as ty


def numpy_filter(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    return np.einsum("ijkl,kl->ij", sliding_window_view(np.pad(x, len(w) // 2), w.shape), w)


def numpy_pool(x: np.ndarray) -> np.ndarray:
    return np.maximum(*(np.maximum(x[..., i::2, ::2], x[..., i::2, 1::2]) for i in (0, 1)))


def numpy_layer(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)]), (3, 3), (2, 3))
    return np.moveaxis(np.tensordot(patches, w, ((1, 4, 5), (1, 2, 3))), -1, 1)


def numpy_inflate(x: np.ndarray) -> np.ndarray:
    result = np.zeros_like(x, shape=[2 * n - 1 for n in x.shape])
    result[::2, ::2] = x
    return result


def cases(device: str) -> Iterator[Case]:
    scale = 8 if device == "cuda" else 1
    torch = optional("torch")
    if torch:
        torch.backends.cudnn.allow_tf32 = False
    cupy = optional("cupy")

    def case(name: str, shapes: list[tuple[int, ...]], **functions: Callable[..., Any]) -> Case:
        arrays = operands(device, "float32", *shapes)
        calls = {key: partial(functions[key], *arrays[key]) for key in functions if key in arrays}
        return Case(name, calls.pop("tilery"), calls, {"numpy": 1})

    for n, taps in [(2**22, 3), (2**20, 31), (2**18, 1001), (20_000, 20_000)]:
        made = case(
            f"convolve {n * scale} with {taps}, full",
            [(n * scale,), (taps,)],
            tilery=partial(ty.convolve, padding="full"),
            numpy=np.convolve,
            cupy=lambda x, w: cupy.convolve(x, w),
        )
        if device == "cuda":
            x, w = (torch.from_dlpack(a.copy()) for a in made.ours.args)
            flipped = w.flip(0)[None, None]
            made.peers["torch"] = partial(torch.conv1d, x[None], flipped, padding=taps - 1)
            made.peers |= in_jax(lambda xp, x, w: xp.convolve(x, w), x, w)
        yield made
    side = 4096 if device == "cuda" else 1024
    for taps in (3, 7):
        yield case(
            f"correlate {side}x{side} with {taps}x{taps}, same",
            [(side, side), (taps, taps)],
            tilery=partial(ty.correlate, padding="same"),
            numpy=numpy_filter,
            torch=lambda x, w: torch.conv2d(x[None], w[None, None], padding="same")[0],
        )
    images = (8 * scale, 64, 56, 56)
    yield case(
        f"conv {images} to 64, 3x3",
        [images, (64, 64, 3, 3)],
        tilery=partial(ty.conv, padding=1),
        numpy=numpy_layer,
        torch=lambda x, w: torch.conv2d(x, w, padding=1),
    )
    yield case(
        f"depthwise conv {images}, 3x3",
        [images, (64, 1, 3, 3)],
        tilery=partial(ty.conv, padding=1, groups=64),
        torch=lambda x, w: torch.conv2d(x, w, padding=1, groups=64),
    )
    yield case(
        f"max_pool {images}, 2x2",
        [images],
        tilery=partial(ty.max_pool, window=(2, 2)),
        numpy=numpy_pool,
        torch=lambda x: torch.max_pool2d(x, 2),
    )
    yield case(
        f"avg_pool {images}, 3x3, same",
        [images],
        tilery=partial(ty.avg_pool, window=(3, 3), stride=1, padding="same"),
        torch=lambda x: torch.nn.functional.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
    )
    yield case(
        f"patches of {side}x{side}, 8x8 by 4",
        [(side, side)],
        tilery=lambda x: ty.extract_patches(x, (8, 8), stride=4) * 2,
        numpy=lambda x: sliding_window_view(x, (8, 8))[::4, ::4] * 2,
        torch=lambda x: x.unfold(0, 8, 4).unfold(1, 8, 4) * 2,
    )
    yield case(
        f"inflate {side}x{side} by 2",
        [(side, side)],
        tilery=partial(ty.inflate, strides=2),
        numpy=numpy_inflate,
        cupy=numpy_inflate,
    )
