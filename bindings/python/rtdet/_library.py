"""What the generated code asks of an array library. Each binding is one."""

from __future__ import annotations

import copy
from typing import Any, Callable, NamedTuple, Sequence

Array = Any
Arrays = Sequence[Array]  # of which an absent one is None
Entry = Callable[..., Any]  # a function of _native


class Form(NamedTuple):
    """A call that allocates its results. Its functions take the library first."""

    schema: str  # torch's
    run: Callable[..., Any]
    tensors: int  # its first arguments; a list counts as one
    tracked: int = 0  # the first tensors, by which its results could be differentiated
    trainable: int = 0  # the first of those, which have a gradient
    backward: str = ""
    # keep(results, *arguments) gives the backward form's tensors and constants, or None.
    keep: Callable[..., Any] | None = None
    takes_wanted: bool = False  # a last argument, which says which gradients to make
    has_spare_results: bool = False  # all but the first are only for the backward form


class Library:
    index_type = "int64"
    # As with_settings has chosen them.
    allow_tf32 = deterministic = False

    def __init__(self, module: Any) -> None:
        self.module = module
        self._variants: dict[tuple[Any, ...], Library] = {}

    def array(self, label: str, value: object) -> Array:
        """Checks that an argument is an array of this library."""
        raise NotImplementedError

    def run(self, form: str, *arguments: Any) -> Any:
        """Makes a call of a public function."""
        raise NotImplementedError

    def call(self, entry: Entry, inputs: Arrays, outputs: Arrays, options: Arrays) -> Arrays:
        """Makes the C call of a form, whose outputs are from `empty`. Returns them as written."""
        raise NotImplementedError

    def with_settings(self, **settings: bool) -> Library:
        key = tuple(settings.items())
        if key not in self._variants:
            variant = copy.copy(self)
            vars(variant).update(settings, _variants={})
            self._variants[key] = variant
        return self._variants[key]

    def is_deterministic(self) -> bool:
        return self.deterministic

    def allows_tf32(self, input: Array) -> bool:
        return self.allow_tf32

    def is_autocasting(self, array: Array) -> bool:
        return False

    def learns(self, *values: object) -> bool:
        """Whether one of these asks for a derivative that `compose` would give."""
        return False

    def compose(self, form: str, *arguments: Any) -> Any:
        """As `run`, but from the framework's own differentiable operations."""
        raise NotImplementedError

    def empty(self, like: Array, shape: tuple[int, ...], dtype: str | None = None) -> Array:
        """An uninitialised array on the device of `like`, by default of its dtype too."""
        kind = getattr(self.module, dtype) if dtype else like.dtype
        return self.module.empty(shape, dtype=kind, device=like.device)

    def empty_like(self, like: Array) -> Array:
        """As `empty`, and of the same layout where the library has a choice."""
        return self.empty(like, tuple(like.shape))

    def layout_of(self, input: Array) -> tuple[Sequence[int], bool]:
        """A feature map's shape, and whether its channels come last."""
        return tuple(input.shape), False

    def empty_map(self, like: Array, shape: Sequence[int], channels_last: bool) -> Array:
        return self.empty(like, tuple(shape))

    def layouts_of(self, maps: Arrays) -> tuple[list[int], list[bool]]:
        layouts = [self.layout_of(each) for each in maps]
        return [size for shape, _ in layouts for size in shape], [last for _, last in layouts]

    def empty_maps(self, like: Array, shapes: Sequence[int], layouts: Sequence[bool]) -> Arrays:
        return [
            self.empty_map(like, shapes[4 * i : 4 * i + 4], last) for i, last in enumerate(layouts)
        ]

    def real_type(self, *arrays: Array) -> str:
        """The dtype that these arrays are computed with."""
        return "float64" if any(a.dtype == self.module.float64 for a in arrays) else "float32"

    def awaited_count(self, like: Array) -> Array:
        """Room for a count that a call writes once, and that only `trimmed` reads."""
        return self.empty(like, (), self.index_type)

    def trimmed(self, count: Array, *arrays: Array) -> tuple[Array, ...]:
        length = int(count)
        return tuple([array[:length] for array in arrays])

    def type_name(self, array: Array) -> str:
        return str(array.dtype).rpartition(".")[2]

    def is_float(self, array: Array) -> bool:
        return "float" in self.type_name(array)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype)

    def beside(self, array: Array, model: Array) -> Array:
        """A host array on the device of `model`, where the framework's users expect that."""
        return array

    def integers(self, like: Array, values: Sequence[Any]) -> Array:
        return self.module.asarray(values, dtype=getattr(self.module, self.index_type))

    def broadcast(self, array: Array, shape: tuple[int, ...]) -> Array:
        return self.module.broadcast_to(array, shape)

    def with_first_column(self, matrix: Array, value: int) -> Array:
        return self.joined([self.module.full_like(matrix[:, :1], value), matrix], 1)

    def joined(self, arrays: Arrays, axis: int) -> Array:
        return self.module.concatenate(arrays, axis=axis)

    def angle_of(self, y: Array, x: Array) -> Array:
        return self.module.arctan2(y, x)
