"""Times the families of operations beside NumPy, SciPy, PyTorch, CuPy, JAX and vendors' calls."""

import argparse
import importlib
import os
from pathlib import Path

from harness import Call, Case, median_seconds, optional, verify

import tilery as ty

# Each has `cases(device)`, which yields them one by one.
FAMILIES = sorted(
    path.stem.removesuffix("_cases") for path in Path(__file__).parent.glob("*_cases.py")
)


def report(case: Case, wait: Call) -> None:
    verify(case)
    ours, *times = median_seconds(case, wait)
    line = f"{case.name:44}{ours * 1e3:10.3f} ms"
    for peer, seconds in zip(case.peers, times, strict=True):
        missed = " MISSED" if ours / seconds > case.targets.get(peer, float("inf")) else ""
        line += f" | {peer} {seconds * 1e3:.3f} ms, {ours / seconds:.2f}{missed}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; by default all")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", default="", help="the cases whose names contain this")
    options = parser.parse_args()

    # JAX would take three quarters of a GPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    print(ty.describe(options.device))
    for name in ("numpy", "scipy", "torch", "cupy", "jax"):
        peer = optional(name)
        print(f"{name} {peer.__version__ if peer else 'is not installed, and is skipped'}")
    print("After each peer's time comes ours as a multiple of it.")
    # It waits for every stream, ours included.
    wait = optional("torch").cuda.synchronize if options.device == "cuda" else lambda: None
    for family in options.families or FAMILIES:
        print(f"\n{family}")
        for case in importlib.import_module(f"{family}_cases").cases(options.device):
            if options.only in case.name:
                report(case, wait)


main()
