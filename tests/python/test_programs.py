"""Random programs against NumPy.

TILERY_TEST_SCALE=20 runs 20 times as many, and other ones each time.
"""

import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, note, settings
from hypothesis import strategies as st
from programs.elementwise import arithmetic, astype, binary, clip, unary, where
from programs.program import Program
from programs.reductions import reduce
from programs.updates import assign, in_place
from programs.views import index, join, unstack, view

SCALE = float(os.environ.get("TILERY_TEST_SCALE", "1"))
STEPS = {
    "elementwise": [binary, unary, binary, unary, astype, where, clip],
    "views": [view, index, view, view, join, arithmetic, unstack],
    "reductions": [reduce, view, reduce, arithmetic, index],
    "updates": [assign, in_place, view, arithmetic],
    "everything": [
        view,
        binary,
        reduce,
        index,
        arithmetic,
        unary,
        view,
        join,
        where,
        astype,
        assign,
        in_place,
    ],
}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("family", STEPS)
@settings(
    max_examples=round(35 * SCALE),
    derandomize=SCALE == 1,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(random=st.randoms(use_true_random=False))
def test_random_programs_match_numpy(device, family, random):
    program = Program(random, device)
    try:
        with np.errstate(all="ignore"):
            for _ in range(program.choice([4, 2, 6, 1, 9])):
                program.choice(STEPS[family])(program)
            program.finish()
    finally:
        note("\n".join(program.lines))
