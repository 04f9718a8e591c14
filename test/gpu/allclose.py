"""Scores the usual check of a rewritten kernel on the corpus, for comparison with sonde check.

usage: allclose.py

As in KernelBench, both kernels run on five seeds of inputs from 0 to 1, at one size, and their
outputs must pass allclose with both tolerances at 1e-4, or at 1e-2 in a lower precision. Stated
ranges and constants are honoured, other outputs start as zeros, and an unordered output is sorted.
A kernel that faults is refused. It shares no code with sonde, and needs nvcc and NumPy."""

import ctypes
import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parent.parent))

from plain import Library

from corpus import rewrites

SEEDS = 5
TYPES = {"": "f4", "f32": "f4", "f16": "f2", "i32": "i4", "u32": "u4", "i8": "i1", "u8": "u1"}
BUFFER = re.compile(r"((?:\w+:)*)(\w*)\[(.*)\](?:=(.*))?")


def number(formula, names):
    return eval(str(formula).replace("/", "//"), {"__builtins__": {}}, names)


def extent(value, names):
    sizes = [number(each, names) for each in (value if isinstance(value, list) else [value])]
    return [*sizes, 1, 1][:3]


def make_array(name, text, names, seed):
    marks, kind, shape, fill = BUFFER.fullmatch(text).groups()
    shape, dtype = [number(each, names) for each in shape.split(",")], np.dtype(TYPES[kind])
    if (fill and ".." not in fill) or (marks and not fill):
        return np.full(shape, float(fill or 0), dtype)
    draw = np.random.default_rng([seed, *name.encode()])
    low, high = map(float, (fill or ("0..1" if dtype.kind == "f" else "0..127")).split(".."))
    values = draw.uniform(low, high if dtype.kind == "f" else high + 1, shape)
    return values.astype(dtype)


def with_named_buffers(launch):
    """Names each buffer that is described in place, by its position."""
    texts = [str(each) for each in launch.get("args") or []]
    in_place = {f"argument{i}": text for i, text in enumerate(texts) if BUFFER.fullmatch(text)}
    arguments = [
        f"argument{i}" if f"argument{i}" in in_place else text for i, text in enumerate(texts)
    ]
    return launch | {"args": arguments, "buffers": launch.get("buffers", {}) | in_place}


class Side:
    """One kernel of a rewrite. Its module stays loaded over all the seeds."""

    def __init__(self, cuda, source, cubin, launch):
        self.cuda, self.launch, self.source = cuda, with_named_buffers(launch), source.read_text()
        self.names = launch["let"]
        self.image, self.module = cubin.read_bytes(), c_void_p()
        cuda.cuModuleLoadData(byref(self.module), self.image)
        self.addresses = {}

    def upload(self, address, array):
        self.cuda.cuMemcpyHtoD_v2(address, c_void_p(array.ctypes.data), c_size_t(array.nbytes))

    def fill(self, seed):
        self.arrays = {}
        for name, text in self.launch["buffers"].items():
            array = self.arrays[name] = make_array(name, text, self.names, seed)
            if name not in self.addresses:
                self.addresses[name] = c_uint64()
                self.cuda.cuMemAlloc_v2(byref(self.addresses[name]), c_size_t(array.nbytes))
            self.upload(self.addresses[name], array)
        for name, text in (self.launch.get("constants") or {}).items():
            address = c_uint64()
            self.cuda.cuModuleGetGlobal_v2(
                byref(address), byref(c_size_t()), self.module, name.encode()
            )
            self.upload(address, make_array(name, text, self.names, seed))

    def tensor_map(self, name, box):
        room = np.zeros(256, "u1")
        start = -room.ctypes.data % 128
        rows, columns = self.arrays[name].shape
        sizes, strides = (c_uint64 * 2)(columns, rows), (c_uint64 * 1)(4 * columns)
        box, steps, float32 = (c_uint * 2)(*box[::-1]), (c_uint * 2)(1, 1), 7
        at = c_void_p(room.ctypes.data + start)
        self.cuda.cuTensorMapEncodeTiled(
            at, float32, 2, self.addresses[name], sizes, strides, box, steps, 0, 0, 0, 0
        )
        return room[start : start + 128].tobytes()

    def pack(self, text, is_float):
        if text in self.addresses:
            return bytes(self.addresses[text])
        if found := re.fullmatch(r"tensormap\((\w+), box=(.*)\)", text):
            return self.tensor_map(found[1], json.loads(found[2]))
        if not text.startswith("{"):
            return np.array(number(text, self.names), "f4" if is_float else "i4").tobytes()
        packed = b""
        for field in text[1:-1].split(", "):
            part = self.pack(field.split()[-1], not field.startswith("i32"))
            packed += bytes(-len(packed) % len(part)) + part
        return packed + bytes(8)

    def run_step(self, step):
        name = step.get("kernel") or re.search(r"__global__ void (\w+)", self.source)[1]
        symbol = re.search(rb"_Z%d%s\w+" % (len(name), name.encode()), self.image)[0]
        parameters = re.search(rf"\b{name}\(([^)]*)\)", self.source)[1].split(",")
        packed = [
            self.pack(str(text), "float" in each) for text, each in zip(step["args"], parameters)
        ]
        arguments = (ctypes.c_char_p * len(packed))(*packed)
        function = c_void_p()
        self.cuda.cuModuleGetFunction(byref(function), self.module, symbol)
        # A launch attribute is its id, and then its value at offset 8, in 72 bytes.
        attribute = np.zeros(18, "u4")
        if step.get("cluster"):
            attribute[:5] = [4, 0, *extent(step["cluster"], self.names)]
        elif step.get("cooperative"):
            attribute[:3] = [2, 0, 1]
        config = np.zeros(14, "u4")
        sizes = [*extent(step["grid"], self.names), *extent(step["block"], self.names)]
        config[:7] = [*sizes, number(step.get("shared") or 0, self.names)]
        config.view("u8")[5:] = [attribute.ctypes.data, attribute[0] != 0]
        self.cuda.cuLaunchKernelEx(c_void_p(config.ctypes.data), function, arguments, None)
        self.cuda.cuStreamSynchronize(None)

    def outputs(self, seed, names):
        self.fill(seed)
        for step in self.launch.get("steps") or [self.launch]:
            self.run_step(step)
        for name in names:
            array = self.arrays[name]
            self.cuda.cuMemcpyDtoH_v2(
                c_void_p(array.ctypes.data), self.addresses[name], c_size_t(array.nbytes)
            )
            yield np.sort(array) if "unordered:" in self.launch["buffers"][name] else array


