"""What the functions for TorchScript share."""

from typing import List, Union

import torch
from torch import Tensor


def joined_rois(boxes: Union[Tensor, List[Tensor]], like: Tensor, columns: int) -> Tensor:
    if isinstance(boxes, Tensor):
        return boxes
    parts = [like.new_empty([0, columns + 1], dtype=torch.float32)]
    for index, own in enumerate(boxes):
        wide = own.to(torch.promote_types(own.dtype, torch.float32))
        parts.append(torch.nn.functional.pad(wide, [1, 0], value=float(index)))
    return torch.cat(parts)
