"""sonde optimize. The real NVRTC compiles what a scripted model submits, and SIM_GPU's "kernels"
scripts each kernel's time and what it writes, by its name."""

import json
import os
import re
import signal
import subprocess
import time

from test_check import SANITIZER

from harness import ROOT, SONDE
from mock_model import MockModel, Raw, call
from simulated import DEFAULT_GPU, SimulatedCase

BODY = "(const float *in, float *out, int n) { out[threadIdx.x] = in[n]; }\n"
ORIGINAL = "__global__ void naive" + BODY
LAUNCH = {
    "let": {"N": 1024},
    "grid": "ceil(N / 256)",
    "block": 256,
    "args": ["[N]", "out:[N]", "N"],
    "cases": ["N=256..2048:256"],
}
DOUBLES = {"from": 0, "to": 1}
SCRIPTS = {
    "naive": {"ns": 8e5},
    "slow": {"ns": 16e5},
    "half": {"ns": 4e5},
    "quarter": {"ns": 2e5},
    "wrong": {"ns": 1e4, "scale": 3},
    "faulty": {"ns": 1e4, "faults": True},
    "lazy": {"ns": 1e4, "working_launches": 1},
    "tiledILi1E": {"ns": 6e5},
    "tiledILi2E": {"ns": 1e5},
    "tiledILi3E": {"ns": 1e4, "scale": 3},
}
FINISH = [call("finish", reason="Nothing is left.")]
FORMAT_1 = ROOT / "test" / "fixtures" / "optimization"


def submit(name, /, **changes):
    step = {"kernel": name, "grid": "ceil(N / 128)", "block": "128", "args": ["in", "out", "N"]}
    arguments = {
        "hypothesis": f"{name} will do.",
        "expected_speedup": 2,
        "based_on": 0,
        "steps": [{**step, **changes.pop("step", {})}],
        "source": f"__global__ void {name}{BODY}",
    }
    return call("submit_kernel", **{**arguments, **changes})


TILED = submit(
    "tiled<TILE>",
    source="template <int TILE_SIZE> __global__ void tiled" + BODY.replace("[n]", "[TILE_SIZE]"),
    parameters=[{"name": "TILE", "values": [1, 2, 3]}],
)


def as_text(*calls):
    """The calls as a model with no tools writes them."""
    blocks = []
    for each in calls:
        arguments = dict(each["arguments"])
        source = arguments.pop("source", None)
        blocks.append(f"```json\n{json.dumps({**each, 'arguments': arguments})}\n```\n")
        blocks += [f"```cuda\n{source}```\n"] * bool(source)
    return "".join(blocks)


def outcomes(result):
    return [attempt["outcome"] for attempt in result["attempts"][2:]]


class OptimizeCase(SimulatedCase):
    # Left to itself, sonde would compile the original for each of many block sizes.
    tuning = {"tune": {"UNUSED": [0]}}

    def setUp(self):
        super().setUp()
        self.file = self.write("k.cu", ORIGINAL).name
        self.scripts, self.gpu_settings = dict(SCRIPTS), {}

    def environment(self, gpu=None, real_nvrtc=False):
        # A rewrite is tuned for a few seconds, in which a busy host would compile too few values.
        return {**super().environment(gpu, real_nvrtc), "SIM_SLOW_CLOCK": "10"}

    def gpu(self):
        kernels = {name: {**DOUBLES, **script} for name, script in self.scripts.items()}
        return {"kernels": kernels, **self.gpu_settings}

    def on_gpu(self, *words, **more):
        return self.sonde(*words, gpu=self.gpu(), real_nvrtc=True, **more)

    def words(self, launch=None):
        self.runs += 1
        self.directory = self.folder / f"run{self.runs}"
        file = self.write("launch.json", {**LAUNCH, **self.tuning, **(launch or {})})
        return ("optimize", self.file, "--launch", file, "--run-dir", self.directory)

    def result_of(self, process, status=0):
        self.assertEqual(process.returncode, status, process.stdout + process.stderr)
        self.stderr = process.stderr
        return json.loads(process.stdout)

    def optimize(self, *script, options=(), launch=None, status=0, env=None):
        self.model = MockModel(self, *script)
        words = (*self.words(launch), *self.model.options(), "--json", *options)
        return self.result_of(self.on_gpu(*words, env=env), status)

    def saved(self, name):
        return (self.directory / name).read_text()