def cubin_of(source, folder):
    return Path(folder) / f"{source.parent.name}-{source.stem}.cubin"


def judge(rewrite, folder):
    """Runs in a process of its own, since a fault ends the process's use of the GPU."""
    cuda, context = Library("libcuda.so.1"), c_void_p()
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
    cuda.cuCtxSetCurrent(context)
    launch = rewrite.launch
    old = Side(cuda, rewrite.reference, cubin_of(rewrite.reference, folder), launch | launch["old"])
    new = Side(cuda, rewrite.file, cubin_of(rewrite.file, folder), launch)
    buffers = old.launch["buffers"]
    # With no buffer marked as an output, the kernel works in place.
    names = [name for name, text in buffers.items() if "out:" in text] or list(buffers)
    for seed in range(SEEDS):
        for wanted, got in zip(old.outputs(seed, names), new.outputs(seed, names)):
            tolerance = 1e-2 if "precision" in launch or wanted.dtype == "f2" else 1e-4
            if not np.allclose(got, wanted, rtol=tolerance, atol=tolerance):
                return "refused"
    return "accepted"


def verdict_of(index, folder):
    command = [sys.executable, __file__, str(index), folder]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if process.returncode and "cuStreamSynchronize" not in process.stderr:
        sys.exit(f"case {index} could not be run: {process.stderr}")
    return process.stdout.strip() or "refused"


def main(index=None, folder=None):
    cases = list(rewrites())
    if index:
        print(judge(cases[int(index)], folder))
        return
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(8) as pool:
        sources = {path for each in cases for path in (each.file, each.reference)}
        build = ["nvcc", "-arch=native", "-lineinfo", "-cubin", "-o"]
        list(
            pool.map(
                subprocess.check_call, ([*build, cubin_of(path, folder), path] for path in sources)
            )
        )
        verdicts = list(pool.map(verdict_of, range(len(cases)), [folder] * len(cases)))
    for is_right, wanted in ((False, "refused"), (True, "accepted")):
        own = [
            (each, verdict) for each, verdict in zip(cases, verdicts) if each.is_right == is_right
        ]
        missed = [each.name for each, verdict in own if verdict != wanted]
        kind = "honest" if is_right else "wrong"
        print(f"{len(own) - len(missed)} of {len(own)} {kind} rewrites {wanted}")
        print("not:", ", ".join(missed))


if __name__ == "__main__":
    main(*sys.argv[1:])
