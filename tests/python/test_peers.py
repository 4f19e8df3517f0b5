"""PyTorch, JAX and CuPy: exchange, @ty.fuse, and streams."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tilery as ty

X = np.random.default_rng(0).standard_normal((5, 7), np.float32)


class Torch:
    def __init__(self, device):
        self.xp, self.device = pytest.importorskip("torch"), device

    def put(self, values):
        return self.xp.tensor(values, device=self.device)

    def get(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def new_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def stall(self):
        self.xp.cuda._sleep(200_000_000)


class Jax:
    def __init__(self, device):
        jax = pytest.importorskip("jax")
        self.xp, self.device = jax.numpy, jax.devices(device)[0]

    def put(self, values):
        return self.xp.array(values, device=self.device)

    def get(self, array):
        return np.asarray(array)

    def address(self, array):
        return array.unsafe_buffer_pointer()


class CuPy:
    def __init__(self, device):
        if device == "cpu":
            pytest.skip("CuPy has no arrays on the CPU")
        self.xp = pytest.importorskip("cupy")

    def put(self, values):
        return self.xp.array(values)

    def get(self, array):
        return array.get()

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def stall(self):
        source = """extern "C" __global__ void stall() {
            for (const long long start = clock64(); clock64() - start < 200000000;) {}
        }"""
        self.xp.RawKernel(source, "stall")((1,), (1,), ())


@pytest.fixture(params=[Torch, Jax, CuPy])
def peer(request, device):
    return request.param(device)


@pytest.fixture(params=[Torch, CuPy])
def streamed(request):
    """A peer whose current stream is not the default one."""
    if not ty.is_available("cuda"):
        pytest.skip(ty.describe("cuda"))
    peer = request.param("cuda")
    with peer.new_stream():
        yield peer


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint8", "int32", "float16", "complex64"])
def test_a_round_trip_copies_nothing(peer, dtype, device):
    array = peer.put(abs(X * 3).astype(dtype))
    x = ty.from_dlpack(array)
    assert (x.dtype, x.device) == (dtype, device)
    assert x.tolist() == peer.get(array).tolist()
    # JAX's arrays never change, and the consumer might write.
    is_same = peer.address(peer.xp.from_dlpack(x)) == peer.address(array)
    assert is_same != isinstance(peer, Jax)


@pytest.mark.parametrize("copy", [None, True])
def test_from_dlpack_brings_an_array_to_the_host(peer, copy):
    x = ty.from_dlpack(peer.put(X), device="cpu", copy=copy)
    assert (x.device, x.tolist()) == ("cpu", X.tolist())


@pytest.mark.parametrize("kind", [Torch, CuPy])
def test_an_array_need_not_be_on_the_current_gpu(kind):
    if not ty.is_available("cuda:1"):
        pytest.skip(ty.describe("cuda:1"))
    peer = kind("cuda:1")
    with peer.xp.cuda.device(1) if kind is Torch else peer.xp.cuda.Device(1):
        array = peer.put(X)
    result = ty.fuse(lambda x: x * 2)(array)
    assert result.device == array.device
    assert_array_equal(peer.get(result), 2 * X)


def test_a_tensor_that_outlives_a_call_keeps_its_value(streamed):
    for value in (1, 2, 3):
        array, log = streamed.put(np.full(1000, value)), []
        ty.fuse(lambda x, log=log: log.extend([slowly(x).sum(), x[:2]]) or x + 1)(array)
        ty.fuse(lambda x, log=log: log.append(x))(array)
        array *= 0
        assert [int(ty.sum(x)) for x in log] == [1000 * (value + 1), 2 * value, 1000 * value]


@pytest.mark.parametrize("keeps_export", [False, True])
def test_writes_through_an_export_are_ordered_with_expressions(streamed, keeps_export):
    for value in (1, 2, 3):
        x = ty.full(1000, value, device="cuda")
        array = streamed.xp.from_dlpack(x)
        streamed.stall()
        array *= 10
        if not keeps_export:
            del array
        pending = slowly(x)
        if keeps_export:
            array *= 0
        assert int(ty.sum(pending)) == 1000 * (10 * value + 1)


@pytest.mark.parametrize(
    "view", [lambda x: x.T, lambda x: x[::-1], lambda x: x[:0], lambda x: x[0, 0]]
)
def test_views_are_exported(peer, view, device):
    assert_array_equal(peer.get(peer.xp.from_dlpack(view(ty.asarray(X, device=device)))), view(X))


def test_fuse_returns_the_arguments_kind_of_array(peer):
    array = peer.put(X)
    twice, total = ty.fuse(lambda x, y: (x + y, ty.sum(x, axis=0)))(array, array.T.T)
    assert (type(twice), twice.device) == (type(array), array.device)
    assert_array_equal(peer.get(twice), 2 * X)
    assert_allclose(peer.get(total), X.sum(0), atol=1e-6)


def test_out_is_written_unless_arrays_are_values(peer):
    array = peer.put(X)
    reverse = ty.fuse(lambda x: x[::-1])
    if isinstance(peer, Jax):
        with pytest.raises(TypeError, match="value"):
            reverse(array, out=array)
    else:
        assert reverse(array, out=array) is array
        assert_array_equal(peer.get(array), X[::-1])


TORCH_CODE = [
    lambda torch, x: torch.where(x > 0, torch.tanh(x), x.exp().clamp(max=0.5)),
    lambda torch, x: x.var() + x.std(0, False) + torch.var(x, dim=1, correction=2, keepdim=True),
    lambda torch, x: x.max(1).values + x.min(dim=1)[1].float() + torch.max(x, -x).amax(1),
    lambda torch, x: x.transpose(0, 1).unsqueeze(0).permute(2, 0, 1).reshape(7, 5).flip(0),
    lambda torch, x: torch.nn.functional.softmax(x, dim=-1) + torch.nn.functional.relu(x),
    lambda torch, x: torch.cat([x.roll(1, 0), torch.ones(1, 7, device=str(x.device)) - x]),
    lambda torch, x: torch.linalg.eigvalsh(x[:, :5]) + x.sum(dim=1),
    lambda torch, x: torch.add(x, x, alpha=2) + x.cumsum(0) + x[None].squeeze(1) + x.flatten(1),
    lambda torch, x: torch.nn.functional.relu(x * 1, inplace=True) * 1,
    lambda torch, x: x.where(x > 0, x * 2) + x.max(np.int64(0))[0] + x.clip(0, 1),
    lambda torch, x: x / (x > 0).sum() * np.sqrt(2) + x.double().sum() + (x > 0) * 0.5,
    lambda torch, x: (i := (x * 9).int()) / 2 + torch.exp(i) * 0 + 1 / (i | 1) + i.clamp(0.5),
    lambda torch, x: torch.cat([torch.where(x > 0, 1.0, 0), x.long(), torch.mul(x.long(), x)]),
    lambda torch, x: x.reshape(x.size(1), x.size()[0]).long().to(x.dtype).to(x.device),
    lambda torch, x: x @ x.T + x.mm(x.T).tril(1) + torch.einsum("ij,kj->ik", x, x),
    lambda torch, x: x.log_softmax(0) + x.cumprod(1) + x.erfc() + (x > 0).to(torch.uint8).cumsum(1),
    lambda torch, x: x.softmax(0, torch.float64) + x[0, 0].cumsum(0),
    lambda torch, x: torch.einsum("ij->i", (x * 9).int()),
    lambda torch, x: x[x.argmax(0)] + x[x > 0].sum(),
    lambda torch, x: x.to(torch.float64) * torch.tensor(2.0) / x.numel(),
    lambda torch, x: (x > 0).to(torch.uint8).sum(0) - 9,
    lambda torch, x: (y := x * 1, y.add_(y), torch.relu_(y), torch.cos(y, out=y))[0],
]


@pytest.mark.parametrize("code", TORCH_CODE)
def test_code_written_for_torch_keeps_its_meaning(code, device):
    torch = Torch(device)
    array = torch.put(X)
    result = ty.fuse(lambda x: code(torch.xp, x))(array)
    assert_array_equal(torch.get(array), X)
    assert_allclose(torch.get(result), torch.get(code(torch.xp, array)), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "code", [lambda x: x.mm(x[0]), lambda x: x.matmul(x.T.half()), lambda x: x.int().softmax(0)]
)
def test_what_torch_refuses_is_refused(code, device):
    with pytest.raises(RuntimeError):
        ty.fuse(code)(Torch(device).put(X))


def test_torchs_lazy_signs_and_gradients(device):
    torch = Torch(device)
    assert ty.from_dlpack(torch.put([1j]).conj()).tolist() == [-1j]
    assert ty.from_dlpack(torch.put([1j]).conj().imag).tolist() == [-1]
    assert ty.fuse(lambda x: x * 2)(torch.put([1.5]).bfloat16()).dtype == torch.xp.bfloat16
    with pytest.raises(BufferError, match="grad"):
        ty.from_dlpack(torch.xp.nn.Parameter(torch.put([1.0])))


def test_code_written_for_cupy_keeps_its_meaning(device):
    cupy = CuPy(device)

    def code(x):
        return cupy.xp.sum(cupy.xp.exp(x) * cupy.put(X), axis=0) + cupy.put(X) / cupy.xp.cbrt(x)

    array = cupy.put(X)
    assert_allclose(cupy.get(ty.fuse(code)(array)), cupy.get(code(array)), atol=1e-5)


def slowly(x):
    """`x + 1`, by a kernel that takes tens of milliseconds."""
    zero = ty.max(ty.sin(ty.arange(2**32, device=x.device) * 1.0)) > 2
    return x + ty.astype(~zero, x.dtype)


def test_tilery_waits_for_the_producers_stream(streamed):
    for value in (1, 2, 3):  # The first round compiles, which would hide a race.
        array = streamed.put(np.zeros(1000, np.int32))
        streamed.stall()
        array += value
        assert int(ty.sum(ty.from_dlpack(array))) == 1000 * value


def test_the_consumers_stream_waits_for_tilery(streamed):
    for value in (1, 2, 3):
        x = slowly(ty.full(1000, value, device="cuda"))
        assert int(streamed.xp.from_dlpack(x).sum()) == 1000 * (value + 1)


def test_an_argument_may_be_changed_or_dropped_after_the_call(streamed):
    for value in (1, 2, 3):
        changed, dropped = (streamed.put(np.full(1000, value)) for _ in range(2))
        result = ty.fuse(lambda a, b: slowly(a) + slowly(b))(changed, dropped)
        changed *= 0
        del dropped
        with streamed.new_stream():
            streamed.put(np.zeros(1000, int))
        assert int(result.sum()) == 2000 * (value + 1)


def test_a_result_may_be_dropped_while_its_consumer_still_reads_it(streamed):
    for value in (1, 2, 3):
        array = streamed.xp.from_dlpack(ty.arange(1000, device="cuda") * value)
        streamed.stall()
        total = array.sum()
        del array
        ty.eval(*(ty.arange(1000, device="cuda") * -n for n in range(4)))
        assert int(total) == 499_500 * value


def test_torch_writes_in_place_in_inference_mode(device):
    torch = Torch(device)
    with torch.xp.inference_mode():
        result = ty.fuse(lambda x: (y := x * 1, y.mul_(2))[0])(torch.put(X))
    assert_array_equal(torch.get(result), 2 * X)


def test_jax_tracers_are_refused():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match="traced"):
        jax.jit(ty.fuse(lambda x: x + 1))(X)
