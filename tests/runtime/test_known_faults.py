"""Faults that other libraries which compile at run time have shipped. In each, NMS must still give
the right result, which the probe checks."""

import contextlib
import errno
import os
import shutil
import signal
import threading

import pytest

from support import formats
from support.build import ROOT, nvrtc
from support.machine import FILE_FAULTS

NOBODY = 65534
NO_LEAK_CHECK = "verify_asan_link_order=0:detect_leaks=0"  # it needs root's right to trace


@pytest.fixture(autouse=True)
def no_embedded_cubins(machine):
    machine.set(RTDET_IMAGES="cache,nvrtc,ptx")


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :]


DAMAGE = {
    "empty": lambda data: b"",
    "cut in the header": lambda data: data[:50],
    "cut in the cubin": lambda data: data[:-900],
    "longer": lambda data: data + b"\0",
    "zeros": lambda data: bytes(len(data)),
    "version bit": lambda data: flip(data, 8),
    "size bit": lambda data: flip(data, 15),
    "cubin bit": lambda data: flip(data, len(data) // 2),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_entry_is_a_miss_and_is_replaced(machine, damage):
    machine.probe("nms")
    (entry,) = machine.entries()
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    outcome = machine.probe("nms")
    assert outcome.sources == ["ptx"]
    assert "it is damaged" in outcome.err
    assert machine.probe("nms").sources == ["cache"]


def test_two_gpus_do_not_share_an_entry(machine):
    machine.set("61,86", 12020)
    assert machine.probe("nms gpu=1 nms").sources == ["ptx", "ptx"]
    for_61, for_86 = machine.entries()
    shutil.copy(for_61, for_86)
    assert machine.probe("nms gpu=1 nms").sources == ["cache", "ptx"]


def test_changed_source_or_options_get_a_new_entry(machine, tmp_path):
    machine.set(RTDET_NVRTC=nvrtc(11))
    source = tmp_path / "sample.cu"
    shutil.copy(ROOT / "tests" / "probe" / "sample.cu", source)
    assert machine.probe(f"source={source} sample source={source} sample").sources == [
        "nvrtc",
        "cache",
    ]
    assert machine.probe(f"source={source} sample", PROBE_OPTIONS="-DNEW").sources == ["nvrtc"]
    source.write_text(source.read_text().replace("a + b", "b + a"))
    assert machine.probe(f"source={source} sample").sources == ["nvrtc"]


@pytest.mark.parametrize("call", ["opendir", "read", "create", "write", "rename"])
@pytest.mark.parametrize("error", [errno.ESTALE, errno.ENOENT, errno.EBUSY])
@pytest.mark.linux("LD_PRELOAD")
def test_errors_of_a_network_file_system(machine, call, error):
    if call in ("opendir", "read"):
        machine.probe("nms")
    outcome = machine.probe("nms", LD_PRELOAD=FILE_FAULTS, FILE_FAULT=f"{call}={error}")
    assert outcome.sources == ["ptx"]
    assert call == "opendir" or os.strerror(error) in outcome.err
    assert not list(machine.cache.glob("*.tmp"))


@pytest.mark.linux("LD_PRELOAD")
def test_killed_builder_leaves_nothing_that_blocks(machine):
    machine.probe("nms", status=-signal.SIGKILL, LD_PRELOAD=FILE_FAULTS, FILE_FAULT="write=kill")
    (leftover,) = machine.cache.iterdir()
    assert machine.probe("nms").sources == ["ptx"]
    assert leftover.exists(), "a young temporary file may have a live writer"
    os.utime(leftover, (0, 0))
    machine.probe("pool")
    assert not leftover.exists()


def test_no_home(machine):
    assert "there is no home folder" in machine.probe("nms", RTDET_CACHE_DIR=None).err


def test_read_only_home(machine, open_folder):
    outcome = machine.probe(
        "nms", user=NOBODY, RTDET_CACHE_DIR=None, HOME=open_folder, ASAN_OPTIONS=NO_LEAK_CHECK
    )
    assert "Permission denied" in outcome.err


@pytest.mark.linux("LD_PRELOAD")
def test_full_home(machine):
    outcome = machine.probe("nms", LD_PRELOAD=FILE_FAULTS, FILE_FAULT=f"write={errno.ENOSPC}")
    assert "No space left" in outcome.err
    assert not list(machine.cache.iterdir())


@pytest.mark.parametrize("variable", ["RTDET_CACHE_DIR", "RTDET_CACHE_PATH"])
def test_what_root_warmed_serves_a_user_with_no_home_and_no_compiler(
    machine, open_folder, variable
):
    cache = open_folder / "made" / "by" / "root"
    machine.tool(
        "warm", "--arch", "8.6", "--op", "nms_f32", "--cache-dir", cache,
        umask=0o077, RTDET_NVRTC=nvrtc(11), LD_LIBRARY_PATH=None,
    )  # fmt: skip
    machine.set(RTDET_CACHE_DIR=None, CUDA_DISABLE_PTX_JIT=1, ASAN_OPTIONS=NO_LEAK_CHECK)
    assert machine.probe("nms", user=NOBODY, **{variable: cache}).sources == ["cache"]


def test_drivers_ptx_compiler_is_missing(machine):
    machine.set(EMULATED_NO_JIT_LIBRARY=1)
    assert "mount libnvidia-ptxjitcompiler" in machine.probe("nms", status=1).out
    assert machine.probe("nms", RTDET_NVRTC=nvrtc(11)).sources == ["nvrtc"]
    assert machine.set("75").probe("nms", RTDET_IMAGES=None).sources == ["cubin"]


def test_nvrtc_finds_its_builtins_off_the_loaders_path_or_gives_way(machine, tmp_path):
    lonely = shutil.copy(nvrtc(11), tmp_path)
    outcome = machine.probe("nms", RTDET_NVRTC=lonely)
    assert outcome.sources == ["ptx"]
    assert "NVRTC_ERROR_BUILTIN_OPERATION_FAILURE" in outcome.err
    for builtins in nvrtc(11).parent.glob("*nvrtc-builtins*"):
        shutil.copy(builtins, tmp_path)
    assert machine.probe("nms", RTDET_NVRTC=lonely, RTDET_IMAGES="nvrtc").sources == ["nvrtc"]


def test_gpu_is_newer_than_nvrtc(machine):
    outcome = machine.set("120", RTDET_NVRTC=nvrtc(11)).probe("nms")
    assert outcome.sources == ["ptx"]
    assert "this NVRTC makes no cubins for the GPU" in outcome.err
    assert "to compute_50" in machine.probe("nms", RTDET_IMAGES="nvrtc").err.splitlines()[0]


def test_nvrtc_is_newer_than_the_driver(machine):
    machine.set("86", 11040, RTDET_NVRTC=nvrtc(12))
    outcome = machine.probe("nms")
    assert outcome.sources == ["ptx"]
    assert "needs a driver for CUDA 12.0" in outcome.err
    assert machine.probe("nms", RTDET_IMAGES="nvrtc").sources == ["nvrtc"]


@pytest.mark.parametrize("cuda", [11080, 13000])
def test_function_is_not_reused_in_another_context_or_after_a_reset(machine, cuda):
    steps = "nms context nms destroy context nms destroy primary reset nms"
    assert len(machine.set(cuda=cuda).probe(steps).sources) == 4


def test_read_races_a_replace_in_a_folder_with_a_non_ascii_name(machine, tmp_path):
    machine.cache = tmp_path / "Zoë's 缓存"
    machine.set(RTDET_CACHE_DIR=machine.cache).probe("nms")
    (entry,) = machine.entries()
    contents, finished = entry.read_bytes(), threading.Event()

    def keep_replacing():
        while not finished.is_set():
            (tmp_path / "next").write_bytes(contents)
            with contextlib.suppress(PermissionError):  # Windows's answer while it is being read
                (tmp_path / "next").replace(entry)

    writer = threading.Thread(target=keep_replacing)
    writer.start()
    try:
        assert machine.probe("context nms destroy " * 30).sources == ["cache"] * 30
    finally:
        finished.set()
        writer.join()


def test_first_call_comes_during_graph_capture(machine):
    assert machine.set(RTDET_NVRTC=nvrtc(11)).probe("context stream capture nms").sources == [
        "nvrtc"
    ]


def test_cubins_of_both_elf_layouts_and_of_an_unknown_one_are_left_to_the_driver(
    machine, sample, tmp_path
):
    old, new = (image.contents for image in sample.images if image.kind == formats.CUBIN)
    assert (old[8], new[8]) == (7, 8)
    for gpu, cubin in (("75", old), ("100", new), ("100", new[:7] + b"\x55\x09" + new[9:])):
        (tmp_path / "cubin").write_bytes(cubin)
        machine.set(gpu, RTDET_IMAGES=None)
        assert machine.probe(f"cubin={tmp_path / 'cubin'} sample nms").sources[0] == "cubin"
