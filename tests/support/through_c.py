"""Python's functions on a Backend: through rtdet/ops.h, with any strides, on the host or a GPU."""

import ctypes as c
from unittest import mock

import numpy as np

import rtdet
from rtdet import _libraries
from rtdet._generated import arrays
from rtdet._generated.forms import FORMS
from support import c_api

Described = c_api.structure(name=c.c_char_p, flags=c.c_uint32)
Op = c_api.structure(
    name=c.c_char_p, tensors=c.POINTER(Described), options=c.c_void_p, sizes=c.POINTER(c.c_char_p),
    tensor_count=c_api.i32, option_count=c_api.i32, size_count=c_api.i32, options_size=c.c_size_t,
)  # fmt: skip


def find_op(name):
    find = c_api.library().rtdet_op_find
    find.restype = c.POINTER(Op)
    return find(name.encode())


def pointers(tensors):
    return (c.c_void_p * len(tensors))(*(t and c.addressof(t.tensor) for t in tensors))


def checked(status):
    if status:
        raise c_api.Failure(status, c_api.library().rtdet_last_error().decode())


class ThroughC(_libraries.NumPy):
    def __init__(
        self, backend, layouts=("contiguous",) * 2, deterministic=False, parallel_for=None
    ):
        super().__init__(np)
        self.backend, self.layouts, self.deterministic = backend, layouts, deterministic
        self.parallel_for, self.made = parallel_for, []

    def packed(self, entry, inputs, outputs, options):
        """The options struct. Where it has a list, the pointer to that is its first field."""
        exported = [
            tuple(a if a is None else self.export(a) for a in each) for each in (inputs, outputs)
        ]
        data = entry(*exported, options, None, None, 0)[1]
        settings, size = c.create_string_buffer(data), find_op(entry.__name__)[0].options_size
        if len(data) > size:
            c.c_void_p.from_buffer(settings, 8).value = c.addressof(settings) + size
        return settings

    def call(self, entry, inputs, outputs, options):
        op, settings = find_op(entry.__name__), self.packed(entry, inputs, outputs, options)
        given = [self.backend.array(array, self.layouts[0]) for array in inputs]
        made = [
            a if a is None else self.backend.empty(a.shape, a.dtype, self.layouts[1])
            for a in outputs
        ]
        arguments, size = (op, pointers(given + made), len(given + made), settings), c.c_size_t()
        checked(c_api.library().rtdet_op_workspace(*arguments, c.byref(size)))
        queue = self.backend.queue_with(size, self.parallel_for)
        checked(c_api.library().rtdet_op_run(*arguments, queue and c.byref(queue)))
        self.made.append((op, given, settings, outputs))
        return [array and array.read() for array in made]

    def run(self, form, *arguments):
        self.last = FORMS[form], arguments, FORMS[form].run(self, *arguments)
        return self.last[2]

    def result_of(self, function, *arguments, **keywords):
        # The library keeps its own settings.
        itself = mock.Mock(return_value=self)
        with mock.patch.object(arrays, "library_of", itself), mock.patch.object(
            self, "with_settings", itself
        ):
            return getattr(rtdet, function)(*arguments, **keywords)

    def gradients(self, grad):
        """Of the last call, by each of its tensors that has one."""
        form, arguments, results = self.last
        whole = results[0] if isinstance(results, tuple) else results
        # A function may have summed its form's result over the dimensions after the first.
        grad = np.expand_dims(grad, tuple(range(1, 1 + whole.ndim - grad.ndim)))
        grad = np.broadcast_to(grad, whole.shape)
        backward, (saved, constants) = FORMS[form.backward], form.keep(self, results, *arguments)
        wanted = [
            a is not None and self.is_float(a)
            for a in arguments[: form.trainable]
            if backward.takes_wanted
        ]
        found = backward.run(self, grad, *saved, *constants, *[wanted] * backward.takes_wanted)
        return (
            [found]
            if isinstance(found, np.ndarray)
            else [each for each in found if each is not None]
        )
