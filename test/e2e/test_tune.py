"""sonde tune. The real NVRTC compiles each configuration. The kernel is a template, so the value of
TILE is in its symbol, by which SIM_GPU's "kernels" scripts its time and what it writes."""

import json
import shutil
import signal
import subprocess
import time

from test_check import SANITIZER

from harness import SONDE
from simulated import SimulatedCase

KERNEL = """
#if TILE == 13
#error unlucky
#endif
template <int T> __global__ void scale(const float *in, float *out, int n) { out[T] = in[n]; }
"""
LAUNCH = {
    "instantiate": "scale<TILE>",
    "let": {"N": 1024},
    "grid": "(N + 255) / 256",
    "block": 256,
    "args": ["[N]", "out:[N]", "N"],
}
DEFAULT = "#ifndef TILE\n#define TILE %s\n#endif\n"
DOUBLES = {"from": 0, "to": 1}


def by_tile(result):
    return {each["parameters"]["TILE"]: each for each in result["results"]}


def outcomes(result):
    return {tile: each["outcome"] for tile, each in by_tile(result).items()}


class TuneCase(SimulatedCase):
    def setUp(self):
        super().setUp()
        self.write("k.cu", KERNEL)

    def gpu(self, tiles, **more):
        """`tiles` gives each value of TILE its time in microseconds, or a script."""
        scripts = {
            f"Li{tile}E": {**DOUBLES, **(each if isinstance(each, dict) else {"ns": 1e3 * each})}
            for tile, each in tiles.items()
        }
        return {"kernels": {**scripts, "scale": DOUBLES}, **more}

    def words(self, tiles, launch):
        self.runs += 1
        self.directory = self.folder / f"run{self.runs}"
        tuned = {"tune": {"TILE": list(tiles)}, "define": {"TILE": next(iter(tiles), 1)}}
        file = self.write("launch.json", {**LAUNCH, **tuned, **(launch or {})})
        return ("tune", "k.cu", "--launch", file, "--run-dir", self.directory, "--seed", 1)

    def run_tune(self, tiles, *options, launch=None, env=None, **gpu):
        words = (*self.words(tiles, launch), *options)
        return self.sonde(*words, gpu=self.gpu(tiles, **gpu), real_nvrtc=True, env=env)

    def result_of(self, process, status=0):
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        self.stderr = process.stderr
        return json.loads(process.stdout)

    def tune(self, tiles, *options, status=0, **more):
        return self.result_of(self.run_tune(tiles, "--json", *options, **more), status)

    def refused(self, tiles, *options, naming, status=2, **more):
        process = self.run_tune(tiles, *options, **more)
        self.assertEqual((process.returncode, process.stdout), (status, ""), process.stderr)
        self.assert_mentions(process.stderr, *naming)

    def events(self, kind):
        lines = (self.directory / "transcript.jsonl").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]


