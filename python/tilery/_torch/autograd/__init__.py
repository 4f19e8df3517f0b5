"""Fused and compiled functions as a part of PyTorch's autograd.

A function runs once, on a `tape` that records it. `nodes` makes such a recording one node of
PyTorch's graph. `loans` does that for a fused call, at its end and before each of its `handovers`,
and `captures` once for all the calls of a compiled function. `modes` follows `no_grad` meanwhile.
The other way round, `rules` has PyTorch differentiate what `ty.grad` hands over to it.
"""
