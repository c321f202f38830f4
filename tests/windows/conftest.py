import pytest

from support.build import WINDOWS


def pytest_runtest_setup():
    if not WINDOWS:
        pytest.skip("needs Windows, or wine as in `tools/dev release-check`")


@pytest.fixture(autouse=True)
def in_an_awkward_folder(tmp_path):
    assert " " in str(tmp_path), "pass a --basetemp with spaces and non-ASCII letters"
    assert not str(tmp_path).isascii()
