import os
import signal

import pytest

import tilery as ty

# JAX would take three quarters of a GPU in each process that runs tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# A shell's background job ignores Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    """Each kind of device, skipping with the reason where it cannot be used."""
    if not ty.is_available(request.param):
        pytest.skip(ty.describe(request.param))
    return request.param


@pytest.fixture
def all_fused():
    """Has operations on few elements go through plans and kernels, as those on many do."""
    ty._core._enable_small_operations(False)
    yield
    ty._core._enable_small_operations(True)


@pytest.fixture(params=["at once", "fused"])
def either_way(request):
    if request.param == "fused":
        request.getfixturevalue("all_fused")
