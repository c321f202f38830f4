"""Every entry of every stand-in, called as its code base calls it, on each stack."""

import functools
import pickle
from pathlib import Path

import numpy as np
import pytest

from compat import (
    aggregation_cases,
    box_cases,
    composed_cases,
    conv_cases,
    feature_cases,
    neighbourhood_cases,
    point_cases,
    polygon_cases,
    region_cases,
    voxel_cases,
)
from rtdet.compat import _catalog, _entries, _finder

FAMILIES = (
    conv_cases,
    region_cases,
    box_cases,
    aggregation_cases,
    feature_cases,
    polygon_cases,
    composed_cases,
    point_cases,
    voxel_cases,
    neighbourhood_cases,
)


@functools.lru_cache(None)
def all_cases(on_gpu):
    rng = np.random.default_rng(6)
    return [c for family in FAMILIES for c in family.cases(rng, on_gpu)]


def test_every_entry_has_a_case():
    entries = {
        (module, name)
        for module, reference in _catalog.EXTENSIONS.items()
        for name, value in _finder.resolve(reference)[1].items()
        if _entries.is_entry(value)
    }
    assert len(entries) > 200
    assert not entries - {(case.module, case.entry) for case in all_cases(False) if not case.raises}


def test_entries_match_their_references(any_python, place, tmp_path):
    if place == "cuda" and "old" in any_python.executable:
        pytest.skip("these builds of torch have no kernels for a current GPU")
    cases, calls, results = all_cases(place != "host"), tmp_path / "calls", tmp_path / "results"
    calls.write_bytes(pickle.dumps([case.recorded() for case in cases], 4))
    replay = Path(__file__).with_name("replay.py")
    log = any_python.add_stale_extensions()(replay, place, calls, results, RTDET_LOG="info").stderr
    assert ("roi_align_forward_f32 on GPU" in log) == (place != "host")

    outcomes, faults = pickle.loads(results.read_bytes()), []
    assert len(outcomes) == 2 * len(cases)
    for index, outcome in enumerate(outcomes):
        case, layout = cases[index // 2], ("contiguous", "channels-last")[index % 2]
        try:
            case.check(*outcome)
        except AssertionError as error:
            faults.append(
                f"{case.module}.{case.entry}, {layout}: {' '.join(str(error).split())[:300]}"
            )
    assert not faults, "\n".join(faults)


@pytest.mark.thorough
def test_no_entry_is_lost_from_a_trace(any_python, tmp_path):
    calls = tmp_path / "calls"
    cases = [case for case in all_cases(False) if not case.raises and case.memory != "numpy"]
    calls.write_bytes(pickle.dumps([case.recorded() for case in cases], 4))
    tracing = Path(__file__).with_name("trace_entries.py")
    assert int(any_python.add_stale_extensions()(tracing, calls).stdout) > 100
