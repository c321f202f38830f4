"""Runs detectors' steps as it is told to on stdin, and answers in JSON. It knows nothing of rtdet.

A line is an action of Steps, a model and a kind of step, with tabs between them.
"""

from __future__ import annotations

import contextlib
import gc
import json
import sys
import time

import detectors
import torch

_LAUNCHES = ("cudaLaunch", "cuLaunch", "cudaMemcpyAsync", "cudaMemsetAsync")
_WAITS = ("cudaStreamSynchronize", "cudaDeviceSynchronize", "cudaEventSynchronize")


def _bytes(when: str) -> int:
    """As they were asked for. What the allocator adds depends on its history."""
    return int(torch.cuda.memory_stats().get(f"requested_bytes.all.{when}", 0))


class Steps:
    def __init__(self, name: str) -> None:
        self.others = _bytes("current")
        self.detector = detectors.build(name, "cuda")
        trained = [each for each in self.detector.model.parameters() if each.requires_grad]
        # The weights stay as they are, so that every step meets the same boxes.
        self.optimizer = self.detector.optimizer(trained, lr=0)
        self.threshold = 0.0

    def _step(self, kind: str) -> None:
        if kind == "inference":
            with torch.no_grad(), torch.autocast("cuda", torch.float16):
                self.detector.detect(self.threshold)
            return
        self.optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = self.detector.losses()["loss"]
        loss.backward()
        self.optimizer.step()

    def prepare(self, kind: str) -> float:
        """Returns the most megabytes that a step holds."""
        self.detector.model.train(kind == "training")
        if kind == "inference":
            with torch.no_grad(), torch.autocast("cuda", torch.float16):
                self.threshold = detectors.usual_threshold(self.detector)
        for _ in range(3):
            torch.cuda.reset_peak_memory_stats()
            self.time(kind)
        gc.collect()
        return (_bytes("peak") - self.others) / 1e6

    def time(self, kind: str) -> float:
        torch.manual_seed(1)
        torch.cuda.synchronize()
        start = time.perf_counter()
        self._step(kind)
        torch.cuda.synchronize()
        return 1e3 * (time.perf_counter() - start)

    def rest(self, _: str) -> None:
        self.optimizer.zero_grad()
        torch.cuda.empty_cache()

    def count(self, kind: str) -> list[int]:
        """Launches and waits. Once the profiler has run, every launch is slower, so this comes last."""
        self.detector.model.train(kind == "training")
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            self._step(kind)
        names = [event.name() for event in profile.profiler.kineto_results.events()]
        launches, waits = (
            sum(name.startswith(own) for name in names) for own in (_LAUNCHES, _WAITS)
        )
        return [launches, waits - 1]  # the profiler's own


def main() -> None:
    models: dict[str, Steps] = {}
    for line in sys.stdin:
        action, name, kind = line.rstrip("\n").split("\t")
        with contextlib.redirect_stdout(sys.stderr):
            if name not in models:
                models[name] = Steps(name)
            answer = getattr(models[name], action)(kind)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
