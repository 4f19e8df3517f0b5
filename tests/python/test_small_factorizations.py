"""QR and SVD at the sizes that Tilery's own kernels take."""

import numpy as np
import pytest

import tilery as ty

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
# A GPU compiles a kernel for each size, and keeps these in registers, in teams, or either by dtype.
SHAPES = [(1, 1), (3, 3), (5, 2), (3, 7), (8, 8), (32, 13), (16, 31)]
FORMS = {
    "qr": lambda a: ty.linalg.qr(a),
    "complete qr": lambda a: ty.linalg.qr(a, mode="complete"),
    "svd": lambda a: ty.linalg.svd(a, full_matrices=False),
    "full svd": lambda a: ty.linalg.svd(a),
    "svdvals": lambda a: (ty.linalg.svdvals(a),),
}


def normal(shape, dtype, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def widened(a):
    return a.astype(np.promote_types(a.dtype, np.float64))


def factor(form, a, device):
    x = ty.asarray(a, device=device) if isinstance(a, np.ndarray) else a
    return [np.asarray(result.to_device("cpu")) for result in FORMS[form](x)]


def awkward(rows, columns, dtype):
    """Matrices of low rank, with equal values, graded, and near both ends of the range."""
    rng = np.random.default_rng(1)
    a = normal((5, rows, columns), dtype)
    side = max(rows, columns)
    limits = np.finfo(dtype)
    kinds = [
        a,
        a * 0,
        np.ones_like(a),
        np.round(a / 2),
        a[:, :, :1] * a[:, :1, :],
        a * (rng.random((5, rows, 1)) < 0.4),
        np.linalg.qr(normal((5, side, side), dtype)).Q[:, :rows, :columns],
        np.eye(rows, columns)[None, ::-1],
        a * 10 ** rng.uniform(-15, 15, (5, 1, columns)),
        a * 10 ** rng.uniform(-15, 15, (5, rows, 1)),
        a * 1e30,
        a * 1e-30,
        a * (limits.max / 64),
        a * (limits.tiny * 1024),
    ]
    return np.concatenate(kinds).astype(dtype)


def assert_small(errors, like):
    np.testing.assert_array_less(np.abs(errors), 50 * np.finfo(like.dtype).eps)


def assert_orthonormal(columns):
    wide = widened(columns)
    assert_small(wide.conj().mT @ wide - np.eye(columns.shape[-1]), columns)


def scales_of(a):
    largest = np.abs(widened(a)).max(axis=(1, 2), keepdims=True)
    return np.where(largest > 0, largest, 1)


def check_qr(form, a, device):
    q, r = factor(form, a, device)
    count, rows, columns = a.shape
    inner = rows if form == "complete qr" else min(rows, columns)
    assert (q.shape, r.shape) == ((count, rows, inner), (count, inner, columns))
    assert q.dtype == r.dtype == a.dtype
    assert_orthonormal(q)
    assert not np.tril(r, -1).any()
    scales = scales_of(a)
    assert_small((q @ (r / scales) - a / scales) / np.sqrt(rows), a)


def check_svd(form, a, device):
    u, s, vh = factor(form, a, device)
    count, rows, columns = a.shape
    k = min(rows, columns)
    left, right = (rows, columns) if form == "full svd" else (k, k)
    assert (u.shape, s.shape, vh.shape) == (
        (count, rows, left),
        (count, k),
        (count, right, columns),
    )
    assert (u.dtype, s.dtype, vh.dtype) == (a.dtype, a.real.dtype, a.dtype)
    assert_orthonormal(u)
    assert_orthonormal(vh.mT)
    assert (np.diff(s) <= 0).all()
    scales = scales_of(a)
    expected = np.linalg.svdvals(a / scales)[:, None]
    norms = np.maximum(expected[..., :1], 1)
    values = s[:, None] / scales
    assert_small((values - expected) / norms, a)
    assert_small((u[..., :k] * values @ vh[:, :k] - a / scales) / norms, a)
    return s


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_qr_of_awkward_matrices(device, shape, dtype):
    for form in ("qr", "complete qr"):
        check_qr(form, awkward(*shape, dtype), device)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_svd_of_awkward_matrices(device, shape, dtype):
    a = awkward(*shape, dtype)
    (values,) = factor("svdvals", a, device)
    for form in ("svd", "full svd"):
        np.testing.assert_array_equal(check_svd(form, a, device), values)


def test_every_shape_on_the_cpu():
    for rows in range(1, 18):
        for columns in range(1, 18):
            a = normal((3, rows, columns), DTYPES[(rows + columns) % 4])
            check_qr("complete qr", a, "cpu")
            check_svd("full svd", a, "cpu")


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
def test_largest_size(device, dtype):
    a = awkward(32, 32, dtype)[::3]
    check_qr("qr", a, device)
    check_svd("svd", a, device)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_qr_has_numpys_signs(device, shape, dtype):
    dense = normal((4, *shape), dtype)
    a = np.concatenate([dense, np.triu(dense), dense[:1] * 0, np.eye(*shape, dtype=dtype)[None]])
    expected = np.linalg.qr(a, mode="complete")
    for ours, theirs in zip(factor("complete qr", a, device), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=1000 * np.finfo(dtype).eps)


def test_tiny_columns_keep_their_digits(device):
    a = normal((20, 3, 3), np.float32)
    scales = np.float32([1e30, 1, 1e-30])
    q, r = factor("qr", a * scales, device)
    expected = np.linalg.qr(a)
    np.testing.assert_allclose(q, expected.Q, atol=1e-5)
    np.testing.assert_allclose(r / scales, expected.R, atol=1e-5)

    graded = a * np.float32([1e-5, 1, 1e-10])
    (values,) = factor("svdvals", graded, device)
    np.testing.assert_allclose(values.prod(1), abs(np.linalg.det(widened(graded))), rtol=1e-3)
    (values,) = factor("svdvals", np.diag(np.float32([1e-30, -1, 0])), device)
    np.testing.assert_allclose(values, [1, 1e-30, 0], rtol=1e-6)


def test_subnormal_matrices(device):
    a = np.float32([[3, 0, 0], [4, 0, 0], [0, 0, 7]]) * np.float32(2**-140)
    np.testing.assert_allclose(factor("svdvals", a, device)[0], np.array([7, 5, 0]) * 2.0**-140)
    q, r = factor("qr", a, device)
    np.testing.assert_allclose(q[:, 0], [-0.6, -0.8, 0], rtol=1e-6)
    assert r[0, 0] == -5 * 2.0**-140


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("shape", "dtype"), [((3, 3), np.float32), ((5, 2), np.complex64), ((16, 31), np.float64)]
)
def test_a_matrix_does_not_feel_its_neighbours(device, form, shape, dtype):
    a = awkward(*shape, dtype)
    clean = factor(form, a, device)
    order = np.random.default_rng(2).integers(len(a), size=2001)
    mixed = a[order]
    mixed[0::21, 0, 0] = np.nan
    mixed[7::21, -1, -1] = np.inf
    mixed[14::21, -1, 0] = -np.inf
    is_spoilt = np.arange(len(order)) % 7 == 0
    for number, ours in enumerate(factor(form, mixed, device)):
        expected = clean[number]
        blank = np.full_like(ours[is_spoilt], np.nan)
        is_r = "qr" in form and number == 1
        np.testing.assert_array_equal(ours[is_spoilt], np.triu(blank) if is_r else blank)
        assert ours[~is_spoilt].tobytes() == expected[order[~is_spoilt]].tobytes()
    for number in range(0, len(a), 5):
        for ours, expected in zip(factor(form, a[number], device), clean, strict=True):
            assert ours.tobytes() == expected[number].tobytes()


@pytest.mark.parametrize("form", FORMS)
def test_views_give_the_bits_of_copies(device, form):
    a = normal((19, 7, 7), np.complex64)
    x = ty.asarray(a, device=device)
    for view in (
        lambda xp, y: y[::-2, ::-1, 1:4].mT,
        lambda xp, y: y[:, 2:, ::4],
        lambda xp, y: xp.broadcast_to(y[0, :1, :3], (2, 9, 3, 3)),
        lambda xp, y: xp.permute_dims(y[:3, :3], (2, 0, 1)) * 2,
    ):
        expected = factor(form, view(np, a).copy(), device)
        for ours, theirs in zip(factor(form, view(ty, x), device), expected, strict=True):
            np.testing.assert_array_equal(ours, theirs, strict=True)
