"""Compiled functions of PyTorch's tensors: their meaning, their stream, and CUDA graphs."""

import contextlib
import copy
import functools
import math

import numpy as np
import pytest
from compile_checks import counted
from torch_checks import torch

import tilery as ty


@pytest.fixture
def place(device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return device


@pytest.fixture
def gpu():
    if not (ty.is_available("cuda") and torch.cuda.is_available()):
        pytest.skip("there is no GPU for PyTorch")
    return "cuda"


def assert_close(got, wanted):
    torch.testing.assert_close(got, wanted, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32"])
@pytest.mark.parametrize("size", [5, 70001])
def test_floats_promote_as_in_torch(dtype, size, place):
    def function(x, a):
        y = (x * a).add(x, alpha=a / 2)
        y.mul_(1 - a).clamp_(max=a * 9)
        chosen = torch.where(x > 1, a, y), torch.where(x > 1, a, 0.0), x[x.argmax()]
        return y, a / (x + 1), chosen, x[1] * a, torch.is_tensor(a), a * 2

    compiled, captures = counted(function)
    x = (torch.arange(size, device=place) % 5).to(getattr(torch, dtype))
    for a in (0.5, 0.25):
        assert_close(compiled(x, a), function(x, a))
    assert len(captures) == 1


def test_writes_views_and_blank_tensors(place):
    def function(x, y):
        out = torch.zeros(4, 3, device=x.device)
        out[1:] = x[:-1] @ torch.eye(3, device=x.device)
        y.diagonal().add_(x.var())
        return out.T, y[1], y

    compiled, captures = counted(function)
    for _ in range(2):
        x, y = torch.randn(4, 3, device=place), torch.randn(3, 3, device=place)
        plain, version = y.clone(), y._version
        got = compiled(x, y)
        assert_close(got, function(x, plain))
        assert got[2] is y and got[1].data_ptr() == y[1].data_ptr() and y._version > version
        assert got[0].stride() == (1, 3)
    assert len(captures) == 1


def test_a_modules_weights_are_read_afresh(place):
    model = torch.nn.Sequential(torch.nn.Linear(5, 7), torch.nn.Tanh(), torch.nn.Linear(7, 2))
    model.to(place)
    plain, compiled = copy.deepcopy(model), ty.compile(model, strict=True)
    with torch.no_grad():
        for _ in range(3):
            x = torch.randn(9, 5, device=place)
            assert_close(compiled(x), plain(x))
            for each in (model, plain):
                each[0].weight *= 2
                each[2].bias = torch.nn.Parameter(each[2].bias + 1)


def test_a_gradient_is_taken_after_a_capture_without():
    compiled, x = ty.compile(lambda x: x * 2), torch.ones(3, requires_grad=True)
    with torch.no_grad():
        assert compiled(x).tolist() == [2, 2, 2]
    assert torch.autograd.grad(compiled(x).sum(), x)[0].tolist() == [2, 2, 2]


def test_lazy_signs():
    compiled, z = ty.compile(lambda z: z * 2), torch.tensor([1 + 2j])
    assert [compiled(each).item() for each in (z, z.conj(), z)] == [2 + 4j, 2 - 4j, 2 + 4j]


@pytest.mark.parametrize(
    "draw",
    [
        lambda x: torch.randn(9, device=x.device),
        lambda x: torch.nn.functional.dropout(torch.arange(9.0, device=x.device)),
        lambda x: torch.arange(9.0, device=x.device).cauchy_(),
        lambda x: torch.nn.init.normal_(torch.empty(9, device=x.device)),
    ],
)
def test_random_numbers_are_those_of_the_plain_function(draw, place):
    def results_of(function):
        torch.manual_seed(1)
        return [function(torch.ones(9, device=place)) for _ in range(3)]

    def noisy(x):
        return x + draw(x)

    assert_close(results_of(ty.compile(noisy)), results_of(noisy))


def test_a_step_reads_each_gradient_afresh(place):
    def step(weights, rate):
        for each in weights:
            if each.requires_grad and each.grad is not None:
                each.sub_(each.grad, alpha=math.sqrt(rate))

    own = [torch.nn.Parameter(torch.randn(3, device=place)) for _ in range(2)]
    plain, compiled = copy.deepcopy(own), ty.compile(step, strict=True)
    optimisers = [torch.optim.SGD(each, lr=0.1, momentum=0.5) for each in (own, plain)]
    optimise = ty.compile(lambda: optimisers[0].step())
    for number in range(5):
        for a, b in list(zip(own, plain, strict=True))[:number]:
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        with torch.no_grad():
            compiled(own, 0.5 + number), step(plain, 0.5 + number)
            optimise(), optimisers[1].step()
        assert_close(own, plain)


def test_a_cache_keeps_torchs_own_tensors():
    table = functools.cache(lambda n: torch.ones(n))
    assert ty.compile(lambda x: x + table(2), strict=True)(torch.ones(2)).tolist() == [2, 2]
    assert type(table(2)) is torch.Tensor


def test_tensors_are_made_of_floats_and_counts(place):
    def function(x, state, t):
        state["steps"] += 1
        c, s = math.cos(t), np.sqrt(2) * t
        turn = torch.tensor([[c, -float(s)], [x[0, 0], 1]], device=x.device)
        x /= state["steps"]
        row = x[x[:, 0].argmax()]
        row += torch.full((2,), t, device=x.device) * s
        labels = torch.nn.functional.one_hot(x.argmax(1), 3)
        return x @ turn, torch.arange(2.0, device=x.device).mul_(row), labels

    (compiled, captures), states = counted(function), [{"steps": 0}, {"steps": 0}]
    for t in (0.5, 0.25, 2.0, 3.0):
        x = torch.randn(5, 2, device=place)
        plain = x.clone()
        assert_close((compiled(x, states[0], t), x), (function(plain, states[1], t), plain))
    assert len(captures) == 4  # Each of the first two calls tries again for the `arange`.


def test_it_runs_on_the_callers_stream(gpu):
    compiled = ty.compile(lambda x: (x - x.mean(0)).cumsum(0), strict=True)
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        x, rows = torch.zeros(4096, 512, device=gpu), torch.arange(4096.0, device=gpu)[:, None] % 2
        # A first use of a kernel or of memory may wait for the GPU.
        for cycles in (1, 1 << 29):
            result = None
            x.zero_()
            torch.cuda._sleep(cycles)
            x.copy_(rows)
            result = compiled(x)
        assert not stream.query()
        assert_close(result, (x - 0.5).cumsum(0))


def test_a_cuda_graph_captures_it(gpu):
    def function(state, matrices, rows, a):
        gain = torch.linalg.solve(matrices, state[rows])
        state += a * (gain - gain.mean(0))
        return torch.linalg.eigvalsh(matrices).sum(), state.flatten(1).T @ state.flatten(1)

    state, rows = torch.randn(5000, 3, 2, device=gpu), torch.randperm(5000, device=gpu)
    matrices = torch.eye(3, device=gpu) * torch.rand(5000, 1, 1, device=gpu).add(1)
    compiled, graph = ty.compile(function, strict=True), torch.cuda.CUDAGraph()
    compiled(state, matrices, rows, 0.1)
    with torch.cuda.graph(graph):
        results = compiled(state, matrices, rows, 0.1)
    del compiled
    for _ in range(3):
        matrices += torch.eye(3, device=gpu)
        plain = state.clone()
        graph.replay()
        torch.testing.assert_close(
            (results, state), (function(plain, matrices, rows, 0.1), plain), rtol=1e-3, atol=1e-2
        )


def test_a_cuda_graph_captures_kernels_that_need_scratch_memory(gpu):
    def function(x, picks, a):
        sums = [ty.scatter_add(y, picks, y) for y in (x[:, 0], x)]
        return ty.sort(x[:, 1]), *sums, ty.convolve(x[:, 2], x[:999, 3]), a[:, None] @ a

    x, a = torch.randn(9001, 9, device=gpu), torch.randn(3, 40, 40, device=gpu)
    picks = torch.randint(9001, (9001,), device=gpu)
    compiled, graph = ty.compile(function, strict=True), torch.cuda.CUDAGraph()
    compiled(x, picks, a)
    with torch.cuda.graph(graph):
        results = compiled(x, picks, a)
    for _ in range(3):
        x.normal_()
        graph.replay()
        expected = ty.fuse(function)(x.cpu(), picks.cpu(), a.cpu())
        torch.testing.assert_close(results, expected, rtol=1e-3, atol=1e-3, check_device=False)


def test_a_warm_call_takes_no_more_of_the_gpus_memory(gpu):
    compiled = ty.compile(lambda x: (x @ x).softmax(0), strict=True)
    x = torch.randn(1024, 1024, device=gpu)
    free = []
    for _ in range(6):
        compiled(x)
        torch.cuda.synchronize()
        free.append((torch.cuda.memory_reserved(), ty.stats()["bytes_in_use"]))
    assert len(set(free[2:])) == 1


def test_a_view_by_a_computed_integer_is_returned_as_one(place):
    def function(x):
        return x[x[:, 0].argmax()], x[:, x[0].argmin()][1:], x[0][x[0].argmax()]

    compiled, captures = counted(function)
    for _ in range(3):
        own = torch.randn(4, 5, device=place)
        plain = own.clone()
        for part in (*compiled(own), *function(plain)):
            part += 1
        assert_close(own, plain)
    assert len(captures) == 1


class Doubling(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        return result * 2 if function is torch.ones else result


@contextlib.contextmanager
def changed(setter, value, old):
    setter(value)
    try:
        yield
    finally:
        setter(old)


SETTINGS = {
    "torch.ones(1).itemsize": lambda: changed(torch.set_default_dtype, torch.double, torch.float),
    "torch.ones(1).is_cpu": lambda: torch.device("meta"),
    "torch.ones(2).sum().item()": Doubling,
    "torch.is_grad_enabled()": torch.no_grad,
    "torch.is_inference_mode_enabled()": torch.inference_mode,
    "torch.is_autocast_enabled('cpu')": lambda: torch.autocast("cpu"),
    "torch.get_autocast_dtype('cpu') is torch.half": lambda: changed(
        functools.partial(torch.set_autocast_dtype, "cpu"), torch.half, torch.bfloat16
    ),
    "len(torch.get_float32_matmul_precision())": lambda: changed(
        torch.set_float32_matmul_precision, "high", "highest"
    ),
    "torch.backends.cudnn.benchmark": lambda: changed(
        functools.partial(setattr, torch.backends.cudnn, "benchmark"), True, False
    ),
}


@pytest.mark.parametrize("x", [np.ones(2), torch.ones(2)], ids=["numpy", "tensor"])
@pytest.mark.parametrize("factor", SETTINGS)
def test_a_setting_is_read_afresh(factor, x):
    if factor.endswith("item()") and torch.is_tensor(x):
        factor, setting = "torch.ones(2)", Doubling
    else:
        setting = SETTINGS[factor]
    function = eval(f"lambda x: x * ({factor})")
    compiled, seen = ty.compile(function), set()
    for scope in (contextlib.nullcontext, setting) * 2:
        with scope():
            assert compiled(x).tolist() == (wanted := function(x).tolist())
        seen.add(wanted[0])
    assert len(seen) == 2


@pytest.mark.parametrize("decorate", [ty.fuse, ty.compile])
def test_a_tensor_is_made_of_elements(decorate, place):
    def function(x):
        square = torch.tensor([[x[0], 2], [x.sum(), x[1]]], device=place)
        return square, torch.as_tensor((x[1], x[0]), device=place)

    assert_close(decorate(function)(x := torch.randn(3, device=place)), function(x))
