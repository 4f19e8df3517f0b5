"""Tilery and its Python peers behind one interface, each with its best settings."""

import ctypes
import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

from library.harness import optional

import tilery as ty

from .case import Case, Function

#: What a case may ask of its namespace, with NumPy's meaning, besides `astype` and `permute_dims`.
NAMES = (
    "abs argmax argmin array concatenate conj cos cumsum exp flip float32 int32 linalg log max "
    "mean pad roll sin sqrt stack sum tanh uint8 var where zeros_like"
).split()


@dataclass
class Contender:
    version: str
    #: The peers share a tensor's memory, so that they read the same pages.
    adopt: Callable[[ty.Tensor], Any]
    #: Each takes the inputs. There are none if the library cannot express the case.
    ways: Callable[[Case], list[Function]]
    #: Returns when the given result, and all before it, is computed.
    wait: Callable[[Any], Any] = lambda result: None
    #: Whether a first call mostly compiles, and can do so on another thread.
    compiles_apart: bool = False
    #: Its namespace, for those that can run a loop step by step.
    xp: Any = None


def namespace(module: Any, **own: Any) -> SimpleNamespace:
    methods = {
        "astype": lambda x, dtype: x.astype(dtype),
        "permute_dims": lambda x, axes: x.transpose(axes),
    }
    shared = {name: getattr(module, name) for name in NAMES if name not in own}
    return SimpleNamespace(**methods | shared | own)


def given(module: Any, way: Function | None) -> list[Function]:
    return [partial(way, module)] if way else []


def unshared(x: ty.Tensor) -> ty.Tensor:
    """Memory that the peers can write to would be copied at each operation."""
    own = x.copy()
    ty.eval(own)
    return own


def tilery(device: str) -> Contender:
    xp = namespace(
        ty,
        array=partial(ty.asarray, device=device),
        concatenate=ty.concat,
        cumsum=ty.cumulative_sum,
        permute_dims=ty.permute_dims,
        roll=lambda x, shift, axis: ty.roll(x, shift, axis=axis),
    )

    def evaluate(case: Case, *inputs: ty.Tensor) -> ty.Tensor:
        result = case.function(xp, *inputs)
        ty.eval(result)
        return result

    return Contender(
        ty.__version__,
        unshared,
        lambda case: [partial(evaluate, case)],
        lambda result: ty.synchronize(device),
        xp=xp,
    )


def numpy(np: Any, device: str) -> Contender:
    xp = namespace(np)
    return Contender(np.__version__, np.from_dlpack, lambda case: given(xp, case.function), xp=xp)


def numexpr(ne: Any, device: str) -> Contender:
    ne.set_num_threads(min(ty.thread_count(), ne.MAX_THREADS))
    return Contender(ne.__version__, optional("numpy").asarray, lambda c: given(ne, c.numexpr))


def pytorch(torch: Any, device: str, compiled: bool = False) -> Contender:
    torch.set_num_threads(ty.thread_count())
    xp = namespace(
        torch,
        array=partial(torch.tensor, device=device),
        astype=lambda x, dtype: x.to(dtype),
        flip=lambda x, axis: torch.flip(x, (axis,)),
        max=torch.amax,
        pad=lambda x, width: torch.nn.functional.pad(x, (width,) * 2 * x.ndim),
        permute_dims=torch.permute,
        var=lambda x, axis=None, keepdims=False: x.var(axis, correction=0, keepdim=keepdims),
    )

    def ways(case: Case) -> list[Function]:
        if not compiled:
            return given(xp, case.function) + given(torch, case.torch)
        # After a few shapes of one function, it would fall back to eager mode.
        torch.compiler.reset()
        return given(xp, torch.compile(case.function, fullgraph=True, dynamic=False))

    def wait(result: Any) -> None:
        if device == "cuda":
            torch.cuda.synchronize()

    return Contender(torch.__version__, torch.from_dlpack, ways, wait, xp=xp)


def jax(module: Any, device: str) -> Contender:
    module.config.update("jax_platforms", device)
    # A GPU would round the factors of products to TF32.
    module.config.update("jax_default_matmul_precision", "highest")
    module.devices()
    xp = namespace(module.numpy)

    def ways(case: Case) -> list[Function]:
        # Without it, indices and integer sums have 32 bits, which is faster.
        module.config.update("jax_enable_x64", case.dtype == "float64")
        return [module.jit(partial(case.function, xp))]

    return Contender(
        module.__version__,
        module.numpy.from_dlpack,
        ways,
        module.block_until_ready,
        compiles_apart=True,
    )


def mlx(mx: Any, device: str) -> Contender:
    mx.set_default_device(mx.gpu if device == "cuda" else mx.cpu)
    xp = namespace(mx)

    def ways(case: Case) -> list[Function]:
        def evaluate(function: Function, *inputs: Any) -> Any:
            result = function(*inputs)
            mx.eval(result)
            return result

        plain = partial(case.function, xp)
        return [partial(evaluate, function) for function in (plain, mx.compile(plain))]

    return Contender(mx.__version__, mx.from_dlpack, ways)


def by_hand_in_numba(loops_module: str, numba: Any, device: str) -> Contender:
    numba.set_num_threads(min(ty.thread_count(), numba.config.NUMBA_NUM_THREADS))
    loops = importlib.import_module(loops_module, __package__).LOOPS

    def ways(case: Case) -> list[Function]:
        return [loops[case.name]] if case.name in loops else []

    return Contender(numba.__version__, optional("numpy").from_dlpack, ways)


def cupy(cp: Any, device: str) -> Contender:
    xp = namespace(cp)

    def ways(case: Case) -> list[Function]:
        def plain(*inputs: Any) -> Any:
            return case.function(xp, *inputs)

        return [plain, cp.fuse(plain)] if case.elementwise else [plain]

    return Contender(
        cp.__version__,
        cp.from_dlpack,
        ways,
        lambda result: cp.cuda.runtime.deviceSynchronize(),
        compiles_apart=True,
    )


#: The module, how to make the contender from it, and its devices.
PEERS = {
    "NumPy": ("numpy", numpy, ["cpu"]),
    "numexpr": ("numexpr", numexpr, ["cpu"]),
    "PyTorch": ("torch", pytorch, ["cpu", "cuda"]),
    "torch.compile": ("torch", partial(pytorch, compiled=True), ["cpu", "cuda"]),
    "JAX": ("jax", jax, ["cpu", "cuda"]),
    "MLX": ("mlx.core", mlx, ["cpu", "cuda"]),
    "CuPy": ("cupy", cupy, ["cuda"]),
}


def prepare_process() -> None:
    """Makes malloc keep what is freed. Every peer's outputs and temporaries are then as good as
    preallocated, even where it takes no `out`. To be called before any thread starts."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8  # From malloc.h.
    for option, value in (trim_threshold, -1), (mmap_max, 0), (arena_max, 1):
        ctypes.CDLL(None).mallopt(option, value)
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Its pool of compilers would start up while others are timed.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")


def load_peers(names: list[str], device: str) -> dict[str, Contender]:
    """Those of `names` that are Python's, run on the device and are installed."""
    peers = {}
    for name, (module_name, make, devices) in PEERS.items():
        if name not in names or device not in devices:
            continue
        try:
            if module := optional(module_name):
                peers[name] = make(module, device)
            else:
                print(f"{name} is not installed, and is skipped.")
        except Exception as error:
            print(f"{name} does not start, and is skipped: {error}")
    return peers
