"""The activations, norms, convolutions and losses of `torch.nn.functional`."""

import math
from collections.abc import Sequence
from typing import Any

from tilery import _core, linalg
from tilery._core import Tensor
from tilery._torch.elementwise import of_floats
from tilery._torch.indexing import checked
from tilery._torch.operands import (
    FLOATS,
    HALVES,
    INEXACT,
    INT64,
    Function,
    cast,
    like_operands,
    require,
    require_alike,
    widened,
)
from tilery._torch.reductions import FUNCTIONS as REDUCTIONS
from tilery._torch.subgradients import constant, inside, is_differentiated, magnitude, sloped_as


def _gelu(x: Tensor, *, approximate: str = "none") -> Tensor:
    if approximate == "tanh":
        return 0.5 * x * (1 + _core.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    require(approximate == "none")
    return 0.5 * x * (1 + _core.erf(x * math.sqrt(0.5)))


def _softplus(x: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    return _core.where(x * beta > threshold, x, _core.log1p(_core.exp(x * beta)) / beta)


def _elu(x: Tensor, alpha: float = 1) -> Tensor:
    return _core.where(x > 0, x, alpha * _core.expm1(x))


def _hardtanh(x: Tensor, min_val: float = -1, max_val: float = 1) -> Tensor:
    require(min_val <= max_val)
    return inside(x, min_val, max_val)


def _logsigmoid(x: Tensor) -> Tensor:
    value = _core.minimum(x, 0) - _core.log1p(_core.exp(-abs(x)))
    return sloped_as(value, lambda: -_core.logaddexp(0, -x))


def _glu(x: Tensor, dim: int = -1) -> Tensor:
    require(x.shape[dim] % 2 == 0)
    half, x = x.shape[dim] // 2, _core.moveaxis(x, dim, 0)
    return _core.moveaxis(x[:half] * _core.sigmoid(x[half:]), 0, dim)


_ACTIVATIONS: dict[str, Function] = {
    "elu": _elu,
    "gelu": _gelu,
    "hardsigmoid": lambda x: inside(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * inside(x + 3, 0, 6) / 6,
    "hardtanh": _hardtanh,
    "leaky_relu": lambda x, negative_slope=0.01: _core.where(x > 0, x, x * negative_slope),
    "mish": lambda x: x * _core.tanh(_core.log1p(_core.exp(x))),
    "relu6": lambda x: inside(x, 0, 6),
    "selu": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "silu": lambda x: sloped_as(x / (1 + _core.exp(-x)), lambda: x * _core.sigmoid(x)),
    "softplus": _softplus,
    "softsign": lambda x: x / (abs(x) + 1),
    "tanhshrink": lambda x: x - _core.tanh(x),
    "threshold": lambda x, threshold, value: _core.where(x <= threshold, value, x),
}


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    require_alike(INEXACT, input, weight, bias)
    require(weight.ndim == 2 and (bias is None or bias.shape == weight.shape[:1]))
    product = _core.matmul(input, weight.mT)
    return product if bias is None else product + bias


def _scaled(x: Tensor, shape: Sequence[int], weight: Any, bias: Any, after: int = 0) -> Tensor:
    """`weight` and `bias` have the shape, and `x` has `after` more axes."""
    require(all(each is None or each.shape == tuple(shape) for each in (weight, bias)))
    key = (..., *[None] * after)
    x = x if weight is None else x * widened(weight)[key]
    return x if bias is None else x + widened(bias)[key]


def _standardized(x: Tensor, axes: Any, eps: float) -> Tensor:
    centred = x - _core.mean(x, axis=axes, keepdims=True)
    return centred * _core.rsqrt(_core.var(x, axis=axes, keepdims=True) + eps)


def _last_axes(x: Tensor, shape: Sequence[int]) -> tuple[int, ...]:
    require(shape and x.shape[-len(shape) :] == tuple(shape))
    return tuple(range(-len(shape), 0))


def _layer_norm(
    input: Tensor, normalized_shape: Any, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    require_alike(FLOATS, input, weight, bias)
    x = _standardized(widened(input), _last_axes(input, normalized_shape), eps)
    return cast(_scaled(x, normalized_shape, weight, bias), input.dtype)


def _rms_norm(input: Tensor, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Tensor:
    require_alike(FLOATS, input, weight)
    x = widened(input)
    power = _core.mean(x * x, axis=_last_axes(x, normalized_shape), keepdims=True)
    x = x * _core.rsqrt(power + (_core._finfo(x)[1] if eps is None else eps))
    return cast(_scaled(x, normalized_shape, weight, None), input.dtype)


def _group_norm(
    input: Tensor, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Tensor:
    require_alike(FLOATS, input, weight, bias)
    require(input.ndim > 2 and num_groups > 0 and input.shape[1] % num_groups == 0)
    groups = _core.reshape(widened(input), (input.shape[0], num_groups, -1))
    x = _core.reshape(_standardized(groups, -1, eps), input.shape)
    return cast(_scaled(x, input.shape[1:2], weight, bias, input.ndim - 2), input.dtype)


def _batch_norm(
    input: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    require(not training and input.ndim > 1)
    require_alike(FLOATS, input, running_mean, running_var, weight, bias)
    channels, after = input.shape[1:2], input.ndim - 2
    x = _scaled(widened(input), channels, None, -running_mean, after)
    x = _scaled(x, channels, _core.rsqrt(widened(running_var) + eps), None, after)
    return like_operands(cast(_scaled(x, channels, weight, bias, after), input.dtype), (input,))


def _normalize(input: Tensor, p: float = 2, dim: Any = 1, eps: float = 1e-12) -> Tensor:
    require(input.dtype in INEXACT)
    norm = linalg.vector_norm(input, axis=dim, keepdims=True, ord=p)
    return like_operands(input / _core.maximum(norm, eps), (input,))


def _cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    require_alike(FLOATS, x1, x2)
    a, b = (_normalize(x, 2, dim, eps) for x in _core.broadcast_arrays(x1, x2))
    return _core.sum(a * b, axis=dim)


def _one_hot(input: Tensor, num_classes: int = -1) -> Tensor:
    require(input.dtype is INT64)
    require(input.size > 0)
    if num_classes == -1:
        num_classes = int(_core.max(input)) + 1
    require(not _core._happens(checked(input) >= num_classes))
    classes = _core.arange(num_classes, device=input.device)
    return cast(input[..., None] == classes, INT64)


def _embedding(input: Tensor, weight: Tensor, *, max_norm: Any = None, **for_autograd: Any) -> Any:
    require(max_norm is None and weight.ndim == 2)
    rows = _core.take(weight, checked(input), axis=0)
    if not is_differentiated(weight):
        return rows
    padding = for_autograd.pop("padding_idx", None)
    require(not for_autograd.get("scale_grad_by_freq") and not for_autograd.get("sparse"))
    if padding is None:
        return rows
    is_padding = input == range(weight.shape[0])[padding]
    return _core.where(is_padding[..., None], constant(rows), rows)


def _pad(input: Tensor, pad: Sequence[int], mode: str = "constant", value: Any = None) -> Tensor:
    pairs = list(zip(pad[::2], pad[1::2], strict=True))[::-1]
    untouched = input.ndim - len(pairs)
    widths = [(0, 0)] * untouched + pairs
    if mode == "constant":
        return _core.pad(input, widths, constant_values=constant(value) or 0)
    require(not value and untouched in (1, 2) and len(pairs) <= 3)
    if mode != "replicate":
        # PyTorch goes over the tensor at most once.
        reach = zip(widths, input.shape, strict=True)
        require(all(max(pair) + (mode == "reflect") <= extent for pair, extent in reach))
    return _core.pad(
        input, widths, {"replicate": "edge", "circular": "wrap", "reflect": mode}[mode]
    )


def _each_axis(value: Any, rank: int) -> list[int]:
    values = list(value) if isinstance(value, (tuple, list)) else [value]
    require(len(values) in (1, rank))
    return values * (rank // len(values))


def _widths(padding: Any, rank: int) -> list[tuple[int, int]]:
    return [(width, width) for width in _each_axis(padding, rank)]


def _like_images(result: Tensor, *images: Tensor) -> Tensor:
    """The channels come last in memory if they do in one of `images`."""
    rank = result.ndim
    if rank > 3 and any(x.shape[1] > 1 and x.strides[1] < x.strides[-1] for x in images):
        return _core._copy(result, (0, *range(2, rank), 1))
    return _core._copy(result)


def _convolution(rank: int) -> Function:
    def call(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
    ) -> Tensor:
        require_alike(FLOATS, input, weight, bias)
        require(weight.ndim == rank + 2 and input.ndim - rank in (1, 2))
        strides = _each_axis(stride, rank)
        if isinstance(padding, str):
            require(padding == "valid" or (padding == "same" and max(strides) == 1))
        is_batch = input.ndim == weight.ndim
        result = _core.conv(
            input if is_batch else input[None],
            weight,
            stride=strides,
            dilation=_each_axis(dilation, rank),
            padding=padding if isinstance(padding, str) else _widths(padding, rank),
            constant_values=0,
            groups=groups,
        )
        result = cast(_scaled(result, weight.shape[:1], None, bias, rank), input.dtype)
        return _like_images(result, input, weight) if is_batch else _core._copy(result[0])

    return call


def _windows(x: Tensor, rank: int, size: Any, stride: Any, padding: Any) -> dict[str, Any]:
    window, widths = _each_axis(size, rank), _widths(padding, rank)
    require(x.dtype in FLOATS and x.ndim - rank in (1, 2))
    require(all(2 * pair[0] <= extent for pair, extent in zip(widths, window, strict=True)))
    steps = window if stride in (None, (), []) else _each_axis(stride, rank)
    return {"window": window, "stride": steps, "padding": widths}


def _first_maxima(x: Tensor, windows: dict[str, Any]) -> Tensor:
    """As a sum over each window, which fuses and is transposed to one."""
    options = dict(windows)
    rank = len(window := options.pop("window"))
    patches = _core.extract_patches(x, window, constant_values=-math.inf, **options)
    places = _core.reshape(_core.arange(math.prod(window), device=x.device), tuple(window))
    first = _core.argmax(_core.reshape(patches, (*patches.shape[:-rank], -1)), axis=-1)
    is_first = places == first[(..., *[None] * rank)]
    return _core.sum(_core.where(is_first, patches, 0), axis=tuple(range(-rank, 0)))


def _max_pool(rank: int) -> Function:
    def call(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        ceil_mode: bool = False,
        return_indices: bool = False,
    ) -> Tensor:
        require(not ceil_mode and not return_indices)
        windows = _windows(input, rank, kernel_size, stride, padding)
        windows["dilation"] = _each_axis(dilation, rank)
        pooled = _core.max_pool(input, **windows)
        return _like_images(sloped_as(pooled, lambda: _first_maxima(input, windows)), input)

    return call


def _avg_pool(rank: int) -> Function:
    def call(
        input: Tensor,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> Tensor:
        require(not ceil_mode and divisor_override != 0)
        windows = _windows(input, rank, kernel_size, stride, padding)
        if divisor_override is not None:
            pooled = cast(_core.sum_pool(widened(input), **windows) / divisor_override, input.dtype)
        else:
            pooled = _core.avg_pool(
                input, constant_values=0 if count_include_pad else None, **windows
            )
        return _like_images(pooled, input)

    return call


def _adaptive_avg_pool(rank: int) -> Function:
    def call(input: Tensor, output_size: Any) -> Any:
        pairs = list(zip(input.shape[-rank:], _each_axis(output_size, rank), strict=True))
        require(all(count > 0 and extent % count == 0 for extent, count in pairs))
        return _avg_pool(rank)(input, [extent // count for extent, count in pairs])

    return call


def _unfold(
    input: Tensor, kernel_size: Any, dilation: Any = 1, padding: Any = 0, stride: Any = 1
) -> Tensor:
    require(input.dtype in INEXACT and input.ndim in (3, 4))
    patches = _core.extract_patches(
        input,
        _each_axis(kernel_size, 2),
        stride=_each_axis(stride, 2),
        dilation=_each_axis(dilation, 2),
        padding=_widths(padding, 2),
    )
    *batch, _, rows, columns, _, _ = patches.shape
    return _core.reshape(_core.moveaxis(patches, (-2, -1), (-4, -3)), (*batch, -1, rows * columns))


def _reduced(losses: Tensor, reduction: str, unused: dict[str, Any]) -> Tensor:
    """`unused` holds the options that no translation covers."""
    require(all(value is None for value in unused.values()))
    if reduction == "none":
        return losses
    require(reduction in ("mean", "sum"))
    return _core.mean(losses) if reduction == "mean" else _core.sum(losses)


def _loss(formula: Function, *options: str) -> Function:
    def call(input: Tensor, target: Tensor, *, reduction: str = "mean", **rest: Any) -> Tensor:
        require_alike(FLOATS, input, target)
        # PyTorch warns of others.
        require(input.shape == target.shape)
        losses = formula(widened(input), widened(target), *map(rest.pop, options))
        result = cast(_reduced(losses, reduction, rest), input.dtype)
        return like_operands(result, (input, target))

    return call


def _huber(x: Tensor, y: Tensor, delta: float) -> Tensor:
    require(delta > 0)
    error = abs(x - y)
    return _core.where(error < delta, 0.5 * _core.square(x - y), delta * (error - 0.5 * delta))


def _nll_loss(
    input: Tensor, target: Tensor, *, ignore_index: int = -100, reduction: str = "mean", **rest: Any
) -> Tensor:
    require(input.dtype in FLOATS - HALVES and target.dtype is INT64 and input.ndim > 1)
    require(target.shape == input.shape[:1] + input.shape[2:])
    counts = target != ignore_index
    classes = checked(_core.where(counts, target, 0))[:, None]
    losses = _core.where(counts, -_core.take_along_axis(input, classes, axis=1)[:, 0], 0)
    if reduction == "mean":
        return _reduced(losses, "sum", rest) / cast(_core.sum(counts), input.dtype)
    return _reduced(losses, reduction, rest)


def _cross_entropy(
    input: Tensor, target: Tensor, *, label_smoothing: float = 0, **rest: Any
) -> Any:
    require(label_smoothing == 0)
    return _nll_loss(REDUCTIONS["log_softmax"](input, 1), target, **rest)


def _in_functional(translations: dict[str, Function]) -> dict[str, Function]:
    return {f"nn.functional.{name}": call for name, call in translations.items()}


ELEMENTWISE = _in_functional({name: of_floats(call) for name, call in _ACTIVATIONS.items()})

FUNCTIONS = _in_functional(
    {
        "cosine_similarity": _cosine_similarity,
        "cross_entropy": _cross_entropy,
        "embedding": _embedding,
        "glu": of_floats(_glu),
        "group_norm": _group_norm,
        "layer_norm": _layer_norm,
        "linear": _linear,
        "logsigmoid": of_floats(_logsigmoid),
        "nll_loss": _nll_loss,
        "one_hot": _one_hot,
        "pad": _pad,
        "rms_norm": _rms_norm,
        "unfold": _unfold,
    }
)

#: These lay out their results themselves.
LAID_OUT = _in_functional(
    {
        "batch_norm": _batch_norm,
        "binary_cross_entropy_with_logits": _loss(lambda x, y: (1 - y) * x - _logsigmoid(x)),
        "huber_loss": _loss(_huber, "delta"),
        "l1_loss": _loss(lambda x, y: magnitude(x - y)),
        "mse_loss": _loss(lambda x, y: _core.square(x - y)),
        "normalize": _normalize,
        "smooth_l1_loss": _loss(lambda x, y, beta: _huber(x, y, beta) / beta, "beta"),
        **{f"conv{rank}d": _convolution(rank) for rank in (1, 2, 3)},
        **{f"max_pool{rank}d": _max_pool(rank) for rank in (1, 2, 3)},
        **{f"avg_pool{rank}d": _avg_pool(rank) for rank in (1, 2, 3)},
        **{f"adaptive_avg_pool{rank}d": _adaptive_avg_pool(rank) for rank in (1, 2, 3)},
    }
)
