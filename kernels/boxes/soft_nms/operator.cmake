operator_sources(soft_nms.c)
operator_host_version(soft_nms_cpu.c TYPES f32 f64)
operator_modules(soft_nms TYPES f32 f64)
