"""The cache of compiled code, through the worker's "compile" request and the real NVRTC."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

from simulated import SimulatedCase

KERNEL = "__global__ void k(int *x) { *x = VALUE; }\n"


class CodeCache(SimulatedCase):
    def setUp(self):
        super().setUp()
        self.cache = self.folder / "cache"

    def unit(self, value=1, before="", **more):
        unit = {"path": str(self.folder / "k.cu"), "source": before + KERNEL}
        return {**unit, "options": [f"-DVALUE={value}"], **more}

    def compile(self, *units, gpu=None, **env):
        requests = [{"request": "open", "protocol": 1}]
        requests += [{"request": "compile", "unit": unit} for unit in units]
        stdin = "".join(json.dumps(request) + "\n" for request in requests)
        env = {"SONDE_CACHE": str(self.cache), **env}
        process = self.sonde("worker", stdin=stdin, env=env, gpu=gpu, real_nvrtc=True)
        return [json.loads(line) for line in process.stdout.splitlines()[1:]]

    def entries(self, part="k.cu"):
        files = self.cache.glob("*.gz")
        return [path for path in files if part.encode() in gzip.decompress(path.read_bytes())]

    def mark_entries(self):
        """Changes the stored logs, so that a reply shows whether it came from the cache."""
        for path in self.entries():
            key, code = gzip.decompress(path.read_bytes()).decode().splitlines()
            code = json.dumps({**json.loads(code), "log": "cached"})
            path.write_bytes(gzip.compress(f"{key}\n{code}\n".encode()))

    def test_only_the_very_same_compile_is_reused(self):
        same = self.unit(headers={"a.h": "// a"})
        (first,) = self.compile(same)
        self.mark_entries()
        others = [
            self.unit(2, headers={"a.h": "// a"}),
            self.unit(headers={"a.h": "// b"}),
            {**same, "source": KERNEL + " "},
            {**same, "expressions": ["k"]},
        ]
        again, *replies = self.compile(same, *others)
        self.assertEqual(again, {**first, "log": "cached"})
        replies += self.compile(same, gpu={"architecture": 80})
        replies += self.compile(same, SONDE_CACHE_MIB="0")
        self.assertEqual([reply["log"] == "cached" for reply in replies], [False] * 6)
        self.assertTrue(self.entries("nothing"), "probes are cached too")

    def test_a_header_that_is_read_from_the_disk_is_never_stale(self):
        units = [
            self.unit("N", '#define HEADER "n.h"\n#include HEADER\n'),
            self.unit(before="#include <n.h>\n", options=["-DVALUE=N", f"-I{self.folder}/own"]),
            self.unit(options=["-DVALUE=N", f"--pre-include={self.folder}/n.h"]),
        ]
        digests = []
        for number in (1, 2):
            for name in ("n.h", "own/n.h"):
                self.write(name, f"#define N {number}\n")
            digests += [reply["digest"] for reply in self.compile(*units)]
        self.assertFalse(set(digests[:3]) & set(digests[3:]))

    def test_a_damaged_entry_or_one_under_the_wrong_name_is_compiled_again(self):
        right = [reply["digest"] for reply in self.compile(self.unit(1), self.unit(2))]
        first, second = self.entries()
        data = first.read_bytes()
        for damaged in (data[:-9], data[:200] + bytes(8) + data[208:], b""):
            second.write_bytes(data)
            first.write_bytes(damaged)
            self.assertEqual(
                [each["digest"] for each in self.compile(self.unit(1), self.unit(2))], right
            )

    def test_workers_share_it_and_it_keeps_to_its_limit(self):
        units = [self.unit(value) for value in range(16)]
        own = self.write("cache/notes.txt", "x" * 30000)
        with ThreadPoolExecutor(3) as pool:
            runs = list(pool.map(lambda _: self.compile(*units, SONDE_CACHE_MIB="0.02"), range(3)))
        digests = [[reply["digest"] for reply in run] for run in runs]
        self.assertEqual(digests, [digests[0]] * 3)
        self.assertEqual(len(set(digests[0])), 16)
        self.assertLessEqual(
            sum(path.stat().st_size for path in self.cache.glob("*.gz*")), 0.02 * 2**20
        )
        self.assertEqual((len(self.entries("VALUE=15")), self.entries("VALUE=0")), (1, []))
        self.assertTrue(own.exists())

    def test_a_folder_that_others_can_write_or_nobody_can_make_is_not_used(self):
        self.cache.mkdir()
        self.cache.chmod(0o777)
        self.assertIn("digest", self.compile(self.unit())[0])
        self.assertEqual(list(self.cache.iterdir()), [])
        self.assertIn("digest", self.compile(self.unit(), SONDE_CACHE="/dev/null/cache")[0])
