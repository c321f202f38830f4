"""mmdet for real, and what the other code bases need beyond their kernels."""

import importlib.util
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INSTALL = "import rtdet.compat; rtdet.compat.install()\n"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.thorough
def test_mmdet_on_mmcv_lite(python, device):
    if not importlib.util.find_spec("mmdet"):
        pytest.skip("needs mmdet and mmcv-lite")
    result = python("-m", "rtdet", "run", sys.executable, HERE / "mmdet_checks.py", device)
    assert result.stdout.endswith("trained and detected\n")


def test_mmcv_finds_a_loader_and_any_entry(any_python):
    program = """
import importlib.util
assert importlib.util.find_spec("mmcv._ext").loader
from mmcv._ext import flow_warp_c
import mmcv._ext as ext
assert not hasattr(ext, "__path__")
flow_warp_c()
"""
    error = any_python.add_stale_extensions()("-c", INSTALL + program, status=1).stderr
    assert "NotImplementedError: mmcv._ext.flow_warp_c is not among" in error


@pytest.mark.parametrize("earlier", ["", "nms_rotated(Tensor a, Tensor b, float c) -> Tensor"])
def test_detectron2_scripts_its_operators(python, earlier):
    program = f"""
import torch
if {earlier!r}:
    theirs = torch.library.Library("detectron2", "DEF")
    theirs.define({earlier!r})
{INSTALL}
from detectron2 import _C
script = getattr(torch.jit, "script", lambda function: function)

@script
def suppress(boxes, scores):
    return torch.ops.detectron2.nms_rotated(boxes, scores, 0.5)

print(suppress(torch.ones(2, 5), torch.arange(2.0)), type(_C.__file__))
"""
    output = python.add_stale_extensions()(python.write("script.py", program)).stdout
    assert output == "tensor([1]) <class 'str'>\n"


def test_faster_rcnn_crops_from_corner_to_corner(any_python):
    any_python.add_stale_extensions().write(
        "model/utils/net_utils.py",
        "import torch, torch.nn.functional as F\n"
        "def corner(F): return F.affine_grid(torch.eye(3)[None, :2], (1, 1, 2, 2))[0, 0, 0].tolist()",
    )
    program = "from model.utils.net_utils import *; print(corner(F), corner(torch.nn.functional))"
    assert any_python("-c", INSTALL + program).stdout == "[-1.0, -1.0] [-0.5, -0.5]\n"
