"""A process exits with its own status, whatever is still queued or alive.

Starting a library on a GPU takes seconds, so all the programs of a test run at once.
"""

import importlib.util
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import tilery as ty

README = Path(__file__).parents[2] / "README.md"
MOCKS = Path(ty.__file__).parents[2] / "tests" / "mock"

PRELUDE = """
import os, sys, threading, time
import numpy as np
import tilery as ty

class SlowToGo:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

# Gives other threads time to meet an interpreter that is half gone.
sys.slow_to_go = SlowToGo()

def in_background(step):
    has_run = threading.Event()
    def loop():
        while True:
            step()
            has_run.set()
    threading.Thread(target=loop, daemon=True).start()
    assert has_run.wait(100)

increment = ty.fuse(lambda x: x + 1)
"""

TWO_LINES = """
import torch, tilery as ty
y = ty.fuse(lambda x: x + 1)(torch.ones(999, device="cuda"))
"""

# Each defines `ones(n)`, an array of another library's on the GPU.
LIBRARIES = {
    "torch": "import torch; ones = lambda n: torch.ones(n, device='cuda')",
    "cupy": "import cupy; ones = cupy.ones",
    "jax": "import jax; ones = lambda n: jax.numpy.ones(n, device=jax.devices('cuda')[0])",
    "mock": """
        class Array:
            def __init__(self, source):
                self.tensor = ty.from_dlpack(source)
            def __dlpack__(self, **options):
                return self.tensor.__dlpack__(**options)
            def __dlpack_device__(self):
                return self.tensor.__dlpack_device__()
            def __array_namespace__(self):
                return Array
        Array.from_dlpack = Array
        ones = lambda n: Array(ty.ones(n, device="cuda"))
    """,
}

# By name: the status, and the program.
ENDINGS = {
    "a result in a global": (0, "y = increment(ones(999))"),
    "sys.exit with queued work and cycles": (
        3,
        """
        slow = ty.fuse(lambda x: ty.sum(ty.sin(x[:, None] * x), axis=1))
        cycle = [slow(ones(50_000)) for _ in range(8)]
        cycle += [cycle, ty.from_dlpack(ones(5)) * 2]
        sys.exit(3)
        """,
    ),
    "an exception beside daemon threads": (
        1,
        """
        x = ones(999)
        in_background(lambda: increment(x))
        in_background(lambda: float(ty.sum(ty.from_dlpack(x))))
        y = increment(x)
        raise LookupError
        """,
    ),
    "a forked child": (
        5,
        """
        y = increment(ones(999))
        held = ty.ones(9, device="cuda") + ty.from_dlpack(ones(9))
        ty.eval(held)
        if os.fork() == 0:
            del held
            # JAX waits at exit for threads that a child does not have.
            (os._exit if "jax" in sys.modules else sys.exit)(5)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        """,
    ),
}

# What a daemon thread may be in the middle of.
STEPS = {
    "dropping a borrowed array": "ty.eval(ty.sum(ty.borrow(np.ones(9)) + 1))",
    "compiling": "ty.eval(ty.sum(ty.stack([ty.sin(x) * i for i in range(next(sizes))])))",
    "OpenBLAS": "ty.eval(ty.linalg.inv(matrix) @ matrix)",
    "a method written in Python": "np.sin(x).__array__()",
    "the user's conversion": "x[Late()]",
    "the user's path": "ty.load(Late())",
    "a reducer": "ty.reduce(x, ty.Reducer((0.0,), lambda v, i: (Late().get(v),), lambda a, b: a))",
    "a tile's function": "ty.tile_map(Late().get, [], [], domain=9, tile=1)",
}
GIVENS = """
x, matrix, sizes = ty.arange(9.0), ty.asarray(np.eye(700)), iter(range(2, 999))

class Late:
    def get(self, value):
        time.sleep(0.005)
        return value if isinstance(value, ty.Tensor) else None
    def __index__(self):
        time.sleep(0.005)
        return 0
    def __fspath__(self):
        time.sleep(0.005)
        return os.environ["SAVED"]
"""


