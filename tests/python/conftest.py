import pytest

import tilery as ty


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    """Each kind of device, skipping with the reason where it cannot be used."""
    if not ty.is_available(request.param):
        pytest.skip(ty.describe(request.param))
    return request.param