class TuneOutcomes(TuneCase):
    def test_each_failure_is_typed_and_the_search_goes_on(self):
        tiles = {
            1: 400,
            2: {"ns": 1e4, "scale": 3},
            3: {"ns": 1e4, "faults": True},
            4: {"ns": 1e4, "real_s": 9},
            5: {"ns": 1e4, "max_threads": 128},
            6: 100,
            7: 200,
            13: 1,
        }
        result = self.tune(tiles, "--kernel-timeout", 1, launch={"bytes": "8 * N"})
        expected = ["ok", "wrong", "fault", "timeout", "refused", "ok", "ok", "compile_error"]
        self.assertEqual(outcomes(result), dict(zip(tiles, expected)))
        self.assertEqual((result["tries"], result["exhaustive"]), (8, True))
        self.assertEqual(list(by_tile(result))[:3], [6, 7, 1])
        self.assertEqual(result["best"]["parameters"], {"TILE": 6})
        self.assertEqual(result["baseline"]["parameters"], {"TILE": 1})
        self.assertAlmostEqual(result["best"]["median_ns"], 1e5, delta=3e3)
        self.assertAlmostEqual(result["speedup"], 4, delta=0.1)
        self.assertEqual(by_tile(result)[2]["reason"], "differs")
        self.assert_mentions(by_tile(result)[13]["detail"], "unlucky")
        share = 8192 / (1e-9 * result["best"]["median_ns"]) / result["roof"]["dram_bytes_per_s"]
        self.assertAlmostEqual(result["roof"]["share_pct"], 100 * share, delta=share)

        self.assertIn("\n#define TILE 6\n", (self.directory / "tuned.h").read_text())
        self.assertEqual(result["defines"], "-DTILE=6")
        self.assertEqual(json.loads((self.directory / "tune.json").read_text()), result)
        t4 = json.loads((self.directory / "t4.json").read_text())["results"]
        self.assertEqual(
            {each["configuration"]["TILE"]: each["invalidity"] for each in t4},
            {
                **dict.fromkeys([1, 6, 7], "correct"),
                **{2: "correctness", 3: "runtime", 4: "timeout", 5: "runtime", 13: "compile"},
            },
        )
        searched = self.result_of(self.sonde("tune", "--recorded", "run1/t4.json", "--json"))
        self.assertEqual(searched["best"]["median_ns"], result["best"]["median_ns"])
        self.assertEqual(self.result_of(self.sonde("replay", self.directory, "--json")), result)
        printed = self.sonde("replay", self.directory).stdout
        self.assert_mentions(printed, "-DTILE=6", "unlucky", "TILE=3")
        self.assertEqual((self.directory / "report.html").read_text().count("<svg"), 2)
        check = ("check", "k.cu", "--against", "k.cu", "--launch", "run1/tuned.json", "--json")
        verdict = self.result_of(self.sonde(*check, gpu=self.gpu(tiles), real_nvrtc=True))
        self.assertAlmostEqual(verdict["timing"]["median_ns"], 1e5, delta=3e3)

    def test_a_clear_loser_gets_two_launches_and_equal_code_none(self):
        launch = {"tune": {"TILE": [1, 2, 3], "UNUSED": [0, 1]}}
        result = self.tune({1: 100, 2: 104, 3: 150}, launch=launch)
        self.assert_mentions(self.stderr, "UNUSED")
        timed = [each for each in self.events("try") if "times_ns" in each]
        launches = {each["parameters"]["TILE"]: len(each["times_ns"][0]) for each in timed}
        self.assertEqual((len(timed), launches), (3, {1: 5, 2: 5, 3: 2}))
        self.assertEqual(result["tries"], 6)
        self.assertEqual(sum(each["same_as"] is not None for each in result["results"]), 3)

    def test_the_same_code_is_timed_again_with_another_launch(self):
        launch = {"tune": {"THREADS": [64, 128, 2048]}, "block": "THREADS"}
        result = self.tune({1: {"best_block": 128}}, launch=launch)
        self.assertEqual(result["best"]["parameters"], {"THREADS": 128})
        self.assertEqual((result["outcomes"]["ok"], result["outcomes"]["refused"]), (2, 1))

    def test_a_compile_that_never_ends_costs_only_its_own_try(self):
        doubling = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(60))
        self.write("k.cu", f"#define M0\n{doubling}#if TILE == 2\nM60\n#endif\n{KERNEL}")
        result = self.tune({1: 200, 2: 50, 3: 100}, "--compile-timeout", 3)
        self.assertEqual(outcomes(result), {1: "ok", 2: "compile_error", 3: "ok"})
        self.assert_mentions(by_tile(result)[2]["detail"], "--compile-timeout")


