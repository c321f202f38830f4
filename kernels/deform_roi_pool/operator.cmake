operator_sources(deform_roi_pool.c)
operator_host_version(deform_roi_pool_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(deform_roi_pool_forward TYPES f16 bf16 f32 f64)
operator_modules(deform_roi_pool_backward TYPES f16 bf16 f32 f64)
