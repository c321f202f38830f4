operator_sources(box_iou_rotated.c)
operator_host_version(box_iou_rotated_cpu.c TYPES f32 f64)
operator_modules(box_iou_rotated TYPES f32 f64)
