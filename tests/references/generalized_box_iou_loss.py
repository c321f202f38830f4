import torchvision.ops

from support import box_pairs

GRADIENTS = [0, 1]
reference = torchvision.ops.generalized_box_iou_loss
random_arguments = box_pairs.random_arguments
example = box_pairs.example_of("generalized_box_iou_loss")
