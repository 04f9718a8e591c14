"""What users of the first release rely on: its names, its JSON keys, the spellings of its options
and the layout of its templates.

fixtures/released/names.json was written from release 0.1.0. A name may be added to that file once
it is released, but none may ever be taken out."""

import json
import re
import struct

from harness import CORE, NCU_NAMED, ROOT, mentions
from mock_model import BY_CONSTANT, MockModel, conclude, define, write_chain
from programs import SLOW, ProfileCase
from reports import EXAMPLES, as_csv, captured
from simulated import HOSTILE_3090, RTX_3090, SimulatedCase, template

FIXTURE = ROOT / "test" / "fixtures" / "released"
RELEASED = json.loads((FIXTURE / "names.json").read_text())

# The keys of these objects are data, such as the names of targets, parameters or metrics.
KEYED_BY_DATA = {
    *("targets", "supporting", "left_out", "quantities", "summaries", "tolerances_pct"),
    *("values", "parameters", "inputs", "units", "topics"),
}
# These objects are templates, or a provider's own JSON, and are not part of sonde's formats.
NOT_OURS = {"manifest", "definition", "tools[]", "message", "arguments"}


def key_paths(value, path=""):
    """Every key in a JSON value, as a path such as "targets.*.estimates[].method"."""
    if isinstance(value, list):
        return {each for item in value for each in key_paths(item, f"{path}[]")}
    parent = path.rpartition(".")[2]
    if not isinstance(value, dict) or parent in NOT_OURS:
        return set()
    paths = set()
    for key, member in value.items():
        name = "*" if parent in KEYED_BY_DATA else key
        child = f"{path}.{name}" if path else name
        paths |= {child} | key_paths(member, child)
    return paths


def options_in(help_text):
    """The options that a command's --help lists, in their short and long forms."""
    pairs = re.findall(r"(?m)^  (?:(-\w), )?(--[\w-]+)", help_text)
    return {option for pair in pairs for option in pair if option}


class Names(SimulatedCase):
    maxDiff = None

    def assert_none_lost(self, released, present):
        self.assertTrue(released)
        self.assertEqual(sorted(set(released) - set(present)), [])

    def assert_all_load(self, manifests):
        for index, manifest in enumerate(manifests):
            self.write(f"own/{index}.json", {"probe": f"mine{index}", **manifest})
        process = self.sonde("list", "--templates", "own")
        self.assertEqual((process.returncode, process.stderr), (0, ""))

    def test_commands_and_their_options(self):
        for command, options in RELEASED["commands"].items():
            with self.subTest(command):
                self.assertRegex(self.sonde("--help").stdout, rf"(?m)^  {command} ")
                self.assert_none_lost(options, options_in(self.sonde(command, "--help").stdout))

    def test_quantities_and_their_units(self):
        listed = json.loads(self.sonde("list", "--json").stdout)["quantities"]
        units = {each["quantity"]: each["unit"] for each in listed}
        self.assert_none_lost(RELEASED["quantities"].items(), units.items())

    def test_a_users_probe_can_inherit_from_each_probe(self):
        self.assert_all_load({"like": probe} for probe in RELEASED["probes"])

    def test_a_users_probe_can_name_each_source(self):
        self.assert_all_load({"like": "sm_ids", "source": name} for name in RELEASED["sources"])

    def test_a_users_probe_can_include_each_header(self):
        for header in RELEASED["headers"]:
            process = self.sonde("show", header)
            self.assertEqual(process.returncode, 0, process.stderr)
            self.assertIn("#pragma once", process.stdout)

    def test_workload_kinds(self):
        paths = (ROOT / "templates" / "probes").rglob("*.json")
        workloads = [json.loads(path.read_text()).get("workload", {}) for path in paths]
        self.assert_none_lost(RELEASED["workload_kinds"], [each.get("kind") for each in workloads])


