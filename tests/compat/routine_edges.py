"""The stand-ins for Python code, beyond what the small detectors reach: routine_edges.py LIBRARY DEVICE"""

import importlib
import inspect
import pickle
import sys
import types
import warnings

import torch
from detector_checks import assert_alike, outcome_of, small_detectors
from small_detectors import detectors
from torch.utils._python_dispatch import TorchDispatchMode

import rtdet.compat
from rtdet.compat._fingerprints import look_up
from rtdet.compat._routines import replacing

LIBRARY, DEVICE = sys.argv[1:]
CHECKS = []


def of(library):
    return CHECKS.append if library == LIBRARY else lambda _: None


def uniform(*shape):
    return torch.rand(shape).to(DEVICE)


def corners(count, side=60):
    start = side * uniform(count, 2)
    return torch.cat([start, start + 5 + 30 * uniform(count, 2)], 1)


def small(name, counts=(3, 5)):
    return small_detectors.BUILDERS[LIBRARY][name](detectors.Scene(counts, 96, 96, DEVICE))


def counted(name, call):
    """Its result, and whether a call of that function was served."""
    before = replacing.served[name]
    return call(), replacing.served[name] > before


def assert_as_original(name, *arguments, is_served=True, **keywords):
    importlib.import_module(name.partition(":")[0])
    torch.manual_seed(2)
    expected = replacing.original_of(name)(*arguments, **keywords)
    torch.manual_seed(2)
    found, was_served = counted(name, lambda: look_up(name)(*arguments, **keywords))
    assert was_served == is_served, (name, keywords)
    assert_alike(found, expected, f"{name} {keywords} masks")
    return found, expected


class Onlooker(TorchDispatchMode):
    def __torch_dispatch__(self, operator, types, arguments=(), keywords=None):
        return operator(*arguments, **(keywords or {}))


def with_originals(call):
    """The stand-ins hand over under a dispatch mode."""
    with Onlooker():
        return call()


def kinds_in(results):
    leaves = torch.utils._pytree.tree_leaves(results)
    return [(leaf.dtype, leaf.device, leaf.ndim) for leaf in leaves if torch.is_tensor(leaf)]


def keeps_types_under_autocast():
    for name in small_detectors.BUILDERS[LIBRARY]:
        detector = small(name)
        for is_training, step in (
            (False, lambda d=detector: d.detect(0.0)),
            (True, detector.losses),
        ):
            detector.model.train(is_training)
            with torch.autocast(DEVICE, torch.bfloat16), torch.no_grad():
                assert kinds_in(step()) == kinds_in(with_originals(step)), (name, is_training)


def trains_in_deterministic_mode_if_it_did():
    def trains(detector):
        try:
            detector.losses()["loss"].backward()
        except RuntimeError:
            return False
        return True

    torch.use_deterministic_algorithms(True)
    for name in small_detectors.BUILDERS[LIBRARY]:
        detector = small(name)
        detector.model.train()
        assert trains(detector) or not with_originals(lambda d=detector: trains(d)), name
    torch.use_deterministic_algorithms(False)


CHECKS += [keeps_types_under_autocast, trains_in_deterministic_mode_if_it_did]

RPN = "torchvision.models.detection.rpn:RegionProposalNetwork.forward"
BOX_HEAD = "torchvision.models.detection.roi_heads:RoIHeads.postprocess_detections"


@of("torchvision")
def scripts_and_traces_without_rtdet():
    for name in ("Mask R-CNN", "RetinaNet") if hasattr(torch.jit, "script") else ():
        model, images = small(name).model.eval().requires_grad_(False), [uniform(3, 96, 96)]
        getattr(model, "roi_heads", model).score_thresh = 0.005
        scripted = torch.jit.script(model)
        assert "rtdet" not in str(scripted.inlined_graph).replace(
            sys.modules["rtdet"].__path__[0], ""
        )
        with torch.no_grad():
            assert_alike(scripted(images)[1][0]["scores"], model(images)[0]["scores"], name)
            if DEVICE == "cuda":  # torchvision's own tracing makes host tensors
                continue
            traced = torch.jit.trace(lambda image, m=model: m([image])[0]["scores"], images[0])
            other = uniform(3, 96, 96)
            assert_alike(traced(other), model([other])[0]["scores"], name)


