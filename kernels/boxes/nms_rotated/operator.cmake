operator_sources(nms_rotated.c)
operator_host_version(nms_rotated_cpu.c TYPES f32 f64)
operator_modules(nms_rotated TYPES f32 f64)
