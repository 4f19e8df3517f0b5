"""Tells the engine where other wheels keep the libraries that it loads on first use."""

import glob
import os
import sys

# NVIDIA's wheels use nvidia/cu13/lib for CUDA 13, and a folder a component for CUDA 12.
_LAYOUTS = ("nvidia/*/lib", "scipy_openblas32/lib")


def announce_wheels() -> None:
    """Names the folders in the environment, which the `tilery` command inherits. Loads nothing."""
    roots = [os.path.abspath(entry) for entry in sys.path if isinstance(entry, str)]
    os.environ["TILERY_WHEEL_FOLDERS"] = os.pathsep.join(
        folder
        for root in roots
        for layout in _LAYOUTS
        for folder in sorted(glob.glob(os.path.join(glob.escape(root), layout)))
    )
