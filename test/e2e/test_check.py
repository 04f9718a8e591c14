"""sonde check. The real NVRTC compiles each kernel, and the worker's own code fills and compares
the buffers. SIM_GPU's "kernels" scripts what each kernel writes; test/gpu/test_corpus.py runs real
ones."""

import json
import struct
from array import array

from test_profile_kernel import each_as_arg, npy, safetensors

from harness import SONDE
from simulated import SimulatedCase

KERNEL = "__global__ void %s(const float *in, float *out, int n) { out[threadIdx.x] = in[n]; }\n"
SHAPE = ("--grid", "(N+255)/256", "--block", 256, "--let", "N=1024")
BUFFERS = ("[N]", "out:[N]", "N")
FLOAT_KINDS = ["uniform", "large", "tiny", "negated", "positive", "uneven"]
# Stands in for compute-sanitizer. It runs the worker, and gives the tool in $FINDS a report.
SANITIZER = """#!/bin/sh
tool=$2 log=$4
shift 10
echo "$tool" >>"$CALLS"
[ "$tool" = "$FINDS" ] || REPORT="ERROR SUMMARY: 0 errors"
printf '========= COMPUTE-SANITIZER\\n========= %s\\n' "$REPORT" >"$log"
sleep "${STALL:-0}"
exec "$@"
"""


def tensors_in(path):
    """Reads a .safetensors file of floats."""
    data = path.read_bytes()
    end = 8 + struct.unpack_from("<Q", data)[0]
    header = json.loads(data[8:end])
    header.pop("__metadata__", None)
    return {
        name: array("f", data[end:][slice(*each["data_offsets"])]) for name, each in header.items()
    }


def ids(remarks):
    return [remark["id"] for remark in remarks]


class CheckCase(SimulatedCase):
    def setUp(self):
        super().setUp()
        self.write("old.cu", KERNEL % "before")
        self.write("new.cu", KERNEL % "after")
        self.files = ("new.cu", "--against", "old.cu")
        self.launch = (*SHAPE, *each_as_arg(*BUFFERS))

    def run_check(self, *options, new=None, old=None, gpu=None, env=None, seed=1):
        """By default both kernels double their input, and the new one is four times as fast.
        With a seed of None, sonde draws its own."""
        doubles = {"from": 0, "to": 1}
        kernels = {
            "before": {**doubles, "ns": 8e5, **(old or {})},
            "after": {**doubles, "ns": 2e5, **(new or {})},
            **(gpu or {}).get("kernels", {}),
        }
        gpu = {**(gpu or {}), "kernels": kernels}
        seeding = () if seed is None else ("--seed", seed)
        arguments = ("check", *self.files, *self.launch, *seeding, *options)
        return self.sonde(*arguments, gpu=gpu, real_nvrtc=True, env=env)

    def verdict(self, reason, *options, **scripts):
        process = self.run_check("--json", *options, **scripts)
        self.assertEqual(process.returncode, 1 if reason else 0, process.stdout + process.stderr)
        verdict = json.loads(process.stdout)
        self.assertEqual(verdict["reason"], reason, verdict["summary"])
        self.assertEqual(verdict["correct"], reason is None)
        return verdict

    def refused(self, *options, naming, status=2):
        process = self.run_check(*options)
        self.assertEqual((process.returncode, process.stdout), (status, ""), process.stderr)
        self.assert_mentions(process.stderr, *naming)

    def use_bytes(self):
        self.launch = (*SHAPE, *each_as_arg(*BUFFERS))
        for file, name in (("old.cu", "before"), ("new.cu", "after")):
            self.write(file, (KERNEL % name).replace("float", "unsigned char"))

    def use_launch_file(self, **launch):
        self.launch = ("--launch", self.write("launch.json", launch))


