"""What all the Python tests share. SondeCase starts the real binary in a scratch folder, and Run
reads the results, evidence, transcript and report that it leaves there."""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("SONDE_BUILD", "build")
SONDE = BUILD / "sonde"
SPECS = ROOT / "examples" / "specs"
CORE = json.loads((SPECS / "core.json").read_text())["targets"]
EXAMPLE = json.loads((SPECS / "example.json").read_text())["targets"]
NCU_NAMED = json.loads((SPECS / "harness-ncu.json").read_text())["targets"]
PLAINLY_NAMED = json.loads((SPECS / "harness-plain.json").read_text())["targets"]
# How many random cases a test draws from its seeds. A slow build sets SONDE_DRAWS lower.
DRAWS = int(os.environ.get("SONDE_DRAWS", "48"))
# With fewer draws, a test that tries every position of a cut takes steps of this length.
STRIDE = max(1, 48 // DRAWS)

# Only these variables reach sonde, so that no test uses a developer's key, model or proxy.
INHERITED = ("PATH", "LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "CUDA_VISIBLE_DEVICES")
# For each example kernel, a part of the line that causes its bottleneck, or of the first line that
# waits for that line's result. The divergence example has none, as its cost is spread over paths.
FAULTY_LINES = {
    "atomics": "atomicAdd(total, in[",
    "bank_conflicts": "= tile[threadIdx.x]",
    "barrier": "!ALONE || threadIdx.x < 32",
    "cache_misses": "four.x + four.y",
    "fp64": "Constant(3.3)",
    "l2_bound": "four.x",
    "local_memory": "window[(i + 7) % 32]",
    "memory_latency": "~image[i]",
    "uncoalesced": "2 * in[row * SIDE + column]",
}


def base_environment():
    names = (*INHERITED, "SONDE_NVRTC")
    environment = {name: os.environ[name] for name in names if name in os.environ}
    # The stub ncu is a Python script. This interpreter goes first on the path, because the python3
    # of a version manager is slow to start.
    return {**environment, "PATH": f"{Path(sys.executable).parent}:{environment.get('PATH', '')}"}


def template_file(path):
    """Finds "probes/NAME" or "quantities/NAME" in whichever family's folder holds it."""
    folder, name = path.split("/")
    (only,) = (ROOT / "templates" / folder).rglob(name)
    return only


def commands_in(page, program="sonde"):
    blocks = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page))
    return re.findall(rf"(?m)^((?:{program}) .*?)(?: +#.*)?$", blocks)


def unwrapped(text):
    """The text on one line, since sonde wraps what it prints to the terminal's width."""
    return " ".join(text.split())


def mentions(text, part):
    """Whether the text holds the part, and not merely as a piece of a longer name or number."""
    part = unwrapped(str(part))
    before = r"(?<!\w)(?<!\d\.)" if re.match(r"\w", part) else ""
    after = r"(?!\w|\.\d)" if re.search(r"\w$", part) else ""
    return bool(part and re.search(before + re.escape(part) + after, unwrapped(text)))


class ReportSections(NamedTuple):
    """The sections of a run's report.md, in their order and without their titles."""

    opening: str
    environment: str
    results: str
    problems: str
    methods: str
    checks: str
    steps: str


def table_in(section):
    """The cells of each row of a Markdown table, without its header."""
    lines = [line for line in section.splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[1:]]


@functools.lru_cache(maxsize=4)
def parse(text):
    return json.loads(text)


class Run:
    """A finished sonde process, with the run directory and the results file that it wrote."""

    def __init__(self, process, directory, output):
        self.status, self.stdout, self.stderr = process.returncode, process.stdout, process.stderr
        self.directory, self.output = directory, output

    @property
    def results(self):
        return json.loads(self.output.read_text())

    @property
    def evidence(self):
        return parse((self.directory / "evidence.json").read_text())

    def target(self, name):
        return self.evidence["targets"][name]

    def flaws(self, name):
        """The ids of the flaws of a target's estimates, with None for an estimate that has none."""
        return {estimate.get("flaw") for estimate in self.target(name)["estimates"]}

    def conclusion(self, quantity):
        """The last conclusion event on the quantity."""
        return [event for event in self.events("conclusion") if event["quantity"] == quantity][-1]

    @property
    def note_ids(self):
        return [note["id"] for note in self.events("note")]

    @property
    def report(self):
        text = (self.directory / "report.md").read_text()
        return ReportSections(*re.split(r"(?m)^## .*\n", text))

    @property
    def found(self):
        """The ids of the findings about the environment."""
        return {finding["id"] for finding in self.evidence["environment"]}

    def finding(self, name):
        (only,) = (each for each in self.evidence["environment"] if each["id"] == name)
        return only

    def false_claims(self):
        """The values that the driver or NVML reported wrongly, by the name of what was reported."""
        return {each["claim"]: each for each in self.finding("api_mismatch")["mismatches"]}

    def events(self, kind=None):
        lines = (self.directory / "transcript.jsonl").read_bytes().splitlines()
        return [event for event in map(json.loads, lines) if kind in (None, event["event"])]

    def actions(self, probe):
        return [action for action in self.events("action") if action["probe"] == probe]

    def points(self):
        return [point for seen in self.events("observation") for point in seen.get("points", [])]

    def outcomes(self):
        return [point["outcome"] for point in self.points()]


