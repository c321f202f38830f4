"""The wheel, as pip has installed it into the Python that runs this. It runs on Python 3.7 too."""

import ast
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from support.build import ROOT


def run(*command, status=0, cwd=None, **variables):
    result = subprocess.run(
        [str(word) for word in command], env={**os.environ, **variables}, cwd=cwd and str(cwd),
        capture_output=True, encoding="utf-8", errors="replace", check=False,
    )  # fmt: skip
    assert result.returncode == status, result.stdout + result.stderr
    return result


def test_operators_run_on_numpy_and_on_the_emulated_gpu(tmp_path):
    tests = ROOT / "tests" / "python" / "test_arrays.py"
    out = run(
        sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner",
        tests, "-k", "numpy or foreign_gpu or bad_arguments or run_time",
    ).stdout  # fmt: skip
    assert " passed" in out


def test_rtdet_cache_is_among_the_scripts(tmp_path):
    script = Path(sysconfig.get_path("scripts"), "rtdet-cache.exe")
    report = json.loads(run(script, "doctor", "--json", "--cache-dir", tmp_path).stdout)
    assert (report["cache"]["dir"], report["gpus"][0]["error"]) == (str(tmp_path), None)
    assert "there is no command" in run(script, "heat", status=2).stderr


def test_doctor_from_python():
    result = subprocess.run(
        [sys.executable, "-m", "rtdet", "doctor", "--json"], capture_output=True, check=False
    )
    report = json.loads(result.stdout)
    assert (report["gpus"][0]["source"], result.returncode) == ("cubin", 0 if report["ok"] else 1)


TRAINING = """
import multiprocessing, sys
import MultiScaleDeformableAttention as extension

def origin(_):
    return extension.ms_deform_attn_forward.__module__

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(2) as workers:
        print(ascii([origin(0), *workers.map(origin, [1, 2]), sys.argv[2:]]))
    sys.exit(int(sys.argv[1]))
"""
RUN = (sys.executable, "-m", "rtdet", "run")


@pytest.fixture
def project(tmp_path):
    (tmp_path / "MultiScaleDeformableAttention.pyd").write_text("built for another machine")
    (tmp_path / "train.py").write_text(TRAINING)
    return tmp_path


@pytest.mark.parametrize(("code", "status"), [(0, 0), (7, 7), (-1073741819, 0xC0000005)])
def test_run_shadows_a_stale_pyd_in_spawned_workers_and_returns_the_status(project, code, status):
    assert "DLL load failed" in run(sys.executable, "train.py", 0, cwd=project, status=1).stderr
    words = ["two words", 'a "quote"', "ö缓\\", ""]
    out = run(*RUN, "python", "train.py", code, *words, cwd=project, status=status).stdout
    assert ast.literal_eval(out) == [*["rtdet.compat._deformable_detr"] * 3, words]


def test_run_finds_a_batch_file(project):
    (project / "train.bat").write_text("@python train.py 5\n@exit /b %errorlevel%\n")
    assert "rtdet.compat" in run(*RUN, "train", cwd=project, status=5).stdout


def test_run_says_that_a_command_is_missing():
    assert "cannot run no-such-command" in run(*RUN, "no-such-command", status=127).stderr
