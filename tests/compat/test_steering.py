"""Seeing and choosing what is replaced: status, --only, --exclude and the log."""

import json
import sys

import pytest

import rtdet

RUN = ("-m", "rtdet", "run")
WHOSE = "import mmcv._ext, dyhead._C; print(mmcv._ext.__file__[-8:], dyhead._C.__file__[-8:])"


@pytest.fixture
def libraries(python):
    for name in ("mmcv/__init__.py", "mmcv/_ext.py", "dyhead/__init__.py", "dyhead/_C.py"):
        python.write(name, "print(end='')")
    return python


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ([], "_mmcv.py yhead.py"),
        (["--only", "mmcv"], "_mmcv.py ad/_C.py"),
        (["--exclude=MMCV._ext"], "/_ext.py yhead.py"),
        (["--only", "mmcv, dyhead", "--exclude", "dyhead._C"], "_mmcv.py ad/_C.py"),
        (["--exclude", "mmcv", "--exclude", "dyhead"], "/_ext.py ad/_C.py"),
    ],
)
def test_the_choice_reaches_children_that_install_again(libraries, options, files):
    program = f"import rtdet.compat; rtdet.compat.install(); {WHOSE}"
    child = ("sh", "-c", '"$0" -c "$1"', sys.executable, program)
    assert libraries(*RUN, *options, *child).stdout == f"{files}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--only", "mmvc", "true"], "'mmvc', but must list libraries (adet, "),
        (["status", "--exclude", ""], "the list is empty"),
        (["run", ""], "a command is needed"),
    ],
)
def test_wrong_usage(python, words, message):
    assert message in python("-m", "rtdet", *words, status=2).stderr


def test_version(python):
    assert python("-m", "rtdet", "--version").stdout == f"rtdet {rtdet.__version__}\n"


def test_the_log_names_each_replacement(libraries):
    command = (*RUN, "--exclude", "dyhead", sys.executable, "-c", WHOSE)
    assert libraries(*command, RTDET_LOG="info").stderr.endswith(
        "rtdet: replaced mmcv._ext\nrtdet: left dyhead._C alone: it is excluded\n"
    )
    assert not libraries(*command).stderr


def test_status_follows_a_late_install(libraries):
    program = """
import rtdet.compat
def show():
    rows = {row["name"]: row for row in rtdet.compat.status()}
    print([(rows[name]["state"], rows[name]["reason"]) for name in ("mmcv._ext", "dyhead._C")])
import mmcv._ext
show()
rtdet.compat.install(exclude=["dyhead"])
show()
rtdet.compat.install(only="dyhead")
"""
    result = libraries("-c", program, status=1)
    assert result.stdout.splitlines() == [
        "[('left alone', 'it was imported without rtdet'), ('not imported', None)]",
        "[('replaced', None), ('left alone', 'it is excluded')]",
    ]
    assert "mmcv._ext is replaced already" in result.stderr


@pytest.mark.thorough
def test_the_status_command_surveys_what_is_installed(libraries):
    libraries.write("mmcv/__init__.py", "print('noise')")
    libraries.write("groundingdino/__init__.py", "assert False, 'too new'")
    libraries.write("model/__init__.py", "raise SystemExit('not ours to import')")
    options = ("-m", "rtdet", "status", "--exclude", "torchvision.ops.roi_pool")
    report = json.loads(libraries(*options, "--json").stdout)
    rows = {row["name"]: f"{row['state']}: {row['reason']}" for row in report["stand_ins"]}
    assert rows["groundingdino._C"] == "left alone: importing it fails with AssertionError: too new"
    assert rows["torchvision.ops.roi_pool"] == "left alone: it is excluded"
    assert rows["model._C"] == rows["detectron2._C"] == "not installed: None"
    # This also shows that the installed torchvision's code is known.
    for name in ("nms", "batched_nms", "MultiScaleRoIAlign", "roi_align._roi_align"):
        assert rows["mmcv._ext"] == rows[f"torchvision.ops.{name}"] == "replaced: None"
    assert "mmcv mmcv._ext replaced" in " ".join(libraries(*options).stdout.split())
