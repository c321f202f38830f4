"""faster-rcnn.pytorch: `model._C` of its pytorch-1.0 branch, and the rest of its master branch."""

from __future__ import annotations

import functools
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

import rtdet
from rtdet._generated import entries
from rtdet._generated.constants import ROI_POOL_ROUNDED
from rtdet.compat import _boxes, _fingerprints, _regions
from rtdet.compat._bridge import Tensor, returning_1, run
from rtdet.compat._recorded import recorded_form
from rtdet.compat._state import LeftAloneError


def _roi_pool_backward(grad: Tensor, input: Tensor, *rest: Any) -> Tensor:
    return _regions.roi_pool_backward(grad, *rest)


def _nms_in_order(keep: Tensor, dets: Tensor, num_out: Tensor, threshold: float) -> None:
    tensors = (dets[:, :4], _boxes.equal_scores(dets), None, keep.view(-1), num_out)
    entries.nms(*tensors, iou_threshold=threshold, offset=1)


def _lattice_forward(height: int, width: int, scale: float, *tensors: Tensor) -> None:
    entries.roi_align_lattice_forward(*tensors, spatial_scale=scale)


def _lattice_backward(height: int, width: int, scale: float, *tensors: Tensor) -> None:
    entries.roi_align_lattice_backward(*tensors, spatial_scale=scale)


def _plane_starts(features: Tensor, rois: Tensor) -> Tensor:
    """The master branch's argmax counts from the start of the whole tensor."""
    _, channels, height, width = features.shape
    planes = rois[:, :1].long() * channels + torch.arange(channels, device=rois.device)
    return (planes * (height * width)).int()[:, :, None, None]


def _pool_forward(height: int, width: int, scale: float, *tensors: Tensor) -> None:
    features, rois, _, argmax = tensors
    entries.roi_pool_forward(*tensors, spatial_scale=scale, convention=ROI_POOL_ROUNDED)
    argmax.copy_(torch.where(argmax < 0, argmax, argmax + _plane_starts(features, rois)))


def _pool_forward_channels_last(height: int, width: int, scale: float, *tensors: Tensor) -> None:
    features, rois, output = tensors
    tensors = (features.permute(0, 3, 1, 2), rois, output, None)
    entries.roi_pool_forward(*tensors, spatial_scale=scale, convention=ROI_POOL_ROUNDED)


def _pool_backward(height: int, width: int, scale: float, *tensors: Tensor) -> None:
    grad, rois, grad_input, argmax = tensors
    in_plane = torch.where(argmax < 0, argmax, argmax - _plane_starts(grad_input, rois))
    entries.roi_pool_backward(
        grad, rois, in_plane, grad_input, spatial_scale=scale, convention=ROI_POOL_ROUNDED
    )


def _crop_backward(
    images: Tensor, grids: Tensor, grad_images: Tensor, grad_grids: Tensor | None, grad: Tensor
) -> None:
    """As in the original, the grids get no gradient."""
    entries.roi_crop_backward(grad, images, grids, grad_images)


def _permuted(adapter: Any, order: tuple[int, ...], *places: int) -> Any:
    """The host entries of the crop, whose tensors at `places` have their channels elsewhere."""

    def entry(*tensors: Tensor) -> None:
        adapter(*(t.permute(order) if at in places else t for at, t in enumerate(tensors)))

    return returning_1(entry)


# The features have a gradient, as in the originals.
_align = recorded_form(
    "RoIAlignFunction", "roi_align_lattice", functools.partial(run, "roi_align_lattice_backward")
)
_pool = recorded_form("RoIPoolFunction", "roi_pool", functools.partial(run, "roi_pool_backward"))
_crop = recorded_form(
    "RoICropFunction",
    "roi_crop",
    lambda *tensors: run("roi_crop_backward", *tensors, (True, False)),
)


# torch no longer calls the master branch's Functions, which keep their options in the instance.
class _Pooling:
    def __init__(self, height: int, width: int, spatial_scale: float) -> None:
        self.options = int(height), int(width), float(spatial_scale)


class RoIAlignFunction(_Pooling):
    def __call__(self, features: Tensor, rois: Tensor) -> Tensor:
        return _align(features, rois, *self.options)


class RoIPoolFunction(_Pooling):
    def __call__(self, features: Tensor, rois: Tensor) -> Tensor:
        return _pool(features, rois, *self.options, ROI_POOL_ROUNDED)[0]


class RoICropFunction:
    def __call__(self, features: Tensor, grid: Tensor) -> Tensor:
        return _crop(features, grid)


_FUNCTIONS = {
    "roi_align": RoIAlignFunction,
    "roi_crop": RoICropFunction,
    "roi_pool": RoIPoolFunction,
}


def replace_function(module: ModuleType) -> None:
    ours = _FUNCTIONS[module.__name__.rpartition(".")[2]]
    methods = ["forward", "backward"] + ["__init__"] * issubclass(ours, _Pooling)
    _fingerprints.recognise(*(f"{module.__name__}:{ours.__name__}.{name}" for name in methods))
    setattr(module, ours.__name__, ours)


def keep_crop_geometry(net_utils: ModuleType) -> None:
    """torch 1.3 changed the default of align_corners, which would shrink every crop."""
    functional = torch.nn.functional
    if vars(net_utils).get("F") is not functional:
        raise LeftAloneError("it does not use torch.nn.functional as F")
    as_before = {
        name: functools.partial(getattr(functional, name), align_corners=True)
        for name in ("affine_grid", "grid_sample")
    }
    vars(net_utils)["F"] = SimpleNamespace(**{**vars(functional), **as_before})


EXTENSION = {
    "nms": _boxes.ascending_nms,
    "roi_align_forward": _regions.roi_align_forward,
    "roi_align_backward": _regions.roi_align_backward,
    "roi_pool_forward": _regions.roi_pool_forward,
    "roi_pool_backward": _roi_pool_backward,
}
NMS = {"nms_cuda": returning_1(_nms_in_order)}
ROI_ALIGN = {
    "roi_align_forward": returning_1(_lattice_forward),
    "roi_align_forward_cuda": returning_1(_lattice_forward),
    "roi_align_backward": returning_1(_lattice_backward),
    "roi_align_backward_cuda": returning_1(_lattice_backward),
}
ROI_POOL = {
    "roi_pooling_forward": returning_1(_pool_forward_channels_last),
    "roi_pooling_forward_cuda": returning_1(_pool_forward),
    "roi_pooling_backward_cuda": returning_1(_pool_backward),
}
ROI_CROP = {
    "BilinearSamplerBHWD_updateOutput_cuda": returning_1(entries.roi_crop_forward),
    "BilinearSamplerBHWD_updateGradInput_cuda": returning_1(_crop_backward),
    "BilinearSamplerBHWD_updateOutput": _permuted(entries.roi_crop_forward, (0, 3, 1, 2), 0, 2),
    "BilinearSamplerBHWD_updateGradInput": _permuted(_crop_backward, (0, 3, 1, 2), 0, 2, 4),
    "BilinearSamplerBCHW_updateOutput": _permuted(entries.roi_crop_forward, (0, 2, 3, 1), 1),
    "BilinearSamplerBCHW_updateGradInput": _permuted(_crop_backward, (0, 2, 3, 1), 1),
}
CYTHON_BBOX = {"bbox_overlaps": functools.partial(rtdet.box_iou, offset=1)}