class JsonKeys(ProfileCase):
    """Each of the methods named keys_of_* gives, by format, the keys that its commands write."""

    maxDiff = None

    def printed(self, *arguments):
        return key_paths(json.loads(self.sonde(*arguments, "--json").stdout))

    def varied_runs(self):
        """Runs that between them write every kind of event, and every finding."""
        hostile = {**HOSTILE_3090, "shared_limit": 32 << 10, "throttle_bits": 0x40, "ncu": {}}
        own_tolerance = {"name": "l1_latency_ns", "tolerance": 5}
        yield self.measure([*CORE, *NCU_NAMED, own_tolerance], "--ncu", "--sustain", 1, gpu=hostile)
        unread = ("--target", "device__attribute_fb_bus_width")
        yield self.recorded("run", "--all", *unread, gpu={**RTX_3090, "nvml": 0})
        slow_memory = {"memory_clock_mhz": 5001, "read_gbps": 450, "write_gbps": 440}
        yield self.measure(["sm_count"], gpu={**RTX_3090, **slow_memory, "time_share": 0.5})
        wrong = {"faults": [{"kind": "read", "fault": "wrong_proof"}]}
        yield self.measure(["dram_bandwidth_gbps", "nonsense"], "--tolerance", 5, gpu=wrong)

        unfit = {"probe": "shared_list", "hypothesis": "It is rejected.", "parameters": {"hops": 1}}
        quantity = {**template("quantities/shmem_latency_cycles.json"), "methods": [unfit]}
        self.write("own/shmem_latency_cycles.json", quantity)
        yield self.measure(["shmem_latency_cycles"], "--templates", "own")

        spec = {"run": str(self.program(SLOW)), "targets": ["warp_efficiency"]}
        yield self.recorded("run", self.write("program.json", spec), gpu={"ncu": {}})

        resumed = self.measure(["sm_count"], command="step", stdin="p blocks=512\nr\nq\n")
        self.sonde("resume", resumed.directory, gpu={"serial": 2})
        yield resumed

        name = "horner_latency_cycles"
        probes = [write_chain(name, "a"), write_chain(name, "b", BY_CONSTANT)]
        server = MockModel(self, [define(name), *probes], [conclude(name, "a", "b")])
        gpu = {"scripts": [{"kind": "alu_chain", "cycles_per_operation": 5}]}
        yield self.measure([name], *server.options(), command="step", stdin="h Go.\nc\n", gpu=gpu)

    def keys_of_runs(self):
        keys = {"evidence": set()}
        for run in self.varied_runs():
            keys["evidence"] |= key_paths(run.evidence)
            for event in run.events():
                keys.setdefault(f"{event['event']} event", set()).update(key_paths(event))
        return keys

    def keys_of_other_commands(self):
        spec = {"run": "./app", "targets": ["sm_count", "sm__throughput", "nonsense"]}
        # A slow kernel that is mended in the second report, beside one that is in both.
        before = as_csv(captured("bank_conflicts_slow", "fp64_slow", "atomics_slow"))
        after = as_csv(captured("bank_conflicts_fixed", "fp64_slow", "barrier_slow"))
        after = after.replace("bank_conflicts_fixed", "bank_conflicts_slow")
        reports = self.write("before.csv", before), self.write("after.csv", after)
        gpus = ({}, {"sms": 20, "total_sms": 46})
        runs = [self.measure(["sm_count"], gpu=gpu).directory for gpu in gpus]
        expected = self.write("expected.json", {"minimums": {"sm_count": 46}})
        return {
            "plan": self.printed("plan", self.write("plan.json", spec)),
            "list": self.printed("list"),
            "diagnose": self.printed("diagnose", EXAMPLES),
            "diff": self.printed("diff", *reports, "--fail-if-slower", 5),
            "compare": self.printed("compare", *runs, "gone", "--expect", expected),
        }

    def test_every_released_key_is_still_written(self):
        written = {**self.keys_of_runs(), **self.keys_of_other_commands()}
        for name, keys in RELEASED["json_keys"].items():
            with self.subTest(name):
                self.assertEqual(sorted(set(keys) - written.get(name, set())), [])


