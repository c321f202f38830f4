"""The artifacts of `tools/dev release`, and the ways in which users install them."""

import os
import subprocess
import sys
from pathlib import Path

from support.build import ROOT

DIST = Path(os.environ["RTDET_TEST_DIST"]) if "RTDET_TEST_DIST" in os.environ else None
# The toolchains and Pythons that tools/dev has installed for the release.
KIT = ROOT / ".tools" / "release"
STORE = ROOT / ".tools" / "images"

LINUX_WHEEL = "rtdet-*-cp37-abi3-*manylinux_2_17_x86_64*.whl"
WINDOWS_WHEEL = "rtdet-*-cp37-abi3-win_amd64.whl"
LINUX_ARCHIVE = "rtdet-*-linux-x86_64.tar.gz"
WINDOWS_ARCHIVE = "rtdet-*-windows-x86_64.zip"
ARM_WHEEL = "rtdet-*-cp37-abi3-*manylinux_2_17_aarch64*.whl"
ARM_ARCHIVE = "rtdet-*-linux-aarch64.tar.gz"
FREE_THREADED_WHEELS = [
    f"rtdet-*-cp314-cp314t-*manylinux_2_17_{processor}*.whl" for processor in ("x86_64", "aarch64")
]
SDIST = "rtdet-*.[0-9].tar.gz"


# CMake's variables for a machine without the headers of zstd and xxHash.
NO_SYSTEM_HEADERS = {
    "CMAKE_FIND_ROOT_PATH": "/nowhere",
    "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY",
}


def artifact(pattern):
    (path,) = DIST.glob(pattern)
    return path


def pip(*arguments, python=sys.executable, cwd=None):
    """With the user's settings for pip, but nothing that leads to the checkout or to a toolkit."""
    hidden = ("LD_", "PYTHONPATH", "RTDET_", "CUDA_")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    command = [sys.executable, "-m", "pip", "--python", python, "-q", *arguments]
    subprocess.run(command, env=variables, cwd=cwd, check=True)


def defining(**values):
    """pip's options that set these CMake variables."""
    return [f"-Ccmake.define.{name}={value}" for name, value in values.items()]