class Verdicts(CheckCase):
    def test_a_right_kernel_gets_its_gain_and_what_that_holds_for(self):
        verdict = self.verdict(None)
        scope = verdict["holds_for"]
        self.assertEqual((verdict["verdict"], verdict["speed"]), ("right", "faster"))
        self.assertAlmostEqual(verdict["speedup"], 4, delta=0.01)
        self.assertEqual((scope["sizes"], scope["kinds"]), ([{"N": 1024}], FLOAT_KINDS))
        checked = {"buffer": "argument 1", "low": -128, "high": 128, "whole": False}
        self.assertEqual(scope["ranges"], [checked])
        self.assertGreater(scope["launches"], verdict["timing"]["repeats"])
        self.assertEqual((verdict["warnings"], verdict["directory"]), ([], None))
        self.assertFalse((self.folder / "sonde-runs").exists())

    def test_profile_gives_the_same_verdict(self):
        checked = self.verdict("differs", new={"cap": 6}, seed=5)
        kernels = {"before": {"from": 0, "to": 1}, "after": {"from": 0, "to": 1, "cap": 6}}
        arguments = ("profile", *self.files, *self.launch, "--seed", 5, "--json")
        process = self.sonde(*arguments, gpu={"kernels": kernels}, real_nvrtc=True)
        profiled = json.loads(process.stdout)["against"]
        self.assertEqual(process.returncode, 1)
        for key in ("reason", "buffers"):
            self.assertEqual(profiled[key], checked[key])

    def test_each_fault_has_its_reason(self):
        for reason, script in (
            ("differs", {"spoil": 1023, "by": 0.01}),
            ("unwritten", {"count": 1000}),
            ("unwritten", {"working_launches": 1}),
            ("unwritten", {"working_launches": 20}),
            ("input_changed", {"writes_at": 3}),
            ("out_of_bounds", {"writes_at": -1}),
            ("out_of_bounds", {"reads_at": 1024}),
            ("out_of_bounds", {"reads_at": -1}),
            ("out_of_bounds", {"reads_at": 1 << 30}),
        ):
            with self.subTest(script):
                verdict = self.verdict(reason, new=script)
                gain = (verdict["speedup"], verdict["speed"])
                self.assertEqual((verdict["verdict"], gain), ("wrong", (None, None)))

    def test_a_kernel_that_hangs(self):
        self.verdict("timeout", "--kernel-timeout", 0.5, new={"real_s": 9})

    def test_a_failure_names_its_input_and_saves_it(self):
        verdict = self.verdict("differs", new={"cap": 6}, seed=None)
        failing = verdict["failing_input"]
        self.assertEqual((failing["kind"], failing["sizes"]), ("large", {"N": 1024}))
        (saved,) = tensors_in(self.folder / failing["file"]).values()
        first = next(index for index, value in enumerate(saved) if value > 6.01)
        self.assertEqual(verdict["buffers"][0]["first"]["index"], first)
        again = self.verdict("differs", new={"cap": 6}, seed=verdict["seed"])
        self.assertEqual(again["buffers"], verdict["buffers"])
        self.launch = (*SHAPE, *each_as_arg(failing["file"], *BUFFERS[1:]))
        self.verdict("differs", new={"cap": 6})

    def test_the_words_for_a_person(self):
        process = self.run_check("--run-dir", "kept", new={"cap": 6}, seed=77)
        saved = json.loads((self.folder / "kept/check.json").read_text())
        self.assertEqual(process.returncode, 1)
        self.assert_mentions(process.stdout, saved["summary"], "--seed 77", "kept/failing-input")


