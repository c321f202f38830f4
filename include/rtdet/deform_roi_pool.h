/* A released name, kept for programs that include it. */
#include "rtdet/generated/deform_roi_pool.h"
