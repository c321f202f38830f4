"""The Python interface: signatures and torch schemas. To pin a release, with its package:

python tests/support/python_interface.py > tests/python/released.txt
"""

import importlib
import inspect

MODULES = ("rtdet", "rtdet.compat", "rtdet.jax", "rtdet.torch")


def parameters_of(function):
    """Each as Python would print it, without annotations. A keyword-only one begins with a star."""
    return [
        "*" * (p.kind is p.KEYWORD_ONLY) + p.name + f"={p.default!r}" * (p.default is not p.empty)
        for p in inspect.signature(function).parameters.values()
    ]


def schemas():
    import torch

    importlib.import_module("rtdet.torch")
    texts = map(str, torch._C._jit_get_all_schemas())
    return sorted(s for s in texts if s.startswith("rtdet::") and not s.startswith("rtdet::_"))


def signatures():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            if name != "Error":
                parameters = "; ".join(parameters_of(getattr(module, name)))
                yield f"{module.__name__}.{name}({parameters})"


if __name__ == "__main__":
    print(*signatures(), *schemas(), sep="\n")
