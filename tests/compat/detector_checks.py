"""Runs a library's detectors without the stand-ins for its Python code, then with them, and compares.

detector_checks.py LIBRARY DEVICE [MODEL...]    prints the replaced functions that served calls
"""

import copy
import io
import json
import sys
import warnings

import torch
from torch.utils._pytree import tree_map_only

import rtdet.compat

# mmdet and detectron2 run on these in any case.
rtdet.compat.install(only="mmcv detectron2._C")
import small_detectors  # noqa: E402
from small_detectors import detectors  # noqa: E402

from rtdet.compat._routines import replacing  # noqa: E402

# The objects of each image. The models have 12 queries.
SCENES = {"usual": (3, 5), "an empty image": (0, 2), "no objects": (0, 0), "crowded": (40, 1)}
SIDE = 96


def outcome_of(detector, threshold=None):
    model, state = detector.model, copy.deepcopy(detector.model.state_dict())
    # rfdetr allows TF32, whose rounding makes a last bit's difference a thousand times larger.
    torch.set_float32_matmul_precision("highest")
    model.eval()
    with torch.no_grad():
        threshold = threshold or detectors.usual_threshold(detector)
        found = detector.detect(threshold)
    model.train().zero_grad()
    torch.manual_seed(1)
    try:
        losses = detector.losses()
        losses["loss"].backward()
    except (RuntimeError, ValueError, IndexError, TypeError) as error:
        losses = {"refused": type(error).__name__}
    gradients = {
        name: p.grad for name, p in model.named_parameters() if p.grad is not None and p.grad.any()
    }
    model.load_state_dict(state)
    results = {"detections": found, "losses": losses, "gradients": gradients}
    return threshold, tree_map_only(torch.Tensor, torch.Tensor.detach, results)


def assert_alike(ours, theirs, where, scale=0.0):
    """Types, devices and the order of keys count too. `scale` is a size below which errors are noise."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs), (where, list(ours), list(theirs))
        for key in theirs:
            assert_alike(ours[key], theirs[key], f"{where}, {key}", scale)
    elif isinstance(theirs, (list, tuple)):
        assert len(ours) == len(theirs), (where, len(ours), len(theirs))
        for at, pair in enumerate(zip(ours, theirs)):
            assert_alike(*pair, f"{where}, {at}", scale)
    elif torch.is_tensor(theirs):
        assert (ours.dtype, ours.device, ours.shape) == (
            theirs.dtype,
            theirs.device,
            theirs.shape,
        ), where
        # A pixel on a mask's threshold may fall either way.
        is_mask = theirs.ndim > 1 and where.endswith(("masks", "segmentation"))
        error, size = (ours.double() - theirs.double()).norm(), max(theirs.double().norm(), scale)
        share = 2e-2 if is_mask else 1e-3 if theirs.is_floating_point() else 0
        assert error <= share * size, (where, float(error), float(size))
    else:
        assert ours == theirs or abs(ours - theirs) < 1e-5, (where, ours, theirs)


def assert_same_outcome(ours, theirs, where):
    for part in ("detections", "losses"):
        assert_alike(ours[part], theirs[part], f"{where}, {part}")
    ours, theirs = ours["gradients"], theirs["gradients"]
    scale = 1e-3 * max((float(each.norm()) for each in theirs.values()), default=0)
    for name in {*ours, *theirs}:
        zeros = torch.zeros_like(ours.get(name, theirs.get(name)))
        assert_alike(ours.get(name, zeros), theirs.get(name, zeros), f"{where}, {name}", scale)


def main(library, device, *chosen):
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    cases = {}
    for name, build in small_detectors.BUILDERS[library].items():
        for scene, counts in SCENES.items() if name in chosen or not chosen else ():
            torch.manual_seed(0)
            detector = build(detectors.Scene(counts, SIDE, SIDE, device))
            cases[f"{name}, {scene}"] = detector, *outcome_of(detector)
            outcome = cases[f"{name}, {scene}"][2]
            assert scene != "usual" or outcome["losses"]["loss"].isfinite(), name
            assert any(len(found["scores"]) for found in outcome["detections"]), name
    rtdet.compat.install(only=[library, "mmcv", "detectron2._C"])
    for where, (detector, threshold, expected) in cases.items():
        assert_same_outcome(outcome_of(detector, threshold)[1], expected, where)
        if where.endswith("usual"):
            checkpoint = io.BytesIO()
            torch.save(
                detector.model if library != "mmdet" else detector.model.state_dict(), checkpoint
            )
            assert b"rtdet.compat._routines" not in checkpoint.getvalue(), where
    left = [
        row
        for row in rtdet.compat.status()
        if row["library"] == library and row["state"] == "left alone"
    ]
    left = {row["name"]: row["reason"] for row in left}
    print(
        json.dumps(
            {"served": replacing.served, "handed over": replacing.handed_over, "left alone": left}
        )
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
