"""Configuring, incremental builds, and a trimmed install."""

import os
import re
import shutil
import socket
import subprocess
import sys

import pytest

from support import dist, formats
from support.build import PACKER, ROOT, nvidia_file, nvrtc
from support.commands import configure, run


def test_configure_says_what_is_covered(tmp_path):
    out = configure(
        ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvrtc(12)};{nvrtc(11)}", "-DRTDET_ARCHS=sm_75,9.0"
    )
    assert "PTX by NVRTC 11.8: every GPU from sm_50 on, with driver 384 (CUDA 9.0) and later" in out
    assert "cubin by NVRTC 11.8: sm_75 to sm_79, with driver 450" in out
    assert "cubin by NVRTC 12.9: sm_90 to sm_99, with driver 525" in out
    assert "Warning" not in out

    out = configure(
        ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvrtc(11)}", "-DRTDET_ARCHS=120", status=1
    )
    assert "None of these NVRTCs makes cubins for sm_120" in out

    out = configure(
        ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvidia_file('nvrtc13', 'libnvrtc.so.*')}"
    )
    assert "every GPU from sm_75 on, with driver 580" in out
    assert "covers less than sm_50 and driver 384" in out


def test_configure_refuses_an_unknown_operator(tmp_path):
    out = configure(
        ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvrtc(11)}", "-DRTDET_OPS=nms,nmss", status=1
    )
    assert re.search(r"RTDET_OPS names nmss, but the operators are: [\w, ]* nms,", out)


def test_cross_build_asks_for_a_native_one(tmp_path):
    out = configure(
        ROOT, tmp_path, f"-DRTDET_BUILD_NVRTC={nvrtc(11)}", "-DCMAKE_SYSTEM_NAME=Linux", status=1
    )
    assert "-DRTDET_HOST_BUILD" in out


def test_configure_without_nvrtc_gives_advice(tmp_path):
    options = ["-DRTDET_SEARCH_TOOLKITS=OFF", "-DCMAKE_DISABLE_FIND_PACKAGE_Python=ON"]
    assert "pip install --target nvrtc11 nvidia-cuda-nvrtc-cu11" in configure(
        ROOT, tmp_path, *options, status=1
    )


def test_a_checkout_that_cannot_get_zstd_says_what_to_install(tmp_path):
    options = [f"-D{name}={value}" for name, value in dist.NO_SYSTEM_HEADERS.items()]
    with socket.socket() as deaf_proxy:
        deaf_proxy.bind(("127.0.0.1", 0))
        address = "http://{}:{}".format(*deaf_proxy.getsockname())
        out = configure(ROOT, tmp_path, *options, status=1, https_proxy=address)
    assert out.count("CMake Error") == 1
    assert "apt install libzstd-dev libxxhash-dev" in out


def test_a_project_of_ones_own_rebuilds_only_what_changed(tmp_path):
    project, build = tmp_path / "my project", tmp_path / "build"
    shutil.copytree(ROOT / "examples" / "own_kernels", project)
    (project / "extra.cuh").write_text("// first\n")
    (project / "extra.cu").write_bytes(b'\xef\xbb\xbf#include "extra.cuh"\r\n')
    lists = (project / "CMakeLists.txt").read_text().replace("../..", f'"{ROOT}"')
    added = "rtdet_add_module(my_kernels extra SOURCE extra.cu)\nrtdet_embed_bundle"
    (project / "CMakeLists.txt").write_text(lists.replace("rtdet_embed_bundle", added))
    store = tmp_path / "store"
    options = [f"-DRTDET_IMAGE_STORE={store}", "-DRTDET_OPS=box_iou", "-DRTDET_TRIM_HOST=ON"]
    configure(project, build, f"-DRTDET_BUILD_NVRTC={nvrtc(11)}", *options)

    def build_bundle(status=0):
        out = run("cmake", "--build", build, "--target", "my_kernels.bundle", status=status)
        return out, formats.read_bundle(build / "my_kernels.bundle")

    _, before = build_bundle()
    assert before["extra"].source == b'extra.cu\0#include "extra.cuh"\n\0extra.cuh\0// first\n\0'
    (project / "extra.cuh").write_text("// second\n")
    out, after = build_bundle()
    assert re.findall(r"Compiling module (\w+)", out) == ["extra"]
    assert (after["extra"].key != before["extra"].key, after["scale"]) == (True, before["scale"])

    # The store gives back an earlier module without writing it anew, unless it is damaged.
    stored = {path: path.stat().st_ino for path in store.iterdir()}
    assert len(stored) == 5  # with the two modules of box_iou
    (project / "extra.cuh").write_text("// first\n")
    assert build_bundle()[1] == before
    assert {path: path.stat().st_ino for path in store.iterdir()} == stored
    for path in stored:
        path.write_bytes(path.read_bytes()[:-20] + bytes(20))
    (project / "extra.cuh").write_text("// second\n")
    assert build_bundle()[1] == after

    (project / "extra.cuh").write_text("nonsense\n")
    assert "extra.cuh(1): error" in build_bundle(status=1)[0]


def test_the_store_gives_back_a_joined_bundle_for_the_same_parts_only(tmp_path):
    def link(source):
        (tmp_path / "part").write_bytes(formats.write_bundle("one", source, []))
        run(PACKER, "link", "joined", "joined.c", "name", "store=store", "part", cwd=tmp_path)
        assert formats.read_bundle(tmp_path / "joined")["one"].source == source
        return {path: path.stat().st_ino for path in (tmp_path / "store").iterdir()}

    first = link(b"one.cu\0// first\0")
    assert link(b"one.cu\0// first\0") == first
    assert len(link(b"one.cu\0// other\0")) == 2


@pytest.mark.thorough
def test_pip_install_gives_a_package_that_stands_alone(tmp_path):
    installer = [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path, ROOT]
    installer += ["-C", "cmake.define.RTDET_OPS=nms", "-C", "cmake.define.RTDET_TRIM_HOST=ON"]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("LD_")}
    subprocess.run(installer, env=variables, check=True)
    (record,) = tmp_path.glob("rtdet-*.dist-info/WHEEL")
    assert "Tag: cp37-abi3-" in record.read_text()
    assert not list(tmp_path.rglob("libcuda*"))

    program = """if True:
        import numpy, rtdet
        boxes = numpy.float32([[0, 0, 2, 2], [0, 0, 2, 2]])
        print(rtdet.nms(boxes, boxes[:, 0], 0.5), flush=True)
        rtdet.box_iou(boxes, boxes)"""
    out = run(sys.executable, "-c", program, status=1, PYTHONPATH=tmp_path)
    assert out.startswith("[0] ")
    assert "rtdet.Error: box_iou_forward: this build of rtdet was made without box_iou" in out

    # NVRTC is found where pip would have put it.
    (tmp_path / "nvidia").symlink_to(nvrtc(11).parents[2])
    command = ["env", f"PYTHONPATH={tmp_path}", tmp_path / "bin" / "rtdet-cache"]
    run(*command, "warm", "--arch=6.1", "--op=nms_f32", "--cache-dir", tmp_path / "cache")
    assert "there are: nms" in run(*command, "warm", "--op=roi_pool", status=2)
    assert "nms_f32 sm_61 50 nvrtc 11.8" in run(*command, "list", "--cache-dir", tmp_path / "cache")
