operator_sources(roi_align_lattice.c)
operator_host_version(roi_align_lattice_cpu.c TYPES f16 bf16 f32 f64)
operator_modules(roi_align_lattice_forward TYPES f16 bf16 f32 f64)
operator_modules(roi_align_lattice_backward TYPES f16 bf16 f32 f64)
