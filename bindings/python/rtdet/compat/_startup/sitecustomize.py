"""Installs rtdet.compat in each Python that starts with this folder on its PYTHONPATH."""

# An older Python than rtdet's may get here, so the syntax is plain.
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_HERE = os.path.dirname(os.path.abspath(__file__))


def _install() -> None:
    # By its path, since this Python may belong to an environment that lacks rtdet.
    spec = PathFinder.find_spec("rtdet", [os.path.abspath(os.path.join(_HERE, "..", "..", ".."))])
    if spec and spec.loader and "rtdet" not in sys.modules:
        sys.modules["rtdet"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["rtdet"])
    from rtdet import compat

    compat.install()


def _run_the_hidden_sitecustomize() -> None:
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
    ours = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


try:
    if sys.hexversion < 0x03070000:
        sys.stderr.write("rtdet: " + sys.executable + " is older than 3.7, and has no stand-ins\n")
    else:
        _install()
finally:
    _run_the_hidden_sitecustomize()
