"""Small versions of each library's detectors, as builders that take a scene."""

import functools
import importlib
import os
import sys

import torch
from torch import nn

from support.build import ROOT

sys.path.insert(0, str(ROOT / "tools" / "benchmark"))
import detectors
from detectors import CLASSES, Detector


class Pyramid(nn.Module):
    out_channels = 32

    def __init__(self, first_stride):
        super().__init__()
        strides = [(3, first_stride), *[(32, 2)] * 4]
        self.steps = nn.ModuleList(nn.Conv2d(inputs, 32, step, step) for inputs, step in strides)

    def forward(self, images):
        levels = {}
        for level, step in enumerate(self.steps):
            images = 3 * step(images).tanh()
            levels[str(level)] = images
        return levels


def rcnn(kind, scene):
    """Its samples are so large that they take every anchor, which leaves nothing to chance."""
    faster = importlib.import_module("torchvision.models.detection.faster_rcnn")
    options = {
        f"rpn_{when}_nms_top_n_{mode}": count
        for when, count in (("pre", 60), ("post", 30))
        for mode in ("train", "test")
    }
    options.update(
        rpn_batch_size_per_image=99999, box_batch_size_per_image=999, box_detections_per_img=40
    )
    options["box_head"] = faster.TwoMLPHead(32 * 49, 1024)
    if kind == "MaskRCNN":
        options["mask_head"] = nn.Conv2d(32, 256, 1)
    return detectors.of_torchvision(kind, scene, Pyramid(4), **options)


def retinanet(scene):
    """Its own scores all but tie, and the IoUs of its unmoved anchors tie with the threshold."""
    detector = detectors.of_torchvision("RetinaNet", scene, Pyramid(4), topk_candidates=50)
    detector.model.head.classification_head.cls_logits.weight.data *= 30
    detector.model.head.regression_head.bbox_reg.weight.data *= 3000
    return detector


def resnet(*stages):
    import transformers

    return transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4, out_indices=list(stages)
    )


def shaken(detector):
    """Fresh layers that start at zero would put every sampling point on a pixel's edge."""
    with torch.no_grad():
        for parameter in detector.model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.05 * parameter.requires_grad)
    return detector


_TRANSFORMER = {
    "d_model": 32,
    "decoder_layers": 2,
    "decoder_ffn_dim": 32,
    "encoder_ffn_dim": 32,
    "num_queries": 12,
}


def rt_detr(kind, scene, **options):
    detector = shaken(detectors.of_detr(
        kind, "RTDetr", scene, backbone_config=resnet(2, 3, 4), encoder_in_channels=[16] * 3, encoder_hidden_dim=32,
        decoder_in_channels=[32] * 3, num_denoising=10, **_TRANSFORMER, **options,
    ))  # fmt: skip
    detectors.settle_norms(detector.model, scene.images)
    return detector


def detr(kind, scene, **options):
    sizes = {
        "encoder_layers": 1,
        "auxiliary_loss": True,
        "backbone_config": resnet(2, 3, 4),
        **_TRANSFORMER,
    }
    return shaken(detectors.of_detr(kind, kind, scene, **sizes, **_own_backbone(), **options))


def _own_backbone():
    import transformers

    is_old = transformers.__version__ < "5"
    return (
        {"use_timm_backbone": False, "backbone": None, "use_pretrained_backbone": False}
        if is_old
        else {}
    )


def mask2former(scene):
    return shaken(detectors.mask2former(
        scene, backbone_config=resnet(1, 2, 3, 4), feature_size=32, mask_feature_size=32, hidden_dim=32,
        encoder_feedforward_dim=32, dim_feedforward=32, encoder_layers=1, decoder_layers=3, num_queries=12,
        train_num_points=200,
    ))  # fmt: skip


def grounding_dino(scene):
    import transformers

    words = transformers.BertConfig(
        hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=32
    )
    config = transformers.GroundingDinoConfig(
        backbone_config=resnet(2, 3, 4), text_config=words.to_dict(), encoder_layers=1, auxiliary_loss=True,
        **_TRANSFORMER,
    )  # fmt: skip
    model = transformers.GroundingDinoForObjectDetection(config).to(scene.images.device)
    # Two phrases, each ended by a full stop.
    text = torch.tensor(
        [[101, 2000, 2001, 1012, 2002, 1012, 102]] * len(scene.images), device=scene.images.device
    )
    targets = [{"boxes": b, "class_labels": c % 2} for b, c in zip(scene.centred, scene.labels)]

    def losses():
        outputs = model(scene.images, text, labels=targets)
        return {"loss": outputs.loss, **outputs.loss_dict}

    def detect(_):
        outputs = model(scene.images, text)
        return [
            {"scores": s.sigmoid(), "boxes": b} for s, b in zip(outputs.logits, outputs.pred_boxes)
        ]

    return shaken(Detector(model, losses, detect, 12))


