"""Times whole programs under `ty.compile`, beside their peers and one pass over their data."""

import ctypes
import functools
import os
from typing import Any

import numpy as np
from expressions import contenders, pipelines
from expressions.case import Case, Function, random_inputs
from expressions.command import add_table_options, compare, make_parser, program
from expressions.contenders import Contender, by_hand_in_numba
from expressions.measure import GPU_BATCH, median_seconds
from library.harness import as_tuple, optional

import tilery as ty


def compiled(device: str) -> Contender:
    """It takes NumPy's arrays, and on a GPU PyTorch's if that is installed."""
    torch = optional("torch") if device == "cuda" else None
    own = contenders.pytorch(torch, device) if torch else contenders.numpy(np, device)
    if device == "cuda" and not torch:
        own.adopt, own.wait = lambda x: x, lambda result: ty.synchronize(device)
    own.ways = lambda case: [ty.compile(functools.partial(case.function, own.xp), strict=True)]
    return own


def by_hand_in_eigen(_: Any, device: str) -> Contender:
    folder = program("").parent / "lib"
    has_avx512 = "AVX-512" in ty.describe("cpu")
    library = ctypes.CDLL(folder / ("glibc-hwcaps/x86-64-v4" * has_avx512) / "libtilery_peers.so")

    def ways(case: Case) -> list[Function]:
        if not hasattr(library, case.function.__name__):
            return []
        outputs = [np.empty(x.shape, "f") for x in pending_results(case, device)]

        def run(*inputs: np.ndarray) -> Any:
            addresses = [array.ctypes.data for array in (*inputs, *outputs)]
            arrays = (ctypes.c_void_p * len(addresses))(*addresses)
            getattr(library, case.function.__name__)(ctypes.c_int64(len(inputs[0])), arrays)
            return outputs

        return [run]

    return Contender("3.4", np.from_dlpack, ways)


def pending_results(case: Case, device: str) -> tuple[ty.Tensor, ...]:
    xp = contenders.numpy(np, device).xp
    return as_tuple(case.function(xp, *random_inputs(case, device)))


def one_pass(case: Case, device: str) -> float:
    """The seconds that `x + 1` takes to move as many bytes as the inputs and results have."""
    arrays = *random_inputs(case, device), *pending_results(case, device)
    x = ty.random.uniform(0, sum(array.nbytes for array in arrays) // 8, dtype="f4", device=device)
    step, calls = ty.compile(lambda x: x + 1), GPU_BATCH if device == "cuda" else 1

    def work() -> None:
        for _ in range(calls):
            step(x)
        ty.synchronize(device)

    work()
    return median_seconds(work, 0.02) / calls


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(ty.thread_count())
    contenders.PEERS |= {
        "Numba": ("numba", functools.partial(by_hand_in_numba, ".numba_pipelines"), ["cpu"]),
        "Eigen": ("ctypes", by_hand_in_eigen, ["cpu"]),
    }
    peers = ["NumPy", "PyTorch", "torch.compile", "JAX", "Numba", "Eigen"]
    parser = make_parser(__doc__, peers, peers)
    parser.add_argument("name", nargs="?", default="", help="only those whose names contain this")
    add_table_options(parser)
    options = parser.parse_args()
    compare(
        (case for case in pipelines.cases(options.device == "cuda") if options.name in case.name),
        options,
        enough_seconds=0.15 if options.device == "cpu" else 0.02,
        outside={"limit": ""},
        time_outside=lambda case: {"limit": one_pass(case, options.device)},
        ours=compiled,
    )


if __name__ == "__main__":
    main()
