"""Runs one folder of tests, with its test classes spread over a pool of processes.

usage: run.py e2e|pytorch|clients|sass|gpu|llm|slurm|bundle [WORD...]

A WORD selects the tests that have it in their name, and -WORD leaves such tests out."""

import io
import os
import signal
import sys
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def select(folder, words):
    if folder in ("pytorch", "clients"):  # They run on the simulated GPU too.
        sys.path.append(str(HERE / "e2e"))
    tests = flatten(unittest.defaultTestLoader.discover(HERE / folder))
    wanted = [word for word in words if not word.startswith("-")] or [""]
    unwanted = [word[1:] for word in words if word.startswith("-")]
    return [
        test
        for test in tests
        if any(word in test.id() for word in wanted)
        and not any(word in test.id() for word in unwanted)
    ]


def run_class(folder, words, name):
    tests = [test for test in select(folder, words) if type(test).__qualname__ == name]
    log = io.StringIO()
    result = unittest.TextTestRunner(stream=log, verbosity=2).run(unittest.TestSuite(tests))
    failed = len({getattr(test, "test_case", test) for test, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    return log.getvalue(), max(0, result.testsRun - failed - skipped), failed, skipped


def main(folder, *words):
    # A shell's background job starts with these signals ignored. sonde would inherit that, and the
    # tests that interrupt it would hang.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    names = list(dict.fromkeys(type(test).__qualname__ for test in select(folder, words)))
    # The classes of the last files wait the most, and would leave the cores idle at the end.
    if folder == "e2e":
        names.reverse()
    totals = [0, 0, 0]
    # Timed kernels must have the GPU to themselves. Other tests often wait, which leaves room for
    # two more processes than there are cores.
    with ProcessPoolExecutor(1 if folder == "gpu" else os.cpu_count() + 2) as pool:
        for job in [pool.submit(run_class, folder, words, name) for name in names]:
            log, *counts = job.result()
            print(log, flush=True)
            totals = [total + count for total, count in zip(totals, counts)]
    print("{}: {} passed, {} failed, {} skipped".format(folder, *totals))
    return 1 if totals[1] or not totals[0] else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
