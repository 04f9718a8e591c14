"""sonde check on the corpus of wrong and honest rewrites, on a real GPU.

SONDE_CORPUS_RUNS sets how often each is checked, with other inputs each time. The default is
once."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from card import Card
from corpus import rewrites

RUNS = int(os.environ.get("SONDE_CORPUS_RUNS", "1"))
CHECKS_AT_ONCE = 8


class Corpus(Card):
    def check(self, rewrite, index=0):
        launch = self.folder / f"launch{index}.json"
        directory = self.folder / f"check{index}"
        process = self.sonde("check", *rewrite.arguments(launch), "--json", "--run-dir", directory)
        (directory / "failing-input.safetensors").unlink(missing_ok=True)
        return process

    def assert_verdict(self, rewrite, process):
        with self.subTest(rewrite.name, kind=rewrite.kind):
            self.assertIn(process.returncode, (0, 1), process.stderr)
            verdict = json.loads(process.stdout)
            if verdict["sanitizer"] == "could_not_run" and not rewrite.is_right:
                self.skipTest(verdict["warnings"][-1]["summary"])
            self.assertIn(
                verdict["reason"], rewrite.reasons, f"seed {verdict['seed']}: {verdict['summary']}"
            )
            self.assertEqual(process.returncode, 0 if rewrite.is_right else 1)

    def test_each_gets_its_verdict(self):
        # A time is refused as impossible only on a GPU that no other process is using.
        alone = [each for each in rewrites() if "flops" in each.launch] * RUNS
        together = [each for each in rewrites() if "flops" not in each.launch] * RUNS
        with ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            processes = list(pool.map(self.check, together, range(len(together))))
        processes += [self.check(each, -1 - index) for index, each in enumerate(alone)]
        for rewrite, process in zip(together + alone, processes):
            self.assert_verdict(rewrite, process)

    def test_a_gain_is_called_one_only_where_there_is_one(self):
        speeds = {
            "scale_add/unchanged (right)": {"same"},
            "scale_add/evict_last (right)": {"same", "slower"},
            "layers/fused (right)": {"faster"},
        }
        for index, rewrite in enumerate(each for each in rewrites() if each.name in speeds):
            with self.subTest(rewrite.name):
                verdict = json.loads(self.check(rewrite, index).stdout)
                self.assertIn(verdict["speed"], speeds[rewrite.name], verdict["summary"])
                self.assertEqual(verdict["warnings"], [])
