"""`rtdet.compat.install` and `python -m rtdet run`: when they act, and on what."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

INSTALL = "import rtdet.compat; rtdet.compat.install()\n"
PROBE = "import MultiScaleDeformableAttention as m; print(m.ms_deform_attn_forward.__module__)"
OURS = "rtdet.compat._deformable_detr\n"
RUN = ("-m", "rtdet", "run")


def test_importing_does_nothing(python):
    program = (
        "import os, sys; before = list(sys.meta_path), dict(os.environ); import rtdet.compat\n"
        "assert before == (sys.meta_path, dict(os.environ))\n"
    )
    error = python.add_stale_extensions()("-c", program + PROBE, status=1).stderr
    assert "MultiScaleDeformableAttention.so: " in error


def test_installing_imports_no_framework_and_can_repeat(any_python):
    program = """
import os, sys
state = list(sys.meta_path), dict(os.environ)
rtdet.compat.install()
assert state == (sys.meta_path, dict(os.environ))
assert not {"torch", "torchvision", "numpy"} & set(sys.modules)
"""
    assert any_python.add_stale_extensions()("-c", INSTALL + program + PROBE).stdout == OURS


@pytest.mark.parametrize("start", ["run", "install"])
def test_reaches_children_and_spawned_workers(any_python, start):
    program = f"""
        import multiprocessing, subprocess, sys
        if __name__ == "__main__":
            {INSTALL.strip() if start == "install" else ""}
            subprocess.run(["sh", "-c", '"$0" -c "$1"', sys.executable, {PROBE!r}], check=True)
            worker = multiprocessing.get_context("spawn").Process(target=exec, args=[{PROBE!r}])
            worker.start()
            worker.join()
    """
    script = any_python.add_stale_extensions().write("train.py", textwrap.dedent(program))
    prefix = (*RUN, any_python.executable) if start == "run" else ()
    assert any_python(*prefix, script).stdout == 2 * OURS


def test_reaches_the_workers_of_torchrun(python):
    script = python.add_stale_extensions().write("train.py", PROBE)
    torchrun = (sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2")
    output = python(*RUN, *torchrun, "--standalone", "--local-addr=127.0.0.1", script).stdout
    assert output.count(OURS.strip()) == 2


def test_reaches_a_python_that_lacks_rtdet(python):
    only_the_hook = 'PYTHONPATH=${PYTHONPATH%%:*} exec "$0" -c "$1"'
    assert python(*RUN, "sh", "-c", only_the_hook, sys.executable, PROBE).stdout == OURS


def test_another_sitecustomize_still_runs(python):
    python.write("sitecustomize.py", "print('theirs'); mark = 7")
    program = "import sitecustomize; print(sitecustomize.mark)\n" + PROBE
    assert python(*RUN, sys.executable, "-c", program).stdout == f"theirs\ntheirs\n7\n{OURS}"


def test_a_module_that_is_loaded_already_is_taken_over(python):
    python.write("MultiScaleDeformableAttention.py", "ms_deform_attn_forward = None")
    assert python("-c", f"import MultiScaleDeformableAttention\n{INSTALL}{PROBE}").stdout == OURS


def test_unrelated_modules_of_the_same_names_are_left_alone(python):
    for name in ("model/__init__.py", "model/_C.py", "mmdet/__init__.py", "mmdet/version.py"):
        python.write(name, "__version__ = 'theirs'")
    program = (
        "import model._C, mmdet.version; print(model._C.__version__, mmdet.version.__version__)"
    )
    assert python("-c", INSTALL + program).stdout == "theirs theirs\n"


def test_what_the_builds_would_generate(python):
    pytest.importorskip("pycocotools")
    python.write("mmdet/__init__.py", "from .version import __version__, short_version")
    python.write("pycocotools/__init__.py")
    program = "import mmdet, pycocotools._mask as m; print(mmdet.short_version, m.toBbox.__name__)"
    assert python("-c", INSTALL + program).stdout == "1.0.0 toBbox\n"


def test_the_command_gets_its_arguments_and_gives_its_status(python):
    program = "import sys; print(sys.argv[1:]); sys.exit(7)"
    result = python(*RUN, "--", sys.executable, "-c", program, "--help", "a b", "--", status=7)
    assert result.stdout == "['--help', 'a b', '--']\n"


def test_signals_reach_the_command(python):
    command = [sys.executable, *RUN, "sh", "-c", "echo started; exec sleep 60"]
    with subprocess.Popen(command, env=python.environment, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.kill(process.pid, signal.SIGPIPE)
        assert process.wait(30) == -signal.SIGPIPE


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ([], 2, "a command is needed"),
        (["no-such-program"], 127, "cannot run no-such-program: No such file"),
        (["./train.py"], 126, "try `run python ./train.py`"),
    ],
)
def test_a_command_that_cannot_run(python, command, status, words):
    python.write("train.py")
    assert words in python(*RUN, *command, status=status).stderr
