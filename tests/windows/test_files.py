"""The cache on Windows's paths, sharing rules and access lists."""

import ctypes
import os
import shutil

import pytest

from support import formats
from support.build import PACKER, nvrtc


def test_default_folder(machine, tmp_path):
    machine.set(RTDET_CACHE_DIR=None, LOCALAPPDATA=tmp_path).probe("sample")
    assert [path.parent for path in tmp_path.rglob("*.rtdet")] == [tmp_path / "rtdet" / "cache"]
    assert "no home folder" in machine.probe("sample", LOCALAPPDATA="relative").err


def let_everyone_write(folder):
    advapi, descriptor, dacl = ctypes.windll.advapi32, ctypes.c_void_p(), 4
    assert advapi.ConvertStringSecurityDescriptorToSecurityDescriptorW(
        "D:(A;;FA;;;WD)", 1, ctypes.byref(descriptor), None
    )
    assert advapi.SetFileSecurityW(str(folder), dacl, descriptor)


def test_default_folder_that_anyone_may_write_is_not_used(machine, tmp_path):
    folder = tmp_path / "rtdet" / "cache"
    machine.set(RTDET_CACHE_DIR=None, LOCALAPPDATA=tmp_path)
    assert [machine.probe("sample").sources for _ in range(2)] == [["ptx"], ["cache"]]
    assert machine.tool("doctor", "--json").json["cache"]["warnings"] == []
    let_everyone_write(folder)
    outcome = machine.probe("sample")
    assert outcome.sources == ["ptx"]
    assert "anyone may write" in outcome.err
    assert machine.probe("sample", RTDET_CACHE_DIR=folder).sources == ["cache"]
    assert "anyone may write" in machine.tool("doctor", "--cache-dir", folder).out


@pytest.mark.parametrize(
    "spell",
    [
        lambda folder: f"{folder}\\{'ö 𠮷' * 30}\\{'x' * 120}\\{'y' * 120}",
        lambda folder: f"{folder.as_posix()}/a//b/../c/",
        lambda folder: f"\\\\?\\{folder}\\marked",
        lambda folder: "relative\\ö",
    ],
    ids=["past MAX_PATH", "slashes", "marked as long", "relative"],
)
def test_any_spelling_of_a_folder(machine, tmp_path, spell):
    folder = spell(tmp_path)
    machine.set(RTDET_CACHE_DIR=folder)
    assert machine.tool("doctor", "--json", cwd=tmp_path).json["cache"]["warnings"] == []
    assert [machine.probe("sample", cwd=tmp_path).sources for _ in range(2)] == [["ptx"], ["cache"]]
    report = machine.tool("clean", "--json", "--cache-dir", folder, cwd=tmp_path).json
    assert report["cache_dir"] == folder
    assert any("sample" in path for path in report["removed"])


def test_folder_in_an_entrys_place_is_a_miss(machine):
    machine.probe("sample")
    (entry,) = machine.entries()
    entry.unlink()
    entry.mkdir()
    assert machine.probe("sample").sources == ["ptx"]
    assert list(machine.cache.iterdir()) == [entry]


def test_entry_that_another_program_holds_open(machine):
    """Python's open() lets others read, but neither replace nor remove."""
    machine.probe("sample")
    (entry,) = machine.entries()
    with entry.open("rb"):
        assert machine.probe("sample").sources == ["cache"]
        assert "not cached" in machine.probe("sample", RTDET_IMAGES="ptx").err
        assert "cannot remove" in machine.tool("clean", status=1).err
    assert list(machine.cache.iterdir()) == [entry]


def test_16_cold_processes_on_one_cache(machine):
    machine.set(RTDET_IMAGES="cache,ptx")
    for process in [machine.start_probe("nms pool") for _ in range(16)]:
        machine.finish(process)
    assert len(list(machine.cache.iterdir())) == 2
    assert machine.probe("nms pool").sources == ["cache"] * 2


def test_what_a_killed_writer_left_is_removed_once_old(machine):
    machine.probe("sample")
    leftover = shutil.copy(machine.entries()[0], f"{machine.entries()[0]}.1f4-0.tmp")
    machine.tool("prune")
    assert os.path.exists(leftover)
    os.utime(leftover, (1, 1))
    machine.tool("prune")
    assert not os.path.exists(leftover)


def test_packer_for_windows_gives_the_key_of_the_one_for_linux(machine, sample, tmp_path):
    source = tmp_path / "sample.cu"
    source.write_bytes(sample.source.split(b"\0")[1].replace(b"\n", b"\r\n"))
    files = (tmp_path / "out", tmp_path / "out.d", source)
    settings = ("name=sample", "group=sample", "tier=50:6.0", "option=--std=c++14")
    machine.finish(machine.start(PACKER, "compile", *files, *settings, f"nvrtc={nvrtc(11)}"))
    assert formats.read_bundle(files[0])["sample"].key == sample.key
    assert machine.probe(f"bundle={files[0]} sample").sources == ["ptx"]
