"""Random numbers against a model in NumPy, which is itself held to Threefry's known answers."""

import hashlib
import subprocess
import sys

import numpy as np
import pytest
from scipy import special, stats

import tilery as ty

SEED = 0x13198A2E03707344
COUNT = 1003
POSITIONS = np.arange(COUNT, dtype=np.uint64)


def threefry(seed, counters):
    """Threefry-2x32-20, with the first word of each pair as the high half of 64 bits."""
    keys = [seed >> 32, seed & 0xFFFFFFFF]
    keys.append(keys[0] ^ keys[1] ^ 0x1BD11BDA)
    counters = np.asarray(counters, np.uint64)
    a, b = (counters >> 32).astype(np.uint32) + keys[0], counters.astype(np.uint32) + keys[1]
    for group in range(1, 6):
        for rotation in (13, 15, 26, 6) if group % 2 else (17, 29, 16, 24):
            a = a + b
            b = (b << rotation | b >> 32 - rotation) ^ a
        a, b = a + keys[group % 3], b + keys[(group + 1) % 3] + group
    return a.astype(np.uint64) << 32 | b


def host(x):
    return np.asarray(x.to_device("cpu"))


def raw_bits(seed, shape, device):
    return ty.random.integers(
        seed, shape, 0, 2**64 - 1, dtype="uint64", device=device, endpoint=True
    )


def test_known_answers(device):
    """The three values are what `threefry_2x32` of JAX gives for these keys and counters."""
    assert threefry(0, [0]) == 0x6B20015999BA4EFE
    assert threefry(2**64 - 1, [2**64 - 1]) == 0x1CB996FCBB002BE7
    position = 0x243F6A8885A308D3
    assert threefry(SEED, [position]) == 0xC4923A9C483DF7A0
    assert int(raw_bits(0, (), device)) == 0x6B20015999BA4EFE
    assert int(raw_bits(SEED, 2**62, device)[position]) == 0xC4923A9C483DF7A0


def test_positions_are_row_major_and_pass_32_bits(device):
    x = raw_bits(SEED, (2**20, 2**20), device)[4095:4097, ::-99999].T
    positions = np.array([[4095], [4096]]) * 2**20 + np.arange(2**20)[::-99999]
    np.testing.assert_array_equal(host(x), threefry(SEED, positions.T))


@pytest.mark.parametrize(
    "dtype, digits", [("float64", 53), ("float32", 24), ("float16", 11), ("bfloat16", 8)]
)
def test_uniform(device, dtype, digits):
    x = ty.random.uniform(SEED, COUNT, dtype=dtype, device=device)
    assert x.dtype == getattr(ty, dtype)
    expected = (threefry(SEED, POSITIONS) >> 64 - digits) * 2.0**-digits
    np.testing.assert_array_equal(host(ty.astype(x, ty.float64)), expected)


@pytest.mark.parametrize(
    "dtype, digest", [("float64", "edca737022a40390"), ("float32", "cb571a345172c696")]
)
def test_normal(device, dtype, digest):
    x = host(ty.random.normal(SEED, 100000, dtype=dtype, device=device))
    bits = threefry(SEED, np.arange(x.size))
    p = (bits >> 33) * 2.0**-32 + ((bits & 0xFFFFFFFF) | 1) * 2.0**-64
    expected = special.ndtri(p) * np.where(bits >> 32 & 1, 1, -1)
    tolerance = 6 * np.finfo(dtype).eps
    np.testing.assert_allclose(x, expected, rtol=tolerance, atol=tolerance)
    assert stats.kstest(x, "norm").pvalue > 0.01
    # The stream is a promise, on every device and in every release.
    assert hashlib.sha256(x.tobytes()).hexdigest()[:16] == digest