def yolo(config, scene):
    return detectors.yolo(scene, config, torch.float32)


def ultralytics_rt_detr(scene):
    from ultralytics.nn.tasks import RTDETRDetectionModel

    layers = [[-1, 1, "Conv", [16, 3, 2]] for _ in range(5)]
    head = [[[2, 3, 4], 1, "RTDETRDecoder", ["nc", 32, 12, 4, 4, 2, 32]]]
    model = RTDETRDetectionModel({"nc": CLASSES, "backbone": layers, "head": head}, verbose=False)
    model.nc, batch = CLASSES, detectors.yolo_batch(scene)
    model.to(scene.images.device)

    def detect(_):
        return [{"scores": rows} for rows in model(scene.images)[1][1][-1].sigmoid()]

    return shaken(Detector(model, lambda: {"loss": model(batch)[0]}, detect, 12))


def rf_detr(scene, config="RFDETRNanoConfig"):
    configs, lwdetr = (
        importlib.import_module(f"rfdetr.{name}") for name in ("config", "models.lwdetr")
    )
    device = str(scene.images.device)
    config = getattr(configs, config)(
        pretrain_weights=None, num_classes=CLASSES, num_queries=12, num_select=12, group_detr=2, device=device,
        out_feature_indexes=[1, 2], dec_layers=2,
    )  # fmt: skip
    training = configs.TrainConfig(dataset_dir=".", output_dir=".")
    model = lwdetr.build_model_from_config(config, training).to(device)
    criterion, process = lwdetr.build_criterion_from_config(config, training)
    targets = [{"boxes": b, "labels": c} for b, c in zip(scene.centred, scene.labels)]
    for target, masks in zip(targets, scene.masks() if config.segmentation_head else ()):
        target["masks"] = masks

    def losses():
        parts = criterion(model(scene.images, targets), targets)
        return {
            "loss": sum(parts[key] * w for key, w in criterion.weight_dict.items() if key in parts),
            **parts,
        }

    def detect(_):
        return process(
            model(scene.images), torch.tensor([scene.size] * len(targets), device=device)
        )

    return shaken(Detector(model, losses, detect, 12))


def _pixel_boxes(scene):
    return [corners * corners.new_tensor(scene.size[::-1] * 2) for corners in scene.corners]


def mmdet_mask_rcnn(scene):
    import mmdet
    from mmdet.registry import MODELS
    from mmdet.structures import DetDataSample
    from mmdet.structures.mask import BitmapMasks
    from mmengine import Config, init_default_scope
    from mmengine.structures import InstanceData

    config = Config.fromfile(
        f"{mmdet.__path__[0]}/.mim/configs/_base_/models/mask-rcnn_r50_fpn.py"
    ).model
    config.backbone.update(depth=18, base_channels=8, stem_channels=8, init_cfg=None)
    config.neck.update(in_channels=[8, 16, 32, 64], out_channels=16)
    config.rpn_head.update(in_channels=16, feat_channels=16)
    heads = config.roi_head
    heads.bbox_roi_extractor.out_channels = heads.mask_roi_extractor.out_channels = 16
    heads.bbox_head.update(in_channels=16, fc_out_channels=32)
    heads.mask_head.update(in_channels=16, conv_out_channels=16, num_convs=1)
    for proposals in (config.train_cfg.rpn_proposal, config.test_cfg.rpn):
        proposals.update(nms_pre=60, max_per_img=30)
    init_default_scope("mmdet")
    model, samples = MODELS.build(config).to(scene.images.device), []
    for boxes, labels, masks in zip(_pixel_boxes(scene), scene.labels, scene.masks()):
        shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), scene.size)
        samples.append(DetDataSample(metainfo={**shapes, "scale_factor": (1, 1)}))
        masks = BitmapMasks(masks.byte().cpu().numpy(), *scene.size)
        samples[-1].gt_instances = InstanceData(bboxes=boxes, labels=labels, masks=masks)

    def losses():
        total, parts = model.parse_losses(model(scene.images, samples, "loss"))
        return {**parts, "loss": total}

    def detect(threshold):
        model.roi_head.test_cfg.score_thr = threshold
        found = model(scene.images, [sample.new() for sample in samples], "predict")
        return [dict(sample.pred_instances.items()) for sample in found]

    return Detector(model, losses, detect, 10)