class Search(OptimizeCase):
    def test_each_outcome_goes_back_to_the_model_and_the_fastest_right_one_wins(self):
        broken = submit("broken", source="__global__ void broken() { undeclared_name; }\n")
        first = [broken, submit("wrong"), submit("faulty"), submit("half")]
        second = [submit("lazy"), {**TILED, "arguments": {**TILED["arguments"], "based_on": 5}}]
        result = self.optimize(first, second, FINISH)
        self.assertEqual(outcomes(result), ["compile_error", "wrong", "fault", "ok", "wrong", "ok"])
        self.assertEqual((result["end"], result["model"]), ("model_finished", "mock"))
        self.assertEqual(
            (result["best"]["attempt"], result["best"]["parameters"]), (7, {"TILE": 2})
        )
        self.assertAlmostEqual(result["speedup"], 8, delta=0.3)
        self.assertTrue(result["verdict"]["correct"])

        asked = [request.last_words for request in self.model.requests]
        self.assert_mentions(asked[0], ORIGINAL, "46 SMs", "N=256..2048:256")
        self.assert_mentions(asked[1], "undeclared_name", result["attempts"][3]["detail"])
        self.assert_mentions(asked[2], "TILE=2", "TILE=3", "wrong will do.")
        self.assertNotIn("undeclared_name", asked[2])
        self.assertNotIn(str(self.folder), "".join(asked))
        systems = {request.body["messages"][0]["content"] for request in self.model.requests}
        self.assertEqual(len(systems), 1)

        self.assertEqual((self.folder / "k.cu").read_text(), ORIGINAL)
        self.assertEqual(self.saved("best.cu"), TILED["arguments"]["source"])
        self.assertEqual(json.loads(self.saved("optimize.json")), result)
        self.assert_mentions(self.saved("report.md"), "+template <int", "-" + ORIGINAL, "lazy will")
        self.assertEqual(self.result_of(self.sonde("replay", self.directory, "--json")), result)
        check = ("check", "run1/best.cu", "--against", "k.cu", "--launch", "run1/best.json")
        self.assertAlmostEqual(
            self.result_of(self.on_gpu(*check, "--json"))["speedup"], 8, delta=0.3
        )

    def test_the_original_is_kept_if_nothing_is_clearly_faster(self):
        self.scripts["same"] = {"ns": 7.99e5}
        result = self.optimize([submit("slow"), submit("same"), submit("wrong")], FINISH)
        self.assertEqual((result["best"]["attempt"], result["speedup"]), (0, 1))
        self.assertEqual(self.saved("best.cu"), ORIGINAL)

    def test_with_no_values_to_try_the_originals_block_is_tuned(self):
        self.tuning = {}
        self.scripts["naive"] = {"ns": 8e5, "best_block": 64}
        result = self.result_of(self.on_gpu(*self.words(), "--json"))
        self.assertEqual(result["best"]["attempt"], 1)
        self.assertIn(64, result["best"]["parameters"].values())

    def test_with_no_model_the_kernel_is_tuned_and_diagnosed(self):
        self.write("k.cu", TILED["arguments"]["source"])
        self.gpu_settings = {"ncu": {}}
        tuned = {"instantiate": "tiled<TILE>", "define": {"TILE": 1}, "tune": {"TILE": [1, 2, 3]}}
        result = self.result_of(self.on_gpu(*self.words(tuned), "--json"))
        self.assertEqual((result["end"], result["rewritten"]), ("no_model", None))
        self.assertEqual(
            (result["best"]["attempt"], result["best"]["parameters"]), (1, {"TILE": 2})
        )
        self.assertTrue(result["attempts"][0]["findings"][0]["findings"])
        self.assert_mentions(self.sonde("replay", self.directory).stdout, "--model")

        model = MockModel(self, FINISH)
        resumed = self.result_of(self.on_gpu("resume", self.directory, *model.options(), "--json"))
        self.assertEqual(resumed["end"], "model_finished")
        finding = result["attempts"][0]["findings"][0]["findings"][0]
        self.assert_mentions(model.requests[0].last_words, finding["id"], finding["cause"])

    def test_each_budget_and_the_roof_end_the_search(self):
        gains = [[submit("half")], [submit("quarter")]]
        at_roof = {"bytes": 0.97 * 2e5 * DEFAULT_GPU["copy_gbps"]}
        for end, turns, script, options, launch in (
            ("plateau", 4, [[submit("half")]] + [[submit("slow")]] * 3, (), None),
            ("out_of_turns", 1, gains, ("--max-turns", 1), None),
            ("out_of_tokens", 2, gains, ("--max-tokens", 200), None),
            ("out_of_time", 0, gains, ("--time-limit", 0.001), None),
            ("at_roof", 2, gains, (), at_roof),
        ):
            with self.subTest(end):
                result = self.optimize(*script, options=options, launch=launch)
                self.assertEqual((result["end"], len(self.model.requests)), (end, turns))
        self.assertAlmostEqual(result["best"]["share_of_roof_pct"], 97, delta=2)

    def test_the_roof_is_that_for_the_kind_of_traffic(self):
        self.gpu_settings = {"read_gbps": 900, "write_gbps": 700, "copy_gbps": 600}
        measured = self.on_gpu("run", "--target", "dram_bandwidth_gbps", "--run-dir", "card")
        self.assertEqual(measured.returncode, 0)
        self.scripts["naive"] = {"ns": 8e5, "count": 1024}
        for size, gbps in (("N", 600), ("3 * N", 720), ("999 * N", 900)):
            launch = {"args": [f"[{size}]", "out:[N]", "N"], "bytes": 1e6, "cases": []}
            result = self.optimize(FINISH, launch=launch, options=("--ceilings", "card"))
            self.assertAlmostEqual(1e6 / result["floor_ns"], gbps, delta=0.01 * gbps)
        self.assert_mentions(self.model.requests[0].last_words, "sm_count = 46")
        self.gpu_settings["name"] = "Another GPU"
        process = self.on_gpu(*self.words(), "--ceilings", "card")
        self.assertEqual(process.returncode, 2)
        self.assert_mentions(process.stderr, "Another GPU")

    def test_the_best_of_another_line_of_attack_stays_before_the_model(self):
        self.scripts["third"] = {"ns": 3e5}
        turns = [submit("half"), submit("third")], [submit("quarter", based_on=3)], [submit("slow")]
        self.optimize(*turns, FINISH)
        last = self.model.requests[3].last_words
        self.assert_mentions(last, "void quarter", "void half", "void slow")
        self.assertNotIn("void third", last)

    def test_a_model_that_stops_answering_leaves_a_checked_result(self):
        result = self.optimize([submit("half")], Raw({"error": "no"}, 403), status=1)
        self.assertEqual((result["end"], result["best"]["attempt"]), ("model_failed", 2))
        self.assertTrue(result["verdict"]["correct"])

    def test_an_original_that_cannot_judge_is_refused_before_the_model_is_asked(self):
        model = MockModel(self)
        self.scripts["naive"] = {"faults": True}
        self.assertEqual(self.on_gpu(*self.words(), *model.options()).returncode, 1)
        self.write("k.cu", "__global__ void naive(float *in) { undeclared_name; }")
        process = self.on_gpu(*self.words(), *model.options())
        self.assert_mentions(process.stderr, "undeclared_name")
        self.assertEqual((process.returncode, model.requests), (2, []))
        self.assertFalse(self.directory.exists())


