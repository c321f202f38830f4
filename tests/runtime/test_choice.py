"""The four steps, tiers, and what is said when no image is left.

The sample module has PTX for tiers 50, 80 (ISA 7.0) and 90 (ISA 8.1), and cubins for sm_75 and
sm_100.
"""

import os
import re

import pytest

from support import formats
from support.build import BUILD, DRIVER_NAME, nvidia_file, nvrtc
from support.machine import EMULATED_NVRTC


def test_each_step_runs_both_operators(machine):
    machine.set(gpus="75", RTDET_NVRTC=nvrtc(11))
    assert machine.probe("nms pool").sources == ["cubin"] * 2
    assert machine.entries() == []
    assert machine.probe("nms pool", RTDET_IMAGES="ptx").sources == ["ptx"] * 2
    assert machine.probe("nms pool", RTDET_IMAGES="nvrtc").sources == ["nvrtc"] * 2
    assert machine.probe("nms pool", RTDET_IMAGES="cache").sources == ["cache"] * 2


@pytest.mark.parametrize("first", ["nvrtc", "ptx"])
def test_second_process_needs_no_compiler(machine, first):
    assert machine.probe("sample", RTDET_NVRTC=nvrtc(11) if first == "nvrtc" else "").sources == [
        first
    ]
    before = [(entry, entry.stat().st_mtime_ns) for entry in machine.entries()]
    outcome = machine.probe("sample", RTDET_NVRTC="/missing/libnvrtc.so", CUDA_DISABLE_PTX_JIT=1)
    assert outcome.sources == ["cache"]
    assert "NVRTC" not in outcome.err
    assert [(entry, entry.stat().st_mtime_ns) for entry in machine.entries()] == before


def test_a_module_is_loaded_once_and_only_when_used(machine):
    assert len(machine.probe("nms nms nms").sources) == 1


def test_silent_unless_asked(machine):
    assert machine.probe("nms", RTDET_LOG=None).err == ""


def test_log_says_what_was_passed_over(machine):
    log = machine.probe("sample").err
    assert "embedded PTX for compute_80 (tier 80, ISA 7.0), compiled by the driver" in log
    assert "embedded cubins: none fits sm_86; this build has sm_75 sm_100" in log
    assert "NVRTC: none was found" in log


@pytest.mark.parametrize(
    ("gpu", "cuda", "limit", "source", "tier"),
    [
        (61, 9000, None, "ptx", 50),
        (86, 13000, None, "ptx", 80),
        (90, 11080, None, "ptx", 80),
        (90, 12010, None, "ptx", 90),
        (90, 13000, "sm_80", "ptx", 80),
        (103, 13000, None, "cubin", 90),
        (103, 13000, "50", "ptx", 50),
    ],
)
def test_highest_tier_that_gpu_driver_and_user_allow(machine, gpu, cuda, limit, source, tier):
    outcome = machine.set(gpu, cuda, RTDET_MAX_TIER=limit).probe("sample")
    assert (outcome.sources, outcome.out) == ([source], f"tier {tier}\n")


@pytest.mark.parametrize("limit", [50, 80])
def test_operators_launch_by_the_tier_of_the_image(machine, limit):
    assert machine.probe("pool", RTDET_IMAGES="ptx", RTDET_MAX_TIER=limit).tiers == [limit]


def test_old_entry_yields_to_a_higher_tier(machine):
    machine.probe("sample", RTDET_MAX_TIER=50)
    assert machine.probe("sample", CUDA_DISABLE_PTX_JIT=1).tiers == [50]
    outcome = machine.probe("sample")
    assert (outcome.sources, outcome.tiers) == (["ptx"], [80])
    assert len(machine.entries()) == 2


def test_old_nvrtc_yields_to_a_higher_tier(machine):
    machine.set(gpus="90", RTDET_NVRTC=nvrtc(11))
    outcome = machine.probe("sample")
    assert (outcome.sources, outcome.tiers) == (["ptx"], [90])
    outcome = machine.probe("sample", RTDET_IMAGES="nvrtc")
    assert (outcome.sources, outcome.tiers) == (["nvrtc"], [80])


def test_second_nvrtc_is_tried(machine):
    both = os.pathsep.join(["/missing/libnvrtc.so", str(nvrtc(11)), str(nvrtc(12))])
    assert (
        "by NVRTC 12.9"
        in machine.set(gpus="120", RTDET_NVRTC=both).probe("sample").err.splitlines()[0]
    )


@pytest.mark.linux("LD_LIBRARY_PATH")
def test_nvrtc_is_found_on_the_loaders_path(machine):
    path = f"{machine.variables['LD_LIBRARY_PATH']}:{nvrtc(12).parent}"
    outcome = machine.set(cuda=12040, RTDET_NVRTC=None, LD_LIBRARY_PATH=path).probe("sample")
    assert "by NVRTC 12.9" in outcome.err.splitlines()[0]


def test_nvrtc_without_cubins_makes_ptx_only_where_that_adds(machine, tmp_path):
    machine.set(gpus="80", cuda=11000, RTDET_NVRTC=EMULATED_NVRTC, EMULATED_NVRTC=11000)
    assert machine.probe("preload=nms_f64").sources == ["ptx"]
    assert machine.probe("preload=nms_f64", RTDET_IMAGES="nvrtc").sources == ["nvrtc"]


