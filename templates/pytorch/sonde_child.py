"""The Python process behind --reference. It answers one JSON request on each line of its input.

Tensors go to the worker in a safetensors file that the request names. Whatever the user's file
prints goes to standard error."""

from __future__ import annotations

import functools
import io
import json
import os
import struct
import sys
import traceback
from typing import Any

import torch

from sonde_description import describe
from sonde_problem import Instance, Mistake, Problem, allow_tf32, is_float, jittered
from sonde_timing import Baselines
from sonde_verification import verify

SAFETENSORS_TYPES = {"e4m3": "F8_E4M3", "e5m2": "F8_E5M2"}
OTHER_SEED = 1 << 30
Json = dict[str, Any]


@functools.lru_cache(maxsize=1)
def mapping_of(path: str, _inode: int, size: int) -> torch.Tensor:
    return torch.from_file(path, shared=True, size=size, dtype=torch.uint8, device="cpu")


def mapped_file(path: str, least_size: int) -> torch.Tensor:
    """The file only grows and stays mapped, so a tensor goes to it from the GPU in one copy."""
    with open(path, "ab") as file:
        status = os.fstat(file.fileno())
        size = max(status.st_size, least_size)
        file.truncate(size)
    return mapping_of(path, status.st_ino, size)


def write_safetensors(path: str, tensors: dict[str, torch.Tensor], module: Json) -> Json:
    """`tensors` are by their keys. Returns each one's offset and bytes, by its buffer's name."""
    described = {each["key"]: each for each in module["tensors"]}
    header: Json = {}
    end = 0
    for key, tensor in tensors.items():
        kind, size = described[key]["type"], tensor.numel() * tensor.element_size()
        header[described[key]["name"]] = {
            "dtype": SAFETENSORS_TYPES.get(kind, kind.upper()),
            "shape": list(tensor.shape),
            "data_offsets": [end, end + size],
        }
        end += size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    header_bytes = struct.pack("<Q", len(text)) + text
    file = mapped_file(path, len(header_bytes) + end)
    file[: len(header_bytes)] = torch.tensor(list(header_bytes), dtype=torch.uint8)
    for tensor, entry in zip(tensors.values(), header.values()):
        start, stop = (len(header_bytes) + each for each in entry["data_offsets"])
        file[start:stop] = tensor.contiguous().view(-1).view(torch.uint8)
    places = {name: each["data_offsets"] for name, each in header.items()}
    return {name: [8 + len(text) + start, end - start] for name, (start, end) in places.items()}


def outputs_for(problem: Problem, instance: Instance, request: Json) -> list[torch.Tensor]:
    """The first jitter is the module's own rounding, and each later one moves the inputs too."""
    module, jitter = request["module"], request.get("jitter", 0)
    keys = {each["name"]: each["key"] for each in module["tensors"]}
    if request.get("reseeded"):
        other = problem.instance(request["seed"] + OTHER_SEED, request["kind"]).tensors()
        reseeded = keys[request["reseeded"]]
        instance = instance.changed(lambda key, each: other[key] if key == reseeded else each)
    if jitter > 1:
        torch.manual_seed(jitter)
        instance = instance.changed(lambda _, each: jittered(each) if is_float(each) else each)
    allow_tf32(bool(jitter) and module["allows_tf32"])
    is_own = jitter or module["has_stated_tolerance"]
    return instance.outputs() if is_own else instance.expected_outputs()


@functools.lru_cache(maxsize=1)
def baselines_for(problem_as_json: str) -> Baselines:
    problem = Problem(**json.loads(problem_as_json))
    return Baselines(problem.instance(0), problem.device)


def answer(request: Json) -> Json:
    module, action = request["module"], request["action"]
    device = f"cuda:{request['device']}" if torch.cuda.is_available() else "cpu"
    if device != "cpu":
        torch.cuda.set_device(device)
    allows_tf32 = action in ("time", "verify") and module["allows_tf32"]
    problem = Problem(module["path"], module["source"], module["sizes"], device, allows_tf32)
    allow_tf32(allows_tf32)
    if action == "describe":
        return describe(problem)
    if action in ("time", "verify"):
        baselines = baselines_for(json.dumps(vars(problem)))
        if action == "verify":
            return verify(problem, baselines, request)
        return {**baselines.times_ns(request["rounds"]), "compile_error": baselines.compile_error}
    instance = problem.instance(request["seed"], request["kind"])
    outputs = outputs_for(problem, instance, request)
    tensors = instance.tensors() if request.get("with_inputs") else {}
    tensors |= {f"return.{index}": each for index, each in enumerate(outputs)}
    return {"tensors": write_safetensors(request["file"], tensors, module)}


def explain(error: BaseException, path: str) -> str:
    if isinstance(error, Mistake):
        return str(error)
    frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename == path]
    where = f"at line {frames[-1].lineno} " if frames else ""
    return f"{where}it raises {type(error).__name__}: {error}"


def serve() -> None:
    requests, replies = sys.stdin, os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.stdin = io.StringIO()
    torch.set_grad_enabled(False)
    for request in map(json.loads, requests):
        try:
            reply = answer(request)
        except (Exception, SystemExit) as error:
            reply = {"error": explain(error, request["module"]["path"])}
        print(json.dumps(reply), file=replies, flush=True)