@of("torchvision")
def compiles():
    model, images = small("Faster R-CNN").model.eval(), [uniform(3, 96, 96)]
    model.roi_heads.score_thresh = 0.005
    with torch.no_grad():
        assert_alike(torch.compile(model, backend="eager")(images), model(images), "compiled")


@of("torchvision")
def keeps_the_gradient_of_detections():
    model, image = small("Mask R-CNN").model.eval(), uniform(3, 96, 96).requires_grad_()
    model.roi_heads.score_thresh = 0.005

    def gradient():
        found = model([image])[0]
        return torch.autograd.grad(
            sum(found[key].sum() for key in ("boxes", "scores", "masks")), image
        )

    assert_alike(gradient(), with_originals(gradient), "gradient")


@of("torchvision")
def leaves_overridden_helpers_their_say():
    model, images = small("Faster R-CNN").model.eval().requires_grad_(False), [uniform(3, 96, 96)]
    assert counted(RPN, lambda: model(images))[1]
    theirs = model.rpn.filter_proposals
    model.rpn.filter_proposals = lambda *given: [[each[0][:1]] for each in theirs(*given)]
    assert not counted(RPN, lambda: model(images))[1]
    del model.rpn.filter_proposals
    coder = type(model.roi_heads.box_coder)
    model.roi_heads.box_coder = type("Own", (coder,), {"decode": lambda *a: coder.decode(*a)})(
        (1, 1, 1, 1)
    )
    assert not counted(BOX_HEAD, lambda: model(images))[1]
    boxes = sys.modules["torchvision.ops.boxes"]
    clip, boxes.clip_boxes_to_image = boxes.clip_boxes_to_image, lambda given, _: given
    assert not counted(RPN, lambda: model(images))[1]
    boxes.clip_boxes_to_image = clip


@of("torchvision")
def looks_as_it_did():
    function = look_up(RPN)
    assert list(inspect.signature(function).parameters) == ["self", "images", "features", "targets"]
    assert "self.filter_proposals" in inspect.getsource(function)
    assert pickle.loads(pickle.dumps(function)) is function


@of("torchvision")
def normalises_with_frozen_statistics():
    name = "torchvision.ops.misc:FrozenBatchNorm2d.forward"
    norm = look_up(name.rpartition(".")[0])(300, eps=1e-3).to(DEVICE)
    for buffer in norm.buffers():
        buffer.uniform_(0.5, 2)
    for dtype in (torch.float32, torch.bfloat16):
        features = uniform(2, 300, 4, 5).to(dtype, memory_format=torch.channels_last)
        with torch.no_grad():
            found, expected = assert_as_original(name, norm, features)
        assert found.stride() == expected.stride()
        results = assert_as_original(name, norm, features.requires_grad_())
        assert torch.equal(*results)
        assert torch.equal(
            *(torch.autograd.grad(each.square().sum(), features)[0] for each in results)
        )
    assert "batch_norm" not in torch.fx.symbolic_trace(norm).code


@of("torchvision")
def takes_uneven_numbers_of_rois():
    heads = small("Faster R-CNN").model.roi_heads
    rois = [corners(7), corners(0), corners(3)]
    assert_as_original(BOX_HEAD, heads, 9 * uniform(10, 91), uniform(10, 364), rois, [(50, 70)] * 3)
    heads.score_thresh = 1e-3
    assert_as_original(
        BOX_HEAD,
        heads,
        uniform(400, 1200) ** 900 * 9,
        uniform(400, 4800),
        [corners(400)],
        [(50, 70)],
    )