def test_driver_overrules_the_version_rules(machine, sample, tmp_path):
    """One cubin's record promises a fit, and the other's denies it. Both are wrong."""
    for_75, for_100 = (image for image in sample.images if image.kind == formats.CUBIN)
    images = [
        for_100._replace(sm=75, tier=50, tier_isa=60, cuda=11080),
        for_75._replace(cuda=14000),
    ]
    (tmp_path / "odd").write_bytes(formats.write_bundle("sample", b"", images))
    log = machine.set(gpus="75").probe(f"bundle={tmp_path / 'odd'} sample").err
    assert "CUDA 14.0" in log.splitlines()[0]
    assert "refused with CUDA_ERROR (209" in log


def test_ptx_runs_where_only_the_linker_fails(machine):
    outcome = machine.probe("sample", EMULATED_FAIL="cuLinkCreate_v2=801")
    assert outcome.sources == ["ptx"]
    assert "not cached" in outcome.err


def test_error_lists_each_candidate_and_what_to_do(machine):
    message = machine.probe("sample", status=1, CUDA_DISABLE_PTX_JIT=1).out
    for words in (
        "error 4: module_load: no image of sample runs on this GPU (sm_86, with a driver for CUDA 13.0)",
        "embedded cubins: none fits sm_86",
        "no entry for this module and GPU",
        "NVRTC: none was found",
        "(tier 80, ISA 7.0), compiled by the driver: refused with CUDA_ERROR (223",
        "(tier 50, ISA 6.0): the driver compiles no PTX here",
        "unset CUDA_DISABLE_PTX_JIT",
        "rtdet-cache warm --arch 86 --driver 13.0",
    ):
        assert words in message


def test_production_setting_forbids_compiling(machine):
    outcome = machine.probe("sample", status=1, RTDET_IMAGES="cubin,cache", RTDET_NVRTC=nvrtc(11))
    assert "Allow more sources in RTDET_IMAGES" in outcome.out
    assert machine.entries() == []


def test_gpu_below_the_floor(machine):
    assert "needs a GPU of sm_50 or newer" in machine.set("35", 11040).probe("nms", status=1).out


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("RTDET_IMAGES", "cubins"),
        ("RTDET_MAX_TIER", "high"),
        ("RTDET_MAX_TIER", "30"),
        ("RTDET_FLOAT32_PRODUCTS", "quick"),
    ],
)
def test_senseless_setting_is_an_error(machine, name, value):
    message = machine.probe("nms", status=1, **{name: value}).out
    assert message.startswith(f"error 8: nms: {name}")
    assert f'"{value}"' in message


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("cuInit=34", 3, f"{DRIVER_NAME}. This is the toolkit's stub"),
        ("cuInit=100", 3, "CUDA_VISIBLE_DEVICES"),
        ("cuInit=803", 3, "Reboot"),
        ("cuDevicePrimaryCtxRetain=46", 3, "exclusive mode"),
        ("cuModuleLoadData=2", 6, "Free some GPU memory"),
        ("cuFuncLoad=2", 6, "Free some GPU memory"),
        ("cuModuleLoadData=700", 5, "An earlier kernel crashed"),
        ("cuModuleLoadData=721", 5, "An earlier kernel crashed"),
        ("cuModuleLoadData=226", 5, "Restart the process"),
        *((f"cuModuleLoadData={result}", 3, "MPS server") for result in range(805, 811)),
    ],
)
def test_faults_of_the_machine_are_not_blamed_on_the_image(machine, fault, status, words):
    message = machine.probe("preload", status=1, EMULATED_FAIL=fault).out
    assert message.startswith(f"error {status}: ")
    assert words in message
    assert "no image" not in message


@pytest.mark.linux("cuda.h among the tests' tools")
def test_every_error_that_nvidia_calls_final_is_a_fault_of_the_machine(machine):
    header = nvidia_file("headers", "cuda.h").read_text()
    results = re.findall(r"/\*\*((?:(?!\*/).)*)\*/\s*CUDA_ERROR_\w+\s*= (\d+)", header, re.S)
    final = [number for comment, number in results if "relaunched" in comment]
    assert len(final) > 10
    for number in final:
        outcome = machine.probe("sample", status=1, EMULATED_FAIL=f"cuModuleLoadData={number}")
        assert "loading the module failed" in outcome.out, number


def test_tegra_takes_no_cubin_of_another_gpu(machine, sample, tmp_path):
    ptx, for_100 = sample.images[0], sample.images[-1]
    (tmp_path / "own").write_bytes(formats.write_bundle("sample", b"", [ptx, for_100]))
    outcome = machine.set("103,101").probe(f"bundle={tmp_path / 'own'} sample gpu=1 sample")
    assert outcome.sources == ["cubin", "ptx"]
    assert "refused" not in outcome.err


def test_failed_launch_is_an_error(machine):
    message = machine.probe("nms", status=1, EMULATED_FAIL="cuLaunchKernel=701").out
    assert message.startswith("error 5: nms: nms_f32_rank_t50: the launch failed with")


def test_host_operators_leave_the_driver_alone(machine):
    assert machine.probe("host").err == ""


@pytest.mark.parametrize(("jetson", "cuda"), [(53, 10020), (62, 10020), (72, 11040), (87, 12060)])
def test_a_jetson_takes_no_other_gpus_cubin(machine, jetson, cuda):
    """There is one for its generation, which would serve a card that is one step further on."""
    modules = formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")
    if jetson // 10 * 10 not in {
        i.sm for i in modules["nms_f32"].images if i.kind == formats.CUBIN
    }:
        pytest.skip("needs the release's cubins")
    assert machine.set(jetson + 1, 12060).probe("nms").sources == ["cubin"]
    first = machine.set(jetson, cuda).probe("nms")
    assert (first.sources, "refused" in first.err) == (["ptx"], False)
    assert machine.probe("nms").sources == ["cache"]
