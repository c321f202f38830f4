/* A released name, kept for programs that include it. */
#include "rtdet/generated/focal_loss.h"
