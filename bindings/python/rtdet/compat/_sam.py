"""The connected components that SAM 2 builds, and that SAM 3 takes from cc_torch."""

from __future__ import annotations

from rtdet import _wrappers
from rtdet.compat._bridge import Tensor, library, on_served_device


def _components(masks: Tensor) -> list[Tensor]:
    return list(_wrappers.connected_components(library(), on_served_device(masks), True))


SAM_2 = {"get_connected_componnets": _components}  # so spelled
CC_TORCH = {"get_connected_components": _components}
