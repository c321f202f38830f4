"""rtdet's operators for JAX, under `jit`, `grad` and `vmap`. Indices are int32.

A function whose results vary in length works only outside `jit` and `vmap`; its `_padded` form works
anywhere.
"""

from rtdet._generated.jax import *  # noqa: F403
from rtdet._generated.jax import __all__ as __all__
