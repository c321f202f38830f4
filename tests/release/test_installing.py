"""pip, outside the checkout: the sdist, a git URL, and the extra."""

import shutil
import venv
from pathlib import Path

import pytest

from support import dist, formats
from support.build import BUILD, ROOT
from support.commands import run


@pytest.fixture
def python(tmp_path):
    """That of a new, empty environment."""
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv" / "bin" / "python"


def check_built_from_source(python, machine, operators):
    """On the oldest GPU and driver, with no NVRTC, only the floor PTX can serve."""
    assert not list(python.parents[1].rglob("*nvrtc*"))
    machine.set("50", 9000)
    reports = machine.finish(machine.start(python.with_name("rtdet-cache"), "warm", "--json")).json
    assert {(r["source"], r["tier"]) for r in reports["modules"]} == {("ptx", 50)}
    assert sorted(report["module"] for report in reports["modules"]) == sorted(operators)
    outcome = machine.finish(machine.start(python, "-c", "import rtdet; rtdet.preload('nms_f32')"))
    assert outcome.sources == ["cache"]
    assert len(list(python.parents[1].rglob("licenses/*.txt"))) == 2


def test_sdist(python, machine, tmp_path):
    sdist = shutil.copy(dist.artifact(dist.SDIST), tmp_path)
    options = dist.defining(RTDET_SEARCH_TOOLKITS="OFF", RTDET_IMAGE_STORE=dist.STORE)
    options += [*dist.defining(**dist.NO_SYSTEM_HEADERS), f"-Cbuild-dir={tmp_path / 'build'}"]
    dist.pip("install", "--no-cache-dir", sdist, *options, python=python, cwd=tmp_path)
    assert (tmp_path / "build" / "librtdet_zstd.a").exists()
    assert not (tmp_path / "build" / "downloads").exists()
    check_built_from_source(
        python, machine, formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")
    )


def test_git_url(python, machine, tmp_path):
    """Of the last commit, and trimmed to save time."""
    options = dist.defining(RTDET_SEARCH_TOOLKITS="OFF", RTDET_OPS="nms", RTDET_TRIM_HOST="ON")
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT)
    dist.pip(
        "install",
        "--no-cache-dir",
        f"git+{ROOT.as_uri()}@{commit}",
        *options,
        python=python,
        cwd=tmp_path,
    )
    check_built_from_source(python, machine, ["nms_f32", "nms_f64"])


@pytest.mark.parametrize(
    ("torchs", "found"),
    [
        ("nvidia-cuda-nvrtc-cu11==11.8.89", 2),
        ("nvidia-cuda-nvrtc-cu12==12.9.86", 2),
        ("nvidia-cuda-nvrtc==13.0.88", 1),
    ],
)
def test_extra_leaves_torchs_nvrtc_as_it_is(python, machine, torchs, found):
    def files():
        return {
            p: p.stat().st_mtime_ns
            for p in python.parents[1].rglob("*")
            if "nvidia" in str(p) and p.is_file()
        }

    dist.pip("install", torchs, python=python)
    before = files()
    dist.pip("install", "--upgrade", f"{dist.artifact(dist.LINUX_WHEEL)}[nvrtc]", python=python)
    assert before.items() <= files().items()

    doctor = machine.start(python.with_name("rtdet-cache"), "doctor", "--json", RTDET_NVRTC=None)
    paths = [Path(nvrtc["path"]).resolve() for nvrtc in machine.finish(doctor).json["nvrtc"]]
    assert sum(python.parents[1] in path.parents for path in paths) == found
