"""Seeded polygons as rows of x1, y1, x2, y2 and so on, and their areas by shapely."""

import numpy as np
import shapely


def stars(draw, shape, vertices, side=40):
    """They may be concave, and go either way round."""
    shape = (*shape, vertices)
    angles = (np.arange(vertices) + draw.uniform(0.1, 0.5, shape)) * 2 * np.pi / max(vertices, 1)
    angles = (angles + draw.uniform(0, 7, (*shape[:-1], 1))) * draw.choice(
        [-1, 1], (*shape[:-1], 1)
    )
    spokes = draw.uniform(3, 20, (*shape, 1)) * np.stack([np.cos(angles), np.sin(angles)], -1)
    return (draw.uniform(0, side, (*shape[:-1], 1, 2)) + spokes).reshape(*shape[:-1], 2 * vertices)


def as_vertices(row):
    return np.asarray(row, np.float64).reshape(-1, 2)


def shape_of(row, hull=False):
    if len(row) < 6:
        return shapely.Polygon()
    return (
        shapely.MultiPoint(as_vertices(row)).convex_hull
        if hull
        else shapely.Polygon(as_vertices(row))
    )


def ious(first, second, mode="iou", hull=False):
    shapes = [
        np.array([shape_of(row, is_hull) for row in rows], object)
        for rows, is_hull in ((first, hull), (second, False))
    ]
    shared = shapely.area(shapely.intersection(shapes[0][:, None], shapes[1]))
    whole = shapely.area(shapes[0])[:, None] + (mode == "iou") * (shapely.area(shapes[1]) - shared)
    return shared / np.maximum(whole, 1e-300)
