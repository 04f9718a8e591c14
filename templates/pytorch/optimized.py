"""Written by 'sonde optimize'. It runs extension.cu in place of the code in reference.py.

Use ModelNew in place of Model, or forward in place of the function. The extension is built on its
first use, and is also the operator torch.ops.sonde.NAME, with the NAME in SETTINGS. The reference
still runs wherever a gradient is required, and on any device, type, layout or size that was not
checked. With CHECK_VALUES set, so it does for inputs larger than the checked ones; that test waits
for the GPU, so it is left out while a CUDA graph is captured."""

from __future__ import annotations

import functools
import importlib.util
import json
from pathlib import Path
from typing import Any

import torch

CHECK_VALUES = False
SETTINGS = json.loads(r"""@SETTINGS@""")
FOLDER = Path(__file__).resolve().parent


def import_sizes_module() -> Any:
    spec = importlib.util.spec_from_file_location("sonde_sizes", FOLDER / "sonde_sizes.py")
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def reference_with(sizes: dict[str, float], name: str) -> Any:
    source = (FOLDER / "reference.py").read_text(encoding="utf-8")
    return import_sizes_module().run_with_sizes(source, SETTINGS["path"], sizes, name)


reference = reference_with(SETTINGS["sizes"], SETTINGS["name"] + "_reference")
built: list[Any] = []


def extension(build_directory: str | None = None) -> Any:
    if not built:
        from torch.utils.cpp_extension import load

        module = load(
            SETTINGS["name"],
            [str(FOLDER / "extension.cu")],
            extra_cuda_cflags=SETTINGS["cuda_flags"],
            extra_ldflags=SETTINGS["link_flags"],
            build_directory=build_directory,
        )
        built.append(module)
    return built[0]


def attribute(model: Any, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), model)


def size_in(size: str, tensors: dict[str, torch.Tensor]) -> float:
    reading = SETTINGS["readings"][size]
    length = tensors[reading["tensor"]].shape[reading["dimension"]]
    return float((length - reading["offset"]) / reading["slope"])


def is_like(given: Any, usual: Any, again: Any) -> bool:
    """`usual` and `again` come from two calls of get_init_inputs. A tensor in which they differ is
    a weight, so only its shape counts."""
    if type(given).__qualname__ != type(usual).__qualname__:
        return False
    if isinstance(usual, torch.Tensor):
        is_weight = not torch.equal(usual, again)
        return given.shape == usual.shape and (is_weight or torch.equal(given.cpu(), usual.cpu()))
    if isinstance(usual, (list, tuple)):
        return len(given) == len(usual) and all(map(is_like, given, usual, again))
    if isinstance(usual, dict):
        return given.keys() == usual.keys() and all(
            is_like(given[k], usual[k], again[k]) for k in usual
        )
    if hasattr(usual, "__qualname__"):
        return bool(given.__qualname__ == usual.__qualname__)
    if hasattr(usual, "__dict__"):
        return is_like(vars(given), vars(usual), vars(again))
    return bool(given == usual)


def has_checked_arguments(model: Any, sizes: dict[str, float]) -> bool:
    with torch.random.fork_rng(
        [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    ):
        is_usual = sizes.items() <= SETTINGS["sizes"].items()
        file = reference if is_usual else reference_with(SETTINGS["sizes"] | sizes, "sonde_resized")
        usual, again = (list(getattr(file, "get_init_inputs", list)()) for _ in range(2))
    return not model.sonde_keywords and is_like(list(model.sonde_arguments), usual, again)


def is_built_as_checked(model: Any, tensors: dict[str, torch.Tensor]) -> bool:
    """The constructor's arguments must be those that the file gives at these tensors' sizes."""
    sizes = {size: size_in(size, tensors) for size in SETTINGS["readings"]}
    key = tuple(sizes.values())
    if key not in model.sonde_verdicts:
        model.sonde_verdicts[key] = has_checked_arguments(model, sizes)
    return bool(model.sonde_verdicts[key] and (SETTINGS["same_in_training"] or not model.training))


def has_checked_values(tensors: dict[str, torch.Tensor]) -> bool:
    if not CHECK_VALUES or torch.cuda.is_current_stream_capturing():
        return True
    return all(tensors[name].abs().max() <= most for name, most in SETTINGS["largest"].items())


def operands_if_supported(model: Any, arguments: list[Any]) -> list[Any] | None:
    """Returns the extension's arguments, or None if the reference must run."""
    if len(arguments) != len(SETTINGS["arguments"]):
        return None
    tensors = {name: attribute(model, path) for name, path in SETTINGS["weights"].items()}
    operands = []
    for value, expected in zip(arguments, SETTINGS["arguments"]):
        if "tensor" in expected and isinstance(value, torch.Tensor):
            tensors[expected["tensor"]] = value
            operands.append(value)
        elif expected.get("key") in SETTINGS["sizes"] and type(value) in (int, float):
            operands.append(value)
        elif repr(value) != expected.get("text"):
            return None
    operands += [tensors[name] for name in SETTINGS["weights"]]
    needs_gradient = torch.is_grad_enabled() and any(t.requires_grad for t in tensors.values())
    if (
        needs_gradient
        or torch.is_autocast_enabled()
        or not all(t.is_cuda for t in tensors.values())
    ):
        return None
    if not extension().supports(*operands) or not has_checked_values(tensors):
        return None
    return operands if model is None or is_built_as_checked(model, tensors) else None


def run_extension(*operands: Any) -> Any:
    return extension().forward(*operands)


library = torch.library.Library("sonde", "FRAGMENT")
if not hasattr(torch.ops.sonde, SETTINGS["name"]):
    library.define(SETTINGS["name"] + SETTINGS["schema"])
    library.impl(SETTINGS["name"], run_extension, "CUDA")
    library.impl(SETTINGS["name"], lambda *operands: extension().allocate(*operands), "Meta")
operator = getattr(torch.ops.sonde, SETTINGS["name"])


def call_operator(operands: list[Any]) -> Any:
    result = operator(*operands)
    return tuple(result) if isinstance(result, list) else result


if SETTINGS["entry"] == "Model":

    class ModelNew(reference.Model):  # type: ignore[name-defined,misc]
        def __init__(self, *arguments: Any, **keywords: Any):
            super().__init__(*arguments, **keywords)
            self.sonde_arguments, self.sonde_keywords = arguments, keywords
            self.sonde_verdicts: dict[tuple[float, ...], bool] = {}

        def forward(self, *arguments: Any, **keywords: Any) -> Any:
            operands = None if keywords else operands_if_supported(self, list(arguments))
            return call_operator(operands) if operands else super().forward(*arguments, **keywords)

else:

    def forward(*arguments: Any, **keywords: Any) -> Any:
        operands = None if keywords else operands_if_supported(None, list(arguments))
        fallback = getattr(reference, SETTINGS["entry"])
        return call_operator(operands) if operands else fallback(*arguments, **keywords)