class Inputs(CheckCase):
    def test_other_kinds_of_input_show_other_faults(self):
        verdict = self.verdict("differs", new={"flush_below": 1e-5})
        self.assertEqual(verdict["failing_input"]["kind"], "tiny")
        self.use_bytes()
        verdict = self.verdict("differs", old={"byte_mask": 255}, new={"byte_mask": 127})
        self.assertEqual(verdict["failing_input"]["kind"], "whole_range")

    def test_a_stated_range_is_kept(self):
        self.launch = (*SHAPE, *each_as_arg("[N]=-2.0..5.0", *BUFFERS[1:]))
        (checked,) = self.verdict(None, new={"cap": 6})["holds_for"]["ranges"]
        self.assertEqual((checked["low"], checked["high"]), (-2, 5))

    def test_a_kind_that_the_reference_fails_is_dropped(self):
        verdict = self.verdict(None, old={"logarithm": True}, new={"logarithm": True})
        self.assertIn("negative", ids(verdict["dropped"]))
        self.assertGreater(verdict["holds_for"]["ranges"][0]["low"], 0)
        verdict = self.verdict(None, old={"reads_at": 1024}, new={"reads_at": 1024})
        self.assertEqual(ids(verdict["dropped"]), ["reads_past_end"])

    def test_every_case_is_checked(self):
        ragged = {"whole_blocks": 256}
        verdict = self.verdict("unwritten", "--case", "N=1000", new=ragged)
        self.assertEqual(verdict["failing_input"]["sizes"], {"N": 1000})
        verdict = self.verdict(None, "--case", "N=200..8200:256", new=ragged)
        sizes = [each["N"] for each in verdict["holds_for"]["sizes"]]
        self.assertEqual((sizes[:3], {size % 256 for size in sizes}), ([1024, 256, 8192], {0}))
        self.assertGreater(len(sizes), 3)

    def test_what_is_never_varied_is_named(self):
        self.write("in.npy", npy("<f4", (1024,), array("f", range(1024)).tobytes()))
        self.launch = (*SHAPE, *each_as_arg("in.npy", *BUFFERS[1:]))
        scope = self.verdict(None)["holds_for"]
        self.assertEqual((scope["unvaried"], scope["kinds"]), (["argument 1"], ["uniform"]))

    def test_a_test_that_is_dropped_in_one_case_runs_in_the_others(self):
        cases = ("--case", "N=100", "--case", "N=300")
        self.verdict("out_of_bounds", *cases, old={"reads_at": 200}, new={"reads_at": 400})

    def test_a_case_in_which_the_reference_writes_nothing_is_not_claimed(self):
        ragged = {"whole_blocks": 256}
        verdict = self.verdict(None, "--case", "N=100", old=ragged, new=ragged)
        self.assertEqual(verdict["holds_for"]["sizes"], [{"N": 1024}])
        remarks = ids(verdict["dropped"] + verdict["warnings"])
        self.assertEqual(remarks, ["case", "output_not_filled"])

    def test_whole_numbers_in_floats_are_pointed_out(self):
        self.launch = (*SHAPE, *each_as_arg("[N]=-9..9", *BUFFERS[1:]))
        verdict = self.verdict(None)
        self.assertEqual(ids(verdict["warnings"]), ["whole_numbers"])
        self.assertTrue(verdict["holds_for"]["ranges"][0]["whole"])

    def test_bad_cases_are_refused(self):
        self.refused("--case", "N=0.25..2.5", naming=["N=0.25..2.5"])
        self.refused("--case", "M=7", naming=["M", "let"])
        self.refused("--case", "N=5..7:4", naming=["N=5..7:4"])
        self.refused("--case", "N=0", naming=["N", "grid"])


