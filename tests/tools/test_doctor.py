"""rtdet-cache doctor, and python -m rtdet doctor."""

import importlib.util
import os
import re
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from support.build import LIBRARY, WINDOWS, nvidia_file, nvrtc
from support.fatbin import fatbin


def library(path, *parts):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        b"\x7fELF\x02".ljust(64, b"\0")
        + b"libc10.so\0\0\0"
        + b"\x50\xed\x55\xba" * 5
        + b"".join(parts)
    )
    return path


def test_healthy_machine(machine):
    out = (
        machine.set("75,122", RTDET_NVRTC=f"/missing.so{os.pathsep}{nvrtc(11)}").tool("doctor").out
    )
    for words in (
        "Driver: for CUDA 13.0",
        "NVRTC: 11.8",
        "NVRTC: cannot use /missing.so",
        f"Cache: {machine.cache}",
        "GPU 0: Emulated GPU (sm_75)\n  nms_f32 would use: embedded cubin for sm_75",
        "GPU 1: Emulated GPU (sm_122)\n  nms_f32 would use: embedded ",
    ):
        assert words in out
    assert out.count("A small kernel ran, and gave the right result") == 2


def test_says_why_others_were_passed_over(machine):
    (gpu,) = machine.set("130", RTDET_NVRTC=nvrtc(11)).tool("doctor", "--json").json["gpus"]
    assert gpu["source"] == "ptx"
    assert "none fits sm_130" in gpu["passed_over"]
    assert "this NVRTC makes no cubins for the GPU" in gpu["passed_over"]


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"EMULATED_GPUS": ""}, "No GPU can be used here"),
        ({"EMULATED_GPUS": 130, "CUDA_DISABLE_PTX_JIT": 1}, "unset CUDA_DISABLE_PTX_JIT"),
        ({"EMULATED_FAIL": "cuLaunchKernel=719"}, "the launch failed"),
        ({"RTDET_IMAGES": "all"}, 'RTDET_IMAGES has "all"'),
    ],
)
def test_faults(machine, variables, words):
    outcome = machine.tool("doctor", status=1, **variables)
    assert words in outcome.out + outcome.err
    assert machine.tool("doctor", "--json", status=1, **variables).json["ok"] is False


@pytest.mark.linux("file modes")
def test_warns_of_a_cache_that_anyone_may_write(machine):
    machine.cache.mkdir()
    assert machine.tool("doctor", "--json").json["cache"]["warnings"] == []
    machine.cache.chmod(0o777)
    assert "anyone may write" in machine.tool("doctor").out


@pytest.mark.parametrize(
    ("images", "served"),
    [
        (["sm_61"], [61]),
        (["sm_60", "sm_80"], [61, 80, 86]),
        (["sm_75", "compute_75:6.3"], [75, 80, 86, 90, 103, 120]),
        (["sm_90a", "compute_90a:8.0"], [90]),
        (["compute_100f:8.8", "sm_100a"], [103]),
    ],
)
def test_which_gpus_a_file_serves(machine, tmp_path, images, served):
    path = library(tmp_path / "ext.pyd", fatbin(*images))
    report = machine.tool(
        "doctor", "--json", "--arch=52,61,75,80,86,90,103,120", path, status=1
    ).json
    assert [gpu["arch"] for gpu in report["files"][0]["gpus"] if gpu["served"]] == served


def test_plain_words(machine, tmp_path):
    machine.set("86", 11010)
    out = machine.tool("doctor", library(tmp_path / "old.so", fatbin("sm_61")), status=1).out
    assert "has cubins for sm_61; no PTX\n  CANNOT serve sm_86: it was built for other GPUs" in out
    assert "TORCH_CUDA_ARCH_LIST=8.6" in out
    out = machine.tool(
        "doctor", library(tmp_path / "new.so", fatbin("compute_75:8.4")), status=1
    ).out
    assert "too new for this driver. Upgrade to a driver for CUDA 12.4" in out


def test_parts_for_particular_gpus(machine, tmp_path):
    general, special = fatbin("sm_80"), fatbin("sm_90a")
    out = machine.tool("doctor", library(tmp_path / "a.so", *[general] * 9, special)).out
    assert "serves sm_86\n    (1 of its 10 parts are only for other GPUs)" in out
    out = machine.tool("doctor", library(tmp_path / "b.so", general, special), status=1).out
    assert "CANNOT serve sm_86: some of its code" in out


