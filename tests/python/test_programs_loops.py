"""Random scripts of assignments and loops against NumPy. A failure prints its script.

TILERY_TEST_SCALE=20 runs 20 times as many.
"""

import os

import pytest
from programs import scripts

SCALE = float(os.environ.get("TILERY_TEST_SCALE", "1"))


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("seed", range(round(30 * SCALE)))
@pytest.mark.parametrize("write", [scripts.assignments, scripts.loops])
def test_random_scripts_match_numpy(device, write, seed):
    text = write(seed)
    print(text)
    scripts.check(text, device)