class TuneFinals(TuneCase):
    def test_a_leader_that_fails_the_whole_check_does_not_win(self):
        tiles = {1: 400, 2: {"ns": 1e5, "cap": 2}, 3: {"ns": 1.5e5, "reads_at": 1024}, 4: 200}
        result = self.tune(tiles)
        self.assertEqual({each["outcome"] for each in self.events("try")}, {"ok"})
        self.assertEqual(outcomes(result), {1: "ok", 2: "wrong", 3: "fault", 4: "ok"})
        self.assertEqual(result["best"]["parameters"], {"TILE": 4})
        self.assertIn("large", result["check"]["holds_for"]["kinds"])

    def test_the_rematch_and_not_the_luckiest_screening_decides(self):
        tiles = {1: 400, 2: 100, 3: 104}
        self.tune(tiles, "--tries", 3)
        lines = (self.directory / "transcript.jsonl").read_text().splitlines()
        events = [event for event in map(json.loads, lines) if event["event"] in ("tuning", "try")]
        (lucky,) = (each for each in events[1:] if each["parameters"] == {"TILE": 3})
        lucky["times_ns"] = [[96e3] * 5]
        self.write("lucky/transcript.jsonl", "".join(json.dumps(each) + "\n" for each in events))
        before = self.result_of(self.sonde("replay", "lucky", "--json"), status=1)
        self.assertEqual(
            (before["best"]["parameters"], before["best"]["checked"]), ({"TILE": 3}, False)
        )
        resumed = self.sonde("resume", "lucky", "--json", gpu=self.gpu(tiles), real_nvrtc=True)
        after = self.result_of(resumed)
        self.assertEqual(
            (after["best"]["parameters"], after["best"]["checked"]), ({"TILE": 2}, True)
        )
        self.assertAlmostEqual(by_tile(after)[3]["median_ns"], 104e3, delta=2e3)

    def test_each_case_has_its_own_best(self):
        tiles = {1: 400, 2: {"ns": 1e4, "ns_per_block": 2e4}, 3: {"ns": 1e5, "ns_per_block": 1e3}}
        result = self.tune(tiles, "--case", "N=256..4096:256")
        found = [
            (each["sizes"]["N"], each["best"]["parameters"]["TILE"]) for each in result["cases"]
        ]
        self.assertEqual(found, [(1024, 2), (256, 2), (4096, 3)])
        self.assertEqual(result["best"]["parameters"], {"TILE": 2})
        self.assertAlmostEqual(
            result["best"]["overall_ns"], (90 * 30 * 330) ** (1 / 3) * 1e3, delta=4e3
        )
        self.assertGreater(len(result["check"]["holds_for"]["sizes"]), 3)

    def test_the_sanitizer_runs_on_the_winner_unless_told_not_to(self):
        tool = self.write("sanitizer", SANITIZER)
        tool.chmod(0o755)
        env = {"SONDE_SANITIZER": str(tool), "CALLS": str(self.folder / "calls")}
        self.assertEqual(self.tune({1: 200, 2: 100}, env=env)["check"]["sanitizer"], "clean")
        env.update(FINDS="racecheck", REPORT="Error: Race reported between Write access")
        tiles = {1: 400, 2: 300, 3: 200, 4: 100}
        result = self.tune(tiles, env=env, status=1)
        self.assertEqual((result["status"], result["best"]), ("no_winner", None))
        self.assertEqual([by_tile(result)[tile]["reason"] for tile in tiles], [None, *["race"] * 3])
        self.assertFalse((self.directory / "tuned.h").exists())
        result = self.tune({1: 200, 2: 100}, "--no-sanitize", env=env)
        self.assertEqual(result["check"]["sanitizer"], "not_asked")