@of("torchvision")
def samples_each_roi_equally_often():
    heads = small("Faster R-CNN").model.roi_heads
    heads.fg_bg_sampler.batch_size_per_image, draws = 8, 1500
    box = torch.tensor([[0.0, 0, 10, 10]], device=DEVICE)
    # Five positives, which the target itself joins, and twelve negatives. Each has its own x2.
    rois = box.repeat(17, 1)
    rois[:, 2] += torch.tensor([0.1, 0.2, 0.3, 0.4, 0.5, *range(50, 62)], device=DEVICE)
    targets = [{"boxes": box, "labels": torch.tensor([3], device=DEVICE)}] * draws
    chosen = torch.stack(heads.select_training_samples([rois] * draws, targets)[0])[..., 2]
    assert (chosen.sort().values.diff() > 0).all()
    shares = chosen.unique(return_counts=True)[1].cpu() / draws
    torch.testing.assert_close(shares, torch.tensor([2 / 6] * 6 + [6 / 12] * 12), atol=0.05, rtol=0)


@of("transformers")
def makes_the_loss_nan_where_the_matcher_would_raise():
    loss = importlib.import_module("transformers.loss.loss_rt_detr").RTDetrLoss(
        small("RT-DETR").model.config
    )
    for spoil in ("logits", "pred_boxes", "class_labels", "boxes"):
        given = {
            "logits": uniform(1, 9, 80),
            "pred_boxes": uniform(1, 9, 4),
            "boxes": uniform(2, 4),
        }
        given["class_labels"] = torch.tensor(
            [1, 80 if spoil == "class_labels" else 2], device=DEVICE
        )
        if spoil != "class_labels":
            given[spoil][..., 1, 2] = -1 if spoil == "boxes" else torch.nan
        leaf = given["logits"].requires_grad_()
        total = sum(loss.to(DEVICE)(given, [given]).values())
        assert total.isnan(), spoil
        assert torch.autograd.grad(total, leaf)[0].isnan().any(), spoil


@of("transformers")
def runs_a_matchers_hooks():
    detector, calls = small("Mask2Former"), []
    detector.model.criterion.matcher.register_forward_hook(lambda *_: calls.append(1))
    found = outcome_of(detector, 0.001)[1]
    assert len(calls) == 3
    detector.model.criterion.matcher._forward_hooks.clear()
    assert_alike(outcome_of(detector, 0.001)[1]["losses"], found["losses"], "hooked")


@of("transformers")
def gives_each_form_of_segmentation():
    import transformers

    outputs = types.SimpleNamespace(
        class_queries_logits=9 * uniform(2, 9, 4), masks_queries_logits=uniform(2, 9, 8, 8) - 0.8
    )
    name = "transformers.models.mask2former.image_processing_mask2former:"
    name += "Mask2FormerImageProcessor.post_process_instance_segmentation"
    for keywords in ({}, {"return_binary_maps": True}, {"target_sizes": [(5, 3), (500, 40)]}):
        found, _ = assert_as_original(
            name, transformers.Mask2FormerImageProcessor(), outputs, 0.2, **keywords
        )
        assert found[0]["segments_info"]


@of("transformers")
def matches_groups_of_queries():
    if importlib.util.find_spec("transformers.loss.loss_lw_detr"):
        matcher = importlib.import_module("transformers.loss.loss_lw_detr").LwDetrHungarianMatcher(
            2, 5, 2
        )
        outputs = {"logits": uniform(2, 12, 5), "pred_boxes": uniform(2, 12, 4)}
        targets = [
            {"boxes": uniform(n, 4), "class_labels": (5 * uniform(n)).long()} for n in (6, 2)
        ]
        assert_as_original(
            "transformers.loss.loss_lw_detr:LwDetrHungarianMatcher.forward",
            matcher,
            outputs,
            targets,
            3,
        )


