"""PANet's and PSENet's growing of text regions from their kernels, on the host."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from rtdet import _tracers
from rtdet.compat._bridge import Tensor, by_name

_ROWS_FIRST = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])
_COLUMNS_FIRST = _ROWS_FIRST[::-1]


def _arrays(*tensors: Tensor) -> list[Any]:
    if _tracers.has_transform():  # numpy() would then show memory that holds anything
        raise RuntimeError("mmcv's text regions cannot be grown under a transform of torch.func")
    return [tensor.detach().numpy().copy() for tensor in tensors]


def _grow(labels: Any, seeds: Any, moves: Any, admits: Callable[[Any, Any, Any], Any]) -> None:
    """Breadth first, a whole front at a time. A pixel goes to whoever a queue would bring first."""
    height, width = labels.shape
    front = np.array(np.nonzero(seeds))
    while front.size:
        owners = labels[tuple(front)].repeat(4)
        y, x = (front[:, :, None] + moves[:, None]).reshape(2, -1)
        claims = np.flatnonzero((y >= 0) & (y < height) & (x >= 0) & (x < width))
        claims = claims[labels[y[claims], x[claims]] <= 0]
        claims = claims[admits(y[claims], x[claims], owners[claims])]
        won = claims[np.sort(np.unique(y[claims] * width + x[claims], return_index=True)[1])]
        front = np.array([y[won], x[won]])
        labels[tuple(front)] = owners[won]


def contour_expand(
    kernel_mask: Tensor, internal_kernel_label: Tensor, min_kernel_area: int, kernel_num: int
) -> Any:
    """As in mmcv, regions grow within the first mask alone, whatever the others hold."""
    labels, allowed = _arrays(internal_kernel_label, kernel_mask[0] != 0)
    labels[np.bincount(labels.ravel())[labels] < min_kernel_area] = 0
    if len(kernel_mask) > 1:
        _grow(labels, labels > 0, _ROWS_FIRST, lambda y, x, _: allowed[y, x])
    return labels.tolist()


def pixel_group(
    score: Tensor, mask: Tensor, embedding: Tensor, kernel_label: Tensor, kernel_contour: Tensor,
    kernel_region_num: int, distance_threshold: float,
) -> list[list[float]]:  # fmt: skip
    """For each label: its mean score, its number of pixels, and then x and y of each."""
    scores, allowed, vectors = _arrays(score, mask != 0, embedding)
    labels, on_contour = _arrays(kernel_label, kernel_contour != 0)
    means = np.zeros((kernel_region_num, vectors.shape[2]))
    np.add.at(means, labels[labels > 0], vectors[labels > 0])
    means /= np.bincount(labels.ravel(), minlength=kernel_region_num).clip(1)[:, None]

    def admits(y: Any, x: Any, owners: Any) -> Any:
        return allowed[y, x] & (
            ((means[owners] - vectors[y, x]) ** 2).sum(1) < distance_threshold**2
        )

    _grow(labels, (labels > 0) & on_contour, _COLUMNS_FIRST, admits)
    rows, columns = np.nonzero(labels > 0)
    groups = []
    for label in range(kernel_region_num):
        own = labels[rows, columns] == label
        y, x = rows[own], columns[own]
        pixels = np.stack([x, y], 1).ravel().astype(float).tolist()
        groups.append([float(scores[y, x].sum()) / max(len(y), 1), float(len(y)), *pixels])
    return groups


ENTRIES = by_name(contour_expand, pixel_group)