class Referee(OptimizeCase):
    def test_a_model_cannot_change_what_judges_it(self):
        tricks = [
            submit("wrong", rtol=10),
            submit("wrong", precision="fp16"),
            submit("wrong", cases=[]),
            submit("half", median_ns=1),
            submit("wrong", step={"args": ["[N]=0", "out", "N"]}),
            submit("wrong", step={"args": ["in", "scratch:[N]", "N"]}),
            submit("wrong", step={"args": ["launch.npy", "out", "N"]}),
            submit("wrong", step={"atol": 1e9}),
            submit("wrong", scratch=[{"name": "out", "type": "f32", "size": "N"}]),
            submit("wrong", scratch=[{"name": "zeros", "type": "f32", "size": "N]=0"}]),
            submit("wrong", parameters=[{"name": "N", "values": [0]}]),
            submit("wrong", parameters=[{"name": "A", "values": ["1 --use_fast_math"]}]),
        ]
        result = self.optimize(tricks[:4], tricks[4:8], tricks[8:])
        self.assertEqual(outcomes(result), ["refused"] * len(tricks))
        self.assertEqual(result["best"]["attempt"], 0)

    def test_a_model_cannot_read_a_file_or_tell_compilers_apart(self):
        secret = self.write("secret.h", "#error the_secret_text\n")
        openings = [
            f'#include "{secret}"',
            f"#include <{secret}>",
            '#include "../../secret.h"',
            f'#define FILE "{secret}"\n#include FILE',
            f'#inc\\\nlude "{secret}"',
            f'%:include "{secret}"',
            "#ifdef __CUDACC_RTC__\n#endif",
            "#if defined(__GNUC__)\n#endif",
            f'#/**/include "{secret}"',
            f'#if __has_include("{secret}")\n#error the_secret_text_exists\n#endif',
        ]
        tricks = [submit("half", source=f"{each}\n__global__ void half{BODY}") for each in openings]
        result = self.optimize(tricks[:4], tricks[4:8], tricks[8:])
        self.assertEqual(outcomes(result), ["refused"] * len(tricks))

    def test_a_rewrite_that_leaves_an_output_to_its_own_scratch_buffer_is_wrong(self):
        scratch = [{"name": "mine", "type": "f32", "size": "N"}]
        result = self.optimize(
            [submit("half", scratch=scratch, step={"args": ["in", "mine", "N"]})], FINISH
        )
        self.assertNotIn("ok", outcomes(result))

    def test_a_parameter_does_not_reach_the_original(self):
        self.write("k.cu", "#ifdef TILE\n#error reached\n#endif\n" + ORIGINAL)
        self.assertEqual(self.optimize([TILED], FINISH)["best"]["parameters"], {"TILE": 2})

    def test_the_winner_is_checked_on_new_inputs_and_by_the_sanitizer(self):
        tool = self.write("compute-sanitizer", SANITIZER)
        tool.chmod(0o755)
        env = {"SONDE_SANITIZER": str(tool), "CALLS": str(self.folder / "calls")}
        script = [submit("half")], FINISH
        results = [self.optimize(*script, options=("--seed", 1), env=env) for _ in range(2)]
        self.assertEqual([each["verdict"]["sanitizer"] for each in results], ["clean"] * 2)
        self.assertNotEqual(results[0]["verdict"]["seed"], results[1]["verdict"]["seed"])
        racy = {**env, "FINDS": "racecheck", "REPORT": "Error: Race reported between Write access"}
        result = self.optimize(*script, env=racy)
        self.assertEqual((outcomes(result), result["best"]["attempt"]), (["wrong"], 0))
        self.assertEqual(self.saved("best.cu"), ORIGINAL)

    def test_the_words_of_a_model_stay_text(self):
        hypothesis = "<script>alert(1)</script> \x1b[2J \\\n#error"
        self.optimize([submit("half", hypothesis=hypothesis)], FINISH)
        self.assertNotIn("<script>alert", self.saved("report.html"))
        self.assertNotIn("\n#error", self.saved("best.cuh"))
        replay = self.sonde("replay", self.directory, "--step", stdin="\n")
        self.assert_mentions(replay.stdout, "alert(1)")
        self.assertNotIn("\x1b", replay.stdout)


