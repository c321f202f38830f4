import numpy as np
import shapely

from support import polygons
from support.inputs import call


def reference(points, rows, aligned):
    inside = np.zeros((*points.shape[:2], rows.shape[1]), bool)
    for image, column in np.ndindex(rows.shape[:2]):
        shape = polygons.shape_of(rows[image, column])
        inside[image, :, column] = shapely.contains_xy(shape, *points[image].astype(np.float64).T)
    return inside.diagonal(0, 1, 2) if aligned else inside


def random_arguments(draw):
    """Whole numbers put many points on edges, and level with vertices."""
    images, count, aligned = draw.size(1, 2), draw.size(5, 90), draw.one_of(False, False, True)
    rows = polygons.stars(draw, (images, count if aligned else draw.size(9)), draw.size(3, 4, 6), 9)
    return [draw.uniform(-5, 15, (images, count, 2)).round(), rows.round()], {"aligned": aligned}


def example(draw):
    return call("points_in_polygons", 5 * draw.uniform(9, 2), draw.boxes(2)[:, [0, 1, 2, 1, 0, 3]])