class TuneReferences(TuneCase):
    def test_another_file_may_be_the_reference(self):
        self.write("old.cu", "__global__ void plain(const float *in, float *out, int n) {}\n")
        tiles = {1: {"ns": 1e4, "scale": 3}, 2: 100}
        gpu = self.gpu(tiles)
        gpu["kernels"]["plain"] = DOUBLES
        words = (*self.words(tiles, {"old": {"kernel": "plain"}}), "--against", "old.cu", "--json")
        result = self.result_of(self.sonde(*words, gpu=gpu, real_nvrtc=True))
        self.assertEqual(outcomes(result), {1: "wrong", 2: "ok"})
        self.assertEqual((result["baseline"]["median_ns"], result["speedup"]), (None, None))

    def test_an_untuned_kernel_that_cannot_judge_stops_the_search(self):
        self.refused({1: {"noise": 0.5}, 2: 100}, naming=["define"], status=1)
        self.refused({13: 100, 2: 100}, naming=["unlucky"])
        self.assertFalse(self.directory.exists())

    def test_without_define_a_configuration_that_works_is_the_untuned_one(self):
        result = self.tune({13: 1, 2: {"faults": True}, 3: 200, 4: 100}, launch={"define": {}})
        self.assertIn(result["baseline"]["parameters"]["TILE"], (3, 4))
        self.assertEqual(outcomes(result), {13: "compile_error", 2: "fault", 3: "ok", 4: "ok"})

    def test_the_files_own_default_is_the_untuned_one_even_outside_the_space(self):
        self.write("k.cu", f"/*\n{DEFAULT % 1}*/\n{DEFAULT % '9 // rows'}{KERNEL}")
        tiles = {1: 200, 2: 100, 9: 300}
        result = self.tune(tiles, launch={"define": {}, "tune": {"TILE": [1, 2]}})
        self.assertEqual((result["baseline"]["parameters"], result["tries"]), ({"TILE": 9}, 2))
        self.assertAlmostEqual(result["speedup"], 3, delta=0.1)

    def test_a_header_that_the_kernel_includes_is_kept_unless_something_is_faster(self):
        self.write("k.cu", f'#if __has_include("best.h")\n#include "best.h"\n#endif\n{KERNEL}')
        tiles = {1: 300, 2: 100, 3: 200, 4: 50}
        for values, best in (([1, 2], 2), ([1, 3], 2), ([3, 4], 4)):
            self.tune(tiles, "--header", "best.h", launch={"define": {}, "tune": {"TILE": values}})
            self.assertIn(DEFAULT % best, (self.folder / "best.h").read_text())

    def test_a_macro_that_the_file_defines_itself_is_refused(self):
        self.write("k.cu", f"#define TILE 1\n{KERNEL}")
        self.refused({1: 200, 2: 100}, naming=["TILE", "#ifndef"])


