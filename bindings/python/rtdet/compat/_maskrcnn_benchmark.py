"""`maskrcnn_benchmark._C`, with the two entries that GLIP adds."""

from __future__ import annotations

from rtdet._generated.constants import SOFT_NMS_GAUSSIAN
from rtdet.compat import _boxes, _deform_pool, _dyhead, _faster_rcnn
from rtdet.compat._bridge import Tensor, run


def _soft_nms(boxes: Tensor, scores: Tensor, min_score: float, sigma: float) -> tuple[Tensor, ...]:
    boxes = _boxes.first_on_host(4, boxes) if boxes.numel() else boxes.reshape(0, 4)
    options = 0.0, sigma, min_score, SOFT_NMS_GAUSSIAN, 1, False
    return tuple(run("soft_nms", boxes, scores, None, *options))


EXTENSION = {
    **_faster_rcnn.EXTENSION,
    **_dyhead.EXTENSION,
    "deform_psroi_pooling_forward": _deform_pool.forward,
    "deform_psroi_pooling_backward": _deform_pool.backward,
    "ml_nms": _boxes.ascending_nms_by_label,
    "soft_nms": _soft_nms,
}
