operator_sources(ms_deform_attn.c)
operator_host_version(ms_deform_attn_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(ms_deform_attn_forward TYPES f16 bf16 f32 f64)
operator_modules(ms_deform_attn_backward TYPES f16 bf16 f32 f64)