@of("transformers")
def exports_attention_without_rtdet():
    module = importlib.import_module("transformers.models.deformable_detr.modeling_deformable_detr")
    attention = module.MultiScaleDeformableAttention()
    given = (
        uniform(1, 8, 2, 4),
        None,
        [(2, 3), (1, 2)],
        None,
        uniform(1, 5, 2, 2, 3, 2),
        uniform(1, 5, 2, 2, 3),
        64,
    )
    program = torch.export.export(attention, given)
    assert not [node for node in program.graph.nodes if "rtdet" in str(node.target)]
    assert_alike(program.module()(*given), attention(*given), "exported")
    assert_alike(
        torch.compile(attention, backend="eager", fullgraph=True)(*given),
        attention(*given),
        "compiled",
    )
    name = "transformers.models.rt_detr_v2.modeling_rt_detr_v2:multi_scale_deformable_attention_v2"
    points = given[4].flatten(3, 4), given[5].flatten(3)
    assert_as_original(name, given[0], given[2], *points, [2, 4], "discrete", is_served=False)


@of("ultralytics")
def takes_each_option_of_nms():
    rows = torch.cat([50 * uniform(3, 4, 400), uniform(3, 5, 400) ** 4, uniform(3, 2, 400)], 1)
    rows[1, 4:] = 0
    for keywords in (
        {"nc": 5},
        {"nc": 5, "multi_label": True, "max_nms": 50, "max_det": 30},
        {"agnostic": True, "return_idxs": True},
        {"classes": [1], "is_served": False},
        {"nc": 6, "rotated": True, "is_served": False},
    ):
        assert_as_original("ultralytics.utils.nms:non_max_suppression", rows, 0.3, 0.4, **keywords)
    assert_as_original("ultralytics.utils.nms:TorchNMS.nms", corners(90), uniform(90), 0.3)
    rotated = torch.cat([corners(90), 3 * uniform(90, 1)], 1)
    prob_iou = look_up("ultralytics.utils.nms:batch_probiou")
    assert_as_original(
        "ultralytics.utils.nms:TorchNMS.fast_nms", rotated, uniform(90), 0.6, iou_func=prob_iou
    )


@of("ultralytics")
def gives_each_iou_and_its_gradient():
    first, second = corners(9)[:, None].requires_grad_(), corners(4)
    for xywh in (False, True):
        for kind in ({}, {"GIoU": True}, {"DIoU": True}, {"GIoU": True, "CIoU": True}):
            results = assert_as_original(
                "ultralytics.utils.metrics:bbox_iou", first, second, xywh, **kind
            )
            assert_alike(
                *(torch.autograd.grad(each.square().sum(), first) for each in results), str(kind)
            )
    flat = torch.zeros(1, 4, device=DEVICE)
    assert_as_original(
        "ultralytics.utils.metrics:bbox_iou", flat, second, False, False, False, True
    )


@of("ultralytics")
def makes_masks():
    given = uniform(4, 20, 24) - 0.5, uniform(5, 4), corners(5), (80, 96)
    for upsample in (False, True):
        assert assert_as_original("ultralytics.utils.ops:process_mask", *given, upsample)[0].any()


@of("mmdet")
def pastes():
    name = "mmdet.models.roi_heads.mask_heads.fcn_mask_head:_do_paste_mask"
    masks, boxes = uniform(3, 1, 14, 14), corners(3)
    assert_as_original(name, masks, boxes, 70, 90, skip_empty=False)
    boxes[0, 2] = boxes[0, 0]
    assert_as_original(name, masks, boxes, 70, 90, skip_empty=False, is_served=False)


@of("rfdetr")
def matches_one_layer():
    matcher = importlib.import_module("rfdetr.models.matcher").HungarianMatcher(2, 5, 2)
    outputs = {"pred_logits": uniform(2, 12, 5), "pred_boxes": uniform(2, 12, 4)}
    targets = [{"boxes": uniform(n, 4), "labels": (5 * uniform(n)).long()} for n in (3, 2)]
    assert_as_original(
        "rfdetr.models.matcher:HungarianMatcher.forward", matcher, outputs, targets, 3
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.backends.cudnn.allow_tf32 = False
    rtdet.compat.install(only=[LIBRARY, "mmcv", "detectron2._C"])
    for check in CHECKS:
        torch.manual_seed(0)
        check()
    print(len(CHECKS), "hold")
