"""Fourier transforms. On a GPU the peers are thin wrappers of cuFFT."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case, optional

import tilery as ty

# The function, the input's dtype, its shape on the CPU, and the axis.
PROBLEMS = [
    ("fft", "complex64", (1024, 1024), -1),
    ("fft", "complex128", (1024, 1024), -1),
    ("fft", "complex64", (1024, 1024), 0),
    ("fft", "complex128", (1 << 20,), -1),
    ("fft", "complex128", (256, 1009), -1),
    ("fft", "complex128", (100003,), -1),
    ("ifft", "complex64", (16384, 64), -1),
    ("rfft", "float32", (1024, 1000), -1),
    ("irfft", "complex64", (1024, 513), -1),
    ("fftn", "complex64", (64, 128, 128), None),
    ("rfftn", "float32", (1024, 1024), None),
    ("irfftn", "complex64", (1024, 513), None),
]
# A GPU's first axis is so much longer, so that launches do not dominate.
GPU_FACTOR = 16


def cases(device: str) -> Iterator[Case]:
    random = np.random.default_rng(0)
    torch, cupy, scipy = optional("torch"), optional("cupy"), optional("scipy")
    for name, dtype, shape, axis in PROBLEMS:
        if device == "cuda":
            shape = (shape[0] * GPU_FACTOR, *shape[1:])
        a = random.standard_normal(shape, dtype=np.float32).astype(dtype)

        def call(library, x, name=name, axis=axis):
            return partial(getattr(library.fft, name), x, None, axis)

        peers = {"numpy": call(np, a)} if device == "cpu" else {}
        if scipy and device == "cpu":
            peers["scipy"] = partial(call(scipy, a), workers=ty.thread_count())
        if torch:
            peers["torch"] = call(torch, torch.from_numpy(a).to(device))
        if cupy and device == "cuda":
            peers["cupy"] = call(cupy, cupy.asarray(a))
        # cuFFT's result is undefined unless the input is Hermitian, so NumPy is the judge.
        yield Case(
            f"{name} {dtype} {shape}" + (" axis 0" if axis == 0 else ""),
            call(ty, ty.asarray(a, device=device)),
            peers,
            dict.fromkeys(peers, 1.05 if device == "cuda" else 1.11),
            partial(check, call(np, a)),
        )


def check(reference, ours) -> None:
    expected = reference()
    assert np.abs(ours - expected).max() <= 1e-4 * np.abs(expected).max()
