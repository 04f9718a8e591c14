"""sonde instructions on a real GPU, against the rates that NVIDIA documents."""

import json
import re

from card import Card

# Results for each cycle and SM at compute capability 9.0, from the table of arithmetic throughput
# in the CUDA programming guide. docs/instructions.md explains its rows that are not here.
HOPPER_RATES = {
    r"(add|sub|mul|fma)\.r.(\.ftz|\.sat)?\.f32": 128,
    r"(add|sub|mul|fma)\.r.\.f64": 64,
    r"(rcp|rsqrt|lg2|ex2|sin|cos)\.approx\.ftz\.f32": 16,
    r"(mul|mad)\.lo\.[su]32": 64,
    r"(shl|shr)\.[bsu]32|(min|max)\.[suf]32|lop3\.b32": 64,
    r"(brev|popc|clz|bfind)\.[bsu]32": 16,
    r"shfl\..*": 32,
    r"redux\..*": 16,
    r"cvt\.(f64\.f32|rn\.f64\.[su]32|rzi\.[su]64\.f32)": 16,
}


class Instructions(Card):
    def test_most_are_verified_and_reach_the_documented_rate(self):
        table = json.loads(self.sonde("instructions", "--json").stdout)
        rows = table["instructions"]
        self.assertGreaterEqual(sum(row["status"] == "verified" for row in rows), 250)
        self.assertEqual([row["ptx"] for row in rows if row["status"] == "disputed"], [])
        if table["architecture"] != 90:
            return
        for pattern, rate in HOPPER_RATES.items():
            named = [row for row in rows if re.fullmatch(pattern, row["ptx"])]
            self.assertTrue(named, pattern)
            for row in named:
                with self.subTest(row["ptx"]):
                    self.assertAlmostEqual(row["per_cycle_per_sm"], rate, delta=0.03 * rate)
