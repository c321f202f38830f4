"""What the declarations of the operators on polygons share."""

from generate.language import Rule

MOST_HULL_POINTS = 32  # as in hull.h
VERTICES = "x1, y1, x2, y2 and so on, either way round."


def in_pairs(tensor: str, columns: str) -> Rule:
    return Rule(
        f"{columns} % 2 == 0", f"{tensor} has {{{columns}}} columns, but must have pairs of x and y"
    )
