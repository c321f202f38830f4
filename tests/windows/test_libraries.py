"""Where DLLs are looked for, and where they are not."""

import shutil

import pytest

from support.build import BUILD, EMULATOR, LIBRARY, TOOL, nvrtc
from support.machine import EMULATED_NVRTC

NVRTC_12 = "nvrtc64_120_0.dll"


def put(source, folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(source, folder / name)


@pytest.fixture
def doctor(machine, tmp_path):
    """Runs a copy of the tool from site-packages/rtdet, in the working folder `work`."""
    put(LIBRARY, tmp_path / "site-packages" / "rtdet", LIBRARY.name)
    tool = put(TOOL, tmp_path / "site-packages" / "rtdet", TOOL.name)
    (tmp_path / "work").mkdir()
    machine.set(RTDET_NVRTC=None, EMULATED_NVRTC=12040, PATH=f"{BUILD};{tmp_path / 'on PATH'}")

    def run(**variables):
        arguments = ("doctor", "--json", "--arch=86")
        process = machine.start(tool, *arguments, cwd=tmp_path / "work", **variables)
        return machine.finish(process).json

    return run


@pytest.mark.parametrize("folder", ["work", "on PATH", "site-packages/rtdet"])
def test_driver_comes_from_system32_alone(doctor, tmp_path, folder):
    put(EMULATOR / "nvcuda.dll", tmp_path / folder, "nvcuda.dll")
    assert doctor()["driver"]["path"].lower().endswith("\\system32\\nvcuda.dll")


@pytest.mark.parametrize("folder", ["work", "on PATH"])
def test_nvrtc_is_not_taken_from_where_anyone_may_have_left_one(doctor, tmp_path, folder):
    put(EMULATED_NVRTC, tmp_path / folder, NVRTC_12)
    assert doctor()["nvrtc"] == []
    assert doctor(RTDET_NVRTC=NVRTC_12)["nvrtc"] == []


@pytest.mark.parametrize(
    ("folder", "variable"),
    [
        ("site-packages/rtdet", None),
        ("site-packages/torch/lib", None),
        ("site-packages/nvidia/cuda_nvrtc/bin", None),
        ("site-packages/nvidia/cu13/bin/x86_64", None),
        ("Library/bin", "CONDA_PREFIX"),
        ("bin", "CUDA_PATH"),
        ("bin/x64", "CUDA_PATH"),
    ],
)
def test_nvrtc_is_found(doctor, tmp_path, folder, variable):
    path = put(EMULATED_NVRTC, tmp_path / folder, NVRTC_12)
    found = doctor(**{variable: tmp_path} if variable else {})["nvrtc"]
    assert found == [{"cuda": "12.4", "path": str(path)}]


def test_damaged_nvrtc_is_named(machine, tmp_path):
    (tmp_path / NVRTC_12).write_text("no library")
    log = machine.probe("sample", RTDET_NVRTC=tmp_path / NVRTC_12).err
    assert f"{tmp_path / NVRTC_12}: it cannot be loaded" in log


def test_a_lone_separator_means_no_nvrtc(machine):
    """cmd.exe cannot set a variable to nothing."""
    machine.set(CUDA_PATH=nvrtc(11).parents[1])
    assert machine.probe("sample", RTDET_NVRTC=";", RTDET_CACHE_SIZE=0).sources == ["ptx"]
    assert machine.probe("sample", RTDET_NVRTC=None).sources == ["nvrtc"]


@pytest.mark.parametrize(("library", "path"), [("rtdet", BUILD), ("rtdet_static", None)])
def test_program_built_against_the_archive(machine, library, path):
    program = machine.start(BUILD / "consumer" / f"nms_with_{library}.exe", PATH=path)
    outcome = machine.finish(program)
    assert (outcome.out, outcome.sources) == ("kept box 1\nkept box 2\n", ["cubin"])
