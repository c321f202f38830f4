"""A file for each operator that needs no tests of its own, named as its function. It has:

reference         the function from its definition. Its first argument is a float64 tensor, whose
                  gradient autograd gives; the others are as random_arguments made them.
random_arguments  for the function, from a generator: float64 arrays, and options
example           a small Call, as in support/calls.py

The tests of the C API and of every binding find them here.
"""

import importlib
import pkgutil


def modules():
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"references.{name}") for name in names}
