operator_sources(roi_align_rotated.c)
operator_host_version(roi_align_rotated_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(roi_align_rotated_forward TYPES f16 bf16 f32 f64)
operator_modules(roi_align_rotated_backward TYPES f16 bf16 f32 f64)