class Tolerances(CheckCase):
    def test_lower_precision_is_named_and_needs_consent(self):
        for bits, rounding in ((10, "tf32"), (4, "bf16")):
            verdict = self.verdict("precision", new={"fraction_bits": bits})
            self.assertEqual(verdict["rounding"], rounding)
            self.verdict(None, "--precision", rounding, new={"fraction_bits": bits})
        self.verdict("precision", "--precision", "tf32", new={"fraction_bits": 4})
        self.refused("--precision", "fp4", naming=["fp4", "tf32"])

    def test_a_sensitive_problem_gets_the_allowance_that_the_reference_needs(self):
        sine = {"frequency": 3000}
        self.launch = (*SHAPE, *each_as_arg("[N]=-1.0..1.0", *BUFFERS[1:]))
        self.verdict(None, old=sine, new={**sine, "input_error": 1e-7})
        self.verdict("differs", old=sine, new={**sine, "input_error": 1e-4})

    def test_an_input_that_is_whole_or_at_an_end_of_its_range_gets_the_allowance_too(self):
        sine = {"frequency": 1}
        # The first range has many whole numbers. The second has so few floats that its ends recur.
        for values in ("4000.0..8000.0", "4096.25..4096.75"):
            with self.subTest(values):
                self.launch = (*SHAPE, *each_as_arg(f"[65536]={values}", "out:[65536]", "N"))
                self.verdict(None, old=sine, new={**sine, "input_error": 1e-7})
                self.verdict("differs", old=sine, new={**sine, "input_error": 1e-4})

    def test_a_sum_in_another_order(self):
        self.launch = (*SHAPE, *each_as_arg("[N]", "out:[1]", "N"))
        self.verdict(None, old={"sums": True}, new={"sums": True, "backward": True})
        self.verdict("differs", old={"sums": True}, new={"sums": True, "by": 0.5})

    def test_a_long_sum_may_not_lose_one_term(self):
        self.launch = (*SHAPE, *each_as_arg("[65536]=1.0..2.0", "out:[1]", "N"))
        self.verdict(None, old={"sums": True}, new={"sums": True, "backward": True})
        verdict = self.verdict("differs", old={"sums": True}, new={"sums": True, "by": -1})
        self.assertEqual(verdict["failing_input"]["kind"], "exact_sums")

    def test_a_small_result_among_large_ones_is_pointed_out(self):
        self.write("in.npy", npy("<f4", (3,), array("f", [1 << 20, 1 << 19, 1]).tobytes()))
        self.launch = (*SHAPE, *each_as_arg("in.npy", "out:[3]", "N"))
        self.assertEqual(ids(self.verdict(None)["warnings"]), ["tolerance_too_wide"])

    def test_stated_tolerances_hold_as_they_are_typed(self):
        self.verdict("differs", "--rtol", 1e-7, new={"input_error": 1.5e-6})
        self.use_bytes()
        self.verdict(None, "--atol", 1, old={"byte_mask": 255}, new={"byte_mask": 254})
        self.verdict("differs", "--atol", 1, old={"byte_mask": 255}, new={"byte_mask": 252})

    def test_an_input_that_is_not_const_must_keep_every_bit(self):
        self.write("old.cu", (KERNEL % "before").replace("const ", ""))
        self.write("new.cu", (KERNEL % "after").replace("const ", ""))
        self.launch = (*SHAPE, *each_as_arg("[N]=1233.9..1234.1", *BUFFERS[1:]))
        self.verdict("input_changed", "--precision", "bf16", new={"writes_at": 3})

    def test_a_reference_that_varies_proves_nothing_unless_only_its_order_does(self):
        shuffles = {"shuffles": True}
        verdict = self.verdict("reference_varies", old=shuffles, new=shuffles)
        self.assertEqual(verdict["verdict"], "unproven")
        self.verdict(None, "--unordered", old=shuffles, new=shuffles)
        self.verdict("differs", "--unordered", old=shuffles, new={"spoil": 9, "by": 0.001})

    def test_an_input_that_the_reference_ignores(self):
        self.launch = (*SHAPE, *each_as_arg("[N]=3", "out:[N]", "[N]"))
        for name in ("old", "new"):
            text = (self.folder / f"{name}.cu").read_text()
            self.write(f"{name}.cu", text.replace("int n", "const float *n").replace("[n]", "[0]"))
        (warning,) = self.verdict(None)["warnings"]
        self.assertEqual(warning["id"], "input_ignored")
        self.assert_mentions(warning["summary"], "argument 3")


