"""Compares a decorated function with the plain one in PyTorch's autograd, to second order."""

import pytest
from torch_checks import torch

nn, F, flatten = torch.nn, torch.nn.functional, torch.utils._pytree.tree_leaves


def leaves(device, *shapes, dtype=torch.float64, seed=0):
    generator = torch.Generator().manual_seed(seed)
    made = [torch.randn(shape, dtype=dtype, generator=generator) for shape in shapes]
    return [x.to(device).requires_grad_() for x in made]


def gradients(results, inputs, **options):
    """Of a weighted sum of those that have any."""
    results = [y for y in results if isinstance(y, torch.Tensor) and y.requires_grad]
    if not results:
        return []
    weights = [leaves(y.device, y.shape, dtype=y.dtype, seed=7)[0].detach() for y in results]
    return torch.autograd.grad(results, inputs, weights, allow_unused=True, **options)


def observed(function, arguments, order):
    inputs = [x for x in flatten(arguments) if getattr(x, "requires_grad", False)]
    torch.manual_seed(0)
    results = flatten(function(*arguments))
    seen = {
        "flags": [getattr(y, "requires_grad", y) for y in results],
        "values": [y for y in (*results, *flatten(arguments)) if isinstance(y, torch.Tensor)],
        "gradients": gradients(results, inputs, retain_graph=True),
        "of the last": gradients(results[-1:], inputs, retain_graph=True),
    }
    if order > 1:
        second = gradients(gradients(results, inputs, create_graph=True), inputs)
        second = second or [None] * len(inputs)
        # Whether a zero is in the graph depends on each formula.
        seen["second"] = [0 * x if g is None else g for x, g in zip(inputs, second, strict=True)]
    return seen


def check(function, make_arguments, decorate, order=2):
    """`make_arguments` gives equal ones each time."""
    expected = observed(function, make_arguments(), order)
    actual = observed(decorate(function), make_arguments(), order)
    assert actual.pop("flags") == pytest.approx(expected.pop("flags"))
    torch.testing.assert_close(actual, expected, equal_nan=True, rtol=1e-6, atol=1e-6)
