"""Assignment and selection at a detector's sizes, where several blocks and passes share the work."""

import numpy as np
import pytest
from scipy import optimize

from references import linear_sum_assignment, sample_matches, select_detections
from support.samples import DTYPES, Draw, assert_close, f32
from support.through_c import ThroughC


@pytest.mark.parametrize("shape", [(100, 300), (300, 70), (60, 60)])
def test_assignment_has_scipys_indices_where_there_is_no_tie(backend, shape):
    draw = Draw(0)
    alike = draw.normal(size=shape[1]) + 0.01 * draw.normal(size=shape)
    cost = f32([draw.random(shape), alike[:, ::-1]])
    cost = cost if backend.on_gpu else np.concatenate([cost, f32(draw.normal(size=(40, *shape)))])
    for problem, matches in zip(cost, ThroughC(backend).result_of("linear_sum_assignment", cost)):
        rows, columns = optimize.linear_sum_assignment(problem)
        np.testing.assert_array_equal(np.flatnonzero(matches >= 0), rows)
        np.testing.assert_array_equal(matches[rows], columns)


@pytest.mark.parametrize("scale", [1e-300, 1, 1.7e308])
def test_assignment_of_any_magnitude_matches_all_that_it_can(host_or_gpu, scale):
    """Row 0 must give up its cheapest column, and rows 2 and 3 want the same one."""
    no = np.inf
    cost = scale * np.array([[-1, 1, no], [1, no, np.nan], [no, no, 0.5], [no, no, 0.4]])
    cost = np.pad(cost, ((0, 0), (0, 2)), constant_values=no)
    library = ThroughC(host_or_gpu)
    assert library.result_of("linear_sum_assignment", cost).tolist() == [1, 0, -1, 2]
    cost[2, 2] = -no
    assert library.result_of("linear_sum_assignment", cost).tolist() == [1, 0, 2, -1]


def test_assignment_takes_any_batch_and_counts_that_broadcast(host_or_gpu):
    cost, counts = Draw(1).random((3, 2, 4, 5)), np.array([4, 1])
    found = ThroughC(host_or_gpu).result_of("linear_sum_assignment", cost, counts)
    expected = [linear_sum_assignment.reference(layer, counts, False) for layer in cost]
    np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_best_of_many_scores_that_tie(host_or_gpu, dtype):
    draw = Draw(2)
    scores = (draw.normal(size=(1, 3000, 7)) - 3).astype(dtype)
    arguments = draw.corners(1, 3000, side=300).astype(f32), scores, 0.5, 300
    keywords = {
        "score_threshold": None, "top_k": 400, "sigmoid": False, "best_class": False, "within": "class",
        "fmt": "xyxy", "anchors": None, "weights": (1, 1, 1, 1), "image_sizes": None, "min_size": None,
        "level_sizes": np.array([2900, 100]), "counts": None,
    }  # fmt: skip
    found = ThroughC(host_or_gpu).result_of("select_detections", *arguments, **keywords)
    expected = select_detections.reference(*arguments, **keywords)
    assert_close(found[:2], expected[:2])
    np.testing.assert_equal(list(found[2:]), expected[2:])


def test_sampling_from_parts_that_are_longer_than_a_tile(host_or_gpu):
    draw = Draw(3)
    matches = draw.choice([-2, -1, 0], (1, 600_000), p=[0.01, 0.9899, 0.0001])
    arguments = matches, f32(draw.random(matches.shape)), 256, 128
    found = ThroughC(host_or_gpu).result_of("sample_matches", *arguments)
    np.testing.assert_equal(found, sample_matches.reference(*arguments))
