import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tilery as ty

LINE = ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"]
MANY = ["fftn", "ifftn", "rfftn", "irfftn"]
# Primes, every radix, and both sides of the lengths at which the method changes.
LENGTHS = [*range(1, 18), 30, 49, 79, 83, 166, 1009, 4096, 4097, 4100, 6561, 20014, 65536]


def signal(name, shape, dtype=np.float64):
    """Complex ones are far from Hermitian."""
    real, imaginary = np.random.default_rng(7).standard_normal((2, *shape)).astype(dtype)
    return real if name.startswith(("rfft", "ihfft")) else real + 1j * imaginary


def host(x):
    return np.asarray(x.to_device("cpu"))


def widened(a):
    return a.astype(np.clongdouble if a.dtype.kind == "c" else np.longdouble)


def check(name, x, a, **options):
    """The error's norm is a few eps of that of NumPy's result in extended precision."""
    ours = host(getattr(ty.fft, name)(x, **options))
    exact = getattr(np.fft, name)(widened(a), **options)
    assert (ours.shape, ours.dtype.kind) == (exact.shape, exact.dtype.kind)
    eps = np.finfo(ours.dtype).eps * (4 if x.device == ty.Device("cpu") else 20)
    error = np.linalg.norm((ours - exact).ravel())
    assert error <= eps * np.linalg.norm(exact.ravel()), (name, a.shape, options)
    return ours


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
def test_lengths(device, name, dtype):
    norm = "forward" if name[0] == "i" else "backward"
    for n in LENGTHS:
        # Tiny extents are compiled into the kernels around a real transform.
        if "r" in name and 5 < n < 16:
            continue
        a = signal(name, (5 if n < 5000 else 1, n // 2 + 1 if name == "irfft" else n), dtype)
        ours = check(name, ty.asarray(a, device=device), a, n=n, norm=norm)
        assert ours.real.dtype == dtype


def test_a_long_prime_keeps_its_phase(device):
    n, k = 200003, 123457
    wave = np.exp(2j * np.pi * (np.arange(n) * k % n) / n)
    spectrum = host(ty.fft.fft(ty.asarray(wave, device=device)))
    np.testing.assert_allclose(spectrum, n * (np.arange(n) == k), rtol=0, atol=n * 1e-14)


@pytest.mark.parametrize("name", LINE)
def test_axes_lengths_and_norms(device, name):
    a = signal(name, (18, 19, 20))
    x = ty.asarray(a, device=device)
    check(name, x, a)
    for axis, n, norm in [(0, None, "ortho"), (1, 17, "forward"), (-2, 60, None)]:
        check(name, x, a, n=n, axis=axis, norm=norm)


@pytest.mark.parametrize("n", [4100, 4099])
def test_long_columns(device, n):
    a = signal("fft", (2, n, 3))
    check("fft", ty.asarray(a, device=device), a, axis=1)
    check("ifft", ty.asarray(a[0], device=device), a[0], axis=0)


@pytest.mark.parametrize("name", MANY)
def test_several_axes(device, name):
    a = signal(name, (3, 4, 5, 6))
    x = ty.asarray(a, device=device)
    check(name, x, a)
    check(name, x, a, axes=(0, 1), norm="ortho")
    check(name, x, a, s=(7, -1, 3), axes=(3, 0, 2), norm="forward")
    check(name, x, a, s=(4, 1), axes=(1, 3))
    check(name, x, a, s=(1, 2), axes=(1, 3))
    plane = check(name.replace("n", "2"), x, a, s=(5, 6))
    np.testing.assert_array_equal(host(getattr(ty.fft, name)(x, s=(5, 6))), plane)


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_views_and_pending_inputs(device, name):
    a = signal(name, (20, 41))
    x = ty.asarray(a, device=device)
    for key in [np.s_[::-1, ::-2], np.s_[0, 1:], np.s_[:, 1:]]:
        check(name, x[key], a[key])
    check(name, x.T, a.T)
    check(name, ty.broadcast_to(x[0], (3, 41)), np.broadcast_to(a[0], (3, 41)))
    check(name, x * 2, a * 2)
    check(name, x, a)
    np.testing.assert_array_equal(host(x), a)


def test_borrowed_memory_may_be_unaligned():
    a = np.zeros(16 * 24 + 1, np.uint8)[1:].view(np.complex128)
    a[:] = signal("fft", (24,))
    check("fft", ty.borrow(a), a)


@pytest.mark.parametrize("n", [20, 21])
def test_irfft_ignores_what_cannot_be_real(device, n):
    a = signal("irfft", (11,))
    spoilt = a.copy()
    spoilt.imag[[0, 10] if n == 20 else 0] = np.nan
    check("irfft", ty.asarray(spoilt, device=device), a, n=n)


@pytest.mark.parametrize("n", [64, 101, 5000])
def test_a_row_depends_on_itself_alone(n):
    a = signal("rfft", (7, n))
    a[2] = np.nan
    spectra = host(ty.fft.rfft(ty.asarray(a)))
    for row in (0, 3, 6):
        np.testing.assert_array_equal(spectra[row], host(ty.fft.rfft(ty.asarray(a[row]))))


def test_threads_share_plans(device):
    a = signal("fft", (600, 77))
    x = ty.asarray(a, device=device)
    expected = check("fft", x, a)
    with ThreadPoolExecutor(4) as pool:
        for ours in pool.map(lambda _: host(ty.fft.fft(x)), range(16)):
            np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize(
    ("dtype", "result"),
    [
        (ty.bool, ty.complex128),
        (ty.uint8, ty.complex128),
        (ty.int64, ty.complex128),
        (ty.float16, ty.complex64),
        (ty.bfloat16, ty.complex64),
        (ty.float32, ty.complex64),
    ],
)
def test_dtypes(device, dtype, result):
    a = np.array([1, 0, 1, 1, 0, 0, 1, 0])
    x = ty.asarray(a, dtype=dtype, device=device)
    assert ty.fft.fft(x).dtype == ty.fft.rfft(x).dtype == result
    assert ty.fft.irfft(x).dtype == ty.finfo(result).dtype
    check("rfft", x, a)


@pytest.mark.parametrize("name", LINE)
def test_empty(device, name):
    transform = getattr(ty.fft, name)
    expected = getattr(np.fft, name)(np.zeros((3, 6)), n=6)
    x = ty.zeros((0, 6), device=device)
    assert host(transform(x, n=6)).shape == (0, expected.shape[1])
    np.testing.assert_array_equal(host(transform(ty.zeros((3, 0), device=device), n=6)), expected)


def test_no_axes_change_nothing(device):
    assert complex(ty.fft.fftn(ty.asarray(3.0, device=device))) == 3
    assert float(ty.fft.fftshift(ty.asarray(3.0, device=device))) == 3


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_frequencies(device, name):
    for n in (1, 2, 40, 41):
        ours = getattr(ty.fft, name)(n, d=0.3, device=device)
        np.testing.assert_array_equal(host(ours), getattr(np.fft, name)(n, 0.3), strict=True)
    assert getattr(ty.fft, name)(4, dtype=ty.float32).dtype == ty.float32


@pytest.mark.parametrize("name", ["fftshift", "ifftshift"])
def test_shifts(device, name):
    a = np.arange(20).reshape(4, 5)
    for axes in (None, 0, (-1,)):
        ours = getattr(ty.fft, name)(ty.asarray(a, device=device), axes=axes)
        np.testing.assert_array_equal(host(ours), getattr(np.fft, name)(a, axes))
    assert getattr(ty.fft, name)(ty.zeros((0, 3))).shape == (0, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ty.fft.fft(x, n=0), ValueError, r"fft: .* axis 1 of shape \(2, 1\).* not 0"),
        (lambda x: ty.fft.irfft(x), ValueError, "irfft: .* at least 1, not 0"),
        (lambda x: ty.fft.fft(x, n=2**62), (ValueError, OverflowError), "fft: "),
        (lambda x: ty.fft.ifft(x, axis=2), (ValueError, IndexError), "ifft: "),
        (lambda x: ty.fft.fft2(x[0]), (ValueError, IndexError), "fft2: "),
        (lambda x: ty.fft.fftn(x, axes=(0, 0)), ValueError, "fftn: "),
        (lambda x: ty.fft.fftn(x, s=(2,), axes=(0, 1)), ValueError, r"fftn: s = \(2,\)"),
        (lambda x: ty.fft.rfftn(x, axes=()), ValueError, "rfftn: .* needs an axis"),
        (lambda x: ty.fft.rfft(x * 1j), TypeError, "rfft: .* real, not complex128"),
        (lambda x: ty.fft.hfft(x, norm="both"), ValueError, "hfft: norm .* not 'both'"),
        (lambda x: ty.fft.fftfreq(0), ValueError, "fftfreq: n .* not 0"),
        (lambda x: ty.fft.fftfreq(4, d=0), ValueError, "fftfreq: the spacing"),
        (lambda x: ty.fft.rfftfreq(4, dtype=ty.int8), TypeError, "rfftfreq: .* not int8"),
    ],
)
def test_errors_come_at_the_call(call, error, message):
    with pytest.raises(error, match=message):
        call(ty.ones((2, 1)))


