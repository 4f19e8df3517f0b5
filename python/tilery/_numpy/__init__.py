"""Lets code that was written for NumPy, SciPy or CuPy run on tensors.

A function that has a translation joins the fused expression. Any other is run by its own library,
on evaluated arrays, so it is right but starts a new pass. So is a call that a translation refuses,
by an error or by returning NotImplemented: the library has a result for it, or its own error.
"""

import inspect
import sys
from types import FunctionType
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor

# Importing one of these registers its translations.
from tilery._numpy import (  # noqa: F401
    calculus,
    creation,
    elementwise,
    histograms,
    hooks,
    indexing,
    joining,
    linalg,
    members,
    products,
    questions,
    reductions,
    sorting,
    statistics,
    transforms,
    views,
)
from tilery._numpy.routes import TRANSLATIONS


def install() -> None:
    """Gives Tensor an array's members, and the hooks that the libraries look for."""
    for name, member in (vars(members.ArrayMembers) | hooks.HOOKS).items():
        if isinstance(member, (property, FunctionType)):
            setattr(Tensor, name, member)
    rows = {theirs: ours for theirs, ours in TRANSLATIONS.items() if inspect.isbuiltin(ours)}
    _core._speed_up_hooks({theirs: ours.__name__ for theirs, ours in rows.items()})
    vars(sys.modules["tilery"])["__getattr__"] = _numpys_name


def _numpys_name(name: str) -> Any:
    """xarray takes these from a tensor's namespace. NumPy's own bring tensors back here."""
    if name not in ("cross", "gradient", "isin", "lib"):
        raise AttributeError(f"module 'tilery' has no attribute {name!r}")
    return getattr(np, name)
