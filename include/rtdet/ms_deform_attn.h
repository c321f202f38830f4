/* A released name, kept for programs that include it. */
#include "rtdet/generated/ms_deform_attn.h"
