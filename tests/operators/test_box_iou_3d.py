"""What the small random calls of the IoU of boxes in space do not reach."""

import numpy as np
import pytest

from references.box_iou_3d import reference
from support import clouds
from support.samples import INF, NAN, Draw, assert_close, f32
from support.through_c import ThroughC

BOX = [1, 2, 3, 4, 2, 2, 0]


def measured(backend, first, second, **keywords):
    return ThroughC(backend).result_of("box_iou_3d", f32(first), f32(second), **keywords)


def test_a_long_run_of_pairs(host_or_gpu):
    first, second = f32(clouds.boxes(Draw(0), 2, 2, 300))
    found = measured(host_or_gpu, first, second, aligned=True)
    assert_close([found], [reference(first, second, aligned=True)])


@pytest.mark.parametrize("origin", [0, 4_000_000])
def test_faces_that_coincide_in_a_full_tile(host_or_gpu, origin):
    draw = Draw(1)
    boxes = np.hstack([draw.integers(0, 3, (65, 3)), draw.integers(1, 4, (65, 3)), [[0]] * 65])
    expected, moved = reference(boxes, boxes), boxes + np.repeat([origin, 0], [3, 4])
    found = measured(host_or_gpu, moved, moved)
    assert_close([found], [expected])
    np.testing.assert_array_equal(found == 0, expected == 0)


@pytest.mark.parametrize("mode", ["iou", "iof", "intersection"])
def test_a_box_with_a_bad_number_overlaps_nothing(host_or_gpu, mode):
    faults = [(column, value) for column in range(7) for value in (NAN, INF, -INF)]
    faults += [(column, value) for column in (3, 4, 5) for value in (0, -1, 3e38)]
    boxes = [BOX] + [[*BOX[:at], value, *BOX[at + 1 :]] for at, value in faults]
    is_sound = np.arange(len(boxes)) == 0
    is_sound_from_above = np.array([True] + [at in (2, 5) for at, _ in faults])
    for from_above, sound, size in ((False, is_sound, 16), (True, is_sound_from_above, 8)):
        found = measured(host_or_gpu, boxes, boxes, mode=mode, from_above=from_above)
        whole = size if mode == "intersection" else 1
        assert_close([found], [whole * np.outer(sound, sound)])
