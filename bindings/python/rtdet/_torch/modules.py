"""torchvision's modules, with its arguments, attributes and state dicts. TorchScript compiles them."""

import math
from typing import Dict, List, Optional, Sequence, Tuple, Union

import torch
from torch import Tensor, nn

from rtdet._arguments import as_pair
from rtdet._generated.torch import (
    deform_conv2d,
    multilevel_roi_align,
    ps_roi_align,
    ps_roi_pool,
    roi_align,
    roi_pool,
)

__all__ = ["DeformConv2d", "MultiScaleRoIAlign", "PSRoIAlign", "PSRoIPool", "RoIAlign", "RoIPool"]

Size = Union[int, Sequence[int]]


class _Pooling(nn.Module):
    def __init__(self, output_size: Size, spatial_scale: float) -> None:
        super().__init__()
        self.output_size, self.spatial_scale = output_size, spatial_scale

    def extra_repr(self) -> str:
        return ", ".join(
            f"{k}={v}" for k, v in vars(self).items() if k[0] != "_" and k != "training"
        )


class RoIAlign(_Pooling):
    """See `roi_align`."""

    def __init__(
        self, output_size: Size, spatial_scale: float, sampling_ratio: int, aligned: bool = False
    ) -> None:
        super().__init__(output_size, spatial_scale)
        self.sampling_ratio, self.aligned = sampling_ratio, aligned

    def forward(self, input: Tensor, rois: Union[Tensor, List[Tensor]]) -> Tensor:
        scale = float(self.spatial_scale)
        return roi_align(input, rois, self.output_size, scale, self.sampling_ratio, self.aligned)


class RoIPool(_Pooling):
    """See `roi_pool`."""

    def forward(self, input: Tensor, rois: Union[Tensor, List[Tensor]]) -> Tensor:
        return roi_pool(input, rois, self.output_size, float(self.spatial_scale))


class PSRoIAlign(_Pooling):
    """See `ps_roi_align`."""

    def __init__(self, output_size: Size, spatial_scale: float, sampling_ratio: int) -> None:
        super().__init__(output_size, spatial_scale)
        self.sampling_ratio = sampling_ratio

    def forward(self, input: Tensor, rois: Union[Tensor, List[Tensor]]) -> Tensor:
        scale = float(self.spatial_scale)
        return ps_roi_align(input, rois, self.output_size, scale, self.sampling_ratio)


class PSRoIPool(_Pooling):
    """See `ps_roi_pool`."""

    def forward(self, input: Tensor, rois: Union[Tensor, List[Tensor]]) -> Tensor:
        return ps_roi_pool(input, rois, self.output_size, float(self.spatial_scale))


class MultiScaleRoIAlign(nn.Module):
    """`multilevel_roi_align` of the maps that `featmap_names` names.

    The first call takes each map's scale for the power of two that is nearest to its height over
    the tallest image's.
    """

    scales: Optional[List[float]]

    def __init__(
        self,
        featmap_names: List[str],
        output_size: Size,
        sampling_ratio: int,
        *,
        canonical_scale: int = 224,
        canonical_level: int = 4,
    ) -> None:
        super().__init__()
        self.featmap_names, self.sampling_ratio = featmap_names, sampling_ratio
        self.output_size = as_pair("MultiScaleRoIAlign: output_size", output_size)
        self.canonical_scale, self.canonical_level = canonical_scale, canonical_level
        self.scales = None

    def forward(
        self, x: Dict[str, Tensor], boxes: List[Tensor], image_shapes: List[Tuple[int, int]]
    ) -> Tensor:
        features: List[Tensor] = []
        for name, level in x.items():
            if name in self.featmap_names:
                # Under autocast, levels may differ in type.
                features.append(level.to(features[0].dtype) if len(features) > 0 else level)
        scales = self.scales
        if scales is None:
            if len(image_shapes) == 0:
                raise ValueError("MultiScaleRoIAlign: image_shapes is empty, but must have a size")
            height = float(max([shape[0] for shape in image_shapes]))
            scales = [
                2.0 ** round(math.log(float(each.size(-2)) / height, 2.0)) for each in features
            ]
            self.scales = scales
        return multilevel_roi_align(
            features,
            boxes,
            self.output_size,
            scales,
            self.sampling_ratio,
            canonical_size=float(self.canonical_scale),
            canonical_level=self.canonical_level,
        )

    def extra_repr(self) -> str:
        names = ("featmap_names", "output_size", "sampling_ratio")
        return ", ".join(f"{name}={getattr(self, name)}" for name in names)


class DeformConv2d(nn.Module):
    """See `deform_conv2d`. It starts with the weights that `nn.Conv2d` would."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        stride: Size = 1,
        padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        bias: bool = True,
    ) -> None:
        super().__init__()
        for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
            if channels % groups != 0:
                raise ValueError(
                    f"DeformConv2d: {name} is {channels}, but must be divisible by groups"
                )
        self.in_channels, self.out_channels, self.groups = in_channels, out_channels, groups
        self.kernel_size = as_pair("DeformConv2d: kernel_size", kernel_size)
        self.stride = as_pair("DeformConv2d: stride", stride)
        self.padding = as_pair("DeformConv2d: padding", padding)
        self.dilation = as_pair("DeformConv2d: dilation", dilation)
        self.weight = nn.Parameter(
            torch.empty(out_channels, in_channels // groups, *self.kernel_size)
        )
        self.bias: Optional[nn.Parameter]
        self.register_parameter("bias", nn.Parameter(torch.empty(out_channels)) if bias else None)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = max(math.prod(self.weight.shape[1:]), 1) ** -0.5
        for parameter in self.parameters(recurse=False):
            nn.init.uniform_(parameter, -bound, bound)

    def forward(self, input: Tensor, offset: Tensor, mask: Optional[Tensor] = None) -> Tensor:
        return deform_conv2d(
            input, offset, self.weight, self.bias, self.stride, self.padding, self.dilation, mask
        )

    def extra_repr(self) -> str:
        names = ("kernel_size", "stride", "padding", "dilation", "groups")
        settings = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"{self.in_channels}, {self.out_channels}, {settings}, bias={self.bias is not None}"
