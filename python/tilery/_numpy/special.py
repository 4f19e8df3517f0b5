"""SciPy's special functions, which are ufuncs."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from tilery import _core
from tilery._core import Tensor
from tilery._numpy.elementwise import with_loop_dtypes
from tilery._numpy.routes import TRANSLATIONS

Function = Callable[..., Any]


def _times(x: Tensor, logarithm: Tensor, y: Tensor) -> Tensor:
    """Where `x` is 0 that is 0, whose slope is the logarithm if that is finite."""
    zero = x * _core.where(_core.isfinite(logarithm), logarithm, 0) + 0.0
    return _core.where((x == 0) & ~_core.isnan(y), zero, x * logarithm)


def _logit(p: Tensor) -> Tensor:
    """Near a half, the quotient would lose digits."""
    s = 2 * (p - 0.5)
    is_central = (p > 0.3) & (p < 0.65)
    return _core.where(is_central, _core.log1p(s) - _core.log1p(-s), _core.log(p / (1 - p)))


def _ndtr(x: Tensor) -> Tensor:
    """The tail would magnify a rounding of the argument to float32."""
    return _core.astype(_core.erfc(_core.astype(x, "float64") * -math.sqrt(0.5)) / 2, x.dtype)


_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(_core, name) for name in "betainc erf erfc exp2 expm1 log1p ndtri".split()},
    **{
        name: getattr(_core, f"bessel_{name}")
        for name in "i0 i0e i1 i1e j0 j1 k0 k0e k1 k1e y0 y1".split()
    },
    "_zeta": _core.zeta,
    "entr": lambda x: _core.where(x < 0, -math.inf, _times(-x, _core.log(x), x)),
    "expit": _core.sigmoid,
    "gammainc": _core.igamma,
    "gammaincc": _core.igammac,
    "gammaln": _core.lgamma,
    "log_expit": lambda x: -_core.logaddexp(0, -x),
    "logit": _logit,
    "ndtr": _ndtr,
    "psi": _core.digamma,
    "xlog1py": lambda x, y: _times(x, _core.log1p(y), y),
    "xlogy": lambda x, y: _times(x, _core.log(y), y),
}


def register(ufunc: np.ufunc) -> bool:
    """Gives a ufunc its translation if it is one of these. SciPy is met, and never imported."""
    function = _FUNCTIONS.get(ufunc.__name__)
    theirs = getattr(sys.modules.get("scipy.special._ufuncs"), ufunc.__name__, None)
    if function is None or theirs is not ufunc:
        return False

    def of_reals(*operands: Tensor) -> Any:
        """SciPy has its own rules for complex numbers."""
        is_real = all(x.dtype.kind == "f" for x in operands)
        return function(*operands) if is_real else NotImplemented

    TRANSLATIONS[ufunc] = with_loop_dtypes(ufunc, of_reals)
    return True
