import numpy as np

from support import clouds
from support.inputs import call


def cells_of(points, voxel_size, low, high):
    """[n, 3], with -1 for a point off the grid."""
    cells = np.floor((np.float64(points[:, :3]) - low) / voxel_size)
    grid = np.floor(np.subtract(high, low) / voxel_size + 0.5)
    return np.where(((cells >= 0) & (cells < grid)).all(1)[:, None], cells, -1).astype(int)


def reference(points, voxel_size, low, high, max_voxels, max_points):
    members = {}
    for index, cell in enumerate(cells_of(points, voxel_size, low, high).tolist()):
        if cell[0] >= 0:
            members.setdefault(tuple(cell), []).append(index)
    voxels = np.zeros((max_voxels, max_points, points.shape[1]))
    cells, sizes = np.full((max_voxels, 3), -1), np.zeros(max_voxels, int)
    owners = np.full(len(points), -1)
    for voxel, (cell, own) in zip(range(max_voxels), members.items()):
        cells[voxel], sizes[voxel], owners[own] = cell, len(own[:max_points]), voxel
        voxels[voxel, : sizes[voxel]] = points[own[:max_points]]
    return voxels, cells, sizes, owners, np.array(min(len(members), max_voxels))


def random_arguments(draw):
    n, size = draw.size(40, 600), draw.one_of((0.5, 0.25, 2.0), (2.0, 4.0, 2.0))
    points = np.hstack([clouds.on_lattice(draw, n), draw.normal(size=(n, draw.one_of(0, 2)))])
    return [points, size, (-2.5, -3, -2), (2.6, 3, 2.5), draw.size(3, 500), draw.size(1, 4)], {}


def example(draw):
    return call("voxelize", draw.uniform(12, 4), (0.5, 0.5, 1.0), (0.0,) * 3, (1.0,) * 3, 5, 2)
