/* A released name, kept for programs that include it. */
#include "rtdet/generated/soft_nms.h"
