"""Makes inputs, weights and outputs from a user's PyTorch file, for a seed and a kind of input.

The file is run again for each seed. Its own choices of a seed and of TF32 do not count."""

from __future__ import annotations

import ast
import copy
import inspect
import random
import sys
import types
from dataclasses import dataclass
from typing import Any, Callable
from unittest import mock

import torch

from sonde_sizes import like, replace_sizes, run_with_sizes

FUNCTION_NAMES = ("forward", "reference", "ref_kernel")
INPUT_NAMES = ("get_inputs", "example_inputs")
LARGE_SCALE, TINY_SCALE, NARROW_TINY_SCALE = 128.0, 2.0**-14, 2.0**-6
UNEVEN_RUN = 64
JITTER_ULPS = 8
# Where float64 and the module's own type differ by more than this in only a few results, a
# threshold lies between them. Where they do in many, the module's own type has lost the digits.
MOST_ROUNDING, FEW_RESULTS_SHARE = 0.05, 0.001


class Mistake(Exception):
    """Something that the user must change. Its message needs no traceback."""


def find_function(file: types.ModuleType) -> str:
    own = [
        name
        for name, value in vars(file).items()
        if inspect.isfunction(value) and value.__module__ == file.__name__
        if name not in (*INPUT_NAMES, "get_init_inputs") and not name.startswith("_")
    ]
    found = [name for name in FUNCTION_NAMES if callable(getattr(file, name, None))] or own
    if len(found) != 1:
        raise Mistake("it needs a class Model, a function named forward, or only one function")
    return found[0]


def example_arguments(file: types.ModuleType) -> list[Any]:
    given = next((getattr(file, name) for name in INPUT_NAMES if hasattr(file, name)), None)
    if given is None:
        raise Mistake("it needs a function get_inputs, or a list example_inputs")
    arguments = given() if callable(given) else given
    return list(arguments) if isinstance(arguments, (list, tuple)) else [arguments]


def argument_names(function: Callable[..., Any], count: int) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    return (names + [f"input{index}" for index in range(len(names), count)])[:count]


def allow_tf32(is_allowed: bool) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = is_allowed


def is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def vary_if_constant(weight: torch.Tensor) -> None:
    """Weights that start as ones or zeros would let a kernel ignore them."""
    if is_float(weight) and weight.numel() and bool((weight == weight.flatten()[0]).all()):
        noise = torch.rand_like(weight, dtype=torch.float32) - 0.5
        weight.copy_(weight * (1 + noise) if bool(weight.flatten()[0]) else noise / 4)


