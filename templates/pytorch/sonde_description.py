"""Describes a user's PyTorch file as a launch file's sizes and buffers.

Each dimension is fitted as a formula over the file's sizes, from the shapes that the tensors get
when one size at a time is doubled and tripled, and then all together. That is done on PyTorch's
meta device where the module allows it, since that computes nothing."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

import torch
from torch.utils.flop_counter import FlopCounterMode

from sonde_problem import Instance, Mistake, Problem, is_float

TYPES = {
    "float64": "f64",
    "float32": "f32",
    "float16": "f16",
    "bfloat16": "bf16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "int64": "i64",
    "int32": "i32",
    "int16": "i16",
    "int8": "i8",
    "uint8": "u8",
    "bool": "bool",
}
# Two runs of a module that adds with atomics may differ by this share of a typical result.
MOST_VARIATION = 0.02
MOST_NAME_LENGTH = 48
Sizes = dict[str, float]
Dimensions = dict[tuple[str, int], int]


def with_outputs(instance: Instance) -> dict[str, torch.Tensor]:
    return instance.tensors() | {f"return.{i}": each for i, each in enumerate(instance.outputs())}


def dimensions_of(tensors: dict[str, torch.Tensor]) -> Dimensions:
    return {(key, i): size for key, each in tensors.items() for i, size in enumerate(each.shape)}


def observe(problem: Problem, sizes: Sizes) -> Dimensions | None:
    """Returns the dimensions, unless the sizes are refused."""
    for device in ("meta", problem.device):
        try:
            instance = replace(problem, sizes=sizes, device=device).instance(0)
            return dimensions_of(with_outputs(instance))
        except Exception:
            continue
    return None


def term(factor: Fraction, names: str) -> str:
    text = names if factor.numerator == 1 else f"{factor.numerator}*{names}"
    return text if factor.denominator == 1 else f"{text}/{factor.denominator}"


class Fit:
    def __init__(self, problem: Problem, sizes: Sizes, dimensions: Dimensions):
        self.sizes, self.dimensions = sizes, dimensions
        self.seen: list[tuple[Sizes, Dimensions]] = []
        self.doubled: dict[str, Dimensions] = {}
        for name in (name for name, value in sizes.items() if isinstance(value, int) and value > 0):
            for factor in (2, 3):
                found = self.look(problem, {name: factor * sizes[name]})
                if found and factor == 2:
                    self.doubled[name] = found
        self.look(problem, {name: 2 * sizes[name] for name in self.doubled})

    def look(self, problem: Problem, changes: Sizes) -> Dimensions | None:
        found = observe(problem, self.sizes | changes)
        if not found or found.keys() != self.dimensions.keys():
            return None
        self.seen.append((self.sizes | changes, found))
        return found

    def slopes(self, place: tuple[str, int]) -> dict[str, Fraction]:
        gains = {k: found[place] - self.dimensions[place] for k, found in self.doubled.items()}
        return {name: Fraction(gain, int(self.sizes[name])) for name, gain in gains.items() if gain}

    def offset(self, place: tuple[str, int], sizes: Sizes, dimensions: Dimensions) -> Fraction:
        terms = (slope * int(sizes[name]) for name, slope in self.slopes(place).items())
        return dimensions[place] - sum(terms, Fraction())

    def is_linear(self, place: tuple[str, int]) -> bool:
        offset = self.offset(place, self.sizes, self.dimensions)
        return all(self.offset(place, *each) == offset for each in self.seen)

    def formula(self, place: tuple[str, int]) -> str:
        """A sum of multiples of sizes, a multiple of their product, or else the number itself."""
        slopes = self.slopes(place)
        offset = self.offset(place, self.sizes, self.dimensions)
        if slopes and self.is_linear(place):
            terms = [term(slope, name) for name, slope in slopes.items()]
            return (
                "+".join(terms + [str(offset)] * bool(offset))
                .replace("+-", "-")
                .replace("-1*", "-")
            )
        factors = {
            Fraction(dimensions[place], math.prod(int(sizes[name]) for name in slopes))
            for sizes, dimensions in (*self.seen, (self.sizes, self.dimensions))
        }
        if slopes and len(factors) == 1:
            return term(factors.pop(), "*".join(slopes))
        return str(self.dimensions[place])

    def readings(self, names: dict[str, str]) -> dict[str, dict[str, Any]]:
        """For each size, a dimension of an input or a weight that tells its value."""
        readings: dict[str, dict[str, Any]] = {}
        for place in self.dimensions:
            slopes = self.slopes(place)
            if len(slopes) == 1 and self.is_linear(place) and not place[0].startswith("return."):
                ((size, slope),) = slopes.items()
                offset = self.offset(place, self.sizes, self.dimensions)
                reading = {"tensor": names[place[0]], "dimension": place[1]}
                readings.setdefault(
                    size, reading | {"slope": float(slope), "offset": float(offset)}
                )
        return readings


def buffer_names(keys: list[str], sizes: Sizes) -> dict[str, str]:
    names: dict[str, str] = {}
    for key in keys:
        name = re.sub(r"^return\.", "out", key) if "return.1" in keys else key
        name = re.sub(r"^self\.", "", name).replace("return.0", "out")
        name = re.sub(r"\W", "_", name, flags=re.ASCII)[-MOST_NAME_LENGTH:]
        name = name if name[0].isalpha() else f"w{name}"
        while name in sizes or name in names.values():
            name += "_"
        names[key] = name
    return names


def relative_gap(first: list[torch.Tensor], second: list[torch.Tensor]) -> float:
    """The largest difference, as a share of the value plus the mean magnitude."""
    gaps = [0.0]
    for a, b in zip(first, second):
        if a.shape != b.shape:
            return math.inf
        a, b = (each.double().nan_to_num(0, 0, 0) for each in (a, b))
        gaps.append(float(((a - b).abs() / (a.abs() + a.abs().mean())).nan_to_num(0).max()))
    return max(gaps)


def check_outputs(problem: Problem, instance: Instance) -> None:
    outputs = instance.outputs()
    if not all(each.numel() for each in (*outputs, *instance.tensors().values())):
        raise Mistake("one of its tensors is empty")
    if relative_gap(outputs, instance.outputs()) > MOST_VARIATION:
        raise Mistake("its outputs are random: two calls on the same inputs give other results")
    others = [problem.instance(2, kind).arguments for kind in ("uniform", "uneven")]
    if not any(
        relative_gap(outputs, replace(instance, arguments=each).outputs()) for each in others
    ):
        raise Mistake("its outputs ignore its inputs, so a constant would pass for it")


def check_tensors(problem: Problem, instance: Instance) -> None:
    """The named tensors must vary, be all that the outputs depend on, and stay as given."""
    own, other = instance.tensors(), problem.instance(2)
    if all(relative_gap([own[key]], [each]) == 0 for key, each in other.tensors().items()):
        raise Mistake("its inputs are the same for every seed; make them with PyTorch's own seed")
    same = replace(other.changed(lambda key, _: own[key].clone()), arguments=instance.arguments)
    if relative_gap(instance.outputs(), same.outputs()) > MOST_VARIATION:
        raise Mistake(
            "its outputs depend on a random value that no kernel could see; "
            "pass that as an input, or register it as a buffer"
        )
    called = instance.changed(lambda _, each: each)
    called.call()
    for key, each in called.tensors().items():
        if relative_gap([own[key]], [each]):
            raise Mistake(f"it changes {key}, which a kernel may only read; change a clone of it")


def is_same_in_training(instance: Instance) -> bool:
    training = instance.changed(lambda _, each: each)
    if instance.entry == "Model":
        training.function.train()
    try:
        return relative_gap(instance.outputs(), training.outputs()) == 0
    except (RuntimeError, ValueError):
        return False


def type_name(key: str, tensor: torch.Tensor) -> str:
    name = str(tensor.dtype).removeprefix("torch.")
    if name not in TYPES:
        raise Mistake(f"{key} has the type {name}, for which sonde has no buffers")
    return name


def role_of(key: str) -> str:
    return {"self": "weight", "return": "output"}[key.split(".")[0]] if "." in key else "input"


def describe(problem: Problem) -> dict[str, Any]:
    instance = problem.instance(1)
    check_outputs(problem, instance)
    check_tensors(problem, instance)
    scalars = {k: v for k, v in instance.arguments.items() if type(v) in (int, float)}
    sizes = scalars | problem.all_sizes()
    tensors = with_outputs(instance)
    names = buffer_names(list(tensors), sizes)
    fit = Fit(problem, sizes, dimensions_of(tensors))
    with FlopCounterMode(display=False) as counter:
        result = instance.changed(lambda _, each: each).call()
    exact = instance.exact_outputs()
    return {
        "entry": instance.entry,
        "sizes": sizes,
        "tensors": [
            {
                "name": names[key],
                "key": key,
                "role": role_of(key),
                "type": TYPES[type_name(key, each)],
                "dtype": type_name(key, each),
                "shape": [fit.formula((key, i)) for i in range(each.dim())],
                "count": each.numel(),
                "largest": float(each.double().abs().nan_to_num(0, 0).max()),
                "is_float": is_float(each),
            }
            for key, each in tensors.items()
        ],
        "arguments": [
            {"tensor": names[key]} if key in tensors else {"key": key, "text": repr(value)}
            for key, value in instance.arguments.items()
        ],
        "readings": fit.readings(names),
        "returns_tuple": not isinstance(result, torch.Tensor),
        "same_in_training": is_same_in_training(instance),
        "own_error": relative_gap(exact, instance.outputs()) if exact else None,
        "flops": counter.get_total_flops() or None,
        "device": problem.device,
        "torch": torch.__version__,
    }
