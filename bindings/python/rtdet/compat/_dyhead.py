"""DynamicHead's `dyhead._C`."""

from rtdet.compat import _deform_conv, _focal_loss
from rtdet.compat._bridge import returning_1

EXTENSION = {
    "deform_conv_forward": returning_1(_deform_conv.v1_forward),
    "deform_conv_backward_input": returning_1(_deform_conv.v1_backward_input),
    "deform_conv_backward_parameters": returning_1(_deform_conv.v1_backward_weight),
    "modulated_deform_conv_forward": _deform_conv.lenient_v2_forward,
    "modulated_deform_conv_backward": _deform_conv.lenient_v2_backward,
    "sigmoid_focalloss_forward": _focal_loss.forward,
    "sigmoid_focalloss_backward": _focal_loss.backward,
}
