"""What the declarations of DETR's matching cost and loss share."""

from generate.language import FLOATS, NOT_NEGATIVE, NUMBERS, In, Limit, Option

PREDICTIONS_AND_TARGETS = [
    In("logits", "layers b q c", FLOATS, "For b images, q queries and c classes."),
    In("boxes", "layers b q 4", FLOATS, "As centre and size."),
    In("target_boxes", "b t 4", FLOATS, "As centre and size."),
    In("labels", "b t", NUMBERS, "The targets' classes, from 0."),
]
TARGET_LABELS = {"target_labels": "labels"}
ALPHA = Option("alpha", "number", limit=Limit("x >= 0 and x <= 1", "from 0 to 1"))
GAMMA = Option("gamma", "number", limit=NOT_NEGATIVE)