class TuneInputs(TuneCase):
    def test_values_and_conditions_come_from_the_command_line_too(self):
        self.write("k.cu", f"{KERNEL}__device__ TYPE unused;\n")
        options = ("-D", "TILE=1,2,3", "-DTYPE=float,unsigned int", "--let", "WORK=TILE*N")
        conditions = ("--require", "1024 < WORK <= 3072", "--require", "TILE != 3 or TYPE == float")
        result = self.tune({1: 50, 2: 200, 3: 100}, *options, *conditions, launch={"tune": {}})
        self.assertCountEqual(
            [tuple(each["parameters"].values()) for each in result["results"]],
            [(2, "float"), (2, "unsigned int"), (3, "float")],
        )
        self.assertEqual(result["best"]["parameters"], {"TILE": 3, "TYPE": "float"})
        self.assertLess(result["speedup"], 0.6, "the untuned kernel breaks a condition")

    def test_a_size_may_depend_on_a_word(self):
        launch = {
            "tune": {"V": ["float", "float4", "half2"]},
            "let": {"N": 1024, "WIDTH": "sizeof(V) / 4"},
            "require": "WIDTH > 1 or V != 'half2'",
            "block": "128 / WIDTH * (1 + (V == 'float4'))",
        }
        result = self.tune({1: {"best_block": 64}}, launch=launch)
        self.assertEqual((result["tries"], result["best"]["parameters"]), (2, {"V": "float4"}))
        self.assertAlmostEqual(result["best"]["median_ns"], 1e5, delta=3e3)

    def test_a_template_parameter_may_have_the_name_that_is_tuned(self):
        self.write("k.cu", KERNEL.replace("<int T>", "<int TILE>").replace("[T]", "[TILE]"))
        self.assertEqual(self.tune({1: 200, 2: 100})["best"]["parameters"], {"TILE": 2})
        self.assertNotIn("#define", (self.directory / "tuned.h").read_text())

    def test_a_macro_may_have_a_name_that_the_compilers_own_header_uses(self):
        self.write(
            "k.cu", "__global__ void scale(const T *in, T *out, int n) { out[n] = in[width]; }"
        )
        launch = {"instantiate": None, "tune": {"width": [1, 2]}, "define": {"T": "float"}}
        self.assertEqual(self.tune({}, launch=launch)["outcomes"]["ok"], 2)

    def test_an_option_of_the_compiler_may_be_tuned(self):
        launch = {"tune": {"LIMIT": [64, "many"]}, "options": ["--maxrregcount=LIMIT"]}
        result = self.tune({1: 100}, launch=launch)
        found = {each["parameters"]["LIMIT"]: each["outcome"] for each in result["results"]}
        self.assertEqual(found, {64: "ok", "many": "compile_error"})

    def test_a_kernel_with_no_macros_has_its_launch_tuned(self):
        keep = {"best_block": 64, "keep": str(self.folder / "seen")}
        launch = {"tune": {}, "require": "SONDE_MAX_REGISTERS in [0, 64] and SONDE_MIN_BLOCKS < 2"}
        more = ("--require", "SONDE_BLOCK_X in [64, 96, 256]")
        result = self.tune({1: keep}, *more, launch=launch)
        self.assertEqual((result["tries"], result["outcomes"]["ok"]), (9, 9))
        self.assertEqual(len({each["code"] for each in self.events("try")}), 9)
        self.assertEqual(result["best"]["parameters"]["SONDE_BLOCK_X"], 64)
        self.assertEqual(result["baseline"]["parameters"]["SONDE_BLOCK_X"], 256)
        self.assertAlmostEqual(result["speedup"], 3, delta=0.1)
        (self.folder / "seen.json").unlink()
        tuned = ("--launch", self.directory / "tuned.json", "-DSONDE_BLOCK_X=96")
        self.sonde(
            "check", "k.cu", "--against", "k.cu", *tuned, gpu=self.gpu({1: keep}), real_nvrtc=True
        )
        seen = json.loads((self.folder / "seen.json").read_text())
        self.assertEqual((seen["grid"], seen["block"]), ([11, 1, 1], [96, 1, 1]))

    def test_a_t1_file_is_a_whole_problem(self):
        self.write(
            "t1/kernel.cu",
            "__constant__ float taps[3];\n"
            'extern "C" __global__ void scale(const float *in, float *out, float *t, int n) {\n'
            "    out[0] = in[n] * taps[n] * block_size_x * block_size_y * grid_size_x; }\n",
        )
        vector = {"Type": "float", "MemoryType": "Vector", "FillType": "Random"}
        problem = {
            "ConfigurationSpace": {
                "TuningParameters": [
                    {
                        "Name": "block_size_x",
                        "Values": "[16] + [2**i for i in range(5, 9)]",
                        "Default": 32,
                    },
                    {"Name": "width", "Values": "[3]", "Default": 3},
                ],
                "Conditions": [{"Expression": "32 <= block_size_x * width // 3 <= 128"}],
            },
            "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 50}],
            "KernelSpecification": {
                "Language": "CUDA",
                "KernelName": "scale",
                "KernelFile": "kernel.cu",
                "CompilerOptions": ["-std=c++11"],
                "LocalSize": {"X": "block_size_x"},
                "GlobalSize": {"X": "1"},
                "GridDivX": [],
                "ProblemSize": [1000],
                "Arguments": [
                    {**vector, "Name": "in", "Size": "ProblemSize[0] + max(width) - 1"},
                    {
                        **vector,
                        "Name": "out",
                        "Size": 1000,
                        "FillType": "Constant",
                        "FillValue": 0.0,
                        "AccessType": "WriteOnly",
                    },
                    {**vector, "Name": "taps", "Size": "max(width)", "MemType": "Constant"},
                    {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 7},
                ],
            },
        }
        script = {**DOUBLES, "best_block": 128, "keep": str(self.folder / "seen"), "parameters": 4}
        gpu = {"kernels": {"scale": script}, "variables": {"taps": 12}}
        file = self.write("t1/problem.json", problem)
        result = self.result_of(self.sonde("tune", file, "--json", gpu=gpu, real_nvrtc=True))
        self.assertEqual((result["tries"], result["best"]["parameters"]["block_size_x"]), (3, 128))
        seen = json.loads((self.folder / "seen.json").read_text())
        self.assertEqual((seen["grid"][0], seen["block"][0], seen["bits"][3] % 2**32), (32, 32, 7))

    def test_mistakes_are_refused_before_the_gpu_is_needed(self):
        mistakes = [
            ({"tune": {"TILE": []}}, "TILE"),
            ({"tune": {"2x": [1]}}, "2x"),
            ({"tune": {"TILE": [1, {"a": 1}]}}, "TILE"),
            ({"tune": {"TILE": [1, "2\n#error"]}}, "TILE"),
            ({"tune": {"TILE": "range(10**9)"}}, 4096),
            ({"tune": [1]}, "tune"),
            ({"tune": {"N": [1, 2]}}, "let"),
            ({"require": ["TILE > TYLE"]}, "TYLE"),
            ({"require": ["TILE >"]}, "require"),
            ({"require": ["TILE > 2"]}, "require"),
            ({"require": ["N % (TILE * 512) == 0"], "cases": [{"N": 1000}]}, "case"),
        ]
        for launch, name in mistakes:
            with self.subTest(launch):
                self.refused({1: 1, 2: 1}, launch=launch, naming=[name], devices=0)
        self.write("own.h", "#define OWN 1\n")
        for option in ("--header", "--t4", "-o"):
            self.refused({1: 1}, option, "own.h", naming=["own.h"], devices=0)
        self.refused({1: 1}, "-o", "launch.json", naming=["launch.json"], devices=0)
        self.refused({1: 1}, "-o", "same", "--t4", "same", naming=["same"], devices=0)
        self.refused({1: 1}, naming=["doctor"], status=3, devices=0)

    def test_a_billion_points_are_searched_without_being_listed(self):
        names = [f"P{index}" for index in range(9)]
        launch = {
            "tune": {"TILE": [1, 2], **dict.fromkeys(names, "range(10)")},
            "require": ["P0 + P8 == 17", "P3 > P4 > P5"],
        }
        result = self.tune({1: 200, 2: 100}, "--tries", 14, launch=launch)
        self.assertEqual((result["tries"], result["configurations"]), (14, None))
        for each in (each["parameters"] for each in result["results"]):
            self.assertTrue(each["P0"] + each["P8"] == 17 and each["P3"] > each["P4"] > each["P5"])


