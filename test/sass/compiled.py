"""Compiles the tests' kernels with the real NVRTC, and reads them with sonde's reader.

Both are done by read_code.c. Cubins are kept in the build folder, under a hash of their source."""

import functools
import hashlib
import json
import os
import subprocess
import unittest

from harness import BUILD, ROOT

PROGRAM = BUILD / "test" / "sass" / "read_code"
CUBINS = BUILD / "test" / "sass" / "cubins"
HEADER = (ROOT / "templates" / "probes" / "common" / "sonde.cuh").read_text()
READABLE = json.loads((ROOT / "templates" / "sass" / "opcodes.json").read_text())["architectures"]
ARCHITECTURES = [
    int(each) for each in os.environ.get("SONDE_ARCHITECTURES", "").split()
] or READABLE
# The arguments that read_code.c passes to every kernel. `steps` and `wide_steps` are equal.
PARAMETERS = "SondeJob job, u32 one, u32 steps, u64 wide_steps, u32 *data"


def ask(arguments, request):
    process = subprocess.run(
        [PROGRAM, *map(str, arguments)], input=json.dumps(request), capture_output=True, text=True
    )
    if process.returncode:
        raise RuntimeError(process.stderr)
    return json.loads(process.stdout)


@functools.cache
def compiler():
    return ask([], {})


class Module:
    """Kernels that are compiled together. `kernels` maps the name of each to its body."""

    def __init__(self, kernels, architecture, preamble=""):
        self.kernels, self.architecture = kernels, architecture
        source = f'#include "sonde.cuh"\n{preamble}\n' + "\n".join(
            f'extern "C" __global__ void {name}({PARAMETERS}) {{\n{body}\n}}'
            for name, body in kernels.items()
        )
        digest = hashlib.sha256((compiler()["version"] + HEADER + source).encode()).hexdigest()
        self.cubin = CUBINS / f"{digest[:16]}.sm_{architecture}.cubin"
        if not self.cubin.exists():
            CUBINS.mkdir(exist_ok=True)
            unfinished = self.cubin.with_suffix(f".{os.getpid()}")
            ask([architecture, unfinished], {"source": source})
            unfinished.rename(self.cubin)

    def decode(self):
        """The instructions of each kernel, by its name."""
        return ask([self.architecture, self.cubin], {"decode": list(self.kernels)})["decode"]

    def read(self, launches):
        """The timed code of each launch."""
        return ask([self.architecture, self.cubin], {"launches": launches})["launches"]


class ArchitectureCase(unittest.TestCase):
    architecture = None

    def setUp(self):
        if self.architecture not in compiler()["architectures"]:
            self.skipTest(f"NVRTC {compiler()['version']} cannot compile for this architecture")


def for_each_architecture(tests, scope):
    """Adds a test class for each architecture to `scope`, with the methods of the class `tests`.

    run.py gives whole classes to its processes, so this lets the architectures run side by side."""
    for architecture in ARCHITECTURES:
        name = f"{tests.__name__}OnSm{architecture}"
        attributes = {"architecture": architecture, "__module__": tests.__module__}
        scope[name] = type(name, (tests, ArchitectureCase), attributes)
