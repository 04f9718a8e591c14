"""Builds an exported extension as its user will, and sets it against the module in PyTorch."""

from __future__ import annotations

import importlib.util
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from sonde_problem import Instance, Mistake, Problem, is_float
from sonde_timing import Baselines, Timer

RTOLS = {torch.float64: 1e-9, torch.float32: 1e-4, torch.float16: 0.004, torch.bfloat16: 0.02}
COARSEST_RTOL = 0.125
# The extension may be this many times as far from float64 as the module itself is.
ERROR_FACTOR = 8
TIMED_ROUNDS = 21


def as_list(result: Any) -> list[torch.Tensor]:
    return list(result) if isinstance(result, (list, tuple)) else [result]


def is_close(new: torch.Tensor, own: torch.Tensor, exact: torch.Tensor, limits: Any) -> bool:
    if (new.shape, new.dtype) != (own.shape, own.dtype) or not is_float(own):
        return bool(new.dtype == own.dtype and torch.equal(new, own))
    is_stated = limits["rtol"] is not None or limits["atol"] is not None
    expected = (own if is_stated else exact).double()
    rtol = limits["rtol"]
    if rtol is None:
        rtol = max(RTOLS.get(own.dtype, COARSEST_RTOL), limits["precision_rtol"])
    atol = limits["atol"]
    if atol is None:
        own_error = (own.double() - exact.double()).abs().nan_to_num(0, 0).max()
        typical = expected.abs().nan_to_num(0, 0).mean()
        atol = float(max(rtol * typical, ERROR_FACTOR * own_error))
    return bool(torch.allclose(new.double(), expected, rtol=rtol, atol=atol, equal_nan=True))


def require_match(instance: Instance, result: Any, limits: Any, when: str) -> None:
    triples = zip(as_list(result), instance.outputs(), instance.expected_outputs())
    if not all(is_close(*each, limits) for each in triples):
        raise Mistake(f"the extension's output differs from the module's {when}")


def replacement(optimized: Any, instance: Instance) -> Any:
    """What a user would call in place of the reference. It is not allowed to fall back here."""
    if instance.entry == "Model":
        function = optimized.ModelNew(*instance.init_arguments).to(
            next(iter(instance.tensors().values())).device
        )
        function.eval().requires_grad_(False)
        for path, weight in instance.weights().items():
            optimized.attribute(function, path).data = weight
    else:
        function = optimized.forward
    model = function if instance.entry == "Model" else None
    if optimized.operands_if_supported(model, list(instance.arguments.values())) is None:
        raise Mistake("the extension does not take the inputs for which it was made")
    return function


def check_in_graph(problem: Problem, optimized: Any, seed: int, limits: Any) -> None:
    """The graph is replayed on other inputs than it was captured with."""
    captured, later = problem.instance(seed), problem.instance(seed + 1)
    function = replacement(optimized, captured)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = captured.call(function)
    for key, tensor in captured.tensors().items():
        tensor.copy_(later.tensors()[key])
    graph.replay()
    require_match(later, result, limits, "in a CUDA graph")


def import_files(files: dict[str, str], folder: str) -> Any:
    for name, text in files.items():
        Path(folder, Path(name).name).write_text(text)
    spec = importlib.util.spec_from_file_location("optimized", Path(folder, "optimized.py"))
    assert spec and spec.loader
    optimized = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(optimized)
    return optimized


def is_told_apart(optimized: Any, sizes: dict[str, float]) -> bool:
    """The extension knows a size only from one dimension, or as an argument."""
    settings = optimized.SETTINGS
    known = {*settings["readings"], *(each.get("key") for each in settings["arguments"])}
    return all(k in known or v == settings["sizes"].get(k, v) for k, v in sizes.items())


def verify(problem: Problem, baselines: Baselines, request: dict[str, Any]) -> dict[str, Any]:
    if problem.device == "cpu":
        return {"status": "not_built", "summary": "this PyTorch cannot use a GPU"}
    seed, limits = request["seed"], request["limits"]
    with tempfile.TemporaryDirectory() as folder:
        optimized = import_files(request["files"], folder)
        try:
            optimized.extension(folder)
        except (RuntimeError, OSError, ImportError) as error:
            return {"status": "not_built", "summary": str(error)[-1500:]}
        try:
            cases = [each for each in request["cases"] if is_told_apart(optimized, each)]
            for sizes in (problem.sizes, *cases):
                instance = replace(problem, sizes=problem.sizes | sizes).instance(seed)
                result = instance.call(replacement(optimized, instance))
                require_match(instance, result, limits, f"with {sizes}")
            check_in_graph(problem, optimized, seed + 1, limits)
        except Mistake as mistake:
            return {"status": "differs", "summary": str(mistake)}
    instance = problem.instance(seed)
    function = replacement(optimized, instance)
    timer = Timer(lambda: instance.call(function), problem.device)
    times = baselines.times_ns(TIMED_ROUNDS)
    times["extension"] = [timer.time_ns() for _ in range(TIMED_ROUNDS)]
    found = {"status": "verified", "cases_that_fall_back": len(request["cases"]) - len(cases)}
    return found | {f"{k}_ns": statistics.median(v) for k, v in times.items()}