class TuneRecords(TuneCase):
    def test_an_interrupt_gives_the_best_so_far_and_resume_needs_no_source(self):
        tiles = {
            1: 200,
            **{tile: {"ns": 1e5 + tile, "real_s": 0.05} for tile in range(2, 9)},
            9: 50,
        }
        earlier = "// The fastest values that sonde tune found for an earlier search.\n"
        header = self.write("best.h", earlier)
        words = (*self.words(tiles, None), "--json", "--header", header)
        environment = self.environment(gpu=self.gpu(tiles), real_nvrtc=True)
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(
            [SONDE, *map(str, words)], cwd=self.folder, env=environment, **pipes
        ) as process:
            while not (self.directory / "settings.json").exists() or len(self.events("try")) < 2:
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
            stdout, stderr = process.communicate()
        stopped = json.loads(stdout)
        self.assertEqual((process.returncode, stopped["status"]), (1, "unfinished"), stderr)
        self.assertLess(stopped["best"]["median_ns"], 1.1e5)
        self.assertEqual(stopped["outcomes"]["ok"], stopped["tries"])

        self.assertEqual(header.read_text(), earlier)

        (self.folder / "k.cu").unlink()
        shutil.move(self.directory, self.folder / "moved")
        self.directory = self.folder / "moved"
        before = (self.directory / "transcript.jsonl").read_text()
        self.write("moved/transcript.jsonl", before + '{"event":"try","param')
        resume = ("resume", "moved", "--json")
        other = self.sonde(*resume, gpu=self.gpu(tiles, name="Other GPU"), real_nvrtc=True)
        self.assertEqual(other.returncode, 2, other.stderr)
        self.assert_mentions(other.stderr, "Other GPU")
        result = self.result_of(self.sonde(*resume, gpu=self.gpu(tiles), real_nvrtc=True))
        self.assertEqual((result["tries"], len(self.events("try"))), (9, 9))
        self.assertEqual(result["best"]["parameters"], {"TILE": 9})
        self.assertTrue((self.directory / "transcript.jsonl").read_text().startswith(before))
        self.assertEqual(self.result_of(self.sonde(*resume, gpu={"devices": 0})), result)

    def test_a_finished_search_can_be_extended(self):
        tiles = {tile: 100 * tile for tile in range(5, 0, -1)}
        self.assertEqual(self.tune(tiles, "--time-limit", 0.001)["tries"], 1)
        machine = {"gpu": self.gpu(tiles), "real_nvrtc": True}
        resume = ("resume", self.directory, "--json")
        self.assertEqual(self.result_of(self.sonde(*resume, "--tries", 3, **machine))["tries"], 3)
        result = self.result_of(self.sonde(*resume, "--time-limit", 1000, **machine))
        self.assertEqual((result["tries"], result["best"]["parameters"]), (5, {"TILE": 1}))


