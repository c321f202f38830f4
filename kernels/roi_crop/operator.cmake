operator_sources(roi_crop.c)
operator_host_version(roi_crop_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(roi_crop_forward TYPES f16 bf16 f32 f64)
operator_modules(roi_crop_backward TYPES f16 bf16 f32 f64)
