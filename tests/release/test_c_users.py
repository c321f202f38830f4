"""C programs and frameworks, built against what is released, on the emulated driver."""

import shlex
import sys
import zipfile

import pytest

from support import abi, dist, formats
from support.build import ROOT, nvrtc
from support.commands import configure, exported_by, output_of, run

HERE = ROOT / "tests" / "release"
KEPT = "kept box 1\nkept box 2\n"


def run_nms(machine, program):
    outcome = machine.finish(machine.start(program))
    assert (outcome.out, outcome.sources) == (KEPT, ["cubin"])
    return "librtdet.so" in run("readelf", "-d", program)


def test_find_package(prefix, machine, tmp_path):
    options = [
        f"-DCMAKE_PREFIX_PATH={prefix}",
        "-DOWN_KERNELS=ON",
        f"-DRTDET_BUILD_NVRTC={nvrtc(11)}",
    ]
    configure(HERE / "consumer", tmp_path, *options)
    run("cmake", "--build", tmp_path)
    assert run_nms(machine, tmp_path / "nms_with_rtdet")
    assert "[librtdet.so.0]" in run("readelf", "-d", tmp_path / "nms_with_rtdet")
    assert not run_nms(machine, tmp_path / "nms_with_rtdet_static")
    assert machine.finish(machine.start(tmp_path / "own_kernels" / "scale")).out == "5 10 15 20\n"


def test_find_package_in_the_wheel(site, machine, tmp_path):
    code = "import rtdet; print(rtdet.get_cmake_dir(), rtdet.get_include(), sep='\\n')"
    cmake_dir, include = output_of(sys.executable, "-c", code, PYTHONPATH=site).splitlines()
    run("gcc", "-fsyntax-only", "-I", include, ROOT / "examples" / "nms.c")
    configure(HERE / "consumer", tmp_path, f"-Drtdet_DIR={cmake_dir}")
    run("cmake", "--build", tmp_path)
    assert run_nms(machine, tmp_path / "nms_with_rtdet")


@pytest.mark.parametrize("compiler", ["gcc -xc -std=c99", "g++ -xc++ -std=c++11"])
@pytest.mark.parametrize(
    ("source", "name"), [("archive", "rtdet"), ("archive", "rtdet-static"), ("wheel", "rtdet")]
)
def test_pkg_config(prefix, site, machine, tmp_path, compiler, source, name):
    libraries = prefix / "lib" if source == "archive" else site / "rtdet"
    flags = output_of(
        "pkg-config", "--cflags", "--libs", name, PKG_CONFIG_PATH=libraries / "pkgconfig"
    )
    run(
        *compiler.split(), "-Wall", "-Wextra", "-pedantic", "-Werror", HERE / "consumer" / "gpu_nms.c",
        "-xnone", *shlex.split(flags), f"-Wl,-rpath,{libraries}", "-ldl", "-o", tmp_path / "nms",
    )  # fmt: skip
    assert run_nms(machine, tmp_path / "nms") == (name == "rtdet")


def test_installed_tool_finds_its_library(prefix, machine):
    assert (
        "A small kernel ran"
        in machine.finish(machine.start(prefix / "bin" / "rtdet-cache", "doctor")).out
    )


def test_add_subdirectory_gives_a_trimmed_shared_library(machine, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.22)
        project(user C)
        set(RTDET_OPS nms_rotated nms CACHE STRING "")
        set(RTDET_ARCHS 86 CACHE STRING "")
        set(RTDET_TRIM_HOST ON)
        add_subdirectory("{ROOT}" rtdet EXCLUDE_FROM_ALL)
        add_executable(nms "{HERE}/consumer/gpu_nms.c")
        target_link_libraries(nms PRIVATE rtdet::rtdet ${{CMAKE_DL_LIBS}})"""
    )
    build = tmp_path / "build"
    configure(tmp_path, build, f"-DRTDET_BUILD_NVRTC={nvrtc(11)}", "-DCMAKE_BUILD_TYPE=Release")
    run("cmake", "--build", build)
    assert run_nms(machine, build / "nms")
    modules = formats.read_bundle(build / "rtdet" / "kernels" / "rt_operators.bundle")
    assert {name: [i.sm for i in m.images if i.kind == formats.CUBIN] for name, m in modules.items()} == {
        "nms_f32": [86], "nms_f64": [], "nms_rotated_f32": [86], "nms_rotated_f64": [],
    }  # fmt: skip
    library = build / "rtdet" / "librtdet.so"
    assert exported_by(library) == abi.pinned_functions()
    assert "roi_align_forward_cpu" not in run("nm", library)
    assert library.stat().st_size < 1_500_000


def test_two_hidden_copies_beside_the_package_share_one_cache(prefix, site, machine, tmp_path):
    """One is the archive's. The other is built into a framework's own wheel."""
    configure(HERE / "framework", tmp_path / "first", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "first")
    options = dist.defining(
        RTDET_SOURCE=ROOT, RTDET_OPS="nms", RTDET_TRIM_HOST="ON", RTDET_BUILD_NVRTC=nvrtc(11)
    )
    dist.pip("wheel", "--no-build-isolation", "-w", tmp_path, HERE / "framework", *options)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        (packed,) = (name for name in wheel.namelist() if ".dist-info" not in name)
        libraries = [tmp_path / "first" / "libframework.so", wheel.extract(packed, tmp_path)]
    own_names = {
        "ZSTD_decompress",
        *(f"framework_{n}" for n in ("last_error", "nms", "nms_workspace")),
    }
    assert [exported_by(library) for library in libraries] == [own_names] * 2

    machine.set("130", PYTHONPATH=f"{site}:{ROOT / 'tests'}")
    outcome = machine.finish(machine.start(sys.executable, HERE / "three_copies.py", *libraries))
    assert outcome.out.splitlines() == ["[1, 2]"] * 7 + ["[True, False, False]"]
    assert outcome.sources == ["ptx", "cache", "cache"]
    assert len(machine.entries()) == 1