class TuneOnSeveralGpus(TuneCase):
    TILES = {tile: 100 * (7 - tile) for tile in range(1, 7)}
    SCREENING = '"most_rounds":5'
    # On device 0, this worker screens the untuned kernel, and then waits for a try of the second
    # GPU. So the first GPU cannot finish the search alone, however the threads are scheduled.
    WAITING_WORKER = f"""
        while IFS= read -r line; do
            case $line in
            *'"request":"open"'*'"device":0'*) waits=true ;;
            *'{SCREENING}'*)
                while ${{waits:-false}} && grep -qs '"gpu":0' run1/transcript.jsonl &&
                    ! grep -q '"gpu":1' run1/transcript.jsonl; do sleep 0.05; done ;;
            esac
            printf '%s\\n' "$line"
        done | {SONDE} worker
    """

    def assert_shared(self, *options, **gpu):
        self.write("waiting", self.WAITING_WORKER)
        first = ("--worker", "sh waiting", "--kernel-timeout", 100)
        result = self.tune(self.TILES, *first, *options, **gpu)
        self.assertEqual((result["outcomes"]["ok"], result["best"]["parameters"]), (6, {"TILE": 6}))
        self.assertEqual({each["gpu"] for each in self.events("try")}, {0, 1})

    def test_device_all_shares_the_tries_among_the_gpus_of_one_model(self):
        self.assert_shared("--device", "all", devices=2)

    def test_device_all_leaves_out_a_gpu_of_another_model(self):
        cards = {"1": {"name": "Other GPU"}}
        self.tune({1: 200, 2: 100}, "--device", "all", devices=2, cards=cards)
        self.assertEqual([each["gpu"] for each in self.events("try")], [0, 0])
        self.assert_mentions(self.stderr, "Other GPU")

    def test_the_others_take_over_from_a_worker_that_is_lost(self):
        one_try = f"sed -u '/{self.SCREENING}/{{x;/./Q;x;h}}'"  # It ends at the second screening.
        self.write("once", f"[ -e used ] && exit 1\ntouch used\n{one_try} | {SONDE} worker\n")
        self.assert_shared("--worker", "sh once")
        self.assertEqual([each["gpu"] for each in self.events("try")].count(1), 1)

    def test_the_finals_move_to_another_gpu_if_the_first_is_lost(self):
        until_rematch = """sed -u '/"most_rounds":3/Q'"""
        self.write("once", f"[ -e used ] && exit 1\ntouch used\n{until_rematch} | {SONDE} worker\n")
        result = self.tune({1: 200, 2: 100}, "--worker", "sh once", "--worker", f"{SONDE} worker")
        self.assertEqual((result["best"]["parameters"], result["outcomes"]["ok"]), ({"TILE": 2}, 2))

    def test_workers_of_two_models_are_refused(self):
        other = f"""env SIM_GPU='{{"name": "Other GPU"}}' {SONDE} worker"""
        self.refused({1: 1}, "--worker", f"{SONDE} worker", "--worker", other, naming=["Other GPU"])