class SondeCase(unittest.TestCase):
    patience_s = 300  # the longest that one sonde process may take

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="sonde-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(self.assert_no_sanitizer_report)
        self.runs = 0

    def assert_no_sanitizer_report(self):
        self.assertEqual([report.read_text() for report in self.folder.glob("sanitizer.*")], [])

    def environment(self, **_):
        log = f"log_path={self.folder}/sanitizer"
        quicker = "malloc_context_size=6:quarantine_size_mb=16"
        # LeakSanitizer can misjudge the size of NVRTC's thread-local storage, and then crashes.
        no_tls = "intercept_tls_get_addr=0"
        return {
            **base_environment(),
            "SONDE_CACHE": str(BUILD / "test-cache"),
            "ASAN_OPTIONS": f"{log}:verify_asan_link_order=0:{no_tls}:{quicker}",
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
        }

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def sonde(self, *arguments, stdin="", env=None, program=SONDE, **machine):
        return subprocess.run(
            [program, *map(str, arguments)],
            cwd=self.folder,
            env={**self.environment(**machine), **(env or {})},
            input=stdin,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=self.patience_s,
            check=False,
        )

    def recorded(self, *arguments, **options):
        """Runs a command that writes results and a run directory, and gives each a new path."""
        self.runs += 1
        directory, output = self.folder / f"run{self.runs}", self.folder / f"out{self.runs}.json"
        process = self.sonde(*arguments, "--run-dir", directory, "-o", output, **options)
        return Run(process, directory, output)

    def measure(self, targets, *arguments, command="run", **options):
        spec = self.write("spec.json", {"targets": targets})
        return self.recorded(command, spec, *arguments, **options)

    def assert_mentions(self, text, *parts):
        """Each part is a name, a figure or a text from sonde's JSON, and never a fixed phrase."""
        self.assertEqual([part for part in parts if not mentions(text, part)], [], text)

    def assert_all_differ(self, messages):
        """Different causes must get different messages, whatever their wording."""
        messages = list(messages)
        self.assertCountEqual(messages, set(messages))

    def assert_status(self, run, name, status, reason=None):
        target = run.target(name)
        self.assertEqual(target["status"], status, f"{name}: {target['reasoning']}")
        if reason:
            self.assertEqual(target["reason"], reason, f"{name}: {target['reasoning']}")

    def assert_near(self, run, name, truth, fraction, status="verified", reason=None):
        self.assert_status(run, name, status, reason)
        self.assertAlmostEqual(run.results[name], truth, delta=truth * fraction, msg=name)

    def assert_flawed(self, run, name, flaw, *parts):
        """Every method of the target has this flaw, and the account of each names the parts."""
        self.assert_status(run, name, "failed", "no_estimate")
        self.assertEqual(run.flaws(name), {flaw}, run.target(name)["reasoning"])
        for estimate in run.target(name)["estimates"]:
            self.assert_mentions(estimate["account"], *parts)
            self.assert_mentions(run.target(name)["reasoning"], estimate["account"])

    def write_the_worked_example(self, manual=ROOT):
        """Makes the files of the manual's worked example of a probe, and gives its two commands."""
        sections = [
            section
            for page in (manual / "docs").glob("*.md")
            for section in page.read_text().split("\n## ")
        ]
        (example,) = (each for each in sections if re.search(r"(?m)^`own/round_trip\.cu`", each))
        files = re.findall(r"^`(own/\S+)`.*?```\w+\n(.*?)```", example, re.DOTALL | re.MULTILINE)
        commands = commands_in(example)
        self.assertEqual((len(files), [line.split()[1] for line in commands]), (3, ["plan", "run"]))
        for name, text in files:
            self.write(name, text)
        return commands
