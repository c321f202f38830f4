"""Our PTX from each NVRTC, before real ptxas.

ptxas holds each instruction to the .version, so this checks the lowered label too. The tools
get a sample of the modules, or all of them with RTDET_TEST_THOROUGH.
"""

import functools
import re

import pytest

from support import formats
from support.build import BUILD, IS_THOROUGH, ROOT, nvidia_file, nvrtc
from support.commands import configure, output_of, run

pytestmark = pytest.mark.linux("ptxas among the tests' tools")

# Few, since each is compiled anew. Among them are every element type and every tier.
REBUILT_MODULES = [
    "deform_conv_forward_f16",
    "linear_sum_assignment_f64",
    "ms_deform_attn_forward_f32",
    "nms_f32",
    "roi_align_forward_bf16",
    "select_detections_f32",
]


def assert_assembles(modules, package, end, folder):
    """For the oldest or the newest GPU of that ptxas, as `end` is min or max. No driver gets
    the PTX of a tier for a GPU that it does not know."""
    ptxas = nvidia_file(package, "ptxas")
    targets = {int(sm) for sm in re.findall(r"'sm_(\d+)'", output_of(ptxas, "--help"))}
    images = [(n, i) for n, m in modules.items() for i in m.images if i.kind == formats.PTX]
    images = [(name, image) for name, image in images if image.sm <= max(targets)]
    assert images
    for name, image in images:
        (folder / f"{name}.ptx").write_bytes(image.contents)
        is_exact = f".target sm_{image.sm}a".encode() in image.contents
        target = f"{image.sm}a" if is_exact else end(sm for sm in targets if sm >= image.sm)
        run(ptxas, f"-arch=sm_{target}", f"{name}.ptx", "-o", "cubin", cwd=folder)


@functools.lru_cache(None)
def own_modules():
    return formats.read_bundle(BUILD / "kernels" / "rt_operators.bundle")


def one_type_of_each(modules):
    """The types take turns, so that each is met."""
    families = {}
    for name in sorted(modules):
        families.setdefault(name.rpartition("_")[0], []).append(name)
    names = [types[at % len(types)] for at, types in enumerate(families.values())]
    return modules if IS_THOROUGH else {name: modules[name] for name in names}


def test_the_oldest_ptxas_accepts_the_builds_ptx(tmp_path):
    assert_assembles(one_type_of_each(own_modules()), "ptxas11", min, tmp_path)


@pytest.mark.parametrize("package", ["ptxas12", "ptxas13"])
def test_newer_ptxas_accepts_the_builds_ptx(tmp_path, package):
    assert_assembles(one_type_of_each(own_modules()), package, max, tmp_path)


@pytest.mark.parametrize("version", [12, 13])
def test_ptxas_accepts_the_ptx_of_a_build_with_a_newer_nvrtc(tmp_path, version):
    configure(ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvrtc(version)}", "-DRTDET_ZSTD_LEVEL=1")
    names = own_modules() if IS_THOROUGH else REBUILT_MODULES
    parts = [f"kernels/rt_operators.{name}.part" for name in names]
    run("cmake", "--build", tmp_path, "--target", *parts)
    modules = {n: m for part in parts for n, m in formats.read_bundle(tmp_path / part).items()}
    assert {module.images[0].isa for module in modules.values()} == {60 if version == 12 else 63}
    assert any(b'.pragma "nounroll";' in m.images[0].contents for m in modules.values())
    assert_assembles(modules, "ptxas11", min, tmp_path)
    assert_assembles(modules, f"ptxas{version}", max, tmp_path)


@pytest.mark.parametrize("version", [11, 12, 13])
def test_ptx_made_at_run_time_for_a_gpu_that_nvrtc_does_not_know(machine, version):
    machine.set("130", RTDET_NVRTC=nvrtc(version), RTDET_IMAGES="nvrtc")
    assert machine.probe("nms pool").sources == ["nvrtc"] * 2
