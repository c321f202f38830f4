"""A file for each operator's function that needs no other tests, named as it is. It has:

reference         the function from its definition, with its arguments. Those that have a gradient are
                  float64 tensors, which autograd follows. The others are as random_arguments made them.
random_arguments  from a support.samples.Draw: a list with float64 arrays and options, and keywords
example           a small Call, as in support/calls.py
GRADIENTS         the places of the arguments that have one, if any do
compared          if results may differ and be right: what to compare, from them and the arguments

The tests of the C API and of every binding find them here.
"""

import importlib
import pkgutil


def modules():
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"references.{name}") for name in names}