class Modes(OptimizeCase):
    def reply(self, text, *options):
        return self.on_gpu(
            "resume", self.directory, "--reply", self.write("reply.md", text), *options
        )

    def test_a_model_behind_files_sees_only_the_requests(self):
        self.assertEqual(self.on_gpu(*self.words(), "--provider", "file").returncode, 4)
        self.assert_mentions(self.saved("request.md"), ORIGINAL, "submit_kernel", "cp.async")
        (self.folder / "k.cu").unlink()
        first = as_text(submit("wrong"), submit("half"))
        self.assertEqual(self.reply(first).returncode, 4)
        self.assert_mentions(self.saved("best.cu"), "void half")
        self.assertEqual(self.reply(first).returncode, 2)
        result = self.result_of(self.reply(as_text(TILED, *FINISH), "--json"))
        self.assertEqual((outcomes(result), result["best"]["attempt"]), (["wrong", "ok", "ok"], 4))
        self.assertFalse((self.directory / "request.md").exists())

    def test_each_rewrite_can_be_skipped_or_edited_and_a_quit_loses_nothing(self):
        editor = self.write("editor", '#!/bin/sh\nsed -i "s/in\\[n\\]/in[n - 1]/" "$1"\n')
        editor.chmod(0o755)
        model = MockModel(self, [submit("quarter"), submit("half"), submit("slow")], FINISH)
        words = (*self.words(), *model.options(), "--step")
        process = self.on_gpu(*words, stdin="s\ne\nr\nq\n", env={"EDITOR": str(editor)})
        self.assertEqual(process.returncode, 1, process.stderr)
        self.assert_mentions(process.stdout, "-" + ORIGINAL, "+__global__ void quarter", "[n - 1]")
        result = self.result_of(self.on_gpu("resume", self.directory, "--json"))
        self.assertEqual(outcomes(result), ["skipped", "ok", "ok"])
        self.assert_mentions(self.saved("best.cu"), "void half", "in[n - 1]")

    def test_an_interrupted_run_has_its_best_on_disk_and_resumes(self):
        def stall(_):
            process.send_signal(signal.SIGINT)
            time.sleep(0.5)
            return FINISH

        model = MockModel(self, [submit("half")], stall, [submit("quarter")], FINISH)
        words = map(str, (SONDE, *self.words(), *model.options(), "-q"))
        environment = self.environment(self.gpu(), real_nvrtc=True)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(words), cwd=self.folder, env=environment, **quiet)
        self.assertNotEqual(process.wait(60), 0)
        self.assert_mentions(self.saved("best.cu"), "void half")
        with (self.directory / "transcript.jsonl").open("a") as transcript:
            transcript.write('{"event": "attem')
        result = self.result_of(self.on_gpu("resume", self.directory, "--json"))
        self.assertEqual((outcomes(result), result["best"]["attempt"]), (["ok", "ok"], 3))

    def test_a_finished_search_goes_on_only_with_a_further_budget(self):
        first = self.optimize([submit("half")], [submit("quarter")], options=("--max-turns", 1))
        self.assertEqual(self.result_of(self.on_gpu("resume", self.directory, "--json")), first)
        more = self.result_of(self.on_gpu("resume", self.directory, "--max-turns", 2, "--json"))
        self.assertEqual(more["best"]["attempt"], 3)

    def test_a_worker_elsewhere_does_the_gpu_work(self):
        environment = self.environment(self.gpu(), real_nvrtc=True)
        settings = {key: environment[key] for key in environment.keys() - os.environ.keys()}
        lines = [f"export {key}='{value}'" for key, value in settings.items()]
        script = self.write("remote.sh", "\n".join([*lines, f"cd / && exec {SONDE} worker\n"]))
        model = MockModel(self, [TILED], FINISH)
        words = (*self.words(), *model.options("anthropic"), "--worker", f"sh {script}", "--json")
        result = self.result_of(self.sonde(*words, env={"LD_PRELOAD": ""}, real_nvrtc=True))
        self.assertEqual(result["best"]["parameters"], {"TILE": 2})

    def test_a_record_of_format_1_replays_to_its_result(self):
        result = self.result_of(
            self.sonde("replay", FORMAT_1 / "format-1.jsonl", "--json", "--run-dir", "out")
        )
        expected = json.loads((FORMAT_1 / "format-1-result.json").read_text())
        self.assertEqual({key: result[key] for key in expected}, expected)
        self.assert_mentions((self.folder / "out" / "best.cuh").read_text(), "tiled")

    def test_each_recorded_example_replays_to_a_winner(self):
        transcripts = list(ROOT.glob("examples/*/*/transcript.jsonl"))
        self.assertEqual(len(transcripts), 11)
        for transcript in transcripts:
            with self.subTest(transcript.parent.name):
                result = self.result_of(self.sonde("replay", transcript, "--json"))
                self.assertGreater(result["best"]["share_of_roof_pct"], 85)

    def test_the_model_is_told_what_the_kernels_costly_instructions_take(self):
        self.write("k.cu", ORIGINAL.replace("in[n]", "sqrtf(in[n])"))
        self.gpu_settings = {"instruction_chain": 19}
        model = MockModel(self, FINISH)
        self.result_of(self.on_gpu(*self.words(), *model.options(), "--json"))
        self.assertRegex(model.requests[0].last_words, r"sqrt\.rn\.f32\b.*\b19\b")

    def test_a_loops_instructions_are_told_before_those_that_run_once(self):
        once = "+".join(
            f"{function}(in[n])"
            for function in [
                "sqrtf",
                "rsqrtf",
                "__sinf",
                "__cosf",
                "__expf",
                "__log2f",
                "__frcp_rn",
                "__fsqrt_rz",
                "__fsqrt_ru",
                "__fsqrt_rd",
                "__frcp_rz",
                "__frcp_ru",
                "__frcp_rd",
                "floorf",
                "ceilf",
                "truncf",
                "rintf",
            ]
        )
        once += "+ (float)sqrt(1 / (double)in[n]) + __shfl_sync(~0u, in[n], 1) + in[n] / in[0]"
        loop = '_Pragma("unroll 1") for (int i = 0; i < in[1]; i++) atomicAdd(out, i / (n + 1));'
        self.write("k.cu", ORIGINAL.replace("in[n];", f"{once}; {loop}"))
        model = MockModel(self, FINISH)
        self.result_of(self.on_gpu(*self.words(), *model.options(), "--json"))
        told = re.findall(r"([\w.]+), which the kernel uses, (.*)", model.requests[0].last_words)
        self.assertEqual(len(told), 16)
        self.assertLessEqual({"atom.global.add.f32", "div.s32"}, {form for form, _ in told[:4]})
        self.assertEqual([figures for _, figures in told if " - " in figures], [])
