"""Every stand-in, by the name that users see, and how they choose among them."""

from __future__ import annotations

from typing import Iterable

from rtdet.compat._routine_catalog import ROUTINES

# Modules that a build would make. Each value names a file of this package, and a dict of entries in it.
EXTENSIONS = {
    "DCNv2._ext": "_dcn_v2.IN_ITS_FOLDER",
    "DCNv3": "_dcn_v3.V3",
    "DCNv4.ext": "_dcn_v3.V4",
    "MultiScaleDeformableAttention": "_deformable_detr.ATTENTION",
    "_ext": "_dcn_v2.EXTENSION",
    "_prroi_pooling": "_prroi_pool.EXTENSION",
    "adet._C": "_adet.EXTENSION",
    "bev_pool_ext": "_bev_pool.V1",
    "bev_pool_v2_ext": "_bev_pool.V2",
    "bevfusion.ops.voxel.voxel_layer": "_mmdet3d.BEVFUSIONS_VOXELS",
    "cc_torch": "_sam.CC_TORCH",
    "clrnet.ops.nms_impl": "_lanes.EXTENSION",
    "deform_conv_cpu": "_deform_conv.CPU",
    "deform_conv_cuda": "_deform_conv.CUDA",
    "deform_pool_cpu": "_deform_pool.CPU",
    "deform_pool_cuda": "_deform_pool.CUDA",
    "deformable_aggregation_ext": "_sparse4d.EXTENSION",
    "detectron2._C": "_detectron2.EXTENSION",
    "detrex._C": "_dcn_v3.DETREX",
    "dyhead._C": "_dyhead.EXTENSION",
    "external.nms": "_centernet.NMS",
    "groundingdino._C": "_deformable_detr.ATTENTION",
    "iou3d_nms_cuda": "_pcdet.BOXES",
    "lanedet.ops.nms_impl": "_lanes.EXTENSION",
    "maskrcnn_benchmark._C": "_maskrcnn_benchmark.EXTENSION",
    "mmcv._ext": "_mmcv.EXTENSION",
    "mmdet.ops.dcn.deform_conv_cuda": "_deform_conv.CUDA",
    "mmdet.ops.dcn.deform_pool_cuda": "_deform_pool.CUDA",
    "mmdet.ops.masked_conv.masked_conv2d_cuda": "_solo.MASKED_CONV",
    "mmdet.ops.nms.nms_cpu": "_solo.NMS",
    "mmdet.ops.nms.nms_cuda": "_solo.NMS",
    "mmdet.ops.nms.soft_nms_cpu": "_solo.SOFT_NMS",
    "mmdet.ops.roi_align.roi_align_cuda": "_solo.ROI_ALIGN",
    "mmdet.ops.roi_pool.roi_pool_cuda": "_solo.ROI_POOL",
    "mmdet.ops.sigmoid_focal_loss.sigmoid_focal_loss_cuda": "_solo.FOCAL_LOSS",
    "mmdet.ops.utils.compiling_info": "_solo.COMPILING_INFO",
    "mmdet.version": "_solo.VERSION",
    "mmdet3d.ops.ball_query.ball_query_ext": "_mmdet3d.BALL_QUERY",
    "mmdet3d.ops.feature_decorator.feature_decorator_ext": "_mmdet3d.NO_ENTRIES",
    "mmdet3d.ops.furthest_point_sample.furthest_point_sample_ext": "_mmdet3d.SAMPLING",
    "mmdet3d.ops.gather_points.gather_points_ext": "_mmdet3d.GATHERING",
    "mmdet3d.ops.group_points.group_points_ext": "_mmdet3d.GROUPING",
    "mmdet3d.ops.interpolate.interpolate_ext": "_mmdet3d.INTERPOLATION",
    "mmdet3d.ops.iou3d.iou3d_cuda": "_mmdet3d.BOXES",
    "mmdet3d.ops.knn.knn_ext": "_mmdet3d.NEIGHBOURS",
    "mmdet3d.ops.paconv.assign_score_withk_ext": "_mmdet3d.PACONV",
    "mmdet3d.ops.roiaware_pool3d.roiaware_pool3d_ext": "_mmdet3d.POINTS_IN_BOXES",
    "mmdet3d.ops.spconv.sparse_conv_ext": "_mmdet3d.NO_ENTRIES",
    "mmdet3d.ops.voxel.voxel_layer": "_mmdet3d.VOXELS",
    "model._C": "_faster_rcnn.EXTENSION",
    "model.nms._ext.nms": "_faster_rcnn.NMS",
    "model.roi_align._ext.roi_align": "_faster_rcnn.ROI_ALIGN",
    "model.roi_crop._ext.roi_crop": "_faster_rcnn.ROI_CROP",
    "model.roi_pooling._ext.roi_pooling": "_faster_rcnn.ROI_POOL",
    "model.utils.cython_bbox": "_faster_rcnn.CYTHON_BBOX",
    "pcdet.ops.ingroup_inds.ingroup_inds_cuda": "_pcdet.RANKS",
    "pcdet.ops.pointnet2.pointnet2_batch.pointnet2_batch_cuda": "_pcdet.BATCHES",
    "pcdet.ops.pointnet2.pointnet2_stack.pointnet2_stack_cuda": "_pcdet.STACKS",
    "pcdet.ops.roiaware_pool3d.roiaware_pool3d_cuda": "_pcdet.POINTS_IN_BOXES",
    "pcdet.ops.roipoint_pool3d.roipoint_pool3d_cuda": "_pcdet.POINT_POOL",
    "pcdet.version": "_pcdet.VERSION",
    "pointnet2._ext": "_pointnet2.EXTENSION",
    "pointnet2_ops._ext": "_pointnet2.EXTENSION",
    "poly_nms_gpu.poly_nms": "_dota.POLY_NMS",
    "poly_nms_gpu.poly_overlaps": "_dota.POLY_OVERLAPS",
    "polyiou": "_dota.POLYIOU",
    "sam2._C": "_sam.SAM_2",
    "utils.nms_rotated.nms_rotated_ext": "_dota.YOLOV5_OBB",
}
# Functions that are called with a module, once it has been imported or replaced.
AMENDMENTS = {
    "DCNv2.dcn_v2_func": "_dcn_v2.replace_functions",
    "DCNv3": "_dcn_v3.declare_version",
    "detectron2._C": "_detectron2.register_operators",
    "detectron2.evaluation.fast_eval_api": "_detectron2.use_pycocotools",
    "model.roi_align.functions.roi_align": "_faster_rcnn.replace_function",
    "model.roi_crop.functions.roi_crop": "_faster_rcnn.replace_function",
    "model.roi_pooling.functions.roi_pool": "_faster_rcnn.replace_function",
    "model.utils.net_utils": "_faster_rcnn.keep_crop_geometry",
    "prroi_pool.functional": "_prroi_pool.provide",
    "torchvision.extension": "_torchvision_extension.provide",
    "torchvision": "_torchvision.take_over",
}
# Contexts in which a module is imported, and the extension whose stand-in makes that safe.
SURROUNDINGS = dict.fromkeys(
    ("DCNv4.functions.flash_deform_attn_func", "mmdet_custom.models.dense_heads.msda"),
    ("_dcn_v3.on_a_known_gpu", "DCNv4.ext"),
)
# These get copied into other projects, so they stand for every module whose name ends so.
UNDER_ANY_PARENT = {
    "DCNv2._ext",
    "DCNv2.dcn_v2_func",
    "bev_pool_ext",
    "bev_pool_v2_ext",
    "bevfusion.ops.voxel.voxel_layer",
    "deform_conv_cpu",
    "deform_conv_cuda",
    "deform_pool_cpu",
    "deform_pool_cuda",
    "deformable_aggregation_ext",
    "external.nms",
    "iou3d_nms_cuda",
    "poly_nms_gpu.poly_nms",
    "poly_nms_gpu.poly_overlaps",
    "polyiou",
    "prroi_pool.functional",
    "utils.nms_rotated.nms_rotated_ext",
}
_ENDINGS = tuple(f".{name}" for name in UNDER_ANY_PARENT)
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
    **dict.fromkeys(("DCNv2", "_ext"), "dcnv2"),
    **dict.fromkeys(
        ("deform_conv_cpu", "deform_conv_cuda", "deform_pool_cpu", "deform_pool_cuda"), "dcn"
    ),
    **dict.fromkeys(("poly_nms_gpu", "polyiou"), "dota"),
    **dict.fromkeys(("_prroi_pooling", "prroi_pool"), "prroi-pool"),
    **dict.fromkeys(("pointnet2", "pointnet2_ops"), "pointnet2"),
    "DCNv3": "dcnv3",
    "DCNv4": "dcnv4",
    "bev_pool_ext": "bevfusion",
    "bev_pool_v2_ext": "bevdet",
    "deformable_aggregation_ext": "sparse4d",
    "iou3d_nms_cuda": "pcdet",
    "external": "centernet",
    "maskrcnn_benchmark": "maskrcnn-benchmark",
    "utils": "yolov5-obb",
    "MultiScaleDeformableAttention": "deformable-detr",
    "mmdet": "solo",
    "model": "faster-rcnn",
    "pycocotools": "faster-rcnn",
}


def stand_in_for(module: str) -> str | None:
    if module in EXTENSIONS or module in AMENDMENTS or module in ROUTINES:
        return module
    if module.endswith(_ENDINGS):
        return next(name for name in UNDER_ANY_PARENT if module.endswith(f".{name}"))
    return None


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
