"""PreciseRoIPooling, as in pytracking. It compiles its extension at first use, not by import."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any

from rtdet.compat._bridge import Tensor, run
from rtdet.compat._state import LeftAloneError


def _forward(features: Tensor, rois: Tensor, height: int, width: int, scale: float) -> Tensor:
    return run("precise_roi_pool", features, rois, height, width, scale)


def _by_features(
    features: Tensor, rois: Tensor, output: Tensor, grad: Tensor, *rest: Any
) -> Tensor:
    return run("precise_roi_pool_backward", grad, features, rois, *rest, (True, False))[0]


def _by_rois(features: Tensor, rois: Tensor, output: Tensor, grad: Tensor, *rest: Any) -> Tensor:
    return run("precise_roi_pool_backward", grad, features, rois, *rest, (False, True))[1]


def provide(functional: ModuleType) -> None:
    if not {"_import_prroi_pooling", "_prroi_pooling"} <= vars(functional).keys():
        raise LeftAloneError("it does not compile its extension as PreciseRoIPooling does")
    vars(functional)["_prroi_pooling"] = importlib.import_module("_prroi_pooling")


EXTENSION = {
    "prroi_pooling_forward_cuda": _forward,
    "prroi_pooling_backward_cuda": _by_features,
    "prroi_pooling_coor_backward_cuda": _by_rois,
}
