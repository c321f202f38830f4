"""rtdet-cache, apart from doctor."""

import errno
import os
import subprocess
import time

import pytest

from support import formats
from support.build import BUILD, TOOL, nvrtc
from support.machine import FILE_FAULTS

SAMPLE = ("--bundle", BUILD / "tests" / "sample_bundle.bundle")
COMMANDS = ["warm", "list", "verify", "prune", "clean", "dir", "doctor"]


@pytest.fixture
def builder(machine):
    """As in a container build: NVRTC, and no driver."""
    return machine.set(
        RTDET_NVRTC=f"{nvrtc(12)}{os.pathsep}{nvrtc(11)}", EMULATED_FAIL="cuInit=100"
    )


class TestWarm:
    def test_serves_every_gpu_and_module(self, machine):
        machine.set("61,122", 13000, RTDET_IMAGES="cubin,cache")
        modules = formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")
        reports = machine.tool("warm", "--json").json["modules"]
        assert sorted((r["module"], r["gpu"]) for r in reports) == [
            (m, g) for m in sorted(modules) for g in (0, 1)
        ]
        machine.probe("preload gpu=1 preload nms")

    def test_fails_if_a_module_does_not_load(self, machine):
        assert (
            "no image of sample"
            in machine.tool("warm", *SAMPLE, status=1, CUDA_DISABLE_PTX_JIT=1).err
        )

    def test_says_when_cubins_cover_a_target_unless_forced(self, builder):
        outcome = builder.tool("warm", *SAMPLE, "--arch", "75")
        assert "sm_75: 1 covered by embedded cubins, 0 already cached, 0 compiled" in outcome.out
        assert builder.entries() == []
        assert "1 compiled" in builder.tool("warm", *SAMPLE, "--arch", "75", "--force").out
        assert "1 already cached" in builder.tool("warm", *SAMPLE, "--arch", "75", "--force").out

    @pytest.mark.parametrize(
        "words",
        [
            ["sm_86,SM_61"],
            ["8.6+PTX;6.1"],
            ["86 61 86"],
            ["8.6+ptx", "compute_61"],
            ["86", "--arch=61,"],
        ],
    )
    def test_takes_what_people_type(self, builder, words):
        reports = builder.tool("warm", *SAMPLE, "--json", "--arch", *words).json["modules"]
        assert [report["arch"] for report in reports] == [86, 61]

    def test_says_which_drivers_it_serves(self, builder):
        out = builder.tool("warm", *SAMPLE, "--arch", "86,90").out.splitlines()
        assert out[0].endswith("serves drivers for CUDA 11.0 and later")
        assert out[1].endswith("serves drivers for CUDA 12.0 and later")

    def test_driver_picks_an_nvrtc_that_serves_it(self, builder):
        builder.tool("warm", *SAMPLE, "--arch", "90")
        assert (
            "CUDA 11.0 and later" in builder.tool("warm", *SAMPLE, "--arch=90", "--driver=11.8").out
        )
        builder.set("90", 11080, EMULATED_FAIL=None)
        assert builder.probe("sample", RTDET_IMAGES="cache").tiers == [80]

    @pytest.mark.parametrize(
        ("options", "words"),
        [
            (["--arch=61", "--driver=10.2"], "too new for that driver"),
            (["--arch=130"], "Install an NVRTC that knows sm_130"),
            (["--arch=35"], "needs a GPU of sm_50 or newer"),
            ([], "To warm without a GPU, pass --arch"),
        ],
    )
    def test_what_cannot_be_served(self, builder, options, words):
        assert words in builder.tool("warm", *SAMPLE, *options, status=1).err

    @pytest.mark.linux("LD_PRELOAD")
    def test_fails_if_it_cannot_store(self, builder):
        builder.set(LD_PRELOAD=FILE_FAULTS, FILE_FAULT=f"write={errno.ENOSPC}")
        assert "No space left" in builder.tool("warm", *SAMPLE, "--arch=86", status=1).err

    def test_fails_if_the_cap_cannot_hold_everything(self, builder):
        builder.tool("warm", *SAMPLE, "--arch=86")
        cap = builder.entries()[0].stat().st_size * 3 // 2
        outcome = builder.tool("warm", *SAMPLE, "--arch=86,89", status=1, RTDET_CACHE_SIZE=cap)
        assert "raise RTDET_CACHE_SIZE" in outcome.err

    @pytest.mark.parametrize("target", [[], ["--arch=86"]])
    def test_check_changes_nothing(self, machine, target):
        machine.set(RTDET_NVRTC=nvrtc(11))
        assert "1 missing" in machine.tool("warm", *SAMPLE, *target, "--check", status=1).out
        assert not machine.cache.exists()
        machine.tool("warm", *SAMPLE, *target)
        os.utime(machine.entries()[0], (0, 0))
        outcome = machine.tool("warm", *SAMPLE, *target, "--check", "-q")
        assert outcome.out + outcome.err == ""
        assert machine.entries()[0].stat().st_mtime == 0

    @pytest.mark.linux("pseudo-terminals")
    def test_progress_shows_only_on_a_terminal(self, machine):
        assert machine.tool("warm", *SAMPLE).err == ""
        ours, theirs = os.openpty()
        variables = {name: str(value) for name, value in machine.variables.items()}
        subprocess.run([TOOL, "warm", *SAMPLE], env=variables, stderr=theirs, check=True)
        assert b"[1/1] sample" in os.read(ours, 1000)

    @pytest.mark.parametrize(
        ("name", "words"), [("missing", "cannot read"), (TOOL.name, "not an rtdet bundle")]
    )
    def test_bad_bundle(self, machine, name, words):
        assert words in machine.tool("warm", "--bundle", BUILD / name, status=1).err


