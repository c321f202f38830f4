import os
from pathlib import Path

import pytest

from support.build import DRIVER, ROOT
from support.python import Python

OLD_STACKS = Path(os.environ.get("RTDET_TEST_OLD_STACKS", ROOT / ".tools" / "old"))


@pytest.fixture
def python(tmp_path):
    return Python(tmp_path)


@pytest.fixture(params=["current", "torch1.4", "torch1.10"])
def any_python(request, tmp_path):
    if request.param == "current":
        return Python(tmp_path)
    if not (OLD_STACKS / request.param).exists():
        pytest.skip(f"needs Python 3.7 with {request.param}, which tools/old-stacks installs")
    return Python(tmp_path, OLD_STACKS / "python" / "bin" / "python", [OLD_STACKS / request.param])


@pytest.fixture(params=["host", "cuda" if DRIVER == "real" else "emulated"])
def place(request):
    return request.param
