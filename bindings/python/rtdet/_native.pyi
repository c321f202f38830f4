from typing import Any, Callable

# Tensors and options as the C function has them, a stream, and what allocates a workspace.
_Operator = Callable[[list[object], tuple[Any, ...], int, Callable[[int], object]], None]

version: str

class Error(RuntimeError): ...

def xla_handlers() -> dict[str, tuple[object, object]]: ...
def preload(operators: str | None, device: int) -> None: ...

box_iou_backward: _Operator
box_iou_forward: _Operator
box_iou_rotated: _Operator
deform_conv_backward: _Operator
deform_conv_forward: _Operator
deform_roi_pool_backward: _Operator
deform_roi_pool_forward: _Operator
ms_deform_attn_backward: _Operator
ms_deform_attn_forward: _Operator
multilevel_roi_align_backward: _Operator
multilevel_roi_align_forward: _Operator
nms: _Operator
nms_match: _Operator
nms_rotated: _Operator
roi_align_backward: _Operator
roi_align_forward: _Operator
roi_align_lattice_backward: _Operator
roi_align_lattice_forward: _Operator
roi_align_rotated_backward: _Operator
roi_align_rotated_forward: _Operator
roi_crop_backward: _Operator
roi_crop_forward: _Operator
roi_pool_backward: _Operator
roi_pool_forward: _Operator
sigmoid_focal_loss_backward: _Operator
sigmoid_focal_loss_forward: _Operator
soft_nms: _Operator
softmax_focal_loss_backward: _Operator
softmax_focal_loss_forward: _Operator
