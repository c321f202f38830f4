"""What rtdet lacks or refuses goes to the real extension, where one loads."""

import importlib.util
import sysconfig

import pytest

from support.commands import run

INSTALL = "import sys, torch, rtdet.compat; rtdet.compat.install()\n"
EXTENSION = """
#include <Python.h>
static PyObject *theirs(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    return PyUnicode_FromString("theirs");
}
#define ENTRY(name) {name, (PyCFunction)theirs, METH_VARARGS | METH_KEYWORDS}
static PyMethodDef entries[] = {ENTRY("upfirdn2d"), ENTRY("nms"), ENTRY("tin_shift_forward"), {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_ext", NULL, -1, entries};
PyMODINIT_FUNC PyInit__ext(void)
{
    puts("loaded"), fflush(stdout);
    return PyModule_Create(&definition);
}
"""


@pytest.fixture
def compiled_mmcv(python):
    python.write("mmcv/__init__.py")
    source, include = python.write("ext.c", EXTENSION), sysconfig.get_paths()["include"]
    run("gcc", "-shared", "-fPIC", f"-I{include}", source, "-o", python.folder / "mmcv/_ext.so")
    return python


@pytest.mark.parametrize("is_late", [False, True])
def test_a_working_mmcv_keeps_what_rtdet_lacks_or_refuses(compiled_mmcv, is_late):
    program = """
import mmcv._ext as ext
boxes, scores = torch.tensor([[0.0, 0, 2, 2]] * 2), torch.tensor([1.0, 2])
print(hasattr(ext, "upfirdn2d"), ext.nms(boxes, scores, 0.5, 0).tolist(), flush=True)
print(ext.upfirdn2d(boxes), ext.nms(boxes, scores.int(), 0.5, 0), ext.nms(boxes, of_a_fork=1))
print(ext.nms(boxes.to("meta"), scores.to("meta"), 0.5, 0), ext.tin_shift_forward(boxes))
print(sys.modules["mmcv._ext"] is ext, ext.nms(boxes, scores, 0.5, 0).tolist(), flush=True)
ext.bias_act()
"""
    result = compiled_mmcv("-c", "import mmcv._ext\n" * is_late + INSTALL + program, status=1)
    first = ["loaded", "True [1]"] if is_late else ["True [1]", "loaded"]
    assert result.stdout.splitlines() == [
        *first,
        "theirs theirs theirs",
        "theirs theirs",
        "True [1]",
    ]
    assert "NotImplementedError: mmcv._ext.bias_act is not among" in result.stderr


def test_an_extension_that_does_not_load_is_named_with_its_fault(python):
    program = "import groundingdino._C as ext; print(hasattr(ext, 'other')); ext.other"
    result = python.add_stale_extensions()("-c", INSTALL + program, status=1)
    assert result.stdout == "False\n"
    assert "no compiled groundingdino._C can be loaded (" in result.stderr


EVALUATION = """
class COCOeval_opt:
    def evaluate(self):
        return 1

    def accumulate(self):
        return 2
"""
# No release's code is at hand, so rtdet is taught the one above.
TEACH = """
from rtdet.compat import _fingerprints, _known_code
import taught
for name in ("evaluate", "accumulate"):
    known = _fingerprints.fingerprint(getattr(taught.COCOeval_opt, name))
    _known_code.FINGERPRINTS["detectron2.evaluation.fast_eval_api:COCOeval_opt." + name] = known
"""


@pytest.mark.parametrize(
    ("compiled", "text", "outcome"),
    [
        (None, EVALUATION, "pycocotools.cocoeval None"),
        (None, EVALUATION.replace("return 1", '"Doc."\n# so\n        return (1)'), "pycocotools"),
        (None, EVALUATION.replace("return 2", "return 3"), "accumulate is edited"),
        ("COCOevalAccumulate = InstanceAnnotation = int", EVALUATION, "it has a compiled"),
    ],
)
def test_detectron2s_evaluation_is_replaced_only_if_known_and_not_compiled(
    python, compiled, text, outcome
):
    if not importlib.util.find_spec("pycocotools"):
        pytest.skip("needs pycocotools")
    for name in ("detectron2/__init__.py", "detectron2/evaluation/__init__.py"):
        python.write(name)
    if compiled:
        python.write("detectron2/_C.py", compiled)
    python.write("taught.py", EVALUATION)
    python.write("detectron2/evaluation/fast_eval_api.py", f"from detectron2 import _C\n{text}")
    program = f"""
from detectron2.evaluation import fast_eval_api as api
(row,) = (row for row in rtdet.compat.status() if row["name"] == api.__name__)
print(api.COCOeval_opt.__module__, row["reason"])
assert getattr(api._C, "InstanceAnnotation", None) is {"int" if compiled else None}
"""
    output = python("-c", INSTALL + TEACH + program).stdout
    assert outcome in output
    assert output.startswith("pycocotools") == outcome.startswith("pycocotools")


def test_every_python_gives_the_same_fingerprint(any_python):
    code = "def f(a: int, *, b=-1.0):\n    'Doc.'\n    return a[1:, None, ...], a[0], f'{b}x', b'', True\n"
    any_python.write("theirs.py", code)
    program = "import theirs, rtdet.compat._fingerprints as f; print(f.fingerprint(theirs.f))"
    assert any_python("-c", program).stdout == "e697e2d36c48\n"


def test_an_edited_function_of_faster_rcnn_is_left_alone(python):
    python.add_stale_extensions().write("model/roi_crop/functions/__init__.py")
    methods = "    def forward(self): pass\n    def backward(self): pass"
    python.write("model/roi_crop/functions/roi_crop.py", f"class RoICropFunction:\n{methods}")
    program = """
import model.roi_crop.functions.roi_crop as module
from rtdet.compat import _faster_rcnn, _fingerprints, _known_code
print(module.RoICropFunction.__module__)
for name in ("forward", "backward"):
    name = f"{module.__name__}:RoICropFunction.{name}"
    _known_code.FINGERPRINTS[name] = _fingerprints.fingerprint(_fingerprints.look_up(name))
del sys.modules[module.__name__]
import model.roi_crop.functions.roi_crop as module
print(module.RoICropFunction.__module__)
"""
    output = python("-c", INSTALL + program).stdout
    assert output == "model.roi_crop.functions.roi_crop\nrtdet.compat._faster_rcnn\n"