def check_statuses(programs, **variables):
    """Each program is its status and the parts of its text. The limit only ends a hang."""
    children = {
        name: subprocess.Popen(
            [sys.executable, "-c", "\n".join(map(textwrap.dedent, parts))],
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
        )
        for name, (_, *parts) in programs.items()
    }
    try:
        errors = {name: child.communicate(timeout=120)[1] for name, child in children.items()}
    finally:
        for child in children.values():
            child.kill()
    wrong = [
        f"{name}: status {children[name].returncode}\n{errors[name]}"
        for name, (status, *_) in programs.items()
        # Any failure gives 1.
        if children[name].returncode != status or (status == 1) != ("LookupError" in errors[name])
    ]
    assert not wrong, "\n".join(wrong)


def endings_with(library):
    return {
        f"{library}, {name}": (status, PRELUDE, LIBRARIES[library], ending)
        for name, (status, ending) in ENDINGS.items()
    }


def readme_with_torch():
    [example] = re.findall("```python\n(.*?)```", README.read_text(), re.DOTALL)
    return (
        0,
        "import torch",
        example,
        "np.save('normals.npy', normals(torch.tensor(np.load('points.npy'), device='cuda')).cpu())",
        "kept = normals(torch.rand(99, 8, 3, device='cuda'))",
    )


def test_after_a_fork_or_any_other_ending_on_the_gpu(tmp_path, monkeypatch):
    if not ty.is_available("cuda"):
        pytest.skip(ty.describe("cuda"))
    libraries = [name for name in ("torch", "cupy") if importlib.util.find_spec(name)]
    if any(importlib.util.find_spec(f"jax_cuda{version}_plugin") for version in (12, 13)):
        libraries.append("jax")
    if not libraries:
        pytest.skip("neither PyTorch, CuPy nor JAX is installed for the GPU")
    programs = {name: each for library in libraries for name, each in endings_with(library).items()}
    if "torch" in libraries:
        programs["README"] = readme_with_torch()
        programs["torch, two lines"] = (0, TWO_LINES)
    monkeypatch.chdir(tmp_path)
    np.save("points.npy", np.random.default_rng(0).random((50, 12, 3)) * [1, 1, 0])
    check_statuses(programs, PYTHONPATH=os.pathsep.join(map(os.path.abspath, sys.path)))
    if "torch" in libraries:
        np.testing.assert_allclose(abs(np.load("normals.npy")), [[0, 0, 1]] * 50, atol=1e-12)


def test_after_a_fork_or_any_other_ending_on_a_mock_gpu(tmp_path):
    if not MOCKS.exists():
        pytest.skip("the mock driver is not built")
    programs = {
        name: (status, f"import sys; sys.path.insert(0, {str(MOCKS)!r})", *parts)
        for name, (status, *parts) in endings_with("mock").items()
    }
    check_statuses(
        programs, LD_LIBRARY_PATH=str(MOCKS), MOCK_KERNEL_MS="5", TILERY_CACHE_DIR=str(tmp_path)
    )


def test_while_a_daemon_thread_is_at_work(tmp_path):
    programs = {
        name: (3, PRELUDE, GIVENS, f"in_background(lambda: {step}); sys.exit(3)")
        for name, step in STEPS.items()
    }
    np.save(tmp_path / "x.npy", 1)
    check_statuses(programs, TILERY_CACHE_DIR=str(tmp_path), SAVED=str(tmp_path / "x.npy"))


def test_while_jax_computes_with_a_result():
    if importlib.util.find_spec("jax") is None:
        pytest.skip("JAX is not installed")
    # A thread of JAX's gives the memory back, and JAX then joins it.
    program = """
        import jax
        y = increment(jax.numpy.ones((700, 700)))
        z = jax.jit(lambda y: jax.lax.fori_loop(0, 20, lambda _, a: jax.numpy.tanh(a @ y), y))(y)
        del y
        sys.slower = [SlowToGo() for _ in range(20)]
        sys.exit(3)
    """
    check_statuses({"jax": (3, PRELUDE, program)})
