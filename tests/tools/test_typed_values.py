"""Paths, sizes and lists of GPUs, as people write them in Dockerfiles, manifests and env files."""

import os

import pytest

from support import formats
from support.build import BUILD, WINDOWS, nvrtc

SAMPLE = ("--bundle", BUILD / "tests" / "sample_bundle.bundle")


@pytest.fixture
def home(machine, tmp_path):
    machine.set(RTDET_CACHE_DIR=None, HOME=tmp_path / "home", USERPROFILE=tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def work(tmp_path):
    """A working folder, which must stay empty."""
    (tmp_path / "work").mkdir()
    yield tmp_path / "work"
    assert not list((tmp_path / "work").iterdir())


@pytest.mark.parametrize("typed", ["~/k", " ~/k\r", "~/k//"])
def test_a_tilde_is_the_home_folder(machine, home, work, typed):
    machine.tool("warm", *SAMPLE, f"--cache-dir={typed}", cwd=work)
    assert len(list((home / "k").glob("sample.*"))) == 1
    for name in ("RTDET_CACHE_DIR", "RTDET_CACHE_PATH"):
        assert machine.probe("sample", cwd=work, **{name: typed}).sources == ["cache"]


@pytest.mark.linux("XDG_CACHE_HOME, or ~user")
def test_other_places_for_a_tilde(machine, home):
    def folder(**variables):
        return machine.tool("dir", "--json", **variables).json["cache_dir"]

    assert folder(XDG_CACHE_HOME="~/.c") == f"{home}/.c/rtdet"
    assert folder(RTDET_CACHE_DIR="~daemon/k") == os.path.expanduser("~daemon/k")
    home.mkdir()
    (home / "nvrtc").symlink_to(nvrtc(11).parent)
    (home / "own.bundle").symlink_to(SAMPLE[1])
    machine.set(RTDET_NVRTC=f"~/nvrtc/{nvrtc(11).name}")
    assert "1 compiled" in machine.tool("warm", "--bundle=~/own.bundle", "--arch=86").out
    assert "has no CUDA code" in machine.tool("doctor", f"~/nvrtc/{nvrtc(11).name}").out


@pytest.mark.parametrize("name", ["RTDET_CACHE_DIR", "RTDET_CACHE_PATH"])
@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ('"/k"', "it is in quotes"),
        ("'k'", "it is in quotes"),
        ("$HOME/k", "it names a variable"),
        ("scratch/${USER}", "it names a variable"),
        ("%LOCALAPPDATA%/k", "it names a variable"),
        ("~nobody-at-all/k", "no such home folder"),
    ],
)
def test_a_path_that_needed_a_shell_is_refused_but_fails_no_call(machine, work, name, typed, words):
    machine.set(**{name: typed})
    error = machine.tool("warm", *SAMPLE, status=2, cwd=work).err
    assert f"{name} has {typed}, but " in error
    assert words in error
    assert words in machine.tool("doctor", cwd=work).out
    assert words in machine.probe("warm", status=1, cwd=work).out
    assert words in machine.probe("sample", cwd=work).err


@pytest.mark.parametrize(
    ("typed", "size"),
    [
        ("4096", 4096),
        ("5k", 5000),
        ("5Ki", 5120),
        (" 0.5M ", 500_000),
        ("1.5 MB\r", 1_500_000),
        (".5MiB", 524_288),
        ("0.001 GB", 1_000_000),
        ("0.001Gi", 1_073_741),
        ("12e4", 120_000),
        ("+1.2E+3", 1200),
    ],
)
def test_sizes_as_ccache_and_kubernetes_write_them(machine, typed, size):
    entry = formats.write_entry(machine.cache, "sample", bytes(16), 86, b"")
    for excess, left in ((0, [entry]), (1, [])):
        os.truncate(entry, size + excess)
        machine.tool("prune", RTDET_CACHE_SIZE=typed)
        assert machine.entries() == left


@pytest.mark.parametrize("typed", ["M", ".", "1,5G", "1.5.2", "5 0", "5i", "10E", "1e99", "5 megs"])
def test_any_other_size_is_refused(machine, typed):
    assert "must be a size" in machine.tool("prune", f"--max-size={typed}", status=2).err


def test_stray_white_space_in_other_values(machine):
    assert machine.probe("sample", RTDET_MAX_TIER=" 50\r", RTDET_LOG="info\r").tiers == [50]
    machine.tool("prune", "--older-than= 30d ")
    machine.tool("warm", *SAMPLE, "--arch=75", "--driver=12.2\r")


def archs_of(machine, *words, **options):
    return [gpu["arch"] for gpu in machine.tool("doctor", "--json", *words, **options).json["gpus"]]


@pytest.mark.parametrize(
    ("typed", "archs"),
    [
        ("8.0;9.0a+PTX;10.0f", [80, 90, 100]),
        (" 8.0\n8.6\r", [80, 86]),
        ("86-real;90a-virtual", [86, 90]),
        ("Turing;hopper Ampere+PTX", [75, 90, 80, 86]),
        ("Ampere+Tegra,Ada", [87, 89]),
        ("native", [61, 89]),
        ("Auto;7.5", [61, 89, 75]),
    ],
)
def test_lists_of_gpus_as_torch_and_cmake_take_them(machine, typed, archs):
    machine.set("61,89,61", RTDET_NVRTC=nvrtc(12))
    assert archs_of(machine, "--arch", typed) == archs
    reports = machine.tool("warm", *SAMPLE, "--json", "--arch", typed).json["modules"]
    assert [report["arch"] for report in reports] == archs


@pytest.mark.skipif(WINDOWS, reason="torch's builder of extensions wants MSVC")
def test_each_of_torchs_names_means_what_it_does_to_torch(machine, monkeypatch):
    from torch.utils.cpp_extension import _get_cuda_arch_flags

    for name in ("Maxwell", "Pascal", "Volta", "Volta+Tegra", "Turing", "Ampere", "Blackwell"):
        monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", name)
        theirs = {int(flag.rpartition("_")[2]) for flag in _get_cuda_arch_flags()}
        assert set(archs_of(machine, "--arch", name)) == theirs


@pytest.mark.parametrize("word", ["all", "All", "Common", "all-major"])
def test_all_is_what_the_nvrtc_at_hand_knows(machine, word):
    assert {50, 90, 120} < set(archs_of(machine, "--arch", word))
    known = archs_of(machine, "--arch", word, RTDET_NVRTC=nvrtc(11))
    assert (min(known), max(known)) == (50, 90)


def test_a_folder_is_not_taken_for_a_name_of_gpus(machine, tmp_path):
    (tmp_path / "common").mkdir()
    assert archs_of(machine, "--arch", "86", "Hopper", "common", cwd=tmp_path) == [86, 90]