def as_kind(value: torch.Tensor, kind: str) -> torch.Tensor:
    wide = value.double() if value.dtype == torch.float64 else value.float()
    if kind == "large":
        wide = wide * LARGE_SCALE
    elif kind == "tiny":
        wide = wide * (NARROW_TINY_SCALE if torch.finfo(value.dtype).max < 1e6 else TINY_SCALE)
    elif kind in ("negated", "positive"):
        wide = wide.abs() if kind == "positive" else -wide.abs()
    elif kind == "exact_sums":
        wide = torch.randint_like(wide, 2)
    elif kind == "uneven":
        runs = torch.randint(-6, 5, (value.numel() // UNEVEN_RUN + 1,), device=value.device)
        scales = (2.0**runs).repeat_interleave(UNEVEN_RUN)[: value.numel()].view(value.shape)
        wide = wide * scales * (2 * torch.randint_like(wide, 2) - 1)
    return wide.to(value.dtype)


def jittered(value: torch.Tensor) -> torch.Tensor:
    """Moves each value by at least one unit in the last place.

    A float of under 32 bits has too few places to be moved, so it counts as exact."""
    if value.element_size() < 4:
        return value
    ulps = JITTER_ULPS * (2 * torch.rand_like(value) - 1)
    at_least_one_ulp = ulps.abs().clamp(min=1).copysign(ulps)
    return value * (1 + torch.finfo(value.dtype).eps * at_least_one_ulp)


@dataclass
class Instance:
    """The user's model or function, with one set of inputs and weights."""

    function: Any
    entry: str
    arguments: dict[str, Any]
    init_arguments: list[Any]

    def weights(self) -> dict[str, torch.Tensor]:
        if not isinstance(self.function, torch.nn.Module):
            return {}
        return dict([*self.function.named_parameters(), *self.function.named_buffers()])

    def tensors(self) -> dict[str, torch.Tensor]:
        """The inputs by their parameters' names, and the weights by "self." and their paths."""
        inputs = {k: v for k, v in self.arguments.items() if isinstance(v, torch.Tensor)}
        return inputs | {f"self.{path}": weight for path, weight in self.weights().items()}

    def changed(self, change: Callable[[str, torch.Tensor], torch.Tensor]) -> Instance:
        other = copy.deepcopy(self)
        for key, tensor in other.tensors().items():
            tensor.data = change(key, tensor.data)
        return other

    def call(self, function: Any = None) -> Any:
        return (self.function if function is None else function)(*self.arguments.values())

    def outputs(self) -> list[torch.Tensor]:
        """The module gets copies, since it may change its inputs."""
        result = copy.deepcopy(self).call()
        outputs = list(result) if isinstance(result, (list, tuple)) else [result]
        if not outputs or not all(isinstance(each, torch.Tensor) for each in outputs):
            raise Mistake("it must return a tensor, or a tuple of tensors")
        return outputs

    def exact_outputs(self) -> list[torch.Tensor] | None:
        """The outputs in float64, or None if the module cannot work in that type."""
        try:
            return self.changed(lambda _, each: each.double() if is_float(each) else each).outputs()
        except (RuntimeError, TypeError, AssertionError):
            return None

    def expected_outputs(self) -> list[torch.Tensor]:
        """The outputs in float64, rounded to their own types."""
        own = self.outputs()
        return [rounded(*pair) for pair in zip(self.exact_outputs() or own, own)]


def rounded(exact: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """Where the module itself overflows, or passes a threshold, its own result is kept."""
    if not is_float(own) or exact is own:
        return own
    typical = exact.abs().nan_to_num(posinf=0).mean()
    is_near = (own.double() - exact).abs() <= MOST_ROUNDING * (exact.abs() + typical)
    if (~is_near).float().mean() > FEW_RESULTS_SHARE:
        is_near = own.double().isfinite()
    return torch.where(is_near, exact, own.double()).to(own.dtype)


@dataclass
class Problem:
    path: str
    source: str
    sizes: dict[str, float]
    device: str
    allows_tf32: bool = False

    def all_sizes(self) -> dict[str, float]:
        return replace_sizes(ast.parse(self.source, self.path), self.sizes)

    def place(self, name: str, value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.detach().to(self.device).contiguous()
        if type(value) in (int, float) and name not in self.all_sizes():
            return like(value, self.sizes.get(name, value))
        if isinstance(value, (list, tuple, dict)):
            raise Mistake(f"its input {name} must be a tensor or a number, not a container")
        return value

    def instance(self, seed: int, kind: str = "uniform") -> Instance:
        torch.manual_seed(seed)
        random.seed(seed)
        if "numpy" in sys.modules:
            sys.modules["numpy"].random.seed(seed % 2**32)
        with torch.device(self.device), mock.patch.object(torch, "manual_seed"):
            file = run_with_sizes(self.source, self.path, self.sizes, "sonde_reference")
            init_arguments = list(getattr(file, "get_init_inputs", list)())
            entry = "Model" if hasattr(file, "Model") else find_function(file)
            function = getattr(file, entry)
            if entry == "Model":
                function = function(*init_arguments).to(self.device).eval().requires_grad_(False)
            values = example_arguments(file)
        allow_tf32(self.allows_tf32)
        names = argument_names(getattr(function, "forward", function), len(values))
        arguments = {name: self.place(name, value) for name, value in zip(names, values)}
        if kind != "uniform":
            arguments |= {k: as_kind(v, kind) for k, v in arguments.items() if is_float(v)}
        instance = Instance(function, entry, arguments, init_arguments)
        for weight in instance.weights().values() if self.device != "meta" else ():
            vary_if_constant(weight)
        return instance
