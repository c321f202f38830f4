import torch
from scipy.spatial import ConvexHull

from support import polygons
from support.inputs import call

GRADIENTS = [0, 1]


def cross(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def area(vertices):
    return cross(vertices, vertices.roll(-1, 0)).sum().abs() / 2


def hull(points):
    return points[ConvexHull(points.detach()).vertices.tolist()] if len(points) > 2 else points[:0]


def clipped(polygon, convex):
    """Sutherland and Hodgman's method."""
    for a, b in zip(convex, convex.roll(-1, 0)):
        sides, kept = cross(b - a, polygon - a), []
        for at in range(len(polygon)):
            if (sides[at - 1] > 0) != (sides[at] > 0):
                part = sides[at - 1] / (sides[at - 1] - sides[at])
                kept.append(polygon[at - 1] + part * (polygon[at] - polygon[at - 1]))
            kept += [polygon[at]] * bool(sides[at] > 0)
        polygon = torch.stack(kept) if kept else polygon[:0]
    return polygon if len(convex) else convex


def reference(points, others):
    giou = points.new_zeros(len(points))
    for at, pair in enumerate(zip(points, others)):
        own, polygon = (row.view(-1, 2) for row in pair)
        shared = area(clipped(polygon, hull(own)))
        covered = area(hull(own)) + area(polygon) - shared
        giou[at] = shared / covered + covered / area(hull(torch.cat([own, polygon]))) - 1
    return giou


def random_arguments(draw):
    count = draw.size(6)
    points = draw.uniform(0, 30, (count, 2 * draw.size(3, 9, 16)))
    return [points, polygons.stars(draw, (count,), draw.size(4, 4, 7))], {}


def example(draw):
    triangles = draw.boxes(3)[:, [0, 1, 2, 1, 0, 3]] / 3 - 1 + draw.uniform(3, 6) / 9
    return call("convex_giou", draw.leaf(3, 10), triangles.requires_grad_())