def test_folders(machine, tmp_path):
    folder = tmp_path / "package"
    wanted = [library(folder / name, fatbin("sm_80")) for name in ("a.DLL", "deep/er/libb.so.1")]
    library(folder / "plain.so")
    library(folder / "data.bin", fatbin("sm_61"))
    if not WINDOWS:
        (folder / "circle").symlink_to(folder)
    files = machine.tool("doctor", "--json", folder).json["files"]
    assert sorted(file["path"] for file in files) == [str(path) for path in wanted]
    assert "has no CUDA code" in machine.tool("doctor", folder / "plain.so").out
    assert "cannot read" in machine.tool("doctor", folder / "missing.so", status=1).err


def windows_library():
    """The headers of a PE file, and its one section."""
    header = struct.pack("<2s58xI4s2xH12xH2x", b"MZ", 64, b"PE", 1, 0)
    return header + struct.pack("<16xII16x", 4000, 128) + fatbin("sm_80").ljust(4000, b"\0")


@pytest.mark.parametrize("share", [0, 0.0005, 0.01, 0.5, 0.9999])
@pytest.mark.parametrize("kind", ["own", "windows", "fatbin"])
def test_a_library_that_is_cut_short(machine, tmp_path, kind, share):
    whole = {"own": LIBRARY.read_bytes(), "windows": windows_library(), "fatbin": fatbin("sm_80")}
    path = tmp_path / "package" / "ext.so"
    path.parent.mkdir()
    path.write_bytes(whole[kind])
    assert machine.tool("doctor", "--json", path).json["files"][0]["damage"] is None
    # A PE file may end in symbols, which nothing needs.
    os.truncate(path, int(min(share, 0.5 if WINDOWS else 1) * len(whole[kind])))
    for target in (path, path.parent):
        assert "DAMAGED: it is " in machine.tool("doctor", target, status=1).out


@pytest.mark.linux("ELF files")
def test_other_ways_in_which_a_download_fails(machine, tmp_path):
    whole, path = LIBRARY.read_bytes(), tmp_path / "ext.so"
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    assert "it ends in zeros" in machine.tool("doctor", path, status=1).out
    path.write_text("<html>404</html>")
    assert "it is not a library" in machine.tool("doctor", path, status=1).out


@pytest.mark.parametrize(
    ("package", "pattern"),
    [
        ("torchvision", "_C*.so"),
        pytest.param("torch", "lib/libtorch_cuda.so", marks=pytest.mark.thorough),
    ],
)
def test_reading_agrees_with_cuobjdump(machine, package, pattern):
    spec = importlib.util.find_spec(package)
    path = spec and next(Path(spec.origin).parent.glob(pattern), None)
    if not path:
        pytest.skip(f"needs a CUDA build of {package}")
    expected = Counter()
    for option in ("--list-elf", "--list-ptx"):
        command = [nvidia_file("cuobjdump", "cuobjdump"), option, path]
        listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        expected.update(re.findall(r"\.sm_(\d+[af]?)\.(cubin|ptx)$", listing, re.M))
    (file,) = machine.tool("doctor", "--json", "--arch=80", path).json["files"]
    found = Counter()
    for image in file["images"]:
        found[f"{image['arch']}{image['suffix']}", image["kind"]] += image["count"]
    assert expected
    assert found == expected


