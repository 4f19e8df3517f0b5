"""First calls, each in a new process. Imports and the start of the device are not counted."""

import importlib.util
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import tilery as ty

from . import contenders, programs
from .case import Case
from .measure import Entry, agree, sample

#: The second shows a compiler that has started. Each is one kernel of ours.
CASES = [Case("a*b + c", programs.multiply_add, [[16]] * 3), Case("gelu", programs.gelu, [[16]])]
CACHES = ["TILERY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"]


def time_here(name: str, device: str) -> list[float]:
    contenders.prepare_process()
    ours = contenders.tilery(device)
    contender = ours if name == "Tilery" else contenders.load_peers([name], device)[name]
    times, results = [], []
    for case in CASES:
        # From NumPy, since drawing them here would start our compiler.
        arrays = np.random.default_rng(0).random((len(case.shapes), *case.shapes[0]), np.float32)
        inputs = [contender.adopt(ty.asarray(x, device=device)) for x in arrays]
        ours.wait(None)
        contender.wait(inputs)
        entry = Entry(name, contender, contender.ways(case)[0], inputs)
        start = time.perf_counter()
        result = entry.run()
        times.append(time.perf_counter() - start)
        results.append((result, case.function(np, *arrays)))
    if not all(agree(sample(result), expected, "float32") for result, expected in results):
        raise ArithmeticError(f"{name} differs from NumPy")
    return times


def time_apart(name: str, device: str, cache: str) -> list[float]:
    command = [sys.executable, "-m", __name__, name, device]
    path = [Path(__file__).parents[1], Path(ty.__file__).parents[1]]
    environment = os.environ | {variable: f"{cache}/{variable}" for variable in CACHES}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, path))
    return json.loads(subprocess.check_output(command, env=environment).splitlines()[-1])


def report(device: str) -> None:
    # Starting a GPU or PyTorch takes seconds.
    peer, module, rounds = ("torch.compile", "torch", 1) if device == "cuda" else ("JAX", "jax", 3)
    rows = [("Tilery", "empty cache"), ("Tilery", "from the disk cache")]
    if importlib.util.find_spec(module):
        rows.append((peer, "empty cache"))
    else:
        print(f"{peer} is not installed, and is skipped.")
    times = {row: [] for row in rows}
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            for row in rows:
                times[row].append(time_apart(row[0], device, cache))
    print("| First call, ms | a*b + c in a new process | then gelu |\n|---|--:|--:|")
    for row, runs in times.items():
        cells = (f"{statistics.median(column) * 1e3:.1f}" for column in zip(*runs, strict=True))
        print(f"| {', '.join(row)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print(json.dumps(time_here(*sys.argv[1:])))
