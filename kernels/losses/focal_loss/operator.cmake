operator_sources(focal_loss.c)
operator_host_version(focal_loss_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(sigmoid_focal_loss TYPES f16 f32 f64)
# sm_80 rounds to bfloat16 in one instruction.
operator_modules(sigmoid_focal_loss TYPES bf16 HIGHER_TIERS 80:7.0)
operator_modules(softmax_focal_loss TYPES f16 bf16 f32 f64)
