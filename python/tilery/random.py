"""Counter-based random numbers.

An element depends on the seed and its row-major position alone, so it has the same bits on every
device and for any number of threads, and it fuses like any other expression. There is no state: one
seed always gives the same numbers, so give each draw its own with `derive_seed`.
"""

from tilery._random import *  # noqa: F403
