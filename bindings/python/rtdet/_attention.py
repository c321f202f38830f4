"""Multi-scale deformable attention, for any array library."""

from __future__ import annotations

from rtdet import _native
from rtdet._libraries import Array, Library, library_of


def new_output(library: Library, value: Array, locations: Array, *_: object) -> Array:
    channels = value.shape[2] * value.shape[3] if value.ndim == 4 else 0
    return library.empty(value, (*value.shape[:1], *locations.shape[1:2], channels))


def run_attention(
    library: Library, value: Array, locations: Array, weights: Array, shapes: Array, starts: Array
) -> Array:
    output = new_output(library, value, locations)
    library.call(
        _native.ms_deform_attn_forward,
        (value, shapes, starts, locations, weights, output),
        (False,),
    )
    return output


def ms_deform_attn(
    value: Array,
    spatial_shapes: Array,
    level_start_index: Array,
    sampling_locations: Array,
    attention_weights: Array,
) -> Array:
    """For each query and head, the weighted sum of bilinear samples from every level: [n, q, m * d].

    `value` is [n, s, m, d]. Level l is `spatial_shapes[l]` (height, width) of its rows, from
    `level_start_index[l]` on. `sampling_locations` [n, q, m, l, p, 2] holds x and y from 0 to 1, and
    `attention_weights` [n, q, m, l, p] is used as given.
    """
    library = library_of(
        value=value,
        spatial_shapes=spatial_shapes,
        level_start_index=level_start_index,
        sampling_locations=sampling_locations,
        attention_weights=attention_weights,
    )
    return run_attention(
        library, value, sampling_locations, attention_weights, spatial_shapes, level_start_index
    )
