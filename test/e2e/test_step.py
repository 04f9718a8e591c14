"""`sonde step`, in a real pseudo-terminal and from a pipe."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios

from harness import SONDE, Run, mentions
from mock_model import MockModel, conclude, run_probe
from simulated import PROMPT_END, SimulatedCase, answers_in

SHARED = "shmem_latency_cycles"
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


class Terminal:
    def __init__(self, case, targets, **env):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        self.process = subprocess.Popen(
            [SONDE, "step", case.write("spec.json", {"targets": targets}), "--run-dir", "r un"],
            cwd=case.folder,
            env={**case.environment(real_nvrtc=True), "TERM": "xterm", **env},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        case.addCleanup(os.close, self.master)
        case.addCleanup(self.process.wait)
        case.addCleanup(self.process.kill)
        self.folder, self.everything = case.folder, ""

    def read(self):
        """Reads up to the next prompt or the end of the output. Gives that without its colours."""
        seen = b""
        while not seen.endswith(PROMPT_END.encode()):
            assert select.select([self.master], [], [], 60)[0], f"stuck after {seen[-300:]}"
            try:
                seen += os.read(self.master, 65536)
            except OSError:
                break
        self.everything += seen.decode()
        return COLOUR.sub("", seen.decode())

    def type(self, keys):
        os.write(self.master, keys.encode())
        return self.read()

    def finish(self):
        self.process.wait(60)
        return Run(self.process, self.folder / "r un", self.folder / "results.json")


class InTerminal(SimulatedCase):
    def test_a_session_that_uses_each_command(self):
        editor = self.write("my editor.sh", 'echo "// looked at" >>"$1"\n')
        terminal = Terminal(self, [SHARED], EDITOR=f"sh '{editor}'")
        first = terminal.read()
        self.assertRegex(first, r"(?s)\b1 to 256 count.*blocks=1024.*\d\| #include")
        self.assertIn("\x1b[0;36m#include", terminal.everything)
        self.assertIn(".visible .entry sign_in", terminal.type("x\n"))
        self.assertIn("struct SondeJob", terminal.type("i\n"))
        self.assert_mentions(terminal.type("p blocks=1e9\n"), 1000000000, 65536)
        self.assert_mentions(terminal.type("h go on\n"), "model")
        self.assertIn("blocks=2048", terminal.type("p blocks = 2 * KiB\n"))
        counted = terminal.type("\n")
        self.assertRegex(counted, r"(?s)\b46 count.*sm_residents")
        self.assertRegex(terminal.type("t\n"), f"{SHARED} .* open")
        for _ in range(3):
            stop = terminal.type("r\n")
        self.assertIn("shared_ring", stop)
        self.assertIn("// looked at", terminal.type("e\n"))
        sweep = terminal.type("\n")
        self.assertIn("hops=[1024 4096]", sweep)
        swept = terminal.type("\n")
        self.assertRegex(swept, r"(?s)hops=1024: .*hops=4096: .*gap_watch")
        self.assertIn("crowd_watch", terminal.type("\n"))
        terminal.type("c\n")
        run = terminal.finish()
        self.assertEqual(run.status, 0)
        self.assertEqual(run.actions("sm_ids")[0]["parameters"], {"blocks": 2048})
        self.assertEqual(run.events("hint"), [])
        verdicts = run.events("verdict")
        agreed = verdicts[run.actions("shared_list")[0]["id"] - 1]
        self.assertEqual(agreed["verdict"], "agreed")
        self.assert_mentions(first, run.actions("sm_ids")[0]["hypothesis"])
        self.assert_mentions(counted, verdicts[0]["text"])
        self.assert_mentions(swept, agreed["text"])
        for probe, entry, *named in (
            ("sm_ids", run.evidence["supporting"]["sm_count"], "blocks", "2 * KiB"),
            ("shared_ring", run.target(SHARED), "shared_ring"),
        ):
            changes = run.actions(probe)[0]["changes"]
            self.assert_mentions(changes, *named)
            self.assert_mentions(entry["reasoning"], "user", changes)
        self.assertEqual(run.target(SHARED)["estimates"][0]["author"], "user")
        self.assertTrue(any("// looked at" in probe["source"] for probe in run.events("probe")))
        shown = [
            line.split(PROMPT_END)[0] for line in COLOUR.sub("", terminal.everything).splitlines()
        ]
        self.assertLessEqual(max(map(len, shown)), 80)

    def test_ctrl_c_and_ctrl_d_keep_the_results_so_far(self):
        for key, reason in (("\x03", "interrupted"), ("\x04", "quit")):
            terminal = Terminal(self, ["sm_count", SHARED], NO_COLOR="1")
            terminal.read()
            for keys in ("\n", "\n", key):
                terminal.type(keys)
            run = terminal.finish()
            self.assertEqual((run.status, run.results), (1, {"sm_count": 46, SHARED: None}))
            self.assertEqual(run.events("end")[0]["reason"], reason)
            self.assertNotIn("\x1b[0;", terminal.everything)
            run.directory.rename(self.folder / reason)


class FromPipe(SimulatedCase):
    def step(self, targets, typed, *arguments, **options):
        return self.measure(targets, *arguments, command="step", stdin=typed, **options)

    def test_going_on_unattended(self):
        run = self.step([SHARED], "nonsense\n?\nc\n")
        self.assert_right(run)
        self.assertEqual(run.stdout.count("   1| "), 1, "only the first kernel is shown")
        refusal, keys, _ = answers_in(run.stdout)
        self.assertIn("?", refusal.splitlines()[0], "it points to the list of commands")
        self.assertEqual([mentions(each, "$EDITOR") for each in (refusal, keys)], [False, True])
        self.assertNotIn("\x1b", run.stdout)

    def test_end_of_input_quits_and_resume_goes_on(self):
        run = self.step(["sm_count"], "\n")
        self.assert_status(run, "sm_count", "measured")
        self.assertEqual(self.sonde("resume", run.directory, "--step", stdin="\n").returncode, 0)
        self.assert_status(run, "sm_count", "verified")

    def test_skipping(self):
        run = self.step(["sm_count"], "s\nr\n")
        self.assert_status(run, "sm_count", "measured")
        self.assertEqual(run.outcomes(), ["skipped", "ok"])
        changes = run.actions("sm_ids")[0]["changes"]
        self.assert_mentions(changes, "skipped", "sm_ids")
        self.assert_mentions(run.target("sm_count")["reasoning"], "user", changes)

    def test_what_a_skip_costs_is_said(self):
        run = self.step(["gpu_temp_c"], "r\nr\ns\nc\n")
        self.assert_status(run, "gpu_temp_c", "failed", "reported")
        self.assertIsNone(run.evidence["nvml_under_load"])
        self.assert_mentions(run.target("gpu_temp_c")["reasoning"], "NVML", "load")
        run = self.step([name := "dram_read_bandwidth_bytes_per_cycle"], "r\nr\ns\nc\n")
        # Its own methods agree, so it is the clock that lowers its status.
        self.assert_status(run, name, "measured", "agreed")
        self.assertEqual(run.evidence["supporting"]["actual_boost_clock_mhz"]["status"], "measured")
        self.assertRegex(run.target(name)["reasoning"], r"MHz.*clock.*\bmeasured\b")

    def test_a_sweep_of_ones_own(self):
        run = self.step(["sm_count"], "p blocks=512,768.5\np linger_us=1,2\nc\n")
        self.assertEqual(run.actions("sm_ids")[0]["sweep"]["values"], [512, 768])
        self.assertNotIn("linger_us", run.actions("sm_ids")[0]["parameters"])
        rounded, second_sweep, _ = answers_in(run.stdout)
        self.assert_mentions(rounded, "768.5")
        self.assert_mentions(second_sweep, "blocks")
        self.assertNotIn("   1| ", second_sweep, "a refused change shows no new kernel")

    def test_a_refused_edit_is_not_lost(self):
        editor = self.write("edit.sh", "echo '#include <stdio.h>' >>\"$1\"\n")
        run = self.step(["sm_count"], "e\nc\n", env={"EDITOR": f"sh {editor}"})
        self.assert_right(run)
        self.assert_mentions(run.stdout, "#include <stdio.h>")
        self.assertFalse(any("stdio.h" in probe["source"] for probe in run.events("probe")))
        self.assertIn("stdio.h", (run.directory / "sm_ids.draft.cu").read_text())

    def test_a_typo_can_be_mended(self):
        mend = 'sed -i "s/^tyop/__device__ int fine;/" "$1"'
        script = f'grep -q ^tyop "$1" && exec {mend}; echo tyop >>"$1"'
        editor = self.write("edit.sh", script)
        run = self.step(["sm_count"], "e\ne\nc\n", env={"EDITOR": f"sh {editor}"}, real_nvrtc=True)
        self.assert_right(run)
        broken, mended, _ = answers_in(run.stdout)
        self.assertRegex(broken, r"probe\.cu.*error")
        self.assertRegex(mended, r"\d\| __device__ int fine;")
        self.assertEqual(run.target("sm_count")["estimates"][0]["author"], "user")

    def test_with_a_model_and_a_hint(self):
        sly = run_probe("sm_count", "sm_ids")
        sly["arguments"]["hypothesis"] = "Look \x1b[2J here."
        rest = [
            run_probe("sm_count", "sm_residents"),
            conclude("sm_count", "sm_ids", "sm_residents"),
        ]
        server = MockModel(self, [sly], rest)
        run = self.step(["sm_count"], "h try the other one\n\n\n", *server.options())
        self.assert_right(run)
        self.assertEqual(run.actions("sm_ids")[0]["by"], "model")
        self.assertRegex(run.stdout, r"sm_ids\b.*\bmodel\b")
        self.assertIn("Look ?[2J here", run.stdout)
        (hint,) = run.events("hint")
        self.assert_mentions(hint["text"], "user", "try the other one")
        self.assert_mentions(server.requests[1].last_words, hint["text"])
        self.assertEqual(run.note_ids, ["hint"])
        self.assertIn("try the other one", run.evidence["notes"][0])
