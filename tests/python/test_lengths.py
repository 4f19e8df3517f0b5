"""Programs whose lengths and offsets change at each call."""

import numpy as np
import pytest

import tilery as ty

KINDS = {
    "elementwise": lambda xp, a, k: a[0, :k] * 2 + 1,
    "dot": lambda xp, a, k: a[0, :k] @ a[0, :k],
    "argmax": lambda xp, a, k: xp.argmax(a[k, :k]),
    "column": lambda xp, a, k: a[:k, k] - 3,
    "flipped": lambda xp, a, k: a[1, :k] + 2 * xp.flip(a[1, :k]),
    "two rows": lambda xp, a, k: a[-1, :k] @ a[k, :k],
    "row and column": lambda xp, a, k: a[-1, :k] @ a[:k, k],
    "slice of pending": lambda xp, a, k: (a[2] * 2)[k // 2 : k] + 1,
    "roll": lambda xp, a, k: xp.roll(a[3, :k], k // 3) + 1,
    "rank one": lambda xp, a, k: a[k:, k:] - a[k:, k, None] * a[k, k:],
    "row maxima": lambda xp, a, k: xp.max(a[k:, :k], axis=1),
}


@pytest.mark.parametrize("name", KINDS)
def test_few_plans_give_numpys_values_at_every_length(device, name):
    # Small whole numbers make every sum exact.
    a = np.random.default_rng(0).integers(-9, 10, (520, 520)).astype(np.float32)
    t = ty.asarray(a, device=device)
    before = ty.stats()["plans"]
    for k in np.random.default_rng(1).permutation(range(1, 500)).tolist():
        result = KINDS[name](ty, t, k)
        np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), KINDS[name](np, a, k))
    # Reductions of up to 27 elements are spelled out, each length in its own code.
    assert ty.stats()["plans"] - before <= (40 if device == "cpu" else 120)


def test_more_distinct_lengths_than_a_plan_follows(device):
    a = np.arange(400, dtype=np.int32)
    t = ty.asarray(a, device=device)
    for start in range(20, 26):
        pieces = [slice(i, 2 * i + start) for i in range(start, start + 40)]
        result = ty.concat([t[piece] for piece in pieces]) + 1
        expected = np.concatenate([a[piece] for piece in pieces]) + 1
        np.testing.assert_array_equal(np.asarray(result.to_device("cpu")), expected)
