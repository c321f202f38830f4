"""Where the cache is, what it trusts, its cap, and its stored format."""

import os
import time

import pytest

from support import formats
from support.build import nvrtc

DAY = 86400


def cubin_for(sample, sm):
    return next(i.contents for i in sample.images if (i.kind, i.sm) == (formats.CUBIN, sm))


@pytest.mark.linux("XDG folders")
def test_default_folders(machine, tmp_path):
    machine.set(RTDET_CACHE_DIR=None, HOME=tmp_path / "home")
    machine.probe("sample", XDG_CACHE_HOME="relative")
    machine.probe("sample", XDG_CACHE_HOME=tmp_path / "xdg")
    assert [
        str(path.parent.relative_to(tmp_path)) for path in sorted(tmp_path.rglob("*.rtdet"))
    ] == [
        "home/.cache/rtdet",
        "xdg/rtdet",
    ]


@pytest.mark.linux("file modes")
def test_default_folder_that_anyone_may_write_is_not_used(machine, tmp_path):
    machine.set(RTDET_CACHE_DIR=None, XDG_CACHE_HOME=tmp_path).probe("sample", umask=0)
    assert machine.probe("sample").sources == ["cache"]
    (tmp_path / "rtdet").chmod(0o777)
    outcome = machine.probe("sample")
    assert outcome.sources == ["ptx"]
    assert "anyone may write" in outcome.err
    assert machine.probe("sample", RTDET_CACHE_DIR=tmp_path / "rtdet").sources == ["cache"]


def test_read_only_caches_are_searched_and_left_alone(machine, tmp_path):
    machine.probe("sample")
    (entry,) = machine.entries()
    os.utime(entry, (0, 0))
    machine.set(
        RTDET_CACHE_DIR=tmp_path / "own",
        RTDET_CACHE_PATH=os.pathsep.join(["/missing", "", str(machine.cache)]),
    )
    assert machine.probe("sample").sources == ["cache"]
    machine.tool("clean")
    assert entry.stat().st_mtime == 0
    assert not (tmp_path / "own").exists()


@pytest.mark.linux("FIFOs in folders")
def test_things_in_an_entrys_place_are_misses(machine):
    machine.probe("sample")
    (entry,) = machine.entries()
    for make in (os.mkfifo, lambda path: os.symlink("nowhere", path), os.mkdir):
        entry.unlink()
        make(entry)
        assert machine.probe("sample").sources == ["ptx"]


@pytest.mark.linux("sparse files by default")
def test_huge_file_is_not_read(machine):
    machine.probe("sample")
    os.truncate(machine.entries()[0], 1 << 40)
    assert machine.probe("sample").sources == ["ptx"]


def test_cache_folder_that_is_a_file(machine):
    machine.cache.write_text("mine")
    assert "not cached" in machine.probe("sample").err
    assert machine.cache.read_text() == "mine"


def test_two_driver_generations_share_one_cache(machine):
    machine.set(RTDET_IMAGES="cache,ptx")
    assert machine.set(cuda=13000).probe("nms").sources == ["ptx"]
    assert machine.set(cuda=11040).probe("nms").sources == ["ptx"]
    assert len(machine.entries()) == 2
    for cuda in (13000, 11040, 12020):
        assert machine.set(cuda=cuda).probe("nms").sources == ["cache"]


def test_sound_entry_that_the_driver_refuses_is_skipped_and_kept(machine, sample):
    entry = formats.write_entry(
        machine.cache, "sample", sample.key, 86, cubin_for(sample, 75), (80, 70)
    )
    assert "refused with CUDA_ERROR (209" in machine.probe("sample").err
    assert entry.exists()
    assert machine.probe("sample").sources == ["cache"]


def test_entry_of_format_1_opens(machine, sample):
    formats.write_entry(machine.cache, "sample", sample.key, 75, cubin_for(sample, 75))
    assert machine.set("75").probe("sample", RTDET_IMAGES="cache").sources == ["cache"]


def test_entry_of_a_newer_format_is_left_alone(machine, sample):
    entry = formats.write_entry(
        machine.cache, "sample", sample.key, 86, b"new", (80, 70), version=2
    )
    renamed = entry.with_name(entry.name.replace(".v1.", ".v2."))
    renamed.write_bytes(b"newer still")
    contents = entry.read_bytes()
    assert "newer format" in machine.probe("sample", RTDET_NVRTC=nvrtc(11)).err
    machine.tool("verify")
    machine.tool("clean")
    assert machine.entries() == [entry, renamed]
    assert entry.read_bytes() == contents


def test_cap_drops_the_least_recently_used(machine):
    machine.set("80,86,87,89")
    machine.probe("sample gpu=1 sample gpu=2 sample")
    oldest, middle, newest = machine.entries()
    for age, entry in enumerate((newest, middle, oldest), 1):
        os.utime(entry, (time.time() - age * DAY,) * 2)
    machine.probe("sample gpu=3 sample", RTDET_CACHE_SIZE=3 * oldest.stat().st_size)
    assert [entry.exists() for entry in (oldest, middle, newest)] == [True, False, True]
    assert len(machine.entries()) == 3


@pytest.mark.parametrize(
    ("cap", "entries", "words"), [("0", 0, "not cached"), ("lots", 1, "was ignored")]
)
def test_no_cap_fails_a_call(machine, cap, entries, words):
    assert words in machine.probe("sample", RTDET_CACHE_SIZE=cap).err
    assert len(machine.entries()) == entries
