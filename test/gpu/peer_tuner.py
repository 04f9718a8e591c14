"""Tunes one of examples/tuning with Kernel Tuner, or times configurations of it with CuPy.

usage: peer_tuner.py tune NAME TRIES SEED      prints the tries, the best parameters and the seconds
       peer_tuner.py time NAME PARAMETERS...   prints the median nanoseconds of each, as JSON

Kernel Tuner gets the same space, its best strategy on the recorded spaces, and no answer to check.
The timer shares no code with either tuner. It launches the configurations in turns."""

import fcntl
import json
import os
import random
import statistics
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "tuning"
ROUNDS, LAUNCHES_A_ROUND = 15, 10


def listed(value):
    return value if isinstance(value, list) else [value]


class Example:
    def __init__(self, name):
        self.name, self.source = name, (EXAMPLES / f"{name}.cu").read_text()
        self.launch = json.loads((EXAMPLES / f"{name}.json").read_text())
        self.arguments = [self.make(text) for text in self.launch["args"]]
        constants = self.launch.get("constants", {})
        self.constants = {name: self.make(text) for name, text in constants.items()}

    def sizes(self, formulas, parameters):
        names = {**self.launch["let"], **parameters}
        return tuple(int(eval(formula, names)) for formula in listed(formulas))

    def make(self, text):
        if "[" not in text:
            return np.int32(self.sizes(text, {})[0])
        shape = self.sizes(text[text.index("[") + 1 : text.index("]")].split(","), {})
        if text.startswith("out:"):
            return np.zeros(shape, np.float32)
        return np.random.default_rng(0).random(shape, np.float32)


def tune(example, tries, seed):
    import kernel_tuner
    from kernel_tuner.observers.observer import BenchmarkObserver

    class TakeTurns(BenchmarkObserver):
        """Locks this script's file during each timed launch, so that runs take turns."""

        waiting_s = 0.0

        def before_start(self):
            asked = perf_counter()
            fcntl.flock(script, fcntl.LOCK_EX)
            self.waiting_s += perf_counter() - asked

        def after_finish(self):
            fcntl.flock(script, fcntl.LOCK_UN)

        def get_results(self):
            return {}

    script, turns = os.open(__file__, os.O_RDONLY), TakeTurns()
    random.seed(int(seed))
    np.random.seed(int(seed))
    launch = example.launch
    began = perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        example.name,
        example.source,
        lambda parameters: example.sizes(launch["grid"], parameters),
        example.arguments,
        launch["tune"],
        restrictions=launch.get("require"),
        block_size_names=list(listed(launch["block"])),
        grid_div_x=["1"],
        grid_div_y=["1"],
        cmem_args=example.constants or None,
        compiler_options=["--std=c++17"],
        lang="cupy",
        strategy="hybrid_vndx",
        strategy_options={"max_fevals": int(tries)},
        observers=[turns],
        quiet=True,
    )
    distinct = {tuple(each[name] for name in launch["tune"]) for each in results}
    timed = [each for each in results if isinstance(each.get("time"), float)]
    best = min(timed, key=lambda each: each["time"])
    parameters = {name: best[name] for name in launch["tune"]}
    times = {"seconds": perf_counter() - began, "waiting_s": turns.waiting_s}
    return {"tries": len(distinct), "parameters": parameters, **times}


def time(example, *configurations):
    import cupy

    arguments = [cupy.asarray(each) if each.ndim else each for each in example.arguments]
    launches = []
    for parameters in map(json.loads, configurations):
        options = tuple(f"-D{name}={value}" for name, value in parameters.items())
        module = cupy.RawModule(code=example.source, options=options)
        for name, values in example.constants.items():
            cupy.ndarray(values.shape, values.dtype, module.get_global(name)).set(values)
        grid, block = (example.sizes(example.launch[key], parameters) for key in ("grid", "block"))
        launches.append((module.get_function(example.name), grid, block, []))
    began, ended = cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(ROUNDS):
        for kernel, grid, block, times in launches:
            kernel(grid, block, arguments)  # The GPU is busy while the timed launches are queued.
            began.record()
            for _ in range(LAUNCHES_A_ROUND):
                kernel(grid, block, arguments)
            ended.record()
            ended.synchronize()
            times.append(1e6 * cupy.cuda.get_elapsed_time(began, ended) / LAUNCHES_A_ROUND)
    return [statistics.median(times) for *_, times in launches]


if __name__ == "__main__":
    action, name, *words = sys.argv[1:]
    print(json.dumps({"tune": tune, "time": time}[action](Example(name), *words)))
