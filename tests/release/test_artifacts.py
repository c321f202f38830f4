"""What the wheels and the archives hold."""

import email
import os
import re
import shutil
import sys
import zipfile

import pytest
import zstandard

from support import abi, dist, formats
from support.build import BUILD, ROOT
from support.commands import exported_by, output_of, run

STABLE_WHEELS = [dist.LINUX_WHEEL, dist.ARM_WHEEL, dist.WINDOWS_WHEEL]
WHEELS = [*STABLE_WHEELS, *dist.FREE_THREADED_WHEELS]
BINARIES = [*WHEELS, dist.LINUX_ARCHIVE, dist.ARM_ARCHIVE, dist.WINDOWS_ARCHIVE]
FOR_LINUX = [pattern for pattern in BINARIES if "linux" in pattern]
BUNDLE = BUILD / "kernels" / "rt_operators.bundle"
# Those of the first release. PTX serves the oldest GPUs for the others.
FIRST_OPERATORS = """box_iou box_iou_rotated deform_conv deform_roi_pool focal_loss ms_deform_attn
    nms nms_rotated roi_align roi_align_lattice roi_align_rotated roi_crop roi_pool soft_nms"""
# In kB. Aggregation counts with attention, whose kernels it runs.
DEFAULT_BUDGET = 300
BUDGETS = {
    "bezier_align": 550, "deform_conv": 3300, "deform_roi_pool": 800, "focal_loss": 500,
    "ms_deform_attn": 1400, "roi_align": 1750, "roi_align_lattice": 700, "roi_align_rotated": 700,
    "roi_crop": 700, "roi_pool": 750,
}  # fmt: skip