class OptionSpellings(ProfileCase):
    def planned(self, *words, **options):
        process = self.sonde("plan", *words, **options)
        self.assertEqual(process.returncode, 0, (words, process.stderr))
        return [each["name"] for each in json.loads(process.stdout)["targets"]]

    def test_a_value_follows_a_space_or_an_equals_sign(self):
        for words, names in (
            (["--target", "a"], ["a"]),
            (["--target=a"], ["a"]),
            (["--target=a=b"], ["a=b"]),
            (["--target", "a=b", "--target=c"], ["a=b", "c"]),
            # A value may start with one dash, or with two after an equals sign.
            (["--target", "-5", "--target", "-q", "--target", "-"], ["-5", "-q", "-"]),
            (["--target=--all"], ["--all"]),
        ):
            self.assertEqual(self.planned("--json", *words), names)

    def test_operands_go_anywhere(self):
        for name in ("spec.json", "--all", "-q"):
            self.write(name, [f"in {name}"])
        for words, names in (
            (["spec.json", "--json"], ["in spec.json"]),
            (["--json", "spec.json", "--target", "a", "-q"], ["in spec.json", "a"]),
            (["--json", "--", "--all"], ["in --all"]),
            (["--json", "--", "-q"], ["in -q"]),
            (["--json", "spec.json", "--"], ["in spec.json"]),
            (["-", "--json"], ["piped"]),
            (["--json", "--", "-"], ["piped"]),
        ):
            self.assertEqual(self.planned(*words, stdin='["piped"]'), names)
        # getopt_long stops at the first operand under this variable, unless it is told not to.
        names = self.planned("spec.json", "--json", env={"POSIXLY_CORRECT": "1"})
        self.assertEqual(names, ["in spec.json"])

    def test_where_the_results_go(self):
        for words, path in (
            (["-o", "a.json"], "a.json"),
            (["--output", "b.json"], "b.json"),
            (["--output=c.json"], "c.json"),
            (["-o", "-d.json"], "-d.json"),
            (["-o", "overridden.json", "-o", "e.json"], "e.json"),
        ):
            self.assertEqual(self.sonde("run", "--target", "sm_count", *words).returncode, 0)
            self.assertEqual(json.loads((self.folder / path).read_text()), {"sm_count": 46})
        self.assertFalse((self.folder / "overridden.json").exists())
        for words in (["-o", "-"], ["--output=-"]):
            printed = self.sonde("run", "--target", "sm_count", *words).stdout
            self.assertEqual(json.loads(printed), {"sm_count": 46})

    def test_numbers(self):
        for text, number in (
            *(("5", 5), ("5%", 5), ("+5", 5), (" 5", 5), ("5.", 5)),
            *((".5", 0.5), ("0.5%", 0.5), ("2e1", 20), ("1E-1%", 0.1), ("0x10", 16)),
        ):
            run = self.measure(["sm_count"], "--tolerance", text)
            self.assertEqual(run.events("start")[0]["tolerance_pct"], number, text)
        for text, index in (("2", 2), ("2.0", 2), ("1e1", 10), ("010", 10), ("0xA", 10), ("-0", 0)):
            run = self.measure(["sm_count"], "--device", text, gpu={"devices": 11})
            self.assertEqual(run.evidence["card"]["index"], index, text)
        run = self.measure(["sm_count"], "--time-limit", "1e3", "--max-tokens=1e6")
        self.assertEqual(run.status, 0, run.stderr)

    def test_help_and_version(self):
        for words in (["-h"], ["help"]):
            self.assertEqual(self.sonde(*words).stdout, self.sonde("--help").stdout)
        for words in (["diff", "-h"], ["diff", "one", "--help"], ["help", "diff"]):
            process = self.sonde(*words)
            self.assertEqual(process.returncode, 0)
            self.assertEqual(process.stdout, self.sonde("diff", "--help").stdout)
            self.assertIn("--fail-if-slower", process.stdout)

    def test_the_value_of_html_is_optional(self):
        self.write("report", as_csv(captured("fp64_slow")))
        for words, page in (
            (["report", "--html"], None),
            (["--html", "report"], None),
            (["--html", "--quiet", "report"], None),
            (["report", "--html", "-"], None),
            (["report", "--html=-"], None),
            (["--html", "--", "report"], None),
            # Before the report is named, only a word that looks like a page is the option's value.
            (["--html", "a.html", "report"], "a.html"),
            (["--html", "b.htm", "report"], "b.htm"),
            (["--html=c", "report"], "c"),
            (["report", "--html", "d"], "d"),
        ):
            with self.subTest(words):
                process = self.sonde("diagnose", *words)
                self.assertEqual(process.returncode, 0, process.stderr)
                self.assertEqual(process.stdout.startswith("<!DOCTYPE"), page is None)
                if page:
                    self.assertTrue((self.folder / page).read_text().startswith("<!DOCTYPE"))

    def test_macros_and_folders_are_spelled_as_for_a_compiler(self):
        for folder, macro in (("one", "ONE"), ("two", "TWO"), ("three", "THREE")):
            self.write(f"{folder}/{folder}.cuh", f"static_assert({macro} > 0);")
        includes = "".join(f"#include <{folder}.cuh>\n" for folder in ("one", "two", "three"))
        self.write("k.cu", includes + "__global__ void k(int a, float b) {}")
        self.profile(
            *("k.cu", "-I", "one", "-Itwo", "--include=three"),
            *("-DONE=4", "-D", "TWO=3", "--define", "THREE=2", "--define=FOUR=32"),
            *("--grid", "ONE,TWO,THREE", "--block", "FOUR", "--arg", "-7", "--arg", "-1e3"),
            *("--option", "-lineinfo", "--option=--use_fast_math"),
            gpu={"kernels": {"k": {"keep": str(self.folder / "seen"), "parameters": 2}}},
            env={"SONDE_NCU": "/none"},
        )
        seen = json.loads((self.folder / "seen.json").read_text())
        self.assertEqual((seen["grid"], seen["block"]), ([4, 3, 2], [32, 1, 1]))
        low_halves = b"".join(struct.pack("<q", bits)[:4] for bits in seen["bits"])
        self.assertEqual(struct.unpack("<if", low_halves), (-7, -1000))

    def test_all_that_follows_two_dashes_belongs_to_the_program(self):
        words = ["--json", "-q", "--", "-DN=4", "-", "--help"]
        self.profile("--", self.program(SLOW, then='echo "$@" >given'), *words)
        self.assertEqual((self.folder / "given").read_text().split(), words)

    def test_what_is_refused(self):
        self.write("target_spec.json", ["sm_count"])
        for line, named in (
            # An abbreviation could become ambiguous when an option is added.
            ("plan --js", "--js"),
            ("plan --targ=a", "--targ"),
            ("run --out a.json", "--out"),
            ("plan --hel", "--hel"),
            ("plan -json", "-json"),
            ("plan --JSON", "--JSON"),
            # A flag takes no value.
            ("plan --json=1", "--json"),
            ("plan --json=", "--json"),
            # Letters are not joined to each other or, but for -D and -I, to their value.
            ("plan -qh", "-qh"),
            ("run -oa.json", "-oa.json"),
            ("run -o=a.json", "-o"),
            # An option is never the value of another, and no value is empty.
            ("plan --target --json", "--target"),
            ("plan --target -- a", "--target"),
            ("run -o --all", "--output"),
            ("profile k.cu --option --use_fast_math", "--option"),
            ("profile k.cu -D", "--define"),
            ("plan --target", "--target"),
            ("plan --target=", "--target"),
            ("diagnose report --html=", "--html"),
            # A number must be in range, whole where it counts, and a percentage only where allowed.
            ("run --tolerance -5", "-5"),
            ("run --tolerance 5%%", "5%%"),
            ("run --time-limit 5%", "5%"),
            ("run --time-limit inf", "inf"),
            ("run --max-steps 1e-1", "1e-1"),
            ("run --device -1", "-1"),
            # Each command has its own options and its own number of operands.
            ("list --target a", "--target"),
            ("list extra", "extra"),
            ("plan -- one --json", "--json"),
            ("diff one two three", "three"),
            ("diff one", "AFTER"),
        ):
            with self.subTest(line):
                process = self.sonde(*line.split())
                self.assertEqual((process.returncode, process.stdout), (2, ""))
                self.assertTrue(mentions(process.stderr, named), process.stderr)
                self.assertEqual(
                    [path.name for path in self.folder.iterdir()], ["target_spec.json"]
                )


class FlatTemplates(SimulatedCase):
    def test_a_copy_of_the_released_templates_is_still_used(self):
        """In the release, all probes and headers lay side by side in probes/."""
        copy, latency = FIXTURE / "templates", "fp64_latency_cycles"
        targets = [latency, "fp32_ridge_point", "gpu_temp_c"]
        run = self.measure(targets, "--templates", copy, real_nvrtc=True)
        self.assertEqual(run.status, 0, run.stdout + run.stderr)
        # The second method is built in, so it must also compile with the copy's headers.
        self.assert_near(run, latency, 11, 0.01)
        authors = {each["method"]: each["author"] for each in run.target(latency)["estimates"]}
        self.assertEqual(authors["fp64_chain"], "user")
        headers = {event["name"]: event["text"] for event in run.events("header")}
        for path in copy.glob("probes/*.cuh"):
            self.assertEqual(headers[path.name], path.read_text())
        self.assert_near(run, "fp32_ridge_point", 46 * 256 * 1.53 / 870, 0.01)
        self.assert_near(run, "gpu_temp_c", 57, 0, "reported")
