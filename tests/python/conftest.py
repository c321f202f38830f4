import pytest


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)])
def device(request):
    """torch's own CUDA runtime cannot start on the emulated driver."""
    return request.param
