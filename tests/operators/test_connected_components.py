"""Connected components whose pixels meet only after long detours, in each order of the threads."""

import numpy as np
import pytest

from references.connected_components import reference
from support.through_c import ThroughC

Y, X = np.indices((67, 130))
SHAPES = {
    "full": Y >= 0,
    "checks": (X + Y) % 2 == 0,
    "comb": (X % 2 == 0) | (Y == 66),
    "snake": (Y % 2 == 0) | (np.where(Y % 4 == 1, 129, 0) == X),
    "rising lines": (X + Y) % 3 == 0,
    "falling lines": (X - Y) % 3 == 0,
}


@pytest.mark.parametrize("diagonal", [True, False])
def test_hard_shapes(backend, diagonal):
    masks = np.stack(list(SHAPES.values()))
    found = ThroughC(backend).result_of("connected_components", masks, diagonal=diagonal)
    np.testing.assert_array_equal(found, reference(masks, diagonal))
