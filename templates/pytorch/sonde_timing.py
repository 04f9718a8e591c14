"""Times PyTorch as sonde times a kernel: from emptied caches, between CUDA events, and with the GPU
held until all the work is queued, so that the host's delays are not timed."""

from __future__ import annotations

import functools
import os
import time
from typing import Any, Callable

import torch

from sonde_problem import Instance

EVICTED_BYTES = 256 << 20
WARM_UP_CALLS = 3
# No GPU's clock is faster than this, so a hold of this many cycles a second is long enough.
CYCLES_A_SECOND = 3.5e9
LEAST_HOLD_S, MOST_HOLD_S = 2e-4, 0.1


@functools.lru_cache(maxsize=1)
def evicted_buffer(device: str) -> torch.Tensor:
    return torch.zeros(EVICTED_BYTES // 4, device=device)


class Timer:
    def __init__(self, call: Callable[[], Any], device: str):
        self.call, self.device = call, device
        for _ in range(WARM_UP_CALLS):
            self.host_s = self.time_on_host()

    def time_on_host(self) -> float:
        began = time.perf_counter()
        self.call()
        return time.perf_counter() - began

    def time_ns(self) -> float:
        if self.device == "cpu":
            return 1e9 * self.time_on_host()
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        evicted_buffer(self.device).sum()
        hold_s = min(MOST_HOLD_S, LEAST_HOLD_S + 2 * self.host_s)
        torch.cuda._sleep(int(hold_s * CYCLES_A_SECOND))
        start.record()
        self.call()
        end.record()
        end.synchronize()
        return 1e6 * float(start.elapsed_time(end))


class Baselines:
    """Eager mode and torch.compile, on one set of inputs."""

    def __init__(self, instance: Instance, device: str):
        self.timers = {"eager": Timer(instance.call, device)}
        self.compile_error: str | None = None
        try:
            if os.environ.get("TORCH_COMPILE_DISABLE") == "1":
                raise RuntimeError("TORCH_COMPILE_DISABLE is set")
            torch.compiler.reset()
            compiled = torch.compile(instance.function, dynamic=False)
            self.timers["compiled"] = Timer(lambda: instance.call(compiled), device)
        except Exception as error:
            self.compile_error = str(error).strip().partition("\n")[0] or type(error).__name__

    def times_ns(self, rounds: int) -> dict[str, list[float]]:
        times = [[timer.time_ns() for timer in self.timers.values()] for _ in range(rounds)]
        return dict(zip(self.timers, map(list, zip(*times))))
