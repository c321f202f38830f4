"""Extensions that get copied into other projects, or that have names which others use too."""

import importlib.util

import pytest

INSTALL = "import rtdet.compat; rtdet.compat.install()\n"


def add_package(python, name):
    parts = name.split(".")
    for depth in range(len(parts)):
        python.write("/".join([*parts[: depth + 1], "__init__.py"]))


def origin_of(python, statement):
    program = f"{INSTALL}{statement}\nprint('ours' if 'rtdet/compat' in m.__file__ else 'theirs')"
    return python("-c", program).stdout.strip()


@pytest.mark.parametrize(
    ("files", "module", "expected"),
    [
        ({}, "a.b.deform_conv_cuda", "ours"),
        (
            {"a/b/deform_conv_cuda.so": "stale", "a/b/deform_conv_cuda.py": ""},
            "a.b.deform_conv_cuda",
            "ours",
        ),
        ({"a/b/deform_conv_cuda.py": ""}, "a.b.deform_conv_cuda", "theirs"),
        ({"a/b/my_deform_conv_cuda.py": ""}, "a.b.my_deform_conv_cuda", "theirs"),
        ({"a/b/polyiou.py": "# SWIG\nimport _polyiou"}, "a.b.polyiou", "ours"),
        ({"a/b/polyiou.py": "# SWIG\nimport _polyiou", "_polyiou.py": ""}, "a.b.polyiou", "theirs"),
        (
            {"external/__init__.py": "", "external/nms.pyx": "def soft_nms_39"},
            "external.nms",
            "ours",
        ),
        ({"external/__init__.py": "", "external/nms.py": ""}, "external.nms", "theirs"),
        ({"cc_torch/__init__.py": "from . import _C"}, "cc_torch", "ours"),
        ({"cc_torch/__init__.py": ""}, "cc_torch", "theirs"),
        ({"_ext.py": ""}, "_ext", "theirs"),
    ],
)
def test_whose_module_it_is(python, files, module, expected):
    add_package(python, "a.b")
    for name, text in files.items():
        python.write(name, text)
    assert origin_of(python, f"import {module} as m") == expected


def test_only_dcn_v2_gets_an_ext(python):
    python.write("wrapper.py", "import _ext as m\nclass F:\n    def f(): return m.dcn_v2_forward()")
    assert origin_of(python, "from wrapper import m") == "ours"
    assert "No module named '_ext'" in python("-c", INSTALL + "import _ext", status=1).stderr


def test_a_copy_is_one_stand_in_and_can_be_excluded(python):
    add_package(python, "a.b")
    program = """
import a.b.deform_pool_cuda
print([row["state"] for row in rtdet.compat.status() if row["name"] == "deform_pool_cuda"])
rtdet.compat.install(exclude="deform_conv_cuda")
import a.b.deform_conv_cuda
"""
    result = python("-c", INSTALL + program, status=1)
    assert result.stdout == "['replaced']\n"
    assert "No module named 'a.b.deform_conv_cuda'" in result.stderr


def test_dcn_v3_has_a_version(python):
    if not importlib.util.find_spec("pkg_resources"):
        pytest.skip("this setuptools has no pkg_resources")
    program = "import DCNv3, pkg_resources; print(pkg_resources.get_distribution('DCNv3').version)"
    assert python("-c", INSTALL + program).stdout == "1.1\n"


@pytest.mark.parametrize(
    "module", ["DCNv4.functions.flash_deform_attn_func", "mmdet_custom.models.dense_heads.msda"]
)
def test_dcn_v4_imports_whatever_the_gpu(python, module):
    add_package(python, "DCNv4")
    add_package(python, module.rpartition(".")[0])
    wrapper = (
        "import torch\nfrom DCNv4 import ext\nassert torch.cuda.get_device_properties(0).major == 8"
    )
    python.write(module.replace(".", "/") + ".py", wrapper)
    program = f"""
import torch
before = torch.cuda.get_device_properties
import {module}
print(torch.cuda.get_device_properties is before)
"""
    assert python("-c", INSTALL + program).stdout == "True\n"


def test_precise_pooling_compiles_nothing(python):
    add_package(python, "ltr.prroi_pool")
    python.write("ltr/prroi_pool/functional.py", "_prroi_pooling = _import_prroi_pooling = None")
    assert origin_of(python, "from ltr.prroi_pool.functional import _prroi_pooling as m") == "ours"
