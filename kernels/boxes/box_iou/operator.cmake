# Boxes of 16 bits are widened as they are read, so two types serve all four.
operator_sources(box_iou.c)
operator_host_version(box_iou_cpu.c TYPES f32 f64)
operator_modules(box_iou TYPES f32 f64)
