"""The workloads that have targets."""

import box_rows
import deformable_rows
import loss_rows
import roi_rows

# torch.compile leaves workers behind, which could slow the host. So its rows come last.
ROWS = roi_rows.ROWS + deformable_rows.ROWS + box_rows.ROWS + loss_rows.ROWS
