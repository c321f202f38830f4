import os
import stat
import tempfile
from pathlib import Path

import pytest

from support import c_api
from support.build import BUILD, DRIVER, IS_THOROUGH, WINDOWS
from support.machine import Machine

THREAD_ORDERS = ("forward", "reverse", "shuffled") if IS_THOROUGH else ("reverse", "shuffled")
BACKENDS = (
    ["host", "gpu"] if DRIVER == "real" else ["host", *(f"emulated-{o}" for o in THREAD_ORDERS)]
)


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_gpu") and DRIVER != "real":
        pytest.skip("needs a real GPU")
    if item.get_closest_marker("thorough") and not IS_THOROUGH:
        pytest.skip("is slow, and left to the release check")
    linux_only = item.get_closest_marker("linux")
    if linux_only and WINDOWS:
        pytest.skip(f"Windows has no {linux_only.args[0]}")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ.setdefault("RTDET_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    """The C API on the host, and on a GPU: a real one, or the emulated one in each thread order."""
    monkeypatch.setenv("EMULATED_ORDER", request.param.partition("-")[2])
    return c_api.Backend(on_gpu=request.param != "host")


@pytest.fixture
def gpu():
    return c_api.Backend(on_gpu=True)


@pytest.fixture
def gpu_with(gpu, monkeypatch):
    """Sets variables that steer the choice of kernels, and returns a GPU that follows them."""

    def choose(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        c_api.forget_modules()
        return gpu

    yield choose
    c_api.forget_modules()


@pytest.fixture
def floor(gpu_with):
    """A GPU that runs the images of the lowest tier."""
    return gpu_with(RTDET_MAX_TIER=50)


@pytest.fixture(params=["host", "gpu"])
def host_or_gpu(request):
    """For tests too slow to repeat in each thread order, or that the order cannot affect."""
    return c_api.Backend(on_gpu=request.param == "gpu")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "cache")


@pytest.fixture
def sample():
    """The module of tests/probe/sample.cu."""
    from support import formats  # whose libraries not every Python that runs the tests has

    return formats.read_bundle(BUILD / "tests" / "sample_bundle.bundle")["sample"]


@pytest.fixture
def open_folder():
    """A folder that the user `nobody` can reach, for tests that give up root."""
    if WINDOWS or os.geteuid() != 0:
        pytest.skip("only root can become another user")
    if not all(folder.stat().st_mode & stat.S_IXOTH for folder in BUILD.parents):
        pytest.skip(f"other users cannot reach {BUILD}")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)
