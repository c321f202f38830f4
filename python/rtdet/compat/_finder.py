"""The import hook, and the table of every module that it acts on."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, Sequence

# Modules that are replaced. Each value names a file of this package, and a dict of attributes in it.
STAND_INS = {
    "MultiScaleDeformableAttention": "_deformable_detr.ATTENTION",
    "detectron2._C": "_detectron2.EXTENSION",
    "detectron2.evaluation.fast_eval_api": "_detectron2.FAST_EVALUATION",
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
    "model.roi_align.functions.roi_align": "_faster_rcnn.ROI_ALIGN_FUNCTION",
    "model.roi_crop._ext.roi_crop": "_faster_rcnn.ROI_CROP",
    "model.roi_crop.functions.roi_crop": "_faster_rcnn.ROI_CROP_FUNCTION",
    "model.roi_pooling._ext.roi_pooling": "_faster_rcnn.ROI_POOL",
    "model.roi_pooling.functions.roi_pool": "_faster_rcnn.ROI_POOL_FUNCTION",
    "model.utils.cython_bbox": "_faster_rcnn.CYTHON_BBOX",
}
# Functions that are called with a module, once it has been imported or replaced.
AMENDMENTS = {
    "detectron2._C": "_detectron2.register_operators",
    "detectron2.evaluation.fast_eval_api": "_detectron2.use_pycocotools",
    "model.utils.net_utils": "_faster_rcnn.keep_crop_geometry",
    "torchvision": "_torchvision.take_over",
}


def _resolve(reference: str) -> tuple[ModuleType, Any]:
    file, _, attribute = reference.partition(".")
    module = importlib.import_module(f"rtdet.compat.{file}")
    return module, getattr(module, attribute)


def _is_meant(name: str, path: Sequence[str] | None) -> bool:
    """Some of the names are used by other projects too."""
    if name == "mmdet.version":
        return PathFinder.find_spec(name, path) is None
    if name.startswith("model."):
        folders = getattr(sys.modules.get("model"), "__path__", ())
        return any(os.path.isdir(os.path.join(folder, "rpn")) for folder in folders)
    return True


def _take_over(name: str, module: ModuleType) -> None:
    if name in STAND_INS:
        file, attributes = _resolve(STAND_INS[name])
        vars(module).update(attributes, __file__=file.__file__)
    if name in AMENDMENTS:
        _resolve(AMENDMENTS[name])[1](module)


class _Loader:
    """Runs the module's own loader, if it keeps one, and then takes the module over."""

    def __init__(self, original: Any = None) -> None:
        self.original = original

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("original"), name)

    def create_module(self, spec: ModuleSpec) -> Any:
        return self.original and self.original.create_module(spec)

    def exec_module(self, module: Any) -> None:
        if self.original:
            module.__loader__ = module.__spec__.loader = self.original
            self.original.exec_module(module)
        _take_over(module.__name__, module)


def _find_built_mask_module(path: Sequence[str] | None) -> ModuleSpec | None:
    """faster-rcnn.pytorch has an unbuilt copy of pycocotools, which hides the installed one."""
    installed = [os.path.join(folder, "pycocotools") for folder in sys.path]
    if PathFinder.find_spec("pycocotools._mask", path):
        return None
    return PathFinder.find_spec("pycocotools._mask", installed)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name == "pycocotools._mask":
            return _find_built_mask_module(path)
        if not (name in STAND_INS or name in AMENDMENTS) or not _is_meant(name, path):
            return None
        loader: Any = _Loader()
        if name in STAND_INS:
            return ModuleSpec(name, loader, origin=__file__)
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec:
                loader.original, spec.loader = spec.loader, loader
                return spec if loader.original else None
        return None


_FINDER = _Finder()


def install() -> None:
    if _FINDER in sys.meta_path:
        return
    sys.meta_path.insert(0, _FINDER)
    # Callers keep a module rather than its functions, so one that is loaded can be filled in place.
    for name in {**STAND_INS, **AMENDMENTS}:
        if sys.modules.get(name) and name != "mmdet.version" and _is_meant(name, None):
            _take_over(name, sys.modules[name])
