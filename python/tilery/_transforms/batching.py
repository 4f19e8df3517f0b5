"""`vmap`."""

from typing import Any

from tilery import _core, _torch
from tilery._core import Tensor
from tilery._transforms.recording import Function, Recorded, fused_like
from tilery._transforms.trees import Tree, describe, device_in, is_array


def vmap(fun: Function, in_axes: Any = 0, out_axes: Any = 0) -> Function:
    """A function that applies `fun` to each item along an axis of its arguments, all at once.

    `in_axes` is that axis, or None for what all items share. It may be a tuple with an entry for
    each positional argument, and nest as they do. Keyword arguments are mapped along axis 0.
    `out_axes` says in the same way where the results have the batch, or by None that one has none.
    """

    def mapped(*args: Any, **kwargs: Any) -> Any:
        everything = Tree((args, kwargs))
        axes = Tree(args).match(in_axes, "vmap: in_axes", is_prefix=True)
        axes += [0] * (len(everything.leaves) - len(axes))
        pairs = list(zip(everything.leaves, axes, strict=True))
        for leaf, axis in pairs:
            if axis is not None and not is_array(leaf):
                raise ValueError(f"vmap: {describe(leaf)} has no axis {axis}; give None in in_axes")

        def of_item(items: list[Tensor]) -> Any:
            rest = iter(_torch.apart(lambda: [x[()] if x.ndim == 0 else x for x in items]))
            own_args, own_kwargs = everything.with_leaves(
                leaf if axis is None else next(rest) for leaf, axis in pairs
            )
            return fun(*own_args, **own_kwargs)

        given = Tree([leaf for leaf, axis in pairs if axis is not None])
        device = device_in((args, kwargs))
        recorded = Recorded("vmap", of_item, given, device)
        results = _core._mapped(recorded, given.tensors(device), [a for a in axes if a is not None])
        places = recorded.result.match(out_axes, "vmap: out_axes", is_prefix=True)
        leaves = recorded.result.leaves
        return recorded.result.with_leaves(
            _torch.apart(lambda: list(map(_placed, results, places, leaves)))
        )

    return fused_like(fun, mapped)


def _placed(x: Tensor, axis: int | None, of_item: Any) -> Any:
    if axis is None:
        if type(of_item) is Tensor and not (_core._has_values(of_item) or _core._is_capturing()):
            raise ValueError("vmap: out_axes has None for a result that depends on the item")
        return of_item
    if not -x.ndim <= axis < x.ndim:
        raise IndexError(f"vmap: out_axes has {axis}, for a batch of results of shape {x.shape}")
    # A result that no item changes is a broadcast, which nobody could write to.
    return _core._copy(_core.moveaxis(x, 0, axis))
