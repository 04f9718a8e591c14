"""Helpers that make programs to profile under the stub ncu, and made-up pages for it to serve."""

import json
import time
from pathlib import Path

from simulated import SimulatedCase

SLOW, FIXED = "_Z19bank_conflicts_slowPKfPfi", "_Z20bank_conflicts_fixedPKfPfi"
PRODUCT, ADD = (
    "nvjet_sm90_tst_256x128_64x4_1x2_h_bz_coopA_NNT",
    "_ZN2at29vectorized_elementwise_kernel",
)
# Shell code that leaves a process behind in another session, and notes its id and the shell's own.
LINGER = "setsid sleep 100 & echo $! >>pids; echo $$ >>pids"
COLUMNS = (
    "Warp Stall Sampling (All Samples)",
    "L1 Wavefronts Shared Excessive",
    "stall_mio",
    "stall_long_sb",
    "stall_long_sb (Not Issued)",
)


def unescaped(*rows):
    """Returns CSV whose cells are quoted but not escaped, as on ncu's source page."""
    return "".join('"' + '","'.join(map(str, row)) + '"\n' for row in rows)


def source_page(kernel, *lines):
    """Each line is a tuple of its number, its text, its SASS and a count for each of COLUMNS."""
    rows = [
        ("File Path", "/src/k.cu"),
        ("Function Name", kernel),
        ("Line No", "Source", "Address", "Source", *COLUMNS),
    ]
    for number, text, sass, *counts in lines:
        address = hex(0x7F00 + 16 * number)
        rows += [(number, text, "-", "-", *counts), ("", "", address, f"   {sass}", *counts)]
    return unescaped(*rows)


def samples_page(duration_ns, **rows):
    """Each row's values span the launch. Idle samples surround them, and each row starts later."""
    names = {
        "active": "TPC.TriageCompute.sm__cycles_active.avg.per_cycle_elapsed",
        "dram": "pmsampling:dramc__throughput.avg.pct_of_peak_sustained_elapsed",
    }
    cells = []
    for index, values in enumerate(rows.values()):
        step = round(duration_ns / len(values))
        padded = enumerate([0] * (20 + 30 * index) + values + [0] * 9)
        cells.append("(" + "; ".join(f"{7 + i * step} (+{i * step}): {v}" for i, v in padded) + ")")
    return unescaped(
        ("ID", "Kernel Name", *map(names.get, rows)), [""] * (2 + len(rows)), (0, "k", *cells)
    )


TRANSPOSE = source_page(
    "bank_conflicts_slow",
    (9, 'tile[y][x] = in[i]; // "a","b",\r', "LDG.E R2, [R4]", 300, 0, 20, 280, 999),
    (13, "out[j] = tile[x][y];", "LDS R2, [R3]", 690, 5000, 600, 90, 0),
    (14, "}", "EXIT", 10, 0, 0, 0, 0),
    (15, "int unseen;", "NOP", 0, 0, 0, 0, 0),
)


class ProfileCase(SimulatedCase):
    def program(self, *launches, then="", name="app"):
        """Writes a script that launches kernels. Each is a symbol, perhaps with a time in ns."""
        lines = "".join(f"{each}\n" for each in launches)
        path = self.write(name, f'#!/bin/sh\ncat >>"$SIM_COUNTERS" <<END\n{lines}END\n{then}\n')
        path.chmod(0o755)
        return path

    def profile(self, *arguments, gpu=None, status=0, **more):
        self.runs += 1
        self.directory = self.folder / f"profile {self.runs}%h"
        self.process = self.sonde(
            "profile",
            "--run-dir",
            self.directory,
            *arguments,
            gpu={"ncu": {}, **(gpu or {})},
            real_nvrtc=True,
            **more,
        )
        self.assertEqual(self.process.returncode, status, self.process.stderr)
        self.said = " ".join((self.process.stdout + self.process.stderr).split())
        kept = self.directory / "profile.json"
        return json.loads(kept.read_text()) if kept.exists() else None

    def refused(self, data, *arguments, status=2, **more):
        """`data` is a pattern for the names, numbers or options that the message must hold."""
        profile = self.profile(*arguments, status=status, **more)
        self.assertRegex(self.said, data)
        return profile

    def assert_soon(self, holds):
        deadline = time.monotonic() + 20
        while not holds() and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertTrue(holds())

    def assert_all_gone(self, pid_file):
        pids = pid_file.read_text().split()
        self.assertTrue(pids)
        self.assert_soon(lambda: not any(Path("/proc", pid).exists() for pid in pids))
