"""Where the things under test are. tools/dev sets these variables."""

import os
import sys
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RTDET_TEST_BUILD", ROOT / "build" / "test")).resolve()
EMULATOR = BUILD / "tests" / "emulator"
LIBRARY = BUILD / ("rtdet.dll" if WINDOWS else "librtdet.so")
TOOL = BUILD / ("rtdet-cache.exe" if WINDOWS else "rtdet-cache")
PACKER = BUILD / ("rtdet-pack.exe" if WINDOWS else "embed/rtdet-pack")
DRIVER_NAME = "nvcuda.dll" if WINDOWS else "libcuda.so.1"
# "emulated" or "real": which driver this process finds.
DRIVER = os.environ.get("RTDET_TEST_DRIVER", "emulated")
IS_THOROUGH = "RTDET_TEST_THOROUGH" in os.environ
# A folder for each of NVIDIA's packages that tools/dev installs.
NVIDIA = Path(os.environ.get("RTDET_TEST_NVIDIA", ROOT / ".tools" / "nvidia")).resolve()


def nvidia_file(package, pattern):
    found = sorted((NVIDIA / package).rglob(pattern))
    if not found:
        pytest.skip(f"needs {pattern} from {NVIDIA / package}, which tools/dev installs")
    return found[0]


def nvrtc(version):
    """The real NVRTC 11, 12 or 13."""
    return nvidia_file(f"nvrtc{version}", "nvrtc64_*_0.dll" if WINDOWS else "libnvrtc.so.*")
