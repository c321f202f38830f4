import shutil

import pytest

from support import dist


def pytest_runtest_setup():
    if not dist.DIST:
        pytest.skip("needs the artifacts, as in `tools/dev release-check`")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The Linux archive, far from where it was installed."""
    folder = tmp_path_factory.mktemp("archive")
    shutil.unpack_archive(dist.artifact(dist.LINUX_ARCHIVE), folder)
    (unpacked,) = folder.iterdir()
    return unpacked.rename(folder / "moved here")


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A folder with the Linux wheel installed."""
    folder = tmp_path_factory.mktemp("site packages")
    dist.pip("install", "--no-index", "--target", folder, dist.artifact(dist.LINUX_WHEEL))
    return folder
