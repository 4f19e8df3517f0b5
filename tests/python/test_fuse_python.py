"""Tensors that meet Python's own types and modules inside a fused function."""

import collections
import datetime
import decimal
import fractions
import json
import numbers
import pickle
import statistics
import warnings

import numpy as np
import pytest
from scipy import ndimage

import tilery as ty


def sample(size):
    generator = np.random.default_rng(0)
    return generator.random((size, 2)), generator.integers(1, 5, size)


def described(value):
    """With the class of everything in it, since a tensor would equal NumPy's number."""
    if isinstance(value, dict):
        return type(value), described(list(value.items()))
    if isinstance(value, set):
        return set, described(sorted(value))
    if isinstance(value, (list, tuple)):
        return type(value), list(map(described, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, described(value.tolist())
    return type(value), value


def assert_as_plain(function, size, **options):
    ours, theirs = sample(size), sample(size)
    got, expected = ty.fuse(function, **options)(*ours), function(*theirs)
    assert described(got) == described(expected)
    assert all(map(np.array_equal, ours, theirs))


def grouped(x, k):
    groups = collections.defaultdict(list)
    for label, row in zip(k[:9], x, strict=False):
        groups[label].append(row[0])
    return groups


def repeats_in_place(x, k):
    items = alias = [0]
    items *= k.max()
    return alias


def shuffles_indices(x, k):
    order = np.arange(len(x))
    np.random.default_rng(0).shuffle(order)
    return x[order[:5]]


FUSED = [
    lambda x, k: ([0] * (k.max() + 1), k[0] * (1, 2), "ab" * k[1]),
    lambda x, k: (k[:2] * [1, 2], (3, 4) - k[:2], k[0] + range(2), [1, 9] < k[:2]),
    repeats_in_place,
    lambda x, k: (f"{x[:2]} {k!r} {[x[0, 0], k.max()]} {x.max():.2f}", str(k > 2)),
    lambda x, k: (pickle.dumps(k + 1, protocol=4), pickle.dumps(k.sum(), protocol=4)),
    lambda x, k: (fractions.Fraction(x.max()), isinstance(k.sum(), numbers.Integral)),
    lambda x, k: (collections.Counter(k[:9]), set(k[:9]), {(k[0], k.max()): x[0]}),
    lambda x, k: {k.max(): 1},
    lambda x, k: collections.OrderedDict.fromkeys(k[:9]),
    lambda x, k: np.array([[x.max(), 0], (k[0], x.min())]),
    lambda x, k: np.array([x[0, 0], None]),
    lambda x, k: type(x[0]) is list,
    grouped,
]


@pytest.mark.parametrize("size", [9, 6000])
@pytest.mark.parametrize("function", FUSED)
def test_python_sees_what_it_would_without_the_decorator(function, size):
    assert_as_plain(function, size, strict=True)


def test_keys_that_are_left_in_an_argument_are_numpys():
    def count(counts, k):
        for label in k:
            counts[label] = counts.get(label, 0) + 1

    for start in ({}, {"weights": np.ones(2)}):
        got, expected = dict(start), dict(start)
        ty.fuse(count)(got, sample(9)[1])
        count(expected, sample(9)[1])
        assert described(got) == described(expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, k: (k[0] * fractions.Fraction(1, 2), k[:2] + fractions.Fraction(1, 3)),
        lambda x, k: datetime.timedelta(days=1) * x[0, 0],
    ],
)
def test_numpy_does_arithmetic_with_other_numbers(function):
    assert_as_plain(function, 9)


def traps(x, k):
    try:
        with np.errstate(divide="raise"):
            return x / (k[:, None] - k[0])
    except FloatingPointError:
        return "caught"


def traps_warnings(x, k):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return np.log(-x)
        except RuntimeWarning:
            return "caught"


def keeps_objects(x, k):
    parts = np.empty(2, dtype=object)
    parts[0], parts[1] = x[0], k.max()
    return parts


def is_array(value):
    return type(value) in (list, np.ndarray)


OBSTACLES = [
    (traps, "np.errstate"),
    (traps_warnings, "simplefilter"),
    (keeps_objects, "np.empty"),
    (lambda x, k: is_array(x), "type in .*is_array"),
    (lambda x, k: json.dumps({"largest": x.max()}), "json.dumps"),
    (lambda x, k: [statistics.mean(row) for row in x], "statistics.mean"),
    (lambda x, k: decimal.Decimal(x.max()), "Decimal"),
    (lambda x, k: (x.base, k.flags.owndata), "x.base"),
    (lambda x, k: np.random.default_rng(0).shuffle(x), "shuffle"),
    (lambda x, k: np.random.default_rng(0).random(out=x), "random"),
    (lambda x, k: np.testing.assert_almost_equal(x, x + 0), "assert_almost_equal"),
]


@pytest.mark.parametrize(("function", "name"), OBSTACLES)
def test_a_function_that_needs_real_arrays_is_one_handover(function, name):
    before = ty.stats()["fallbacks"]
    assert_as_plain(function, 9)
    assert ty.stats()["fallbacks"] == before + 1
    with pytest.raises(RuntimeError, match=name):
        ty.fuse(function, strict=True)(*sample(9))


def test_what_only_resembles_an_obstacle_is_fused():
    def quiet(x, k):
        with np.errstate(divide="ignore"):
            y = shuffles_indices(x, k) / 0
        if y.ndim != 2:
            raise ValueError(json.dumps(y.shape))
        return type(y), ndimage.uniform_filter(x).shape

    assert ty.fuse(quiet)(*sample(9))[0] is ty.Tensor


def test_code_that_is_written_for_tensors_gets_them():
    def function(x, k):
        return ty.exp(x), json.dumps(x.shape)

    assert type(ty.fuse(function, strict=True)(*sample(9))[0]) is np.ndarray


def test_pandas_gets_arrays():
    pd = pytest.importorskip("pandas")
    assert_as_plain(lambda x, k: (pd.unique(k), pd.Series([x.max(), 1]).to_numpy()), 9)
    series = pd.Series([1.0, 2.0])
    picked = ty.fuse(lambda series, x: series[x > 0])(series, np.array([0, 1]))
    assert picked.tolist() == [2.0]


def test_tensors_of_the_callers_print_as_tensors():
    x = ty.ones(2)
    assert ty.fuse(repr)(x) == repr(x) != repr(np.ones(2))
