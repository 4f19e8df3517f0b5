"""Threads, signals, child processes and imports."""

import concurrent.futures
import importlib.util
import multiprocessing
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import tilery as ty


def run(script):
    """What a new interpreter prints. The limit only ends a hang."""
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.split("\n")[:-1]


@ty.fuse
def total(x):
    return ty.sum(x * 2)


def test_threads_get_their_own_results():
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda n: int(total(np.full(100_000, n))), range(200))
    assert list(results) == [200_000 * n for n in range(200)]


def test_a_value_taken_while_another_thread_assigns_is_whole_and_stays():
    u = ty.asarray(np.zeros(1_000_000))

    def write():
        for k in range(200):
            u[:400_000] = k

    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while True:
            taken = u * 1
            first = ty.sum(taken).item()
            assert first % 400_000 == 0
            assert ty.sum(taken).item() == first
            if writing.done():
                break


def test_the_child_of_a_fork_can_assign_to_what_another_thread_was_assigning_to():
    script = """
        import os, signal, threading, time, tilery as ty
        u = ty.zeros((3, 200_000))
        def write():
            while True:
                u[1] = u[1] + 1
        threading.Thread(target=write, daemon=True).start()
        for _ in range(5):
            time.sleep(0.05)
            if os.fork() == 0:
                signal.alarm(20)
                u[0] = 7
                os._exit(int(u[0, 5].item()))
            print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(script) == ["7"] * 5


def test_threads_may_assign_to_parts_of_one_tensor(device):
    rows = ty.zeros((64, 5000), dtype=ty.int64, device=device)

    def fill(i):
        rows[i] = ty.arange(5000, device=device) + i
        return int(rows[i, 0])

    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        assert list(pool.map(fill, range(64))) == list(range(64))
    assert rows[:, -1].tolist() == list(range(4999, 5063))


@pytest.mark.parametrize(
    "work",
    [
        "float(ty.sum(ty.sin(ty.arange(2**50) * 1.0)))",
        "ty.eval(*ty.linalg.eigh(big, method='jacobi'))",
    ],
)
def test_another_thread_runs_during_long_work_and_ctrl_c_stops_it(work):
    assert run(f"""
        import os, signal, threading, numpy as np, tilery as ty
        signal.signal(signal.SIGINT, signal.default_int_handler)
        big = ty.broadcast_to(np.random.default_rng(0).random((400, 400)), (200, 400, 400))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {work}
        except KeyboardInterrupt:
            print(int(ty.sum(ty.arange(10**6))))
    """) == ["499999500000"]


@pytest.mark.parametrize("key", ["slice(10**4)", "np.arange(20_000).reshape(2, -1)"])
def test_a_signals_handler_may_read_the_tensor_that_is_being_written(key):
    assert run(f"""
        import signal, numpy as np, tilery as ty
        x, seen, errors = ty.asarray(np.ones(10**5)), set(), set()
        def look(*_):
            ty.eval(x)
            seen.update([float(x[-1]), np.asarray(x)[-1], float(x.view("int64")[-1] > 0)])
            try:
                x[-1] = 1
            except RuntimeError as error:
                errors.add(str(error))
        signal.signal(signal.SIGALRM, look)
        ones = ty.asarray(np.ones(10**4))
        for _ in range(20):
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            x[{key}] = ty.sum(ty.cos(ones[:, None] - ones), axis=1)
            if errors:
                break
        print(*seen, x[0], x[-1], *errors)
    """) == ["1.0 10000.0 1.0 assign: this code has interrupted another write to the same tensor"]


def test_a_signals_handler_may_write_to_the_tensor_that_is_being_stored():
    assert run("""
        import signal, numpy as np, tilery as ty
        ones = ty.asarray(np.ones(10**4))
        x = ty.sum(ty.cos(ones[:, None] - ones), axis=1)
        signal.signal(signal.SIGALRM, lambda *_: x.__setitem__(..., 2))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
        x.view("int64") + 1
        while signal.getitimer(signal.ITIMER_REAL)[0]:
            pass
        print(x.max())
    """) == ["2.0"]


def test_ctrl_c_anywhere_in_a_fused_call_ends_its_loan():
    assert run("""
        import signal, numpy as np, tilery as ty
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        kept, outcomes = [], set()
        step = ty.fuse(lambda x: (kept.append(x + 1), x[0] + 1))
        step(np.zeros(5000))
        for microseconds in range(1, 600):
            x = np.zeros(5000)
            try:
                signal.setitimer(signal.ITIMER_REAL, microseconds / 3e6)
                step(x)
                signal.setitimer(signal.ITIMER_REAL, 0)
            except KeyboardInterrupt:
                pass
            x[:] = 9
            own = ty.ones(2)
            export = np.asarray(own)
            own[0] = 9
            outcomes |= {float(kept[-1].max()), export[0]}
        print(*outcomes)
    """) == ["1.0"]


def test_the_interpreter_may_exit_while_a_thread_works(device):
    assert run(f"""
        import threading, time, numpy as np, tilery as ty
        def work():
            while True:
                ty.eval(ty.sum(ty.borrow(np.ones(10**5)).to_device("{device}")))
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
        print("done")
    """) == ["done"]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_compute_and_exchange_tensors(method):
    values = np.ones(10**6)
    assert total(values) == 2 * 10**6
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(total, [values, 2 * values]) == [2 * 10**6, 4 * 10**6]
        assert pool.apply(ty.square, [ty.arange(3)]).tolist() == [0, 1, 4]


@pytest.mark.parametrize("starter", ["ty", "torch"])
def test_a_forked_child_says_why_it_has_no_gpu(starter):
    if not ty.is_available("cuda"):
        pytest.skip(ty.describe("cuda"))
    pytest.importorskip("torch")
    reason, on_cpu, in_parent = run(f"""
        import os, torch, tilery as ty
        held = {starter}.ones(3, device="cuda")
        print(end="", flush=True)
        if os.fork() == 0:
            try:
                ty.ones(3, device="cuda")
            except RuntimeError as error:
                print(error)
            print(int(ty.sum(ty.arange(4))), flush=True)
            os._exit(0)
        os.wait()
        print(int(held.sum()))
    """)
    assert "fork" in reason
    assert "spawn" in reason
    assert (on_cpu, in_parent) == ("6", "3")


@pytest.mark.parametrize("delay", [0, 0.001, 0.003, 0.01, 0.2])
def test_a_fork_returns_while_another_thread_loads_or_runs_openblas(delay):
    assert (
        run(f"""
        import os, signal, threading, time, numpy as np, tilery as ty
        a = ty.asarray(np.ones((1000, 1000)))
        def multiply():
            while True:
                ty.eval(a @ a)
        threading.Thread(target=multiply, daemon=True).start()
        time.sleep({delay})
        for _ in range(2):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(int(np.asarray(a @ a).min() != 1000))
            print(os.wait()[1])
    """)
        == ["0"] * 2
    )


def test_openblas_has_no_more_callers_than_it_has_room_for():
    assert run("""
        import os, numpy as np, tilery as ty
        os.dup2(1, 2)
        ty.set_thread_count(768)
        a = ty.broadcast_to(np.ones((260, 260), np.float32), (1536, 260, 260))
        products = np.asarray(a @ (2 * a[0] + ty.zeros((1536, 1, 1), dtype=ty.float32)))
        print(products.min(), products.max())
    """) == ["520.0 520.0"]


def test_a_kernel_may_have_any_number_of_arguments(device):
    random = np.random.default_rng(0)
    arrays = [random.integers(9, size=(3,) * 9).astype(np.float32) for _ in range(60)]
    orders = [tuple(random.permutation(9).tolist()) for _ in arrays]
    tensors = [ty.asarray(array, device=device) for array in arrays]
    total = sum(map(ty.permute_dims, tensors, orders))
    assert total.tolist() == sum(map(np.transpose, arrays, orders)).tolist()


def test_a_cuda_graph_cannot_capture_a_fused_function():
    if not ty.is_available("cuda"):
        pytest.skip(ty.describe("cuda"))
    pytest.importorskip("torch")
    assert run("""
        import traceback, torch, tilery as ty
        increment, x = ty.fuse(lambda x: x + 1), torch.ones(9, device="cuda")
        increment(x)
        ty.synchronize("cuda")
        try:
            with torch.cuda.graph(torch.cuda.CUDAGraph()):
                increment(x)
        except RuntimeError:
            print("cannot capture Tilery" in traceback.format_exc())
    """) == ["True"]


def test_importing_starts_nothing():
    assert run("""
        import os, numpy
        threads = len(os.listdir("/proc/self/task"))
        import tilery as ty
        ty.ones(3) + 1
        loaded = open("/proc/self/maps").read()
        print("libcuda" in loaded, "nvrtc" in loaded, ty.stats()["compiles"])
        print(len(os.listdir("/proc/self/task")) - threads)
    """) == ["False False 0", "0"]


PEER_PROGRAMS = {
    "numba": "import numba; print(numba.njit(lambda x: x + 1)(2))",
    "jax": "import jax; print(jax.jit(lambda x: x + 1)(2))",
    "torch": "import torch; print(int(torch.exp(torch.zeros(3)).sum()))",
}


@pytest.mark.parametrize("peer", PEER_PROGRAMS)
@pytest.mark.parametrize("step", [1, -1], ids=["first", "second"])
def test_either_import_order_works(peer, step, tmp_path, monkeypatch):
    if importlib.util.find_spec(peer) is None:
        pytest.skip(f"{peer} is not installed")
    monkeypatch.setenv("TILERY_CACHE_DIR", str(tmp_path))
    ours = "import tilery as ty; print(int(ty.sum(ty.cos(ty.zeros(3)))))"
    assert run("\n".join([ours, PEER_PROGRAMS[peer]][::step] * 2)) == ["3"] * 4
