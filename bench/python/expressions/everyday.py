"""Everyday programs for the sweep. `scale` multiplies the size of each."""

from collections.abc import Iterator

from . import programs
from .case import Case, formula

EPSILON = 1e-5


def standardise(xp, x, axis):
    mean = xp.mean(x, axis=axis, keepdims=True)
    return (x - mean) / xp.sqrt(xp.var(x, axis=axis, keepdims=True) + EPSILON)


def normalisations(scale: int) -> Iterator[Case]:
    tokens = (scale * 21845, 768)
    yield Case(
        "layer norm",
        lambda xp, x, gain, bias: standardise(xp, x, 1) * gain + bias,
        [tokens, (768,), (768,)],
        torch=lambda torch, x, gain, bias: torch.layer_norm(x, (768,), gain, bias, EPSILON),
    )
    yield Case(
        "RMS norm",
        lambda xp, x, gain: x / xp.sqrt(xp.mean(x * x, axis=1, keepdims=True) + EPSILON) * gain,
        [tokens, (768,)],
        torch=lambda torch, x, gain: torch.nn.functional.rms_norm(x, (768,), gain, EPSILON),
    )

    def batch_norm(torch, x):
        return torch.nn.functional.batch_norm(x, None, None, training=True, eps=EPSILON)

    yield Case(
        "batch norm, NCHW",
        lambda xp, x: standardise(xp, x, (0, 2, 3)),
        [(scale * 80, 64, 56, 56)],
        torch=batch_norm,
    )
    yield Case(
        "batch norm, NHWC",
        lambda xp, x: standardise(xp, x, (0, 1, 2)),
        [(scale * 80, 56, 56, 64)],
        torch=lambda torch, x: batch_norm(torch, x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1),
    )

    def log_sum_exp(xp, x):
        largest = xp.max(x, axis=1, keepdims=True)
        return xp.log(xp.sum(xp.exp(x - largest), axis=1)) + largest[:, 0]

    yield Case(
        "logsumexp", log_sum_exp, [(scale * 334, 50257)], torch=lambda torch, x: x.logsumexp(1)
    )


def images(scale: int) -> Iterator[Case]:
    for name, pool in ("max", "max_pool2d"), ("mean", "avg_pool2d"):
        yield Case(
            f"{name} pool 2x2",
            lambda xp, x, name=name: getattr(xp, name)(x.reshape(-1, 56, 2, 56, 2), axis=(2, 4)),
            [(scale * 1344, 112, 112)],
            torch=lambda torch, x, pool=pool: getattr(torch.nn.functional, pool)(x, 2),
        )

    def grey(xp, x):
        return 0.299 * x[..., 0] + 0.587 * x[..., 1] + 0.114 * x[..., 2]

    def luma_and_chroma(xp, x):
        y = grey(xp, x)
        return xp.stack([y, 0.564 * (x[..., 2] - y), 0.713 * (x[..., 0] - y)], axis=-1)

    def to_planes(xp, x):
        # Flattened, or a peer would keep the layout and only change its strides.
        return xp.permute_dims(xp.astype(x, xp.float32) / 255, (0, 3, 1, 2)).reshape(-1)

    def sobel(xp, x):
        down, across = x[:-2] + 2 * x[1:-1] + x[2:], x[:, :-2] + 2 * x[:, 1:-1] + x[:, 2:]
        dx, dy = down[:, 2:] - down[:, :-2], across[2:] - across[:-2]
        return xp.sqrt(dx * dx + dy * dy)

    frames, more_frames = (scale * 3, 1080, 1920, 3), (scale * 8, 1080, 1920, 3)
    yield Case("RGB to grey", grey, [frames])
    yield Case("RGB to YCbCr", luma_and_chroma, [frames])
    yield Case(
        "RGB to grey, uint8",
        lambda xp, x: xp.astype(grey(xp, xp.astype(x, xp.float32)), xp.uint8),
        [more_frames],
        "uint8",
    )
    yield Case("NHWC uint8 to NCHW float32", to_planes, [frames], "uint8")
    yield Case("Sobel", sobel, [(scale * 4000, 4000)])


def stencils(scale: int) -> Iterator[Case]:
    def seven_points(xp, u):
        inner = slice(1, -1)
        total = -6 * u[inner, inner, inner]
        for side in slice(None, -2), slice(2, None):
            total = total + u[side, inner, inner] + u[inner, side, inner] + u[inner, inner, side]
        return total

    def box(xp, u):
        u = u[:-2] + u[1:-1] + u[2:]
        u = u[:, :-2] + u[:, 1:-1] + u[:, 2:]
        return (u[:, :, :-2] + u[:, :, 1:-1] + u[:, :, 2:]) / 27

    volume = [(scale * 256, 256, 256)]
    yield Case("3-D stencil, 7 points by slices", seven_points, volume)
    yield Case("3-D stencil, 7 points by roll", programs.laplacian, volume)
    yield Case("3-D stencil, 27 points", box, volume)


def pairs(scale: int) -> Iterator[Case]:
    def gravity(xp, targets, sources):
        offsets = sources - targets[:, None, :]
        squares = xp.sum(offsets * offsets, axis=2, keepdims=True) + 0.01
        return xp.sum(offsets / (squares * xp.sqrt(squares)), axis=1)

    points = [(scale * 4096, 3), (2048, 3)]
    yield Case(
        "pairwise distances in 3-D",
        lambda xp, a, b: xp.sqrt(programs.squared_distances(xp, a, b)),
        points,
    )
    yield Case(
        "pairwise Gaussian kernel sums",
        lambda xp, a, b, w: xp.sum(xp.exp(-programs.squared_distances(xp, a, b)) * w, axis=1),
        [*points, (2048,)],
    )
    yield Case("pairwise gravity", gravity, points)
    yield Case(
        "pairwise L1 distances in 50-D",
        lambda xp, a, b: xp.sum(xp.abs(a[:, None, :] - b), axis=2),
        [(scale * 1000, 50), (700, 50)],
        torch=lambda torch, a, b: torch.cdist(a, b, 1),
    )
    yield Case("nearest of 10 in 3-D", programs.nearest, [(scale << 20, 3), (10, 3)])


def formulas(scale: int) -> Iterator[Case]:
    flat = (scale << 24,)
    yield Case(
        "SiLU gate",
        lambda xp, a, b: a / (1 + xp.exp(-a)) * b,
        [flat] * 2,
        numexpr=formula("a / (1 + exp(-a)) * b"),
        torch=lambda torch, a, b: torch.nn.functional.silu(a).mul_(b),
    )
    yield Case(
        "sin and log",
        lambda xp, a: xp.sin(a) * xp.log(a + 2),
        [flat],
        numexpr=formula("sin(a) * log(a + 2)"),
    )
    yield Case(
        "mean squared error",
        lambda xp, a, b: xp.mean((a - b) ** 2),
        [flat] * 2,
        torch=lambda torch, a, b: torch.nn.functional.mse_loss(a, b),
    )


def cases(scale: int) -> Iterator[Case]:
    for family in normalisations, images, stencils, pairs, formulas:
        yield from family(scale)
