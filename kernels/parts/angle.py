"""The option of every operator on rotated boxes."""

from generate.language import Enum, Option

ANGLE = Option(
    "angle",
    Enum("angles", first=1, members=[
        ("RADIANS_CW", "radians_cw", "mmcv's IoU and NMS"),
        ("RADIANS_CCW", "radians_ccw", "mmcv's RoIAlign"),
        ("DEGREES_CW", "degrees_cw", ""),
        ("DEGREES_CCW", "degrees_ccw", "detectron2 and torchvision"),
    ]),
    doc="what an angle means, on an image whose y points down",
)  # fmt: skip