def test_command(device, tmp_path):
    a = signal("rfft", (6, 8))
    np.save(tmp_path / "x.npy", a)
    steps = "y = fft.irfft2(fft.rfft2(x), s=(6, 8)); fft.ifft(y, n=5, axis=0, norm='ortho')"
    expression = f"{steps} + fft.fftshift(fft.fftfreq(8, d=2))"
    command = [sys.executable, "-m", "tilery", "eval", expression, f"x={tmp_path / 'x.npy'}"]
    subprocess.run([*command, "-o", tmp_path / "y.npy", "--device", device], check=True)
    expected = np.fft.ifft(a, 5, 0, "ortho") + np.fft.fftshift(np.fft.fftfreq(8, 2))
    np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-13)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*LINE, *MANY])
def test_a_divided_transform_has_the_range_of_its_result(device, name, dtype):
    info = np.finfo(dtype)
    norm = "backward" if name[0] == "i" else "forward"
    for n in (12, 83, 4100):
        a = signal(name, (3, n), dtype) / 8 + 1
        sizes = np.array([[info.max / 2], [1], [info.smallest_normal * 4]], dtype)
        for scales in [sizes] if name in LINE else sizes:
            ours = host(getattr(ty.fft, name)(ty.asarray(a * scales, device=device), norm=norm))
            exact = getattr(np.fft, name)(widened(a * scales), norm=norm)
            assert np.all(np.abs(widened(ours) - exact) / scales <= 20 * info.eps)