class Problems(CheckCase):
    def test_steps_with_a_workspace_against_one_launch(self):
        self.write("new.cu", KERNEL % "first" + KERNEL % "second")
        step = {"grid": 4, "block": 256}
        self.use_launch_file(
            buffers={"x": "[1024]", "y": "out:[1024]", "between": "scratch:[1024]"},
            steps=[
                {**step, "kernel": "first", "args": ["x", "between", 0]},
                {**step, "kernel": "second", "args": ["between", "y", 0]},
            ],
            old={**step, "args": ["x", "y", 0]},
        )
        half = {"from": 0, "to": 1, "ns": 2e5}
        kernels = {"first": {**half, "scale": 4}, "second": {**half, "scale": 0.5}}
        verdict = self.verdict(None, gpu={"kernels": kernels})
        self.assertEqual((verdict["timing"]["steps"], round(verdict["speedup"], 1)), (2, 2))
        kernels["first"]["count"] = 1000
        self.assertFalse(
            json.loads(self.run_check("--json", gpu={"kernels": kernels}).stdout)["correct"]
        )

    def test_expected_outputs_from_a_file(self):
        values = array("f", range(1, 9))
        doubled = array("f", (2 * value for value in values))
        tensors = {"x": ("F32", [8], values.tobytes()), "y": ("F32", [8], doubled.tobytes())}
        self.write("data.safetensors", safetensors(**tensors))
        self.files = ("new.cu",)
        launch = {
            "grid": 1,
            "block": 8,
            "args": ["x", "y", 0],
            "expect": {"y": "data.safetensors:y"},
        }
        self.use_launch_file(**launch, buffers={"x": "data.safetensors:x", "y": "out:[8]"})
        self.assertIsNone(self.verdict(None)["speedup"])
        self.verdict("differs", new={"scale": 3})
        self.refused("--buffer", "x=[8]", naming=["expect", "buffer x"])
        self.refused("--buffer", "y=out:[9]", naming=["y", 8, 9])
        self.refused("--buffer", "x=out:[8]", naming=["buffer x", "scratch"])

    def seen(self, parameters, *options, gpu=None, **script):
        """Returns the new kernel's first launch. Its arguments are left in the files seen.*."""
        script = {"keep": str(self.folder / "seen"), "parameters": parameters, **script}
        self.verdict(None, *options, new=script, gpu=gpu)
        return json.loads((self.folder / "seen.json").read_text())

    def test_structs_vectors_constants_and_special_launches(self):
        self.write(
            "new.cu",
            "struct P { char c; double d; float *p; }; __constant__ float taps[4];\n"
            "__global__ void after(const float *in, float *out, P p, int2 v) { *out = taps[v.x]; }",
        )
        old = [word for each in BUFFERS for word in ("--old-arg", each)]
        mine = each_as_arg(*BUFFERS[:2], "{i8 7, f64 0.5, scratch:f32[4]}", "{N, -2}")
        self.launch = (*SHAPE, *old, *mine, "--cluster", 2, "--cooperative")
        self.refused("--old-grid", 5, naming=["old", "cluster", 5])
        self.launch += ("--old-grid", 5, "--old-cluster", "null", "--old-cooperative", "false")
        options = ("--constant", "taps=f32[4]=1.5")
        seen = self.seen(4, *options, gpu={"variables": {"taps": 16}}, variable="taps")
        self.assertEqual((seen["cluster"], seen["cooperative"]), ([2, 1, 1], True))
        fields = struct.unpack_from("<b7xdQ", (self.folder / "seen.bytes2").read_bytes())
        self.assertEqual((fields[:2], fields[2] > 0), ((7, 0.5), True))
        self.assertEqual(
            struct.unpack_from("<ii", (self.folder / "seen.bytes3").read_bytes()), (1024, -2)
        )
        self.assertEqual(
            (self.folder / "seen.variable").read_bytes(), struct.pack("<4f", *[1.5] * 4)
        )
        self.refused("--constant", "tapz=f32[4]", naming=["tapz"])

    def test_a_tensor_map(self):
        self.write(
            "new.cu",
            "struct alignas(64) CUtensorMap { unsigned long long opaque[16]; };\n"
            "__global__ void after(const float *, float *, const __grid_constant__ CUtensorMap) {}",
        )
        buffers = {"x": "f32[32,32]", "y": "out:[1024]"}
        launch = {"grid": 1, "block": 1, "buffers": buffers, "old": {"args": ["x", "y", 0]}}
        self.use_launch_file(**launch, args=["x", "y", "tensormap(x, box=[8,16], swizzle=64)"])
        self.seen(3)
        # The simulator's map has the rank, the swizzle's code, the sizes, a stride and the box.
        encoded = struct.unpack_from("<7Q", (self.folder / "seen.bytes2").read_bytes())
        self.assertEqual(encoded, (2, 2, 32, 32, 128, 16, 8))
        self.use_launch_file(**launch, args=["x", "y", "tensormap(x, box=[8,32], swizzle=64)"])
        self.refused(naming=["argument 3", "swizzle"])

    def test_it_needs_something_to_compare_with_and_a_worker_that_can(self):
        hide = """sed -u 's/"trial_version"/"unheard_of"/'"""
        self.write("link", f"{SONDE} worker | {hide}")
        self.refused("--worker", "sh link", naming=["update"], status=3)
        self.files = ("new.cu",)
        self.refused(naming=["--against", "--expect"])


