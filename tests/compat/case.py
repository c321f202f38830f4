"""A call to a stand-in, with what an independent reference says must come of it."""

from dataclasses import dataclass, field

import numpy as np

from compat.replay import arrays, plain

f32 = np.float32
EMPTY = np.zeros(0, f32)


@dataclass
class Written:
    """An argument that arrives with any contents, and must end as `expected`."""

    expected: np.ndarray
    dtype: type = f32
    arrives_as: float = -7
    is_checked: bool = True

    def initial(self):
        return np.full(np.shape(self.expected), self.arrives_as, self.dtype)


def added(expected):
    """The wrappers pass zeros."""
    return Written(expected, arrives_as=0)


@dataclass
class Case:
    module: str
    entry: str
    arguments: list
    keywords: dict = field(default_factory=dict)
    returns: object = None  # with `trainable`: the result, then those arguments' gradients
    raises: str = ""
    memory: str = "any"  # or "host", or "numpy"
    is_native: bool = True  # else composed of torch operations, or no operator
    constructed_with: tuple = None
    trainable: tuple = ()
    grad: np.ndarray = None

    def recorded(self):
        given = [a.initial() if isinstance(a, Written) else a for a in self.arguments]
        names = ("module", "entry", "keywords", "memory", "constructed_with", "trainable")
        fields = {name: getattr(self, name) for name in names}
        return {**fields, "arguments": plain(given), "grad": plain(self.grad)}

    def check(self, result, arguments, native_calls):
        if arguments is None or self.raises:
            assert self.raises, result
            assert self.raises in str(result)
            return
        assert native_calls or not self.is_native, "rtdet was not called"
        if callable(self.returns):
            assert self.returns(result), result
        else:
            _assert_same(arrays(result), self.returns, "the result")
        for at, (found, given) in enumerate(zip(arrays(arguments), self.arguments)):
            if not isinstance(given, Written):
                np.testing.assert_equal(found, given, f"argument {at} changed")
            elif given.is_checked:
                _assert_same(found, np.asarray(given.expected, given.dtype), f"argument {at}")


def _assert_same(found, expected, what):
    if isinstance(expected, np.ndarray):
        assert found.shape == expected.shape, what
        assert found.dtype == expected.dtype or expected.dtype == np.float64, what
        tolerance = max(np.finfo(found.dtype).eps, 5e-5) if found.dtype.kind == "f" else 0
        largest = abs(expected[np.isfinite(expected)]).max(initial=1)
        np.testing.assert_allclose(found, expected, 0, tolerance * largest, False, what)
    elif isinstance(expected, list):
        assert len(found) == len(expected), what
        for pair in zip(found, expected):
            _assert_same(*pair, what)
    else:
        assert found == expected, what
