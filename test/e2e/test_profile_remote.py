"""sonde profile --worker. The worker runs in another directory, so no relative path reaches it."""

import json
import shlex
import signal
import subprocess
import time
from array import array

from test_profile_kernel import COPY, LAUNCH, SHAPE, each_as_arg, npy, safetensors

from harness import SONDE
from programs import ADD, LINGER, PRODUCT, SLOW, ProfileCase
from reports import faults

NO_CUDA = {"LD_PRELOAD": "", "SONDE_NVRTC": "/none", "SONDE_NCU": "/none", "SIM_GPU": "not here"}


class RemoteCase(ProfileCase):
    def setUp(self):
        super().setUp()
        self.far = self.folder / "far"
        (self.far / "tmp").mkdir(parents=True)

    def link(self, script="WORKER", gpu=None):
        """Returns the options for a worker that alone has the simulated GPU and ncu."""
        variables = self.environment(gpu={"ncu": {}, **(gpu or {})}, real_nvrtc=True)
        variables["TMPDIR"] = self.far / "tmp"
        settings = (f"{name}={value}" for name, value in variables.items())
        worker = shlex.join(["env", "-i", *settings, str(SONDE), "worker"])
        self.write("link", f"cd far || exit; {script.replace('WORKER', worker)}")
        return ("--worker", "sh link")

    def remote(self, *arguments, script="WORKER", gpu=None, status=0):
        profile = self.profile(*self.link(script, gpu), *arguments, status=status, env=NO_CUDA)
        self.assertEqual(self.scratch_folders(), [])
        return profile

    def scratch_folders(self):
        """The stub ncu keeps a file there too, and leaves it behind if it is killed."""
        return list((self.far / "tmp").glob("sonde-*"))

    def files(self):
        return {
            str(path.relative_to(self.directory)): path.read_bytes()
            for path in self.directory.rglob("*")
            if path.is_file()
        }


def without_request(name):
    """A link to a worker that acts as if it were too old to know this request."""
    return f"""sed -u 's/"request":"{name}"/"request":"unheard_of"/' | WORKER"""


class RemotePrograms(RemoteCase):
    def test_it_gives_what_a_local_profile_gives(self):
        launches = (*[f"{ADD} 100"] * 5, f"{SLOW} 900000", f"{ADD} 100", f"{ADD} 400000")
        then = r"printf 'own \0\377\n'"
        self.program(*launches, then=then)
        local, local_files = self.profile("--", "./app"), self.files()
        (self.folder / "app").rename(self.far / "app")
        remote, remote_files = self.remote("--", "./app"), self.files()
        for key in ("launches", "kernels", "problem", "message", "command"):
            self.assertEqual(remote[key], local[key], key)
        self.assertEqual(set(remote_files), set(local_files))
        self.assertLessEqual({"report.ncu-rep", "report-2.ncu-rep", "survey.out"}, set(local_files))
        for name in local_files:
            if name.endswith((".ncu-rep", ".log", ".out", ".csv")):
                self.assertEqual(remote_files[name], local_files[name], name)

    def test_a_file_longer_than_a_line_of_the_protocol_arrives(self):
        once = "[ -e big ] || { seq 9000000 | tee big; }"
        self.remote("--", self.program(SLOW, then=once))
        sent = (self.far / "big").read_bytes()
        self.assertGreater(len(sent), 64 << 20)
        self.assertTrue((self.directory / "survey.out").read_bytes() == sent)

    def test_the_program_is_looked_for_on_the_workers_side(self):
        self.program(SLOW)
        self.remote("--json", "--", "./app", status=2)
        self.assertEqual(json.loads(self.process.stdout)["problem"], "no_program")
        self.assertFalse(self.directory.exists())

    def test_a_message_names_the_files_in_the_run_directory(self):
        profile = self.remote("--", self.program(SLOW, then="exit 3"), status=1)
        self.assertEqual(profile["problem"], "crashed")
        self.assertIn(str(self.directory / "survey.out"), profile["message"])

    def test_the_time_limit_ends_everything(self):
        app = self.program(then=f"{LINGER}; sleep 100")
        self.assertEqual(self.remote("--time-limit", 2, "--", app, status=1)["problem"], "hung")
        self.assert_all_gone(self.far / "pids")

    def test_nothing_outlives_sonde_and_the_first_run_is_kept(self):
        app = self.program(SLOW, then=f"[ -e ran ] && {{ {LINGER}; sleep 100; }}; touch ran")
        pids = self.far / "pids"
        for number, status in ((signal.SIGINT, 1), (signal.SIGKILL, -9)):
            pids.write_text("")
            (self.far / "ran").unlink(missing_ok=True)
            # As with ssh, the worker is not sonde's own child, and gets no signal when sonde dies.
            command = ["profile", *self.link("WORKER; :"), "--run-dir", number.name, "--", app]
            with subprocess.Popen(
                [SONDE, *command],
                cwd=self.folder,
                env={**self.environment(), **NO_CUDA},
                stderr=subprocess.DEVNULL,
            ) as process:
                while len(pids.read_text().split()) < 2 and process.poll() is None:
                    time.sleep(0.02)
                process.send_signal(number)
            self.assertEqual(process.returncode, status)
            self.assert_all_gone(pids)
            self.assert_soon(lambda: not self.scratch_folders())
        kept = json.loads((self.folder / "SIGINT/profile.json").read_text())
        self.assertEqual(
            (kept["problem"], len(kept["kernels"]), len(kept["ncu_commands"])),
            ("interrupted", 1, 2),
        )
        self.assertTrue((self.folder / "SIGINT/survey.ncu-rep").exists())

    def test_a_worker_that_is_old_or_out_of_reach(self):
        app = self.program(SLOW)
        self.remote("--", app, script=without_request("find_program"), status=3)
        self.assertIn('"find_program"', self.said)
        self.assertNotIn("capture_program", self.said)  # as the worker's own list of requests has
        self.remote("--", app, script="echo unreachable >&2; exit 255", status=3)
        self.assertRegex(self.said, "255.*unreachable")
        self.assertFalse(self.directory.exists())

    def test_a_link_that_drops_is_a_problem_and_is_not_made_again(self):
        app = self.program(PRODUCT)
        script = """echo >>connections; WORKER | { sed -u '/"file":/Q'; kill $$; }"""
        profile = self.profile(*self.link(script), "--", app, status=3, env=NO_CUDA)
        self.assertEqual((profile["problem"], profile["launches"]), ("ncu_failed", []))
        self.assert_soon(lambda: not self.scratch_folders())
        self.assertEqual((self.far / "connections").read_text(), "\n")

    def test_a_worker_cannot_write_outside_the_run_directory(self):
        for name in ("../escaped.out", "profile.json"):
            script = f"""WORKER | sed -u 's|"file":"survey.out"|"file":"{name}"|'"""
            profile = self.remote("--", self.program(SLOW), script=script, status=3)
            self.assertIn(name, profile["message"])
        self.assertFalse((self.folder / "escaped.out").exists())


