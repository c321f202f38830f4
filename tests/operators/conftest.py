import pytest

from support.build import DRIVER


@pytest.fixture(autouse=True)
def no_compiling_for_the_emulator(monkeypatch):
    """It runs a module's twin whatever the image, so NVRTC would only take time."""
    if DRIVER != "real":
        monkeypatch.setenv("RTDET_IMAGES", "ptx")