class Times(CheckCase):
    def test_a_gain_must_be_beyond_the_spread(self):
        verdict = self.verdict(None, new={"ns": 7.9e5}, gpu={"noise": 0.2})
        self.assertEqual((verdict["speed"], verdict["beyond_spread"]), ("same", False))
        self.assertEqual(self.verdict(None, new={"ns": 9e5})["speed"], "slower")
        self.assertEqual(self.run_check("--fail-if-slower", 5, new={"ns": 9e5}).returncode, 1)

    def test_an_impossible_time(self):
        self.verdict(None, "--bytes", 870 * 2e5, "--flops", 1e9)
        self.verdict("too_fast", "--bytes", 870 * 4e5)
        self.verdict("too_fast", "--flops", 1e10)

    def test_throttling_and_neighbours(self):
        gpu = {"throttle_bits": 0x20, "time_share": 0.5}
        verdict = self.verdict(None, "--bytes", 870 * 4e5, gpu=gpu)
        self.assertEqual(ids(verdict["warnings"]), ["throttled", "shared_gpu", "under_roof"])

    def test_a_neighbour_does_not_excuse_a_time_far_under_the_roof(self):
        self.verdict("too_fast", "--flops", 5e11, gpu={"time_share": 0.5})


class Sanitizer(CheckCase):
    def sanitized(self, reason, *options, **env):
        self.write("sanitizer", SANITIZER).chmod(0o755)
        calls = self.folder / "calls"
        calls.write_text("")
        env = {"SONDE_SANITIZER": str(self.folder / "sanitizer"), "CALLS": str(calls), **env}
        verdict = self.verdict(reason, "--sanitize", *options, env=env)
        return verdict, calls.read_text().split()

    def test_a_clean_kernel_goes_through_every_tool(self):
        verdict, tools = self.sanitized(None)
        self.assertEqual(verdict["sanitizer"], "clean")
        self.assertEqual(tools, ["memcheck", "racecheck", "synccheck", "initcheck"])

    def test_a_race_is_found_on_the_smallest_case(self):
        report = "Error: Race reported between Write access at after+0x70"
        verdict, _ = self.sanitized("race", "--case", "N=300", FINDS="racecheck", REPORT=report)
        self.assertEqual(verdict["failing_input"]["sizes"], {"N": 300})
        self.assert_mentions(verdict["summary"], report)

    def test_it_says_when_it_could_not_run(self):
        for options, env in (
            ((), {"SONDE_SANITIZER": "/none"}),
            ((), {"FINDS": "memcheck", "REPORT": "Error: Device not supported"}),
            (("--sanitize-timeout", 0.3), {"STALL": "9"}),
        ):
            verdict, _ = self.sanitized(None, *options, **env)
            self.assertEqual(verdict["sanitizer"], "could_not_run")
            self.assertEqual(ids(verdict["warnings"]), ["not_sanitized"])