@pytest.mark.parametrize(
    "low, high, dtype",
    [
        (5, 6, "int64"),
        (-3, 1000, "int32"),
        (-128, 128, "int8"),
        (0, 2**32 - 1, "uint32"),
        (0, 2**32, "uint32"),
        (-7, 10**15, "int64"),
        (1, 3 * 2**62, "uint64"),
        (-(2**63), 2**63, "int64"),
    ],
)
def test_integers(device, low, high, dtype):
    x = host(ty.random.integers(SEED, COUNT, low, high, dtype=dtype, device=device))
    assert x.dtype == dtype
    bits = threefry(SEED, POSITIONS).astype(object) << 64
    if high - low >= 2**32:
        bits += threefry(SEED, POSITIONS | 2**63).astype(object)
    assert x.tolist() == (low + (bits * (high - low) >> 128)).tolist()


def test_permutation(device):
    for n in (0, 1, COUNT):
        x = host(ty.random.permutation(SEED, n, device=device))
        np.testing.assert_array_equal(x, np.argsort(threefry(SEED, POSITIONS[:n])), strict=True)


def test_derived_streams_are_unrelated(device):
    seeds = [7, 8] + [ty.random.derive_seed(seed, i) for seed in (7, 8) for i in (0, 1, 2**40)]
    assert seeds[3] == threefry(7 ^ 0x9E3779B97F4A7C15, [1])
    draws = [host(ty.random.uniform(seed, 40000, device=device)) for seed in seeds]
    assert np.abs(np.corrcoef(draws) - np.eye(len(seeds))).max() < 0.02


def test_draws_fuse_and_seeds_compile_nothing(device):
    def mean(seed):
        return ty.mean(ty.random.normal(seed, (300, 200), device=device), axis=1)

    # A GPU keeps partial sums, but nothing stores the 469 KiB of draws.
    assert "468.8 KiB" not in ty.explain(mean(0))
    stored = host(ty.random.normal(0, (300, 200), device=device))
    np.testing.assert_allclose(host(mean(0)), stored.mean(axis=1), atol=1e-15)
    compiles = ty.stats()["compiles"]
    ty.eval(mean(2**64 - 1))
    assert ty.stats()["compiles"] == compiles
    assert host(ty.random.normal(0, (2, 0), device=device)).shape == (2, 0)


@pytest.mark.parametrize(
    "call, error, message",
    [
        (lambda r: r.uniform(-1, 3), ValueError, "uniform: seed is -1"),
        (lambda r: r.normal(0.5, 3), TypeError, "normal: seed must be an integer"),
        (lambda r: r.normal(2**64, 3), OverflowError, "65 bits"),
        (lambda r: r.normal(0, 3, dtype="int8"), TypeError, "normal: needs a real floating dtype"),
        (lambda r: r.uniform(0, (2, -1)), ValueError, "uniform: .* negative extent"),
        (lambda r: r.integers(0, 3, 4, 4), ValueError, r"the range \[4, 4\) is empty"),
        (lambda r: r.integers(0, 3, 0, 257, dtype="uint8"), OverflowError, "does not fit uint8"),
        (lambda r: r.integers(0, 3, 0, 2.5), TypeError, "high must be an integer"),
        (lambda r: r.integers(0, 3, 0, 2, dtype="float32"), TypeError, "needs an integer dtype"),
        (lambda r: r.permutation(0, -1), ValueError, "permutation: .* negative extent"),
        (lambda r: r.derive_seed(0, -1), ValueError, "derive_seed: stream is -1"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(ty.random)


@pytest.mark.parametrize("options", [[], ["--memory-limit", "1M"]])
def test_command_gives_the_same_stream(device, tmp_path, options):
    expression = (
        "random.normal(random.derive_seed(3, 1), (700, 300)) + random.integers(5, 300, 0, 9)"
    )
    command = [sys.executable, "-m", "tilery", "eval", expression, "--device", device, *options]
    subprocess.run([*command, "-o", tmp_path / "x.npy"], check=True)
    x = ty.random.normal(ty.random.derive_seed(3, 1), (700, 300)) + ty.random.integers(5, 300, 0, 9)
    np.testing.assert_array_equal(np.load(tmp_path / "x.npy"), host(x))