class RemoteKernels(RemoteCase):
    def with_arrays(self):
        """Writes a kernel and its array files, one of which takes several pieces to send."""
        self.write("k.cu", "__global__ void bank_conflicts_slow(float *a, long *b) {}")
        self.floats = array("f", range(1 << 20)).tobytes()
        self.write("a.npy", npy("<f4", (1 << 20,), self.floats))
        self.longs = array("q", [7, -8]).tobytes()
        self.write("w.safetensors", safetensors(x=("U8", [3], b"abc"), y=("I64", [2], self.longs)))
        self.gpu = {"kernels": {"slow": {"keep": str(self.folder / "seen"), "parameters": 2}}}
        return ("k.cu", *SHAPE, *each_as_arg("a.npy", "w.safetensors:y"))

    def assert_arrays_arrived(self, profile):
        self.assertTrue((self.folder / "seen.0").read_bytes() == self.floats)
        self.assertEqual((self.folder / "seen.1").read_bytes(), self.longs)
        self.assertEqual(
            (profile["problem"], faults(profile["launches"][0])), (None, ["bank_conflicts"])
        )

    def test_arrays_reach_the_worker_and_the_report_comes_back(self):
        arguments = self.with_arrays()
        self.assert_arrays_arrived(self.remote(*arguments, gpu=self.gpu))
        remote_files = self.files()
        self.profile(*arguments)
        self.assertEqual(set(remote_files), set(self.files()))
        self.assertEqual(remote_files["report.ncu-rep"], self.files()["report.ncu-rep"])

    def test_arrays_are_sent_again_after_the_link_drops(self):
        # The first connection carries "open", two compiles and one piece of the first array.
        script = "[ -e used ] && exec WORKER; touch used; sed -u 4q | WORKER"
        arguments = self.with_arrays()
        self.assert_arrays_arrived(self.remote(*arguments, script=script, gpu=self.gpu))

    def test_the_worker_needs_none_of_the_source_files(self):
        self.write("src/copy.cuh", "#pragma once\n" + COPY % "NAME")
        include = '#include "copy.cuh"\n'
        self.write("src/old.cu", "#define NAME uncoalesced_slow\n" + include)
        self.write("src/new.cu", "#define NAME uncoalesced_fixed\n" + include * 2)
        gpu = {"kernels": {"uncoalesced": {"from": 0, "to": 1}}}
        arguments = ("src/new.cu", "--against", "src/old.cu", *LAUNCH)
        change = self.remote(*arguments, script="rm -r ../src; WORKER", gpu=gpu)["against"]
        self.assertEqual(
            (change["correct"], change["diff"]["pairs"][0]["fixed"]), (True, ["uncoalesced"])
        )
        report = json.loads((self.directory / "report.ncu-rep").read_text().split("\0")[1])
        self.assertEqual(report["sources"], ["copy.cuh", "new.cu"])

    def test_an_older_worker_still_times_a_kernel_but_takes_no_arrays(self):
        self.write("plain.cu", COPY % "k")
        profile = self.remote("plain.cu", *LAUNCH, script=without_request("capture_kernels"))
        self.assertEqual((profile["counters"], profile["timing"]["repeats"]), (False, 31))
        self.assertIn('"capture_kernels"', profile["message"])
        self.remote(*self.with_arrays(), script=without_request("upload"), status=3)
        self.assertRegex(self.said, 'a.npy.*"upload"')
