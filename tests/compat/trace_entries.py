"""Traces recorded calls with every tracer that this torch has: each must be right, or raise.

A trace is made on other values than it is run on. Prints how many were tried.
"""

import functools
import inspect
import pickle
import sys
import warnings

import torch
from replay import arrays, as_tensor, find

import rtdet.compat


def tensors_in(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def as_function_of_tensors(call):
    """It returns the results, and the arguments as they are afterwards."""
    convert = functools.partial(as_tensor, device="cpu", channels_last=False)
    arguments = arrays(call["arguments"], convert)
    entry = find(call["module"], call["entry"])
    if call["constructed_with"] is not None:
        entry = entry(*call["constructed_with"])

    def function(*tensors):
        copies = iter([tensor.clone() for tensor in tensors])
        given = [next(copies) if isinstance(a, torch.Tensor) else a for a in arguments]
        result = entry(*given, **call["keywords"])
        function.last_numbers = None if tensors_in(result) else result
        return tuple(tensors_in([result, given]))

    return function, tuple(a for a in arguments if isinstance(a, torch.Tensor))


def in_a_function(function):
    """As the code bases call an entry."""

    class Wrapper(torch.autograd.Function):
        @staticmethod
        def forward(ctx, *tensors):
            return function(*tensors)

    return lambda *tensors: Wrapper.apply(*tensors)


def as_module(function):
    return type("Module", (torch.nn.Module,), {"forward": lambda self, *t: function(*t)})()


def tracers():
    """By name: what makes a callable of a function and its example, and whether it may raise."""
    found = {}
    if hasattr(torch.jit, "trace"):
        trace = functools.partial(torch.jit.trace, check_trace=False)
        found["jit.trace"] = trace, True
        found["jit.trace of a Function"] = (lambda f, x: trace(in_a_function(f), x)), False
    if hasattr(torch, "export"):
        from torch.fx.experimental.proxy_tensor import make_fx

        found["make_fx"] = (lambda f, x: make_fx(f)(*x)), True
        found["pre-dispatch"] = (lambda f, x: make_fx(f, pre_dispatch=True)(*x)), True
        found["export"] = (lambda f, x: torch.export.export(as_module(f), x).module()), True
        found["functionalize"] = (lambda f, x: torch.func.functionalize(f)), True
    return found


def main(calls):
    warnings.simplefilter("ignore")
    rtdet.compat.install()
    assert __import__("_ext").dcn_v2_forward  # see replay.find
    with open(calls, "rb") as file:
        distinct = {(call["module"], call["entry"]): call for call in pickle.load(file)}
    tried = 0
    # Many code bases share an adapter.
    by_adapter = {inspect.unwrap(find(*name)): name for name in distinct}
    for name in by_adapter.values():
        call = distinct[name]
        function, tensors = as_function_of_tensors(call)
        if not tensors or name[0] == "torchvision.ops" or name[1] == "nms_match":
            continue
        expected, numbers = function(*tensors), function.last_numbers
        example = tuple((t.float() * 0.5).to(t) if t.is_floating_point() else t for t in tensors)
        for tracer, (trace, may_raise) in tracers().items():
            tried += 1
            try:
                found = trace(function, example)(*tensors)
            except RuntimeError:
                assert may_raise, (name, tracer)
                continue
            assert function.last_numbers == numbers, (name, tracer)
            for ours, theirs in zip(tensors_in(found), expected):
                assert ours.tolist() == theirs.tolist(), (name, tracer)
    print(tried)


if __name__ == "__main__":
    main(sys.argv[1])
