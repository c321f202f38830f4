"""Every stand-in, by the name that users see, and how they choose among them."""

from __future__ import annotations

from typing import Iterable

from rtdet.compat._routine_catalog import ROUTINES

# Modules that a build would make. Each value names a file of this package, and a dict of entries in it.
EXTENSIONS = {
    "MultiScaleDeformableAttention": "_deformable_detr.ATTENTION",
    "detectron2._C": "_detectron2.EXTENSION",
    "dyhead._C": "_dyhead.EXTENSION",
    "groundingdino._C": "_deformable_detr.ATTENTION",
    "mmcv._ext": "_mmcv.EXTENSION",
    "mmdet.ops.dcn.deform_conv_cuda": "_solo.DEFORM_CONV",
    "mmdet.ops.dcn.deform_pool_cuda": "_solo.DEFORM_POOL",
    "mmdet.ops.masked_conv.masked_conv2d_cuda": "_solo.MASKED_CONV",
    "mmdet.ops.nms.nms_cpu": "_solo.NMS",
    "mmdet.ops.nms.nms_cuda": "_solo.NMS",
    "mmdet.ops.nms.soft_nms_cpu": "_solo.SOFT_NMS",
    "mmdet.ops.roi_align.roi_align_cuda": "_solo.ROI_ALIGN",
    "mmdet.ops.roi_pool.roi_pool_cuda": "_solo.ROI_POOL",
    "mmdet.ops.sigmoid_focal_loss.sigmoid_focal_loss_cuda": "_solo.FOCAL_LOSS",
    "mmdet.ops.utils.compiling_info": "_solo.COMPILING_INFO",
    "mmdet.version": "_solo.VERSION",
    "model._C": "_faster_rcnn.EXTENSION",
    "model.nms._ext.nms": "_faster_rcnn.NMS",
    "model.roi_align._ext.roi_align": "_faster_rcnn.ROI_ALIGN",
    "model.roi_crop._ext.roi_crop": "_faster_rcnn.ROI_CROP",
    "model.roi_pooling._ext.roi_pooling": "_faster_rcnn.ROI_POOL",
    "model.utils.cython_bbox": "_faster_rcnn.CYTHON_BBOX",
}
# Functions that are called with a module, once it has been imported or replaced.
AMENDMENTS = {
    "detectron2._C": "_detectron2.register_operators",
    "detectron2.evaluation.fast_eval_api": "_detectron2.use_pycocotools",
    "model.roi_align.functions.roi_align": "_faster_rcnn.replace_function",
    "model.roi_crop.functions.roi_crop": "_faster_rcnn.replace_function",
    "model.roi_pooling.functions.roi_pool": "_faster_rcnn.replace_function",
    "model.utils.net_utils": "_faster_rcnn.keep_crop_geometry",
    "torchvision.extension": "_torchvision_extension.provide",
    "torchvision": "_torchvision.take_over",
}
MASK_MODULE = "pycocotools._mask"
_TORCHVISION_OPS = (
    "nms",
    "batched_nms",
    "box_iou",
    "roi_align",
    "roi_align._roi_align",
    "MultiScaleRoIAlign",
    "roi_pool",
    "deform_conv2d",
)
# Each stand-in, and the module whose import puts it in place.
TRIGGERS = dict(
    sorted(
        [(name, name) for name in {*EXTENSIONS, *AMENDMENTS, MASK_MODULE} - {"torchvision"}]
        + [(f"torchvision.ops.{name}", "torchvision") for name in _TORCHVISION_OPS]
        + [(f"{module}.{name}", module) for module, names in ROUTINES.items() for name in names]
    )
)
_LIBRARIES_OF_PACKAGES = {
    "MultiScaleDeformableAttention": "deformable-detr",
    "mmdet": "solo",
    "model": "faster-rcnn",
    "pycocotools": "faster-rcnn",
}


def library_of(name: str) -> str:
    package = name.partition(".")[0]
    is_todays_mmdet = name.startswith("mmdet.models.")
    return package if is_todays_mmdet else _LIBRARIES_OF_PACKAGES.get(package, package)


def named(argument: str, words: str | Iterable[str]) -> set[str]:
    text = words if isinstance(words, str) else ",".join(words)
    names: set[str] = set()
    for word in text.replace(",", " ").replace(";", " ").split():
        found = {
            name
            for name in TRIGGERS
            if word.lower() == library_of(name) or f"{name}.".lower().startswith(f"{word}.".lower())
        }
        if not found:
            libraries = ", ".join(sorted(set(map(library_of, TRIGGERS))))
            raise ValueError(
                f"{argument} has {word!r}, but must list libraries ({libraries}) or stand-ins, "
                "such as torchvision.ops.nms"
            )
        names |= found
    return names


def select(only: str | Iterable[str] | None, exclude: str | Iterable[str] | None) -> set[str]:
    """A word is a library, a stand-in, or the first parts of some stand-ins' names."""
    chosen = set(TRIGGERS) if only is None else named("only", only)
    return chosen - named("exclude", exclude or ())
