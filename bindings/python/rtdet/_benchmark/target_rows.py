"""The workloads that have targets."""

from rtdet._benchmark import box_rows, deformable_rows, loss_rows, roi_rows

# torch.compile leaves workers behind, which could slow the host. So its rows come last.
ROWS = roi_rows.ROWS + deformable_rows.ROWS + box_rows.ROWS + loss_rows.ROWS
