"""An ordinary CUDA program, which the tests run beside sonde or compare it with.

usage: plain.py neighbour SECONDS   streams and chases through memory, once it has printed a line
       plain.py read SMS            prints the best rate, in GB/s, of some plain reading kernels
       plain.py clock               prints the SM clock, in MHz
       plain.py link                prints the median rates, in GB/s, of copies to and from the GPU

It calls the driver and NVRTC through ctypes, so it needs no compiler."""

import ctypes
import itertools
import os
import statistics
import sys
import time
from ctypes import byref, c_float, c_size_t, c_uint64, c_void_p
from pathlib import Path

SPIN_CYCLES = 50_000_000  # as in plain.cu


class Library:
    def __init__(self, path):
        self.library = ctypes.CDLL(str(path))

    def __getattr__(self, name):
        def call(*arguments):
            if status := getattr(self.library, name)(*arguments):
                sys.exit(f"{name} gave {status}")

        return call


def compile_kernels(architecture):
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    nvrtc = Library(min((toolkit / "lib64").glob("libnvrtc.so.1?")))
    source = Path(__file__).with_suffix(".cu").read_bytes()
    program, size = c_void_p(), c_size_t()
    nvrtc.nvrtcCreateProgram(byref(program), source, b"plain.cu", 0, None, None)
    options = (ctypes.c_char_p * 1)(f"-arch=sm_{architecture}".encode())
    nvrtc.nvrtcCompileProgram(program, 1, options)
    nvrtc.nvrtcGetCUBINSize(program, byref(size))
    cubin = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetCUBIN(program, cubin)
    return cubin


class Gpu:
    """The first GPU, with the kernels of plain.cu and one buffer of random words."""

    def __init__(self, size):
        self.cuda = cuda = Library("libcuda.so.1")
        context, major, minor = c_void_p(), ctypes.c_int(), ctypes.c_int()
        cuda.cuInit(0)
        cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
        cuda.cuCtxSetCurrent(context)
        cuda.cuDeviceComputeCapability(byref(major), byref(minor), 0)
        self.module, self.data, self.vectors = c_void_p(), c_uint64(), c_uint64(size // 16)
        cuda.cuModuleLoadData(byref(self.module), compile_kernels(10 * major.value + minor.value))
        cuda.cuMemAlloc_v2(byref(self.data), c_size_t(size))
        self.events = c_void_p(), c_void_p()
        for event in self.events:
            cuda.cuEventCreate(byref(event), 0)
        self.milliseconds_of("fill", 4096, 256)

    def milliseconds_of(self, name, grid, block):
        kernel = c_void_p()
        self.cuda.cuModuleGetFunction(byref(kernel), self.module, name.encode())
        arguments = (c_void_p * 2)(*map(ctypes.addressof, (self.data, self.vectors)))
        shape = (grid, 1, 1, block, 1, 1)
        return self.time(self.cuda.cuLaunchKernel, kernel, *shape, 0, None, arguments, None)

    def time(self, call, *arguments):
        """The milliseconds that the GPU spends on what the driver's call queues."""
        elapsed = c_float()
        self.cuda.cuEventRecord(self.events[0], None)
        call(*arguments)
        self.cuda.cuEventRecord(self.events[1], None)
        self.cuda.cuEventSynchronize(self.events[1])
        self.cuda.cuEventElapsedTime(byref(elapsed), *self.events)
        return elapsed.value


def be_a_neighbour(seconds):
    gpu = Gpu(2 << 30)
    print("running", flush=True)
    ends = time.monotonic() + seconds
    while time.monotonic() < ends:
        gpu.milliseconds_of("scale", 8192, 256)
        gpu.milliseconds_of("chase", 512, 256)


def print_best_read_rate(sms):
    size = 4 << 30
    gpu = Gpu(size)
    times = []
    for depth, block in itertools.product((2, 4, 8), (128, 256, 512, 1024)):
        resident = sms * 2048 // block
        for grid in (size // (16 * depth * block), resident, 16 * resident):
            repeats = [gpu.milliseconds_of(f"read{depth}", grid, block) for _ in range(3)]
            times.append(statistics.median(repeats))
    print(size / min(times) / 1e6)


def print_clock():
    gpu = Gpu(1 << 20)
    print(SPIN_CYCLES / min(gpu.milliseconds_of("spin", 1, 1) for _ in range(3)) / 1e3)


def print_link_rates():
    size = c_size_t(256 << 20)
    gpu, host = Gpu(size.value), c_void_p()
    gpu.cuda.cuMemHostAlloc(byref(host), size, 0)
    for ends in ((gpu.data, host), (host, gpu.data)):
        times = [gpu.time(gpu.cuda.cuMemcpyAsync, *ends, size, None) for _ in range(21)]
        print(size.value / statistics.median(times) / 1e6)


if __name__ == "__main__":
    jobs = {
        "neighbour": be_a_neighbour,
        "read": print_best_read_rate,
        "clock": print_clock,
        "link": print_link_rates,
    }
    jobs[sys.argv[1]](*map(int, sys.argv[2:]))
