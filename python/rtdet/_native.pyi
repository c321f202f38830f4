from typing import Callable

version: str

class Error(RuntimeError): ...

def nms(
    boxes: object,
    scores: object,
    labels: object,
    keep: object,
    count: object,
    iou_threshold: float,
    use_score_threshold: bool,
    score_threshold: float,
    offset: int,
    stream: int,
    allocate: Callable[[int], object],
) -> None: ...
def roi_align(
    input: object,
    rois: object,
    output: object,
    argmax: object,
    spatial_scale: float,
    sampling_ratio: int,
    convention: int,
    pool: int,
    stream: int,
    allocate: Callable[[int], object],
) -> None: ...
def roi_align_backward(
    grad_output: object,
    rois: object,
    argmax: object,
    grad_input: object,
    spatial_scale: float,
    sampling_ratio: int,
    convention: int,
    pool: int,
    deterministic: bool,
    stream: int,
    allocate: Callable[[int], object],
) -> None: ...
def preload(operators: str | None, device: int) -> None: ...
