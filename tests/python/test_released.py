"""Programs that were written against a release keep working. See support/python_interface.py."""

import importlib
from pathlib import Path

import pytest

from support.python_interface import MODULES, parameters_of, schemas

PINNED = Path(__file__).with_name("released.txt").read_text().splitlines()


def test_torch_schemas_are_unchanged():
    """Exported programs name them."""
    released = {line for line in PINNED if line.startswith("rtdet::")}
    assert released
    assert released <= set(schemas())


@pytest.mark.parametrize("name", MODULES)
def test_signatures_only_gain_parameters_with_defaults(name):
    if name == "rtdet.jax":
        pytest.importorskip("jax", "0.6")
    module = importlib.import_module(name)
    calls = [line[:-1].split("(", 1) for line in PINNED]
    own = [(path, listed) for path, listed in calls if path.rpartition(".")[0] == name]
    assert own
    for path, listed in own:
        released = listed.split("; ") if listed else []
        present = parameters_of(getattr(module, path.rpartition(".")[2]))
        positional = [parameter for parameter in released if not parameter.startswith("*")]
        assert present[: len(positional)] == positional, path
        assert set(released) <= set(present), path
        assert all("=" in parameter for parameter in set(present) - set(released)), path
