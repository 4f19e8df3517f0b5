"""What `fuse` does around a function. `decorator` is the place to start.

Before a call, `aliases` finds what else the function reaches, `obstacles` whether it can have
tensors at all, and `arguments` what it gets. During it, `substitutes` keeps `np.zeros` and its kin
fused wherever `exposure` allows. After it, `results` makes arrays of the tensors that are left.
"""
