"""Discrete Fourier transforms of any length, as in the array API standard and NumPy.

`norm` names the direction that is divided by the length: 'backward', 'forward', or 'ortho' for both
by its square root. Halves are computed as float32, and integers as float64.
"""

from tilery._fft import *  # noqa: F403
