import contextvars
import functools
import itertools
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import tilery as ty

PRELUDE = "#include <tilery/kernel/reduce.h>\nusing namespace tilery::kernel;\n"
CORNER = """
template <class T> void corner(Tile<2> tile, InputView<T, 3> x, OutputView<T, 3> y) {
  tile.for_each(WorkGroup{}, [&](long i, long j) {
    for (long c = 0; c < x.size(2); ++c) y(i, j, c) = x(i - 3, j + 2, c);
  });
}"""
SCALED_SUM = """
void kernel(Tile<1> tile, InputView<float, 1> x, OutputView<double, 0> y, double a, long b) {
  extern __shared__ float staged[];
  tile.for_each(WorkGroup{}, [&](long i) { staged[tile.size(0) - 1 - i] = x(i); });
  __syncthreads();
  double mine = 0;
  tile.for_each(WorkGroup{}, [&](long i) { mine += staged[i]; });
  const double all = reduce_over_group(WorkGroup{}, mine, [](double p, double q) { return p + q; });
  if (WorkGroup{}.rank() == 0) y() = a * all + b;
}"""


@pytest.fixture(scope="module")
def nvrtc():
    try:
        ty.check_kernel(ty.CudaKernel("void f(auto) {}", "f"), [], [], domain=())
    except RuntimeError as missing:
        pytest.skip(str(missing))


@pytest.fixture
def gpu():
    if not ty.is_available("cuda"):
        pytest.skip(ty.describe("cuda"))


def corner(tile, x, y):
    y[...] = x[: tile.sizes[0], 2:]


@pytest.mark.parametrize(
    ("dtype", "border", "value"),
    [
        ("complex64", "constant", 2 - 3j),
        ("complex128", "constant", 2 - 3j),
        ("float16", "constant", 1.5),
        ("bool", "constant", True),
        ("uint8", "edge", 0),
        ("int16", "reflect", 0),
        ("float64", "wrap", 0),
    ],
)
def test_halos_match_numpys_pad(device, dtype, border, value):
    function = corner if device == "cpu" else ty.CudaKernel(PRELUDE + CORNER, "corner")
    options = {"constant_values": value} if border == "constant" else {}
    for shape, tile in itertools.product([(1, 2, 3), (9, 7, 2), (3, 2, 0)], [(2, 3), None]):
        x = np.random.default_rng(0).integers(0, 9, shape).astype(dtype)
        halo = [(3, 0), (0, 2)]
        given = ty.TileInput(ty.asarray(x, device=device), halo=halo, border=border, value=value)
        wanted = ty.TileOutput(dtype, inner_shape=shape[2], zeroed=False)
        (y,) = ty.tile_map(function, [given], [wanted], tile=tile, domain=shape[:2])
        expected = np.pad(x, [*halo, (0, 0)], border, **options)[: shape[0], 2:]
        np.testing.assert_array_equal(np.asarray(y.to_device("cpu")), expected, strict=True)


def test_a_clipped_halo_tells_where_the_tile_is():
    seen = {}

    def note(tile, x):
        seen[tile.offsets] = x.tolist(), x[tile.cores[0]].tolist()

    ty.tile_map(note, [ty.TileInput(ty.arange(5), halo=1, border="clip")], [], tile=2)
    assert seen == {(0,): ([0, 1, 2], [0, 1]), (2,): ([1, 2, 3, 4], [2, 3]), (4,): ([3, 4], [4])}


def test_views_that_outlive_the_call_are_harmless():
    kept = {}

    def keep(tile, x, y):
        y[...] = x[1:-1]
        kept[tile.offsets[0]] = x, y

    source = ty.arange(9)
    (result,) = ty.tile_map(keep, [ty.TileInput(source, halo=1)], [int], tile=3)
    source[...] = -1
    ty.eval(ty.full(5, -2))
    for offset, (x, y) in kept.items():
        assert x.tolist() == [0, *range(9), 0][offset : offset + 5]
        assert not x.flags.writeable
        y[...] = -3
    assert np.asarray(result).tolist() == list(range(9))


def test_the_function_may_call_tilery():
    def total(tile, x, y):
        y[...] = float(ty.sum(ty.asarray(x) * 2))

    (y,) = ty.tile_map(total, [np.ones(40)], [ty.TileOutput(float, per_tile=True)], tile=3)
    assert np.asarray(y).tolist() == [6] * 13 + [2]