@pytest.mark.linux("symbolic links for every user")
class TestFromPython:
    @pytest.fixture
    def doctor(self, machine, tmp_path):
        """Runs it in an environment that has only rtdet and these stand-ins, none importable."""

        def run(torch, extension, *options, status=1, command="doctor"):
            for package in ("torch", "my_ops"):
                (tmp_path / package).mkdir(exist_ok=True)
                (tmp_path / package / "__init__.py").write_text("raise SystemExit('imported')")
            name = "libtorch_cuda.so" if torch else "libtorch.so"
            library(tmp_path / "torch" / "lib" / name, fatbin(*torch))
            library(tmp_path / "my_ops" / "ops" / "_ext.so", fatbin(*extension))
            (tmp_path / "rtdet").symlink_to(Path(importlib.util.find_spec("rtdet").origin).parent)
            machine.set(
                PYTHONPATH=tmp_path,
                LD_PRELOAD=os.environ.get("LD_PRELOAD"),
                ASAN_OPTIONS="detect_leaks=0",
            )
            return machine.finish(
                machine.start(sys.executable, "-S", "-m", "rtdet", command, *options), status
            )

        return run

    @pytest.mark.parametrize(
        ("torch", "extension", "status", "words"),
        [
            (["sm_80"], ["sm_86"], 0, "Nothing"),
            (["sm_80"], ["sm_61"], 1, "_ext.so has no kernels for sm_86"),
            (
                ["sm_75"],
                ["sm_61"],
                1,
                "supports sm_86. torch itself has no kernels that run on this GPU, and rtdet cannot cure that",
            ),
            ([], ["sm_86"], 1, "Install a CUDA build of torch"),
        ],
    )
    def test_ends_with_one_next_step(self, doctor, torch, extension, status, words):
        out = doctor(torch, extension, status=status).out
        assert out.count("Next step: ") == 1
        assert words in out.splitlines()[-1]

    def test_a_damaged_extension_is_found_by_its_name(self, doctor, tmp_path):
        (tmp_path / "mmcv").mkdir()
        (tmp_path / "mmcv" / "__init__.py").touch()
        (tmp_path / "mmcv" / "_ext.so").write_bytes(b"\x7fELF")
        step = doctor(["sm_80"], ["sm_80"]).out.splitlines()[-1]
        assert step.endswith("mmcv/_ext.so is cut short. Install its package again.")

    RANGE = "mmcv_minimum_version = '{}'\nmmcv_maximum_version = '{}'\nassert mmcv_version {} 0"

    @pytest.mark.parametrize(
        ("mmdet", "mmcv", "status", "words"),
        [
            (RANGE.format("2.0.0rc4", "2.2.0", "<"), "2.2.0", 1, '"mmcv-lite>=2.0.0rc4,<2.2.0"'),
            (RANGE.format("2.0.0rc4", "2.2.0", "<"), None, 1, "mmdet needs mmcv. Run `pip install"),
            (RANGE.format("2.0.0rc4", "2.2.0", "<"), "2.1.0", 0, "this mmcv has no compiled part"),
            (RANGE.format("1.3.17", "1.8.0", "<="), "2.1.0", 1, '"mmcv>=1.3.17,<=1.8.0"'),
            (RANGE.format("1.3.8", "1.4.0", "<="), "1.4.0", 0, "python -m rtdet run"),
            ("", None, 1, "pip install onedl-mmcv"),
        ],
    )
    def test_says_which_mmcv_to_install(self, doctor, tmp_path, mmdet, mmcv, status, words):
        files = {"mmdet/__init__.py": mmdet}
        if mmcv:
            files.update({"mmcv/__init__.py": "", "mmcv/version.py": f"__version__ = '{mmcv}'"})
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        assert words in doctor(["sm_80"], ["sm_80"], status=status).out.splitlines()[-1]

    @pytest.mark.parametrize(
        ("images", "requirement", "words"),
        [
            (None, "torch (==2.11.0)", "torchvision has no compiled part"),
            ([], "torch (==2.11.0)", "_C.so was built without CUDA"),
            (["sm_80"], "torch==2.4.0", "torchvision is for torch==2.4.0, not 2.11.0"),
            (["sm_80"], "torch (>=2.14.0)", "torchvision is for torch>=2.14.0, not 2.11.0"),
        ],
    )
    def test_a_torchvision_that_cannot_run(self, doctor, tmp_path, images, requirement, words):
        for folder in ("torch", "torchvision", "torchvision-0.1.dist-info"):
            (tmp_path / folder).mkdir()
        (tmp_path / "torch" / "version.py").write_text("__version__ = '2.11.0+cu130'")
        (tmp_path / "torchvision" / "__init__.py").touch()
        (tmp_path / "torchvision-0.1.dist-info" / "METADATA").write_text(
            f"Requires-Dist: {requirement}"
        )
        if images is not None:
            library(tmp_path / "torchvision" / "_C.so", fatbin(*images))
        step = doctor(["sm_80"], ["sm_80"]).out.splitlines()[-1]
        assert words in step
        assert "python -m rtdet run" in step

    def test_no_gpu(self, doctor, machine):
        machine.set("")
        assert "Get the GPU working first" in doctor(["sm_80"], ["sm_80"]).out

    def test_arch_and_json(self, doctor):
        report = doctor(["sm_80", "sm_90"], ["sm_80"], "--arch", "9.0", "--json").json
        assert "TORCH_CUDA_ARCH_LIST=9.0" in report["next_step"]

    @pytest.mark.parametrize(
        ("torch", "gpus", "warning"),
        [
            (["sm_75"], "86", "Install a build of torch that supports sm_86"),
            ([], "86", "Install a CUDA build of torch"),
            (["sm_80"], "86", None),
            (["sm_75"], "", None),
        ],
    )
    def test_run_warns_if_torch_has_no_kernels(self, doctor, machine, torch, gpus, warning):
        machine.set(gpus, RTDET_LOG=None)
        outcome = doctor(torch, ["sm_61"], "echo", "ran", status=0, command="run")
        assert outcome.out == "ran\n"
        assert outcome.err.startswith(f"rtdet: warning: {warning}") if warning else not outcome.err
