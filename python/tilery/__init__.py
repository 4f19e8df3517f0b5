"""Fused tensor expressions on CPU vector units and CUDA GPUs.

The names are those of the Python array API standard. Operations record what to compute and return
at once; the work is done, in few kernels, when values are read or `eval` is called. `fuse` does
the same for a function of NumPy, PyTorch, CuPy or JAX arrays, and `compile` replays one.
"""

from math import e as e
from math import inf as inf
from math import nan as nan
from math import pi as pi
from typing import Final as _Final

from tilery import _core, _einops, _libraries, _numpy, _pickling, _torch
from tilery import fft as fft
from tilery import linalg as linalg
from tilery import packed as packed
from tilery import random as random
from tilery._arrays import asarray as asarray
from tilery._arrays import borrow as borrow
from tilery._arrays import eval_into as eval_into
from tilery._arrays import from_dlpack as from_dlpack
from tilery._compile.decorator import compile as compile
from tilery._control import cond as cond
from tilery._control import loop as loop
from tilery._control import while_loop as while_loop
from tilery._core import *  # noqa: F403
from tilery._fuse import substitutes as _substitutes
from tilery._fuse.decorator import fuse as fuse
from tilery._inspection import API_VERSION as _API_VERSION
from tilery._inspection import Info as _Info
from tilery._inspection import finfo as finfo
from tilery._inspection import iinfo as iinfo
from tilery._reducer import Reducer as Reducer
from tilery._reducer import check_reducer as check_reducer
from tilery._reducer import reduce as reduce
from tilery._reducer import scan as scan
from tilery._streaming import streaming as streaming
from tilery._tile_map import CudaKernel as CudaKernel
from tilery._tile_map import HostTile as HostTile
from tilery._tile_map import TileInput as TileInput
from tilery._tile_map import TileOutput as TileOutput
from tilery._tile_map import check_kernel as check_kernel
from tilery._tile_map import tile_map as tile_map
from tilery._transforms.batching import vmap as vmap
from tilery._transforms.custom import custom_jvp as custom_jvp
from tilery._transforms.custom import custom_vjp as custom_vjp
from tilery._transforms.derivatives import grad as grad
from tilery._transforms.derivatives import jvp as jvp
from tilery._transforms.derivatives import value_and_grad as value_and_grad
from tilery._transforms.derivatives import vjp as vjp

__version__: _Final = _core._version()
__array_api_version__: _Final = _API_VERSION
__array_namespace_info__: _Final = _Info

newaxis: _Final = None

bool: _Final = _core._dtype("bool")
int8: _Final = _core._dtype("int8")
int16: _Final = _core._dtype("int16")
int32: _Final = _core._dtype("int32")
int64: _Final = _core._dtype("int64")
uint8: _Final = _core._dtype("uint8")
uint16: _Final = _core._dtype("uint16")
uint32: _Final = _core._dtype("uint32")
uint64: _Final = _core._dtype("uint64")
float16: _Final = _core._dtype("float16")
bfloat16: _Final = _core._dtype("bfloat16")
float32: _Final = _core._dtype("float32")
float64: _Final = _core._dtype("float64")
complex64: _Final = _core._dtype("complex64")
complex128: _Final = _core._dtype("complex128")

_einops.install()
_numpy.install()
_libraries.announce_wheels()
_pickling.install()
_substitutes.install()
_torch.install()
