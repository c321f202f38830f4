/* A released name, kept for programs that include it. */
#include "rtdet/generated/box_iou.h"
#include "rtdet/generated/box_iou_rotated.h"
#include "rtdet/generated/nms_rotated.h"
#include "rtdet/generated/roi_align_rotated.h"
