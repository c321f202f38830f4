"""DCNv2's `_ext`, as in FairMOT and YOLACT++, and the older copy that CenterNet has."""

from __future__ import annotations

from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from rtdet.compat import _deform_conv, _deform_pool, _fingerprints
from rtdet.compat._bridge import Tensor, run
from rtdet.compat._recorded import recorded_form


def _as_form_takes(
    input: Tensor, weight: Tensor, bias: Tensor, offset: Tensor, mask: Tensor, *sizes: int
) -> tuple[Any, ...]:
    kernel_h, kernel_w, *geometry, offset_groups = sizes
    if weight.shape[2:] != (kernel_h, kernel_w):
        raise ValueError(f"dcn_v2: weight has shape {list(weight.shape)}, for another kernel")
    _deform_conv.expect_groups(input, offset, weight, 1, offset_groups)
    return input, offset, weight, bias, mask, geometry, True


def _forward(*arguments: Any) -> Tensor:
    return run("deform_conv2d", *_as_form_takes(*arguments))


def _backward(*arguments: Any) -> list[Tensor]:
    given = _as_form_takes(*arguments[:5], *arguments[6:])
    input, offset, weight, bias, mask = run(
        "deform_conv2d_backward", arguments[5], *given, [True] * 5
    )
    return [input, offset, mask, weight, bias]


def _pool_forward(input: Tensor, rois: Tensor, trans: Tensor, *settings: Any) -> tuple[Any, Any]:
    channels, _, size = settings[2:5]
    output, count = (input.new_empty(len(rois), channels, size, size) for _ in range(2))
    _deform_pool.forward(input, rois, trans, output, count, *settings)
    return output, count


def _pool_backward(
    grad: Tensor, input: Tensor, rois: Tensor, trans: Tensor, count: Tensor, *settings: Any
) -> tuple[Tensor, Tensor]:
    gradients = torch.empty_like(input), torch.zeros_like(trans)
    _deform_pool.backward(grad, input, rois, trans, count, *gradients, *settings)
    return gradients


def _pull_convolution(grad: Tensor, *kept: Any) -> Any:
    return run("deform_conv2d_backward", grad, *kept, [True] * 5)


def _pull_pooling(grad: Tensor, *kept: Any) -> Any:
    return run("deform_roi_pool_backward", grad, *kept, [True, kept[1] is not None])


_convolve = recorded_form("DCNv2Function", "deform_conv2d", _pull_convolution)
_pool = recorded_form("DCNv2PoolingFunction", "deform_roi_pool", _pull_pooling)


# torch no longer calls CenterNet's Functions, which keep their options in the instance.
class DCNv2Function:
    def __init__(
        self, stride: int, padding: int, dilation: int = 1, deformable_groups: int = 1
    ) -> None:
        self.sizes = stride, stride, padding, padding, dilation, dilation, deformable_groups

    def __call__(
        self, input: Tensor, offset: Tensor, mask: Tensor, weight: Tensor, bias: Tensor
    ) -> Tensor:
        sizes = (*weight.shape[2:], *self.sizes)
        return _convolve(*_as_form_takes(input, weight, bias, offset, mask, *sizes))


class DCNv2PoolingFunction:
    def __init__(
        self, spatial_scale: float, pooled_size: int, output_dim: int, no_trans: bool,
        group_size: int = 1, part_size: int | None = None, sample_per_part: int = 4,
        trans_std: float = 0.0,
    ) -> None:  # fmt: skip
        self.no_trans, self.channels = no_trans, output_dim * group_size**2
        self.options = (
            pooled_size,
            pooled_size,
            spatial_scale,
            trans_std,
            group_size,
            sample_per_part,
        )

    def __call__(self, data: Tensor, rois: Tensor, offset: Tensor) -> Tensor:
        offset = None if self.no_trans else offset[: len(rois)]
        return _pool(data[:, : self.channels], offset, rois, *self.options)


def replace_functions(module: ModuleType) -> None:
    ours = DCNv2Function, DCNv2PoolingFunction
    methods = [f"{c.__name__}.{m}" for c in ours for m in ("__init__", "forward", "backward")]
    _fingerprints.recognise(*(f"{module.__name__}:{name}" for name in methods), package="DCNv2")
    vars(module).update({each.__name__: each for each in ours})


EXTENSION = {
    "dcn_v2_forward": _forward,
    "dcn_v2_backward": _backward,
    "dcn_v2_psroi_pooling_forward": _pool_forward,
    "dcn_v2_psroi_pooling_backward": _pool_backward,
}
# CenterNet's copy imports `dcn_v2` from it, for the Functions that are replaced.
IN_ITS_FOLDER = {**EXTENSION, "dcn_v2": SimpleNamespace()}
