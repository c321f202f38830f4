"""Whole detectors of six libraries, with and without the stand-ins for their Python code."""

import importlib.util
import json
import os
import sys
from pathlib import Path

import pytest

from rtdet.compat._routine_catalog import ROUTINES
from support.build import ROOT

HERE = Path(__file__).parent
RUN = ("-m", "rtdet", "run", sys.executable)
DEVICES = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.real_gpu)]
)
LIBRARIES = ["torchvision", "transformers", "ultralytics", "rfdetr", "mmdet", "detectron2"]
# The release check sets this for releases about a year old, of which some functions are left alone.
IS_OLD = bool(os.environ.get("RTDET_TEST_OLD_LIBRARIES"))
# routine_edges.py calls these, or another module's copy of the same function is reached.
NOT_IN_A_SMALL_DETECTOR = """LwDetrHungarianMatcher DeformableDetrHungarianMatcher TorchNMS process_mask
    _do_paste_mask rfdetr.models.matcher:HungarianMatcher.forward lw_detr mm_grounding_dino omdet_turbo
    FrozenBatchNorm2d pp_doclayout rf_detr deimv2 oneformer"""


@pytest.fixture
def python(python):
    python.environment["PYTHONPATH"] += f"{os.pathsep}{ROOT / 'tests'}"
    python.environment.update(
        YOLO_OFFLINE="1", YOLO_CONFIG_DIR=str(python.folder), OMP_NUM_THREADS="1"
    )
    return python


def need(*libraries):
    for library in libraries:
        if not importlib.util.find_spec(library):
            pytest.skip(f"needs {library}")


def last_line(result):
    return result.stdout.splitlines()[-1]


@DEVICES
@pytest.mark.parametrize(
    "library", [LIBRARIES[0], *(pytest.param(n, marks=pytest.mark.thorough) for n in LIBRARIES[1:])]
)
def test_detections_losses_and_gradients_are_the_same(python, library, device):
    need(library)
    report = json.loads(last_line(python(HERE / "detector_checks.py", library, device)))
    names = {
        f"{module}:{name}"
        for module in ROUTINES
        if module.startswith(library)
        for name in ROUTINES[module]
    }
    left = {name: report["left alone"].get(name.replace(":", ".")) for name in names}
    left = {name: reason for name, reason in left.items() if reason}
    assert IS_OLD or not left
    assert all("new to rtdet" in reason or "cannot be read" in reason for reason in left.values())
    reached = {
        name for name in names if not any(word in name for word in NOT_IN_A_SMALL_DETECTOR.split())
    }
    assert reached - set(left) <= set(report["served"])


@pytest.mark.thorough
@DEVICES
@pytest.mark.parametrize("library", LIBRARIES)
def test_edges(python, library, device):
    need(library)
    if IS_OLD:
        pytest.skip("needs every stand-in in place")
    count, word = last_line(python(HERE / "routine_edges.py", library, device)).split()
    assert (int(count) > 0, word) == (True, "hold")


def test_an_edited_function_is_left_alone_and_named(python):
    program = """
import torchvision.models.detection.roi_heads as heads, rtdet.compat
def expand_boxes(boxes, scale):
    return boxes
heads.expand_boxes = expand_boxes
rtdet.compat.install(exclude="torchvision.models.detection.rpn")
for row in rtdet.compat.status():
    if ".rpn." in row["name"] or ".roi_heads." in row["name"] and row["library"] == "torchvision":
        print(row["name"].rpartition(".")[2], row["state"], row["reason"])
"""
    lines = python(python.write("edited.py", program)).stdout
    assert (
        "paste_masks_in_image left alone torchvision.models.detection.roi_heads:expand_boxes is edited"
        in lines
    )
    assert "fastrcnn_loss replaced None" in lines
    assert "forward left alone it is excluded" in lines


def test_nothing_is_imported_for_a_library_that_is_not_used(python):
    need("ultralytics")
    program = "import sys, ultralytics.utils.nms; print(*sys.modules)"
    added = set(python(*RUN, "-c", program).stdout.split()) - set(
        python("-c", program).stdout.split()
    )
    assert "rtdet.compat._routines.yolo" in added
    assert not added & {"torch._dynamo", "torchvision", "rtdet.compat._routines.matchers"}


def assert_same_with_and_without(python, *command):
    expected = json.loads(last_line(python(*command)))
    result = python(*RUN, *command, RTDET_LOG="info")
    assert "replaced transformers.loss" in result.stderr
    found = json.loads(last_line(result))
    assert found == {
        name: pytest.approx(values, rel=2e-3, abs=2e-4) for name, values in expected.items()
    }


@pytest.mark.thorough
def test_two_processes_train_as_they_do_without(python):
    need("transformers", "accelerate")
    torchrun = (
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    )
    assert_same_with_and_without(python, *torchrun, HERE / "training_runs.py", "distributed", "cpu")


@pytest.mark.thorough
@DEVICES
def test_a_pretrained_detector_is_fine_tuned_as_it_is_without(python, device):
    need("transformers", "skimage")
    if not importlib.import_module("huggingface_hub").try_to_load_from_cache(
        "facebook/detr-resnet-50", "config.json"
    ):
        pytest.skip("needs facebook/detr-resnet-50, which examples/detector.py downloads")
    assert_same_with_and_without(python, HERE / "training_runs.py", "pretrained", device)


@pytest.mark.real_gpu
def test_the_example_captures_a_detector_in_one_graph(python):
    assert "as one graph" in python(ROOT / "examples" / "cuda_graph.py").stdout
