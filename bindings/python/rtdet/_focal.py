"""The focal losses, for any array library."""

from __future__ import annotations

from typing import Any

from rtdet import _native
from rtdet._arguments import as_choice, as_integer, as_number
from rtdet._libraries import Array, Library, given, library_of

NOT_REDUCED = 0


def focal_options(
    name: str, alpha: float, gamma: float, reduction: str, first_label: int
) -> tuple[float, float, int, int]:
    return (
        as_number(f"{name}: alpha", alpha),
        as_number(f"{name}: gamma", gamma),
        as_choice(f"{name}: reduction", reduction, ("none", "sum", "mean")),
        as_integer(f"{name}: first_label", first_label),
    )


def _new_total(library: Library, logits: Array) -> Array:
    """A sum soon outgrows float16."""
    return library.empty(logits, (), library.real_type(logits))


def new_sigmoid_loss(
    library: Library, logits: Array, targets: Array, weight: Array | None, *options: Any
) -> Array:
    return library.empty_like(logits) if options[2] == NOT_REDUCED else _new_total(library, logits)


def run_sigmoid(
    library: Library, logits: Array, targets: Array, weight: Array | None, *options: Any
) -> Array:
    loss = new_sigmoid_loss(library, logits, targets, weight, *options)
    library.call(
        _native.sigmoid_focal_loss_forward, (logits, targets, weight, loss), (*options, False)
    )
    return loss


def sigmoid_focal_loss(
    inputs: Array,
    targets: Array,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "none",
    *,
    weight: Array | None = None,
    first_label: int = 0,
    ignore_negative: bool = True,
) -> Array:
    """The focal loss of each logit in `inputs` [..., c], or their "sum" or "mean".

    `targets` is floats of the same shape, or an integer label for each row. Label `first_label`
    names column 0; a row with a negative label is ignored, and any other is background. `weight` [c]
    multiplies a row by the weight of its label.
    """
    library = library_of(inputs=inputs, targets=targets, **given(weight=weight))
    options = focal_options("sigmoid_focal_loss", alpha, gamma, reduction, first_label)
    return run_sigmoid(library, inputs, targets, weight, *options, not ignore_negative)


def new_softmax_loss(
    library: Library, logits: Array, targets: Array, weight: Array | None, *options: Any
) -> Array:
    if options[2] == NOT_REDUCED:
        return library.empty(logits, tuple(logits.shape[:1]))
    return _new_total(library, logits)


def run_softmax(
    library: Library, logits: Array, targets: Array, weight: Array | None, *options: Any
) -> Array:
    loss = new_softmax_loss(library, logits, targets, weight, *options)
    library.call(
        _native.softmax_focal_loss_forward,
        (logits, targets, weight, loss),
        (*options, False, False),
    )
    return loss


def softmax_focal_loss(
    inputs: Array,
    targets: Array,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "none",
    *,
    weight: Array | None = None,
    first_label: int = 0,
) -> Array:
    """The focal loss of each row of logits in `inputs` [n, c], or their "sum" or "mean".

    `targets` [n] holds integer labels. A row whose label names no column has no loss.
    """
    library = library_of(inputs=inputs, targets=targets, **given(weight=weight))
    options = focal_options("softmax_focal_loss", alpha, gamma, reduction, first_label)
    return run_softmax(library, inputs, targets, weight, *options)
