/* rtdet: object-detection operators that run on any NVIDIA GPU, and on the host.
 * This header includes all the others. Start with core.h. */
#ifndef RTDET_RTDET_H
#define RTDET_RTDET_H

#include "rtdet/box_iou.h"
#include "rtdet/bundle.h"
#include "rtdet/cache.h"
#include "rtdet/core.h"
#include "rtdet/deform_conv.h"
#include "rtdet/deform_roi_pool.h"
#include "rtdet/focal_loss.h"
#include "rtdet/ms_deform_attn.h"
#include "rtdet/multilevel_roi_align.h"
#include "rtdet/nms.h"
#include "rtdet/roi_align.h"
#include "rtdet/roi_align_lattice.h"
#include "rtdet/roi_crop.h"
#include "rtdet/roi_pool.h"
#include "rtdet/rotated.h"
#include "rtdet/soft_nms.h"

#endif
