"""A tier for exactly one GPU, as Hopper's wgmma needs."""

import pytest

from support import formats
from support.build import PACKER, nvrtc
from support.commands import run

SOURCE = """extern "C" __global__ void sample_add(int *sum, int a, int b)
{
#if RTDET_TIER_IS_EXACT
    if (a < 0)
        asm volatile("wgmma.fence.sync.aligned;");
#endif
    *sum = a + b;
}"""


def pack(folder, *tiers, status=0):
    (folder / "sample.cu").write_text(SOURCE)
    words = ["name=sample", "group=sample", f"nvrtc={nvrtc(11)}", f"nvrtc={nvrtc(12)}"]
    words += [*(f"tier={tier}" for tier in tiers), "cubin=90", "cubin=100"]
    said = run(
        PACKER,
        "compile",
        "bundle",
        "depfile",
        "sample.cu",
        *words,
        cwd=folder,
        status=status,
        ASAN_OPTIONS="detect_leaks=0",
    )
    return said if status else folder / "bundle"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return pack(tmp_path_factory.mktemp("exact"), "50:6.0", "90:8.0", "90a:8.0")


def test_it_is_compiled_for_the_gpus_own_features(bundle):
    *others, exact, for_90, for_100 = formats.read_bundle(bundle)["sample"].images
    assert b".target sm_90a" in exact.contents
    assert b"wgmma" in exact.contents
    assert not [image for image in others if b"wgmma" in image.contents]
    assert [image.tier_isa for image in (exact, for_90, for_100)] == [0x8050, 0x8050, 80]


@pytest.mark.parametrize("step", ["cubin", "nvrtc", "ptx"])
@pytest.mark.parametrize(("gpu", "tier"), [("90", "90a"), ("100", "90")])
def test_only_that_gpu_gets_it(machine, bundle, gpu, tier, step):
    machine.set(gpu, RTDET_NVRTC=nvrtc(12), RTDET_IMAGES=step)
    outcome = machine.probe(f"bundle={bundle} sample")
    assert outcome.sources == [step]
    assert f"(tier {tier}" + (")" if step == "nvrtc" else ",") in outcome.err


def test_it_has_cache_entries_of_its_own(machine, bundle, tmp_path):
    machine.set("90", RTDET_IMAGES="cache")
    for each in (pack(tmp_path, "50:6.0", "90:8.0"), bundle):
        machine.tool("warm", "--bundle", each, "--arch", "90a", "--force", RTDET_NVRTC=nvrtc(12))
    assert [entry.name.split(".")[3] for entry in machine.entries()] == ["t90-80", "t90a-80"]
    assert ".t90a-80." in machine.probe(f"bundle={bundle} sample").err
    listed = machine.tool("list", "--json").json["entries"]
    assert sorted(entry["exact_tier"] for entry in listed) == [False, True]


def test_a_module_with_no_other_tier_says_what_it_needs(machine, tmp_path):
    outcome = machine.set("100").probe(f"bundle={pack(tmp_path, '90a:8.0')} sample", status=1)
    assert "The module needs a GPU of sm_90 exactly." in outcome.out


@pytest.mark.parametrize("tiers", [["80a:8.0"], ["90a:7.8"], ["90a:8.0", "90:8.0"]])
def test_one_that_cannot_be_is_refused(tmp_path, tiers):
    assert f'cannot use "tier={tiers[-1]}"' in pack(tmp_path, *tiers, status=1)
