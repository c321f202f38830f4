"""Runs build tools, free of the sanitizers and the emulated driver that the tests run under."""

import os
import subprocess

PLAIN = {"PATH": os.environ["PATH"]}


def output_of(*command, status=0, cwd=None, **variables):
    result = subprocess.run(
        command, env={**PLAIN, **variables}, cwd=cwd, capture_output=True, text=True, check=False
    )
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def run(*command, **options):
    """The output, with each run of white space as one space."""
    return " ".join(output_of(*command, **options).split())


def configure(source, folder, *options, **settings):
    return run("cmake", "-GNinja", "-S", source, "-B", folder, *options, **settings)


def exported_by(library):
    """Sanitizers add names that begin with two underscores."""
    names = run("nm", "-D", "--defined-only", "-j", library).split()
    return {name for name in names if not name.startswith("__")}
