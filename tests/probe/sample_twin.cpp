#include "sample.cu" // NOLINT(bugprone-suspicious-include)

EMULATE(sample_add, 1024)
