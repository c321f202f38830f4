"""The real torchvision under the stand-ins: whole, with no compiled part, and edited."""

import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
INSTALL = "import rtdet.compat; rtdet.compat.install()\n"
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)]


def copy_torchvision(python, left_out=()):
    """Into the folder that comes first on that Python's path."""
    finder = "import importlib.util as u; print(u.find_spec('torchvision').origin)"
    source = Path(python("-c", finder).stdout.strip()).parent
    ignored = shutil.ignore_patterns("__pycache__", *left_out)
    if not left_out:
        (python.folder / "torchvision.libs").symlink_to(source.with_name("torchvision.libs"))
    return shutil.copytree(source, python.folder / "torchvision", ignore=ignored)


@pytest.mark.parametrize("device", DEVICES)
def test_gives_the_same_with_and_without_and_with_no_compiled_part(python, device):
    checks = (HERE / "torchvision_checks.py", device, python.folder / "expected.pt")
    assert python(*checks).stdout == "all agree\n"
    copy_torchvision(python, ["*.so"])
    assert "torchvision::nms does not exist" in python(*checks, status=1).stderr
    assert python("-m", "rtdet", "run", sys.executable, *checks).stdout == "all agree\n"


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.thorough
def test_loses_no_derivative_export_or_argument(python, device):
    assert python(HERE / "torchvision_edges.py", device).stdout == "all hold\n"


def test_takes_host_tensors_where_it_can_hand_over_and_stays_scriptable(any_python):
    program = """
import torch, torchvision
from rtdet._torch_library import Torch
calls, call = [], Torch.call
Torch.call = lambda *arguments: calls.append(call(*arguments))
boxes, scores = torch.tensor([[0.0, 0, 2, 2]] * 2), torch.tensor([1.0, 2])
scripted = getattr(torch.jit, "script", lambda function: function)(torchvision.ops.nms)
print(torchvision.ops.nms(boxes, scores, 0.5), scripted(boxes, scores, 0.5))
print(type(torchvision.__loader__).__name__)
assert len(calls) == 2 * hasattr(getattr(torch, "library", None), "get_kernel")
"""
    result = any_python("-c", INSTALL + program)
    assert (result.stdout, result.stderr) == ("tensor([1]) tensor([1])\nSourceFileLoader\n", "")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_compiled_part_that_does_not_load(any_python, is_late):
    folder = copy_torchvision(any_python, ["*.so"])
    for name in ("_C.so", "_C_stable.so"):
        (folder / name).write_text("built for another torch")
    first_try = "try:\n    import torchvision\nexcept (RuntimeError, OSError):\n    pass\n"
    program = """
import torch, torchvision.ops as ops
x, boxes = torch.ones(1, 1, 3, 3, requires_grad=True), torch.tensor([[0.0, 0, 2, 2]] * 2)
for pool in (ops.roi_align, ops.ps_roi_align, ops.ps_roi_pool):
    pool(x, [boxes], 1).sum().backward()
print(ops.nms(boxes, torch.tensor([1.0, 2]), 0.5).tolist(), x.grad.sum().item())
"""
    assert any_python("-c", first_try * is_late + INSTALL + program).stdout == "[1] 6.0\n"


@pytest.mark.thorough
def test_an_edited_function_or_helper_is_left_alone(python):
    boxes = copy_torchvision(python) / "ops" / "boxes.py"
    call = "torch.ops.torchvision.nms(boxes, scores, iou_threshold)"
    boxes.write_text(boxes.read_text().replace(call, f"{call}[:1]"))
    rows = python("-m", "rtdet", "status").stdout.splitlines()
    (row,) = (row for row in rows if "ops.batched_nms" in row)
    assert "left alone: torchvision.ops.boxes:nms is edited, overridden or new to rtdet" in row
    assert any("MultiScaleRoIAlign" in row and row.endswith("replaced") for row in rows)


def test_a_function_that_was_wrapped_is_left_alone(python):
    program = f"""
import functools, torchvision.ops.boxes as boxes
theirs = boxes._batched_nms_vanilla
boxes._batched_nms_vanilla = mine = functools.wraps(theirs)(lambda *a: theirs(*a)[:1])
{INSTALL}
print(boxes._batched_nms_vanilla is mine)
"""
    assert python("-c", program).stdout == "True\n"
