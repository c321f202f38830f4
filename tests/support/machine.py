"""Runs programs in a fresh process on an emulated machine, with a cache of its own."""

import json
import os
import re
import subprocess
from dataclasses import dataclass

from support.build import BUILD, EMULATOR, TOOL, WINDOWS

SUPPRESSIONS = os.path.join(os.path.dirname(__file__), "leaks.supp")
LOG_LINE = re.compile(r"^rtdet: (\w+) on GPU (\d+) .*source=(\w+) tier=(\d+)", re.M)
EMULATED_NVRTC = EMULATOR / ("libemulated_nvrtc.dll" if WINDOWS else "libemulated_nvrtc.so")
FILE_FAULTS = BUILD / "tests" / "libfile_faults.so"


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def sources(self):
        """The step that gave each module its image, in the order of loading."""
        return [match[2] for match in LOG_LINE.findall(self.err)]

    @property
    def tiers(self):
        return [int(match[3]) for match in LOG_LINE.findall(self.err)]

    @property
    def json(self):
        return json.loads(self.out)


class Machine:
    """By default one sm_86 GPU, a driver for CUDA 13.0 and no NVRTC."""

    def __init__(self, cache):
        self.cache = cache
        self.variables = {
            "PATH": os.environ["PATH"],
            "LD_LIBRARY_PATH": EMULATOR,
            "RTDET_CACHE_DIR": cache,
            "RTDET_LOG": "info",
            "RTDET_NVRTC": "",
            # NVRTC leaks, and a fiber's frames must stay on its own stack.
            "ASAN_OPTIONS": "verify_asan_link_order=0:detect_stack_use_after_return=0:exitcode=9",
            # LeakSanitizer guesses where a loaded library's thread-local data ends, and may crash.
            "LSAN_OPTIONS": f"suppressions={SUPPRESSIONS}:print_suppressions=0:intercept_tls_get_addr=0",
        }
        if WINDOWS:
            # The emulated driver is in System32, and the probe finds rtdet.dll by PATH.
            self.variables.update(PATH=BUILD, SYSTEMROOT=os.environ["SYSTEMROOT"])

    def set(self, gpus=None, cuda=None, **variables):
        """A variable that is None is unset."""
        if gpus is not None:
            variables["EMULATED_GPUS"] = gpus
        if cuda is not None:
            variables["EMULATED_CUDA"] = cuda
        self.variables.update(variables)
        return self

    def on_real_driver(self):
        return self.set(
            LD_LIBRARY_PATH=os.environ.get("LD_LIBRARY_PATH"),
            CUDA_CACHE_DISABLE=1,
            ASAN_OPTIONS="protect_shadow_gap=0:detect_leaks=0",
        )

    def start(self, *command, user=None, umask=-1, cwd=None, **variables):
        merged = {**self.variables, **variables}
        return subprocess.Popen(
            [os.fspath(word) for word in command],
            env={name: str(value) for name, value in merged.items() if value is not None},
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8",
            errors="surrogateescape", user=user, group=user, umask=umask, cwd=cwd,
        )  # fmt: skip

    @staticmethod
    def finish(process, status=0):
        out, err = process.communicate(timeout=300)
        assert process.returncode == status, out + err
        return Outcome(process.returncode, out, err)

    def start_probe(self, steps, **options):
        """Each step begins with a small letter. Any other space is taken to be a path's."""
        return self.start(
            BUILD / "tests" / "probe", *re.split(" (?=[a-z])", steps.strip()), **options
        )

    def probe(self, steps, status=0, **options):
        """See tests/probe/probe.c. It checks each job's result."""
        return self.finish(self.start_probe(steps, **options), status)

    def tool(self, *arguments, status=0, **options):
        return self.finish(self.start(TOOL, *arguments, **options), status)

    def entries(self):
        return sorted(self.cache.glob("*.rtdet"))
