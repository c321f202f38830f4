"""The Python functions that have stand-ins, each with its routine in _routines."""

from __future__ import annotations

_WITH_AN_ATTENTION_MODULE = """deformable_detr grounding_dino lw_detr mm_grounding_dino omdet_turbo
    pp_doclayout_v2 pp_doclayout_v3 rf_detr rt_detr"""


def _modeling(models: str, functions: dict[str, str]) -> dict[str, dict[str, str]]:
    return {f"transformers.models.{name}.modeling_{name}": functions for name in models.split()}


def _processing(model: str, function: str, routine: str) -> dict[str, dict[str, str]]:
    return {f"transformers.models.{model}.image_processing_{model}": {function: routine}}


# By module. A stand-in is put in place when its module has been imported.
ROUTINES = {
    "detectron2.layers.mask_ops": {"paste_masks_in_image": "detectron2.paste_masks"},
    "detectron2.modeling.proposal_generator.rpn": {
        "RPN.label_and_sample_anchors": "detectron2.label_anchors",
        "RPN.predict_proposals": "detectron2.propose",
    },
    "mmdet.models.dense_heads.rpn_head": {"RPNHead._predict_by_feat_single": "mmdet.propose"},
    "mmdet.models.roi_heads.mask_heads.fcn_mask_head": {"_do_paste_mask": "mmdet.paste_masks"},
    "mmdet.models.task_modules.assigners.max_iou_assigner": {
        "MaxIoUAssigner.assign": "mmdet.assign"
    },
    "rfdetr.models.matcher": {
        "HungarianMatcher._match_many": "matchers.of_rfdetrs_layers",
        "HungarianMatcher.forward": "matchers.of_rfdetr",
    },
    "rfdetr.models.ops.functions.ms_deform_attn_func": {
        "ms_deform_attn_core_pytorch": "attention.of_rfdetr"
    },
    "rfdetr.models.postprocess": {"PostProcess._postprocess_masks": "detr_results.masks_of_rfdetr"},
    "torchvision.models.detection.anchor_utils": {
        "AnchorGenerator.forward": "torchvision_images.anchors"
    },
    "torchvision.models.detection.retinanet": {
        "RetinaNet.compute_loss": "torchvision_retinanet.losses",
        "RetinaNet.postprocess_detections": "torchvision_retinanet.detect",
        "RetinaNetClassificationHead.compute_loss": "torchvision_retinanet.class_loss",
        "RetinaNetRegressionHead.compute_loss": "torchvision_retinanet.box_loss",
    },
    "torchvision.models.detection.roi_heads": {
        "RoIHeads.postprocess_detections": "torchvision_rcnn.detect",
        "RoIHeads.select_training_samples": "torchvision_rcnn.sample_rois",
        "fastrcnn_loss": "torchvision_rcnn.box_head_losses",
        "paste_masks_in_image": "torchvision_images.paste_masks",
    },
    "torchvision.models.detection.rpn": {
        "RegionProposalNetwork.forward": "torchvision_rcnn.propose"
    },
    "torchvision.models.detection.transform": {
        "GeneralizedRCNNTransform.normalize": "torchvision_images.normalize",
        "resize_boxes": "torchvision_images.resize_boxes",
    },
    "torchvision.ops.misc": {"FrozenBatchNorm2d.forward": "torchvision_images.frozen_norm"},
    "transformers.loss.loss_deformable_detr": {
        "DeformableDetrHungarianMatcher.forward": "matchers.of_deformable_detr",
        "DeformableDetrImageLoss.forward": "set_losses.of_deformable_detr",
    },
    "transformers.loss.loss_for_object_detection": {
        "HungarianMatcher.forward": "matchers.of_detr",
        "generalized_box_iou": "set_losses.generalized_box_iou",
    },
    "transformers.loss.loss_grounding_dino": {
        "GroundingDinoHungarianMatcher.forward": "matchers.of_grounding_dino"
    },
    "transformers.loss.loss_lw_detr": {"LwDetrHungarianMatcher.forward": "matchers.of_lw_detr"},
    "transformers.loss.loss_rt_detr": {
        "RTDetrHungarianMatcher.forward": "matchers.of_rt_detr",
        "RTDetrLoss.forward": "set_losses.of_rt_detr",
    },
    **_modeling(
        _WITH_AN_ATTENTION_MODULE, {"MultiScaleDeformableAttention.forward": "attention.of_module"}
    ),
    **_modeling(
        "d_fine deimv2 rt_detr_v2",
        {"multi_scale_deformable_attention_v2": "attention.with_listed_points"},
    ),
    **_modeling("oneformer", {"multi_scale_deformable_attention": "attention.of_function"}),
    **_modeling(
        "mask2former",
        {
            "Mask2FormerHungarianMatcher.forward": "mask2former.match",
            "Mask2FormerLoss.forward": "mask2former.loss",
            "multi_scale_deformable_attention": "attention.of_function",
        },
    ),
    **_processing(
        "deformable_detr",
        "DeformableDetrImageProcessor.post_process_object_detection",
        "detr_results.of_deformable_detr",
    ),
    **_processing(
        "mask2former",
        "Mask2FormerImageProcessor.post_process_instance_segmentation",
        "mask2former.instances",
    ),
    **_processing(
        "rt_detr", "RTDetrImageProcessor.post_process_object_detection", "detr_results.of_rt_detr"
    ),
    "ultralytics.models.utils.ops": {"HungarianMatcher.forward": "matchers.of_ultralytics"},
    "ultralytics.nn.modules.utils": {
        "multi_scale_deformable_attn_pytorch": "attention.of_function"
    },
    "ultralytics.utils.loss": {
        "v8DetectionLoss.get_assigned_targets_and_loss": "yolo_loss.losses",
        "v8DetectionLoss.preprocess": "yolo_loss.pad_targets",
    },
    "ultralytics.utils.metrics": {"bbox_iou": "yolo.paired_iou"},
    "ultralytics.utils.nms": {
        "TorchNMS.fast_nms": "yolo.fast_nms",
        "TorchNMS.nms": "yolo.nms",
        "non_max_suppression": "yolo.detect",
    },
    "ultralytics.utils.ops": {"process_mask": "yolo.masks"},
    "ultralytics.utils.tal": {
        "TaskAlignedAssigner._forward": "yolo.assign",
        "make_anchors": "yolo.anchors",
    },
}
