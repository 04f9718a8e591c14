"""sonde tune --recorded, on made-up spaces in the shapes that other tuners write; and the replay
of a tuning that an earlier release recorded."""

import gzip
import itertools
import json
import math

from harness import ROOT, SondeCase

VALUES = {"A": [1, 2, 4, 8, 16, 32], "B": list(range(1, 21)), "C": [0, 1, 2, 3], "T": ["x", "y"]}
BEST = {"A": 8, "B": 13, "C": 1, "T": "y"}


def milliseconds(point):
    if point["A"] * point["B"] > 400:
        return "RuntimeFailedConfig"
    shape = abs(math.log2(point["A"] / 8)) + abs(point["B"] - 13) / 8 + abs(point["C"] - 1) / 4
    return 1 + shape + (point["T"] == "x")


def cache(values=VALUES):
    points = [dict(zip(values, each)) for each in itertools.product(*values.values())]
    entries = {
        ",".join(map(str, each.values())): {**each, "time": milliseconds(each)} for each in points
    }
    return {
        "device_name": "Card",
        "tune_params_keys": list(values),
        "tune_params": values,
        "cache": entries,
    }


def t4(recorded, unit="miliseconds", scale=1):
    results = [
        {
            "configuration": {name: each[name] for name in recorded["tune_params"]},
            "invalidity": "runtime" if isinstance(each["time"], str) else "correct",
            "measurements": [{"name": "time", "value": each["time"] * scale, "unit": ""}],
        }
        for each in recorded["cache"].values()
    ]
    return {"metadata": {"timeunit": unit}, "results": results}


class RecordedSpaces(SondeCase):
    def search(self, content, *options, status=0):
        process = self.sonde("tune", "--recorded", self.write("space", content), "--json", *options)
        self.assertEqual(process.returncode, status, process.stderr)
        return json.loads(process.stdout) if process.stdout else process.stderr

    def test_the_model_finds_the_best_of_960_in_60_distinct_tries(self):
        searches = [self.search(cache(), "--tries", 60, "--seed", seed) for seed in range(5)]
        for result in searches:
            tried = {json.dumps(each["parameters"]) for each in result["results"]}
            self.assertEqual((result["tries"], len(tried), result["exhaustive"]), (60, 60, False))
            self.assertEqual(
                (result["best"]["parameters"], result["best"]["median_ns"]), (BEST, 1e6)
            )
        self.assertNotEqual(searches[0]["results"], searches[1]["results"])
        self.assertEqual(self.search(cache(), "--tries", 60, "--seed", 0), searches[0])
        self.assertFalse((self.folder / "sonde-runs").exists())

    def test_a_space_that_fits_the_budget_is_tried_whole(self):
        result = self.search(cache(), "--tries", 5000, "--run-dir", "run")
        self.assertEqual((result["tries"], result["exhaustive"]), (960, True))
        self.assertEqual(result["outcomes"]["fault"], 8 * 4 * 2)
        self.assertEqual([each["best_ns"] for each in result["effects"]["T"]], [2e6, 1e6])
        self.assertEqual(json.loads(self.sonde("replay", "run", "--json").stdout), result)

    def test_every_shape_of_file_gives_the_same_search(self):
        text = json.dumps(cache(), indent=1)
        shapes = {
            "gzip": gzip.compress(text.encode()),
            "unclosed": text.rstrip()[:-1].rstrip()[:-1].rstrip() + ",\n",
            "unclosed without a comma": text.rstrip()[:-1].rstrip()[:-1],
            "nan": text.replace('"time"', '"power": NaN, "rate": -Infinity, "time"'),
            "bom and crlf": ("\ufeff" + text.replace("\n", "\r\n")).encode(),
            "utf-16": text.encode("utf-16"),
            "t4": t4(cache()),
        }
        options = ("--tries", 30, "--seed", 3)
        clean = self.search(text, *options)["results"]
        for name, content in shapes.items():
            with self.subTest(name):
                self.assertEqual(self.search(content, *options)["results"], clean)

    def test_a_time_has_the_files_unit_and_a_broken_restriction_is_no_try(self):
        small = cache({"A": [8, 16], "B": [13], "C": [1], "T": ["x", "y"]})
        recorded = t4(small, "microseconds", 1000)
        recorded["results"][0]["invalidity"] = "constraints"
        recorded["results"][2]["invalidity"] = "correctness"
        result = self.search(recorded)
        self.assertEqual((result["tries"], result["outcomes"]["wrong"]), (3, 1))
        self.assertEqual(result["best"]["median_ns"], 1e6)

    def test_a_file_that_cannot_be_searched_is_refused_with_its_own_cause(self):
        text = json.dumps(cache())
        files = [
            "",
            "[1]",
            text[: len(text) // 2 + 3],
            gzip.compress(text.encode())[:-200],
            {"cache": {"1": {"time": 1}}},
            {"tune_params_keys": ["A"], "cache": {"1": {"time": 1}}},
            {
                "tune_params_keys": ["A"],
                "cache": {"1": {"A": 1, "time": "CompilationFailedConfig"}},
            },
            t4(cache(), "fortnights"),
        ]
        self.assert_all_differ(self.search(content, status=2) for content in files)
        self.assert_mentions(self.search(text, "-D", "A=1,2", status=2), "--define")


class StoredTunings(SondeCase):
    def test_format_1_replays_to_its_own_result(self):
        stored = ROOT / "test" / "fixtures" / "tuning"
        process = self.sonde("replay", stored / "format-1.jsonl", "--json", "--run-dir", "run")
        result, before = (
            json.loads(process.stdout),
            json.loads((stored / "format-1-result.json").read_text()),
        )
        self.assertEqual({key: result[key] for key in before}, before)
        self.assertTrue((self.folder / "run" / "report.html").exists())

    def test_a_later_format_and_a_damaged_line_are_refused(self):
        lines = (
            (ROOT / "test" / "fixtures" / "tuning" / "format-1.jsonl").read_text().splitlines(True)
        )
        for damaged in (
            [lines[0].replace('"format":1', '"format":2', 1)],
            [*lines[:2], *lines[1:]],
        ):
            process = self.sonde("replay", self.write("t.jsonl", "".join(damaged)))
            self.assertEqual((process.returncode, process.stdout), (2, ""), process.stderr)
