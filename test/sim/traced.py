#!/usr/bin/env -S python3 -S
"""A CUDA program for the tests, which does what the lines of the file that it is given say.

A line is `SYMBOL NS [BLOCKS [GAP_NS]]` for a launch, `push NAME` or `pop` for an NVTX range, or
`start` or `stop` for the profiler, or `_exit`. Like the CUDA driver, it loads the library that
CUDA_INJECTION64_PATH names. Under the stub ncu, it lists its launches in SIM_COUNTERS instead."""

import ctypes
import os
import sys
import time


def tell_cupti(lines):
    ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"]).InitializeInjection()
    cupti = ctypes.CDLL(os.environ["SONDE_CUPTI"])
    libc = ctypes.CDLL(None)
    libc.strdup.restype = ctypes.c_void_p
    ranges = []
    for index, (word, *rest) in enumerate(lines):
        if word == "push":
            ranges.append(index)
            cupti.sim_mark(index, ctypes.c_void_p(libc.strdup(" ".join(rest).encode())))
        elif word == "pop":
            cupti.sim_mark(ranges.pop(), None)
        elif word == "_exit":
            time.sleep(1)
            os._exit(0)
        elif word in ("start", "stop"):
            cupti.sim_call_profiler(word == "start")
        else:
            ns, blocks, gap = map(int, rest + ["0", "1", "0"][len(rest) :])
            name = ctypes.c_void_p(libc.strdup(word.encode()))
            cupti.sim_launch(name, blocks, ctypes.c_uint64(ns), ctypes.c_uint64(gap))


def main():
    with open(sys.argv[1]) as script:
        lines = [line.split() for line in script]
    if "CUDA_INJECTION64_PATH" in os.environ:
        tell_cupti(lines)
        return
    if os.path.exists(sys.argv[1] + ".again"):  # what it does in later runs
        with open(sys.argv[1] + ".again") as script:
            lines = [line.split() for line in script]
    with open(os.environ["SIM_COUNTERS"], "a") as seen:
        for line in lines:
            if line[0] not in ("push", "pop", "start", "stop", "_exit"):
                print(*line[:3], file=seen)


if __name__ == "__main__":
    main()
