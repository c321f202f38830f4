"""Files that users have stored. Those in format_1 were written by 3ebff4c: never make them anew."""

import shutil
from pathlib import Path

import pytest

from support import formats
from support.build import PACKER, nvrtc
from support.commands import run

FOLDER = Path(__file__).with_name("format_1")
BUNDLE = FOLDER / "two_modules.bundle"


@pytest.mark.parametrize(("gpu", "tier"), [("75", 50), ("90", 80)])
@pytest.mark.parametrize("step", ["cubin", "nvrtc", "ptx"])
def test_each_part_of_a_bundle_is_used(machine, gpu, tier, step):
    assert formats.HEADER.unpack_from(BUNDLE.read_bytes())[1] == 1
    machine.set(gpu, RTDET_NVRTC=nvrtc(11), RTDET_IMAGES=step)
    outcome = machine.probe(f"bundle={BUNDLE} sample")
    assert (outcome.sources, outcome.tiers) == ([step], [tier])


def test_a_bundle_links_into_a_new_one_whole(tmp_path):
    run(PACKER, "link", tmp_path / "new", tmp_path / "new.c", "new", BUNDLE)
    assert formats.HEADER.unpack_from((tmp_path / "new").read_bytes())[1] == 2
    assert formats.read_bundle(tmp_path / "new") == formats.read_bundle(BUNDLE)


def test_cache_entries_are_hits_and_stay_as_they_are(machine):
    shutil.copytree(FOLDER / "cache", machine.cache, dirs_exist_ok=True)
    before = {entry: entry.read_bytes() for entry in machine.entries()}
    machine.set("61,90", RTDET_IMAGES="cache")
    assert machine.probe(f"bundle={BUNDLE} sample gpu=1 sample").tiers == [50, 80]
    assert sorted(each["arch"] for each in machine.tool("list", "--json").json["entries"]) == [
        61,
        90,
    ]
    assert {entry: entry.read_bytes() for entry in machine.entries()} == before


@pytest.mark.real_gpu
@pytest.mark.parametrize("steps", ["cubin,ptx", "cache,ptx"])
def test_on_the_real_driver(machine, steps):
    machine.on_real_driver().set(RTDET_CACHE_PATH=FOLDER / "cache", RTDET_IMAGES=steps)
    outcome = machine.probe(f"bundle={BUNDLE} sample")
    assert outcome.sources == [steps[:5]] or "sm_90)" not in outcome.err