@pytest.fixture
def filled(machine):
    """Three entries, last used 30, 20 and 10 days ago."""
    machine.set("80,86,89").tool("warm", *SAMPLE)
    for days, entry in zip((30, 20, 10), machine.entries()):
        os.utime(entry, (time.time() - days * 86400,) * 2)
    return machine


def test_list(filled):
    listed = filled.tool("list", "--json").json
    assert [entry["path"] for entry in listed["entries"]] == [
        str(path) for path in filled.entries()
    ]
    assert listed["bytes"] == sum(path.stat().st_size for path in filled.entries())
    assert listed["entries"][1] == {
        "path": str(filled.entries()[1]), "module": "sample", "arch": 86, "tier": 80, "exact_tier": False,
        "producer": "driver", "producer_version": "13.0", "bytes": filled.entries()[1].stat().st_size,
        "last_used": int(filled.entries()[1].stat().st_mtime), "read_only": False,
    }  # fmt: skip
    assert filled.tool("list").out.splitlines()[2].split()[:5] == [
        "sample",
        "sm_86",
        "80",
        "driver",
        "13.0",
    ]


def test_verify_names_a_damaged_entry_and_keeps_it(filled):
    assert filled.tool("verify").out == "3 sound, 0 faulty\n"
    damaged = filled.entries()[1]
    damaged.write_bytes(damaged.read_bytes()[:-1])
    assert filled.tool("verify", "--json", status=1).json["faults"] == [
        {"path": str(damaged), "fault": "damaged"}
    ]
    assert damaged.exists()


def test_prune_by_age_then_size(filled):
    entries = filled.entries()
    assert "removed 0 entries" in filled.tool("prune").out
    assert filled.tool("prune", "--older-than", "25d", "--json").json["removed"] == [
        str(entries[0])
    ]
    filled.tool("prune", f"--max-size={entries[2].stat().st_size}")
    assert filled.entries() == entries[2:]


@pytest.mark.parametrize(
    "command", [["clean"], ["prune", "--max-size", "0"], ["prune", "--older-than=1s"]]
)
def test_only_our_files_are_deleted(filled, command):
    name = filled.entries()[0].name
    theirs = [
        "notes.txt",
        "model.rtdet",
        "old.tmp",
        name + ".bak",
        name + ".tmp",
        "copy of " + name,
    ]
    for other in theirs:
        (filled.cache / other).write_text("mine")
        os.utime(filled.cache / other, (0, 0))
    filled.tool(*command)
    assert sorted(path.name for path in filled.cache.iterdir()) == sorted(theirs)


@pytest.mark.linux("names that are not Unicode")
def test_dir_survives_any_name(machine, tmp_path):
    odd = os.fsdecode(os.fsencode(tmp_path) + b'/"a\\b" \xc3\xa9\xff\t')
    assert machine.tool("dir", "--cache-dir", odd).out == odd + "\n"
    assert machine.tool("--json", "--cache-dir", odd, "dir").json == {"cache_dir": odd, "ok": True}
    assert "no home" in machine.tool("dir", status=1, RTDET_CACHE_DIR=None).err


@pytest.mark.parametrize("command", ["list", "verify", "prune", "clean"])
def test_missing_folder_is_an_empty_cache_and_a_file_is_a_fault(machine, command):
    machine.tool(command)
    assert not machine.cache.exists()
    machine.cache.touch()
    assert "Not a directory" in machine.tool(command, status=1).err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(machine, command):
    assert command in machine.tool("--help").out
    assert "Example" in machine.tool(command, "--help").out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "a command is needed"),
        ("heat", 'there is no command "heat"'),
        ("list --colour", "there is no option --colour"),
        ("list --force", "list does not take --force"),
        ("clean /home", 'clean does not take "/home"'),
        ("warm --arch", "--arch needs a value"),
        ("clean --cache-dir --json", "--cache-dir needs a value"),
        ("clean --cache-dir=", "must be a folder"),
        ("warm --arch A100", '--arch is "A100", but must be'),
        ("warm --arch=", "must be GPU architectures"),
        ("warm --arch 86 --driver 535.104", "must be a CUDA version"),
        ("warm --driver 12.2", "--driver needs --arch"),
        ("warm --op nmss", 'there is no operator "nmss"; there are: ball_query, bezier_align,'),
        ("prune --max-size -1", "must be a size"),
        ("prune --max-size 99999999999T", "must be a size"),
        ("prune --older-than 30", "must be an age"),
    ],
)
def test_wrong_usage(machine, line, words):
    outcome = machine.tool(*line.split(), status=2)
    assert words in outcome.err
    assert outcome.out == ""
