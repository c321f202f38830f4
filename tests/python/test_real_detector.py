"""A pretrained detector's boxes, scores and feature maps for real photographs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from support.build import ROOT
from support.machine import Outcome


@pytest.fixture(scope="module")
def saved():
    folder = Path(os.environ.get("RTDET_TEST_DETECTIONS", ROOT / "build" / "detections"))
    if not list(folder.glob("*.pt")):
        pytest.skip(f"needs `python examples/detector.py {folder}`, which downloads the model")
    return folder


def python(*arguments, **variables):
    result = subprocess.run(
        [sys.executable, *arguments],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return Outcome(0, result.stdout, result.stderr)


def compare(saved, device, **variables):
    outcome = python(Path(__file__).with_name("compare_detections.py"), saved, device, **variables)
    assert outcome.out.count("agrees") == 3
    print(outcome.out, outcome.err)
    return outcome


def test_host_agrees_with_torchvision(saved):
    assert compare(saved, "cpu", RTDET_LOG="info").sources == []


@pytest.mark.real_gpu
@pytest.mark.giant
@pytest.mark.parametrize(
    ("source", "settings"),
    [
        ("cubin", {}),
        ("nvrtc", {}),
        ("ptx", {}),
        ("ptx", {"RTDET_MAX_TIER": "50"}),
        ("nvrtc", {"RTDET_IMAGES": "ptx,nvrtc", "CUDA_DISABLE_PTX_JIT": "1"}),
    ],
    ids=["cubin", "nvrtc", "ptx", "floor", "no driver JIT"],
)
def test_each_step_agrees_with_torchvision(saved, tmp_path, source, settings):
    common = {"RTDET_LOG": "info", "RTDET_CACHE_DIR": str(tmp_path), "CUDA_CACHE_DISABLE": "1"}
    assert (
        compare(saved, "cuda", **{**common, "RTDET_IMAGES": source, **settings}).sources
        == [source] * 3
    )
    if source != "cubin":
        second = compare(saved, "cuda", **common, RTDET_IMAGES="cache,nvrtc,ptx")
        assert second.sources == ["cache"] * 3


def test_demo(saved, tmp_path, device):
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    outcome = python(
        ROOT / "examples" / "demo.py",
        "--detections",
        saved,
        "--output",
        tmp_path / "demo.png",
        **hidden,
    )
    assert "cup" in outcome.out
    assert ("host operators" in outcome.out, len(outcome.sources)) == (
        (True, 0) if hidden else (False, 2)
    )
    assert Image.open(tmp_path / "demo.png").size == (1200, 520)