def detectron2_mask_rcnn(scene):
    from detectron2 import config, modeling, structures
    from detectron2.utils.events import EventStorage

    settings, stages = config.get_cfg(), '["res2","res3","res4","res5"]'
    settings.merge_from_list([f"MODEL.{word}" if at % 2 == 0 else word for at, word in enumerate(f"""
        DEVICE {scene.images.device} MASK_ON True BACKBONE.NAME build_resnet_fpn_backbone RESNETS.DEPTH 18
        RESNETS.RES2_OUT_CHANNELS 64 RESNETS.OUT_FEATURES {stages} FPN.IN_FEATURES {stages}
        FPN.OUT_CHANNELS 16 RPN.IN_FEATURES ["p2","p3"] RPN.BATCH_SIZE_PER_IMAGE 99999 RPN.PRE_NMS_TOPK_TRAIN 60
        RPN.PRE_NMS_TOPK_TEST 60 RPN.POST_NMS_TOPK_TRAIN 30 RPN.POST_NMS_TOPK_TEST 30 ROI_HEADS.NAME StandardROIHeads
        ROI_HEADS.IN_FEATURES ["p2","p3"] ROI_BOX_HEAD.NAME FastRCNNConvFCHead ROI_BOX_HEAD.NUM_FC 1
        ROI_BOX_HEAD.FC_DIM 32 ROI_MASK_HEAD.CONV_DIM 16 PIXEL_MEAN [0.5,0.5,0.5]""".split())])  # fmt: skip
    model, inputs = modeling.build_model(settings), []
    for image, boxes, labels, masks in zip(
        scene.images, _pixel_boxes(scene), scene.labels, scene.masks()
    ):
        fields = {
            "gt_boxes": structures.Boxes(boxes),
            "gt_classes": labels,
            "gt_masks": structures.BitMasks(masks),
        }
        inputs.append({"image": image, "instances": structures.Instances(scene.size, **fields)})

    def losses():
        with EventStorage():
            parts = model(inputs)
        return {"loss": sum(parts.values()), **parts}

    def detect(threshold):
        model.roi_heads.box_predictor.test_score_thresh = threshold
        fields = [each["instances"].get_fields() for each in model(inputs)]
        return [{**each, "pred_boxes": each["pred_boxes"].tensor} for each in fields]

    detectors.settle_norms(model, inputs)
    return Detector(model, losses, detect, 10)


partial = functools.partial
BUILDERS = {
    "torchvision": {
        "Faster R-CNN": partial(rcnn, "FasterRCNN"),
        "Mask R-CNN": partial(rcnn, "MaskRCNN"),
        "RetinaNet": retinanet,
    },
    "transformers": {
        "DETR": partial(detr, "Detr"),
        "Deformable DETR": partial(detr, "DeformableDetr"),
        "RT-DETR": partial(rt_detr, "RTDetr"),
        "RT-DETRv2": partial(rt_detr, "RTDetrV2"),
        "D-FINE": partial(rt_detr, "DFine", decoder_n_points=[3, 6, 3]),
        "Grounding DINO": grounding_dino,
        "Mask2Former": mask2former,
    },
    "ultralytics": {
        "YOLO11": partial(yolo, "yolo11n.yaml"),
        "YOLO26": partial(yolo, "yolo26n.yaml"),
        "RT-DETR": ultralytics_rt_detr,
    },
    "rfdetr": {
        "RF-DETR": rf_detr,
        "RF-DETR with masks": partial(rf_detr, config="RFDETRSegNanoConfig"),
    },
    "mmdet": {"Mask R-CNN": mmdet_mask_rcnn},
    "detectron2": {"Mask R-CNN": detectron2_mask_rcnn},
}
if os.environ.get("RTDET_TEST_OLD_LIBRARIES"):
    del BUILDERS["ultralytics"]["YOLO26"]