def unpack(pattern, folder):
    path = dist.artifact(pattern)
    shutil.unpack_archive(path, folder, "zip" if path.suffix == ".whl" else None)
    return {path.name: path for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("pattern", BINARIES)
def test_has_the_full_set_of_images(pattern, tmp_path):
    files = unpack(pattern, tmp_path)
    library = (files.get("rtdet.dll") or files["librtdet.so"]).read_bytes()
    # The system's zstd packs the same contents into other bytes. The header starts with counts.
    (tmp_path / "bundle").write_bytes(library[library.index(BUNDLE.read_bytes()[:20]) :])
    modules = formats.read_bundle(tmp_path / "bundle")
    assert all(modules[name] == module for name, module in formats.read_bundle(BUNDLE).items())
    for name, module in modules.items():
        cubins = [image.sm for image in module.images if image.kind == formats.CUBIN]
        is_first = module.group in FIRST_OPERATORS.split() and "aggregate" not in name
        early = [50, 60, 70] * is_first
        assert cubins == ([] if name.endswith("f64") else [*early, 75, 80, 86, 90, 100, 120])


def test_each_operator_keeps_to_its_budget():
    images = {}
    for module in formats.read_bundle(BUNDLE).values():
        images.setdefault(module.group, []).extend(module.images)
    for operator, own in images.items():
        size = len(zstandard.compress(b"".join(image.contents for image in sorted(own)), 19))
        assert size <= 1000 * BUDGETS.get(operator, DEFAULT_BUDGET), operator


@pytest.mark.parametrize("pattern", BINARIES)
def test_has_headers_package_files_and_notices_and_nothing_of_nvidias(pattern, tmp_path):
    files = unpack(pattern, tmp_path)
    headers = {path.name for path in (ROOT / "include" / "rtdet").rglob("*.h")}
    assert set(files) > headers | {"rtdetConfig.cmake", "rtdet.pc"}
    for name, holder in (("zstd.txt", "Meta Platforms|Facebook"), ("xxHash.txt", "Yann Collet")):
        notice = " ".join(files[name].read_text().split())
        assert re.search(holder, notice)
        assert "Redistributions in binary form must reproduce" in notice
    assert ("mingw-w64.txt" in files) == ("win" in pattern)
    assert not [name for name in files if re.search("cuda|nvrtc", name, re.I)]
    for name, path in files.items():
        for folder in (ROOT, dist.KIT.resolve()):
            assert os.fsencode(f"{folder}/") not in path.read_bytes(), name


@pytest.mark.parametrize("pattern", WHEELS)
def test_wheel_is_small_whole_typed_and_requires_nothing(pattern):
    assert dist.artifact(pattern).stat().st_size <= 25_000_000
    with zipfile.ZipFile(dist.artifact(pattern)) as wheel:
        names = set(wheel.namelist())
        (metadata,) = (wheel.read(name) for name in names if name.endswith("/METADATA"))
    package = ROOT / "bindings" / "python" / "rtdet"
    sources = {
        f"rtdet/{path.relative_to(package)}"
        for path in package.rglob("*.py*")
        if path.suffix != ".pyc"
    }
    assert names > sources | {"rtdet/py.typed"}
    requirements = email.message_from_bytes(metadata).get_all("Requires-Dist")
    assert requirements == ['nvidia-cuda-nvrtc; extra == "nvrtc"']


@pytest.mark.parametrize("pattern", STABLE_WHEELS)
def test_wheel_keeps_to_the_stable_abi_of_python_3_7(pattern):
    report = run(sys.executable, "-m", "abi3audit", "--strict", "--summary", dist.artifact(pattern))
    assert re.search(
        r"[1-9] extensions scanned; 0 ABI version mismatches and 0 ABI violations", report
    )


def test_types_reach_a_users_checker(site, tmp_path):
    (tmp_path / "user.py").write_text("import rtdet\nrtdet.preload(device='first')\n")
    out = run(sys.executable, "-m", "mypy", "user.py", cwd=tmp_path, status=1, PYTHONPATH=site)
    assert 'incompatible type "str"; expected "int"' in out


@pytest.mark.parametrize("pattern", [pattern for pattern in WHEELS if pattern in FOR_LINUX])
def test_auditwheel_agrees_with_the_tag(pattern):
    report = run(sys.executable, "-m", "auditwheel", "show", dist.artifact(pattern))
    tag = re.search("manylinux[^*]+", pattern)[0]
    assert f'platform tag: "{tag}"' in report


@pytest.mark.parametrize("pattern", FOR_LINUX)
def test_linux_binaries_are_for_their_processor_and_its_pages(pattern, tmp_path):
    """Grace's kernels have pages of 64 KiB."""
    files = unpack(pattern, tmp_path)
    assert "librtdet_torch.so" in files
    machine, page = ("AArch64", 1 << 16) if "aarch64" in pattern else ("X86-64", 1 << 12)
    for name, path in files.items():
        if path.read_bytes().startswith(b"\x7fELF"):
            headers = output_of("readelf", "-hlW", path)
            assert machine in headers, name
            aligned = re.findall(r"^ +LOAD .* (0x\w+)$", headers, re.M)
            assert min(int(size, 16) for size in aligned) >= page, name


@pytest.mark.parametrize("pattern", [dist.LINUX_WHEEL, dist.LINUX_ARCHIVE])
def test_runs_on_glibc_2_17_itself(pattern, tmp_path):
    files = unpack(pattern, tmp_path)
    assert exported_by(files["librtdet.so"]) == abi.pinned_functions()
    (loader,) = (dist.KIT / "manylinux").glob("*/sysroot/lib64/ld-2.17.so")
    tool = files["rtdet-cache"]
    run(dist.KIT / "patchelf" / "bin" / "patchelf", "--set-interpreter", loader, tool)
    tool.chmod(0o755)
    out = run(tool, "warm", "--arch=86", "--check", "--op=nms_f32", LD_LIBRARY_PATH=loader.parent)
    assert "1 covered by embedded cubins" in out


@pytest.mark.parametrize("pattern", [dist.WINDOWS_WHEEL, dist.WINDOWS_ARCHIVE])
def test_windows_binaries_export_the_api_and_need_only_the_system(pattern, tmp_path):
    files = unpack(pattern, tmp_path)
    assert set(files) > {"rtdet.dll", "rtdet.lib", "rtdet-cache.exe"}
    allowed = {"advapi32.dll", "kernel32.dll", "msvcrt.dll", "python3.dll", "rtdet.dll"}
    exports = {"rtdet.dll": abi.pinned_functions(), "_native.pyd": {"PyInit__native"}}
    exports["rtdet_onnxruntime.dll"] = {"RegisterCustomOps"}
    assert "rtdet_onnxruntime.dll" in files
    for name, path in files.items():
        if path.suffix in (".dll", ".exe", ".pyd"):
            headers = output_of("x86_64-w64-mingw32-objdump", "-p", path)
            assert (
                {"kernel32.dll"} < set(re.findall(r"dll name: (\S+)", headers.lower())) <= allowed
            )
            assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", headers, re.M)) == exports.get(
                name, set()
            )