def test_errors_reach_the_caller():
    with pytest.raises(ZeroDivisionError):
        ty.tile_map(lambda tile: 1 // 0, [], [], domain=2**40, tile=1)
    with pytest.raises(TypeError, match="would be lost"):
        ty.tile_map(lambda tile, x, y: x + 1, [np.ones(3)], [float])
    with pytest.raises(TypeError, match="inputs must be a list"):
        ty.tile_map(corner, np.ones(3), [float])
    with pytest.raises(ValueError, match="wrap or clip, not 'mirror'"):
        ty.tile_map(corner, [ty.TileInput(np.ones(3), border="mirror")], [float])


def test_ctrl_c_stops_it():
    def interrupt(tile):
        if tile.offsets == (100,):
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ty.tile_map(interrupt, [], [], domain=2**40, tile=1)


def test_python_can_exit_while_a_daemon_thread_maps():
    program = """
import threading, tilery as ty
begun = threading.Event()
work = lambda: ty.tile_map(lambda tile: begun.set(), [], [], domain=2**40, tile=1)
threading.Thread(target=work, daemon=True).start()
begun.wait()"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)


def check(source, name="f"):
    ty.check_kernel(ty.CudaKernel(source, name), [np.ones(3, np.float32)], [np.int8])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n\nvoid f(auto, auto, auto) { missing(); }", r'source\(3\): error.*"missing"'),
        ("void f(auto, auto x, auto) {\n x.nothing(); }", r"source\(2\): error.*nothing"),
        ("void f(auto, auto x, auto) {\n\n x(1, 2); }", r"(?s)one index.*line 3 of source"),
        ("void f(auto, auto x, auto) {\n x(0) = 1; }", r"source\(2\): error"),
        ("void f(auto, auto, auto) {", r"source\(1\): error: closing brace"),
        ("void g(); void f(auto, auto, auto) { g(); }", "Unresolved"),
        ("/* open", "comment unclosed"),
    ],
)
def test_compile_errors_speak_of_the_users_lines(nvrtc, source, message):
    with pytest.raises(ValueError, match=message) as caught:
        check(source)
    for ours in "<tilery>", "tilery_", "tile_launch", "kernel.cu":
        assert ours not in str(caught.value)


@pytest.mark.parametrize(
    "parameters",
    [
        "Tile<1>, InputView<double, 1>, OutputView<signed char, 1>",
        "Tile<1>, InputView<float, 2>, OutputView<signed char, 1>",
        "Tile<1>, OutputView<float, 1>, OutputView<signed char, 1>",
        "Tile<1>, InputView<float, 1>",
    ],
)
def test_a_mismatch_says_what_the_function_gets(nvrtc, parameters):
    with pytest.raises(TypeError, match=r"f\(Tile<1>, InputView<float, 1>, OutputView<signed char"):
        check(f"using namespace tilery::kernel; void f({parameters}) {{}}")


@pytest.mark.parametrize("name", ["", "f(); g", "1f", "a::", "a:b", "f\n", "f<int>", "f\0"])
def test_only_a_name_is_pasted(name):
    with pytest.raises(ValueError, match="tile_map: '"):
        check("void f(auto...) {}", name)


def test_a_clash_with_the_entry_point_has_the_users_line(nvrtc):
    with pytest.raises(ValueError, match=r"source\(2\): error"):
        check('void f(auto...) {}\nextern "C" __global__ void kernel() {}')


def test_kernels_compile_without_a_gpu(nvrtc):
    check("#define tile 1\n#define number 2\nnamespace a { void f(auto...) {} } // \\", "a::f")
    kernel = ty.CudaKernel(PRELUDE + SCALED_SUM, "kernel", scalars=[0.5, 1])
    ty.check_kernel(kernel, [np.ones(3, np.float32)], [ty.TileOutput(float, per_tile=True)], tile=2)
    x = ty.TileInput(np.ones((1, 1, 1), complex), halo=1)
    y = ty.TileOutput(complex, inner_shape=1)
    ty.check_kernel(ty.CudaKernel(PRELUDE + CORNER, "corner"), [x], [y], domain=(1, 1))


def test_scalars_shapes_and_shared_memory_compile_nothing(gpu):
    def run(length, tile, a, b):
        x = (np.arange(length) % 7).astype(np.float32)
        kernel = ty.CudaKernel(
            PRELUDE + SCALED_SUM, "kernel", scalars=[a, b], group_size=40, shared_bytes=4 * tile
        )
        inputs = [ty.asarray(x, device="cuda")]
        (y,) = ty.tile_map(kernel, inputs, [ty.TileOutput(float, per_tile=True)], tile=tile)
        sums = np.add.reduceat(x.astype(float), np.arange(0, length, tile))
        np.testing.assert_array_equal(np.asarray(y.to_device("cpu")), a * sums + b)
        return ty.stats()["compiles"] + ty.stats()["disk_hits"]

    before = ty.stats()["compiles"] + ty.stats()["disk_hits"]
    assert run(100, 33, 0.5, 1) == before + 1
    assert run(30000, 20000, -2.0, 2**40) == before + 1
    assert run(2 * 66000, 2, 1.0, 0) == before + 1
    with pytest.raises(ValueError, match="shared_bytes is 4000000"):
        run(1, 10**6, 1.0, 0)


@pytest.mark.parametrize("yes", [1, np.True_])
def test_a_flag_may_be_any_true_value(yes):
    def total(_, table, out):
        out += table.sum()

    table = ty.TileInput(np.arange(4), whole=yes)
    output = ty.TileOutput(int, per_tile=yes, zeroed=yes)
    assert ty.tile_map(total, [table], [output], domain=4, tile=2)[0].tolist() == [6, 6]


def test_text_must_be_a_str():
    with pytest.raises(TypeError, match="border must be a str, not NoneType"):
        ty.tile_map(print, [ty.TileInput(np.ones(3), halo=1, border=None)], [])
    with pytest.raises(TypeError, match="source must be a str, not bytes"):
        check(b"void f(auto...) {}")


def test_the_function_may_return_several_of_its_outputs():
    results = ty.tile_map(lambda _, x, *out: np.divmod(x, 2, out=out), [np.arange(3)], [int, int])
    assert [y.tolist() for y in results] == [[0, 0, 1], [0, 1, 0]]


def test_every_tile_has_the_callers_context():
    setting = contextvars.ContextVar("setting", default=0)
    setting.set(7)

    def fill(_, out):
        out[...] = setting.get()
        setting.set(0)

    assert ty.tile_map(fill, [], [int], domain=64, tile=1)[0].tolist() == [7] * 64


def test_a_pending_call_keeps_its_function():
    def body(x):
        return ty.tile_map(lambda _, a, out: np.add(a, 1, out=out), [x], [x.dtype])[0]

    result = ty.loop(3, body, ty.zeros(5))
    litter = [functools.partial(print) for _ in range(100)]
    assert (result.tolist(), len(litter)) == ([3] * 5, 100)
