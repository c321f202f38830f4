# Boxes of 16 bits are widened as they are read, so two types serve all four.
operator_sources(nms.c nms_match.c)
operator_host_version(nms_cpu.c TYPES f32 f64)
operator_modules(nms TYPES f32 f64)
