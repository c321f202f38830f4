/* A released name, kept for programs that include it. */
#include "rtdet/generated/roi_align.h"
