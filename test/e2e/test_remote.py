"""--worker, through shell scripts that imitate a network link and a real sshd on loopback."""

import getpass
import os
import pty
import shlex
import shutil
import socket
import subprocess
import threading
import time
import unittest
from contextlib import suppress
from pathlib import Path

from harness import CORE, EXAMPLE, NCU_NAMED, SONDE, unwrapped
from programs import SLOW, ProfileCase

SSHD = shutil.which("sshd", path="/usr/sbin:/usr/local/sbin")
NO_CUDA = {"LD_PRELOAD": "", "SONDE_NVRTC": "/none", "SONDE_NCU": "/none", "SIM_GPU": "not here"}


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.01)
    return holds()


class RemoteCase(ProfileCase):
    def far_worker(self, gpu=None):
        """A command that starts a worker with the simulated GPU, which the agent itself lacks."""
        variables = [f"{name}={value}" for name, value in self.environment(gpu=gpu).items()]
        return shlex.join(["env", *variables, str(SONDE), "worker"])

    def assert_as_local(self, run, gpu=None):
        self.assertEqual(run.status, 0, run.stderr)
        self.assertEqual(run.results, self.measure(list(run.results), gpu=gpu).results)


class Links(RemoteCase):
    def through(self, script, targets=EXAMPLE, *options, gpu=None):
        self.write("link", script.replace("WORKER", self.far_worker(gpu)))
        return self.measure(targets, "--worker", "sh link", *options, env=NO_CUDA)

    def test_a_banner_and_a_slow_link_change_nothing(self):
        banner = (
            """printf 'Welcome\\n{"motd": 1}\\n\\377\\033[1m\\000 no newline'; echo noise >&2; """
        )
        slow = "while IFS= read -r line; do sleep 0.002; printf '%s\\r\\n' \"$line\"; done"
        self.assert_as_local(self.through(f"{banner} WORKER | {slow}"))

    def test_ncu_and_a_specs_program_run_on_the_workers_side(self):
        self.write("link", self.far_worker({"ncu": {}}))
        spec = self.write(
            "s.json", {"run": str(self.program(SLOW)), "targets": ["warp_efficiency"]}
        )
        self.assertEqual(
            self.recorded("run", spec, "--worker", "sh link", env=NO_CUDA).results,
            {"warp_efficiency": 100},
        )
        run = self.measure(NCU_NAMED[1:2], "--worker", "sh link", env=NO_CUDA)
        self.assertEqual(run.target(NCU_NAMED[1])["source"], "ncu")
        self.assertRegex(self.sonde("doctor", "--worker", "sh link", env=NO_CUDA).stdout, "ncu +ok")

    def test_both_ends_check_the_protocol(self):
        for script, *named in (
            ("""read x; echo '{"protocol": 2}'; cat""", "protocol", 1),
            ("""sed -u 's/"protocol":1/"protocol":7/' | WORKER""", "protocol", 1, 7),
            ("echo 'no route to host' >&2; exit 255", 255, "no route to host"),
        ):
            run = self.through(script)
            self.assertEqual(run.status, 3)
            self.assert_mentions(run.stderr, *named)
        piped = self.sonde("run", "--all", "--worker", "a | b")
        self.assertEqual(piped.returncode, 2)
        self.assert_mentions(piped.stderr, "--worker", "|", "sh -c")

    def test_the_command_may_ask_on_the_terminal(self):
        asks = 'echo Password >/dev/tty; read word </dev/tty; [ "$word" = open ] && exec '
        self.write("link", asks + self.far_worker())
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        then = f"{SONDE} run --target sm_count --worker 'sh link' && read x && echo $x >after"
        with subprocess.Popen(
            ["setsid", "--ctty", "--wait", "sh", "-c", then],
            cwd=self.folder,
            env={**self.environment(), **NO_CUDA},
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process:
            os.close(theirs)
            self.assertIn(b"Password", os.read(ours, 100))
            os.write(ours, b"open\nmine\n")
            try:
                self.assertEqual(process.wait(30), 0)
            finally:
                process.kill()
        self.assertEqual((self.folder / "after").read_text(), "mine\n")

    def test_a_link_that_stays_down_leaves_a_run_to_resume(self):
        run = self.through("[ -e down ] && exit 255; touch down; sed -u 9q | WORKER")
        self.assertEqual((run.status, run.events("end")[-1]["reason"]), (1, "disconnected"))
        self.assert_mentions(run.stderr, 255, f"sonde resume {run.directory}")
        self.assertNotIn("worker_died", run.outcomes())
        self.write("link", f"touch started; {self.far_worker()}")
        shutil.copytree(run.directory, self.folder / "copy")
        refusal = self.sonde("resume", "copy", env=NO_CUDA)
        self.assertEqual((refusal.returncode, (self.folder / "started").exists()), (2, False))
        self.assert_mentions(refusal.stderr, "--worker", "sh link")
        run.status = self.sonde("resume", run.directory, env=NO_CUDA).returncode
        self.assert_right(run)

    def test_another_gpu_is_not_mixed_in(self):
        other = self.far_worker({"serial": 9, "clock_mhz": 900})
        run = self.through(f"[ -e used ] && exec {other}; touch used; sed -u 9q | WORKER")
        self.assertEqual((run.status, run.evidence["ended"]), (1, "disconnected"))
        self.assertRegex(unwrapped(run.stderr), "(another|different) GPU")
        run.status = self.sonde("resume", run.directory, env=NO_CUDA).returncode
        self.assert_right(run, {"clock_mhz": 900})
        self.assertEqual(run.note_ids, ["gpu_changed"])

    def test_a_probe_that_kills_every_worker_is_an_observation(self):
        gpu = {"faults": [{"kind": "chase_shared", "fault": "crash"}]}
        run = self.through("WORKER", ["shmem_latency_cycles", "sm_count"], gpu=gpu)
        self.assertEqual(list(run.results.values()), [None, 46])
        self.assertEqual(run.events("end")[-1]["reason"], "finished")


class Cable:
    """Carries connections to a port on loopback, and cuts the first once `is_due` says so."""

    def __init__(self, case, port, is_due=lambda: False):
        self.port, self.is_due, self.connections = port, is_due, 0
        self.listener = socket.create_server(("127.0.0.1", 0))
        case.addCleanup(self.listener.close)
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with suppress(OSError):
            while near := self.listener.accept()[0]:
                self.connections += 1
                self.ends = near, socket.create_connection(("127.0.0.1", self.port))
                for ends in (self.ends, self.ends[::-1]):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self.carry, args=ends, daemon=True).start()

    def carry(self, source, sink):
        with source, suppress(OSError):
            while (chunk := source.recv(4096)) and (self.connections > 1 or not self.is_due()):
                sink.sendall(chunk)
        self.cut(source, sink)

    def cut(self, *ends):
        for end in ends or self.ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@unittest.skipUnless(SSHD and shutil.which("ssh"), "OpenSSH's server is not installed")
class Ssh(RemoteCase):
    def setUp(self):
        super().setUp()
        for key in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / key], check=True
            )
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        settings = (
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {self.folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {self.folder}/user.pub\nStrictModes no\nUsePAM yes\n"
            f"PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            f"Banner {self.write('banner', 'Mind the gap.')}\n"
        )
        log = self.folder / "sshd.log"
        server = subprocess.Popen(
            [SSHD, "-D", "-f", self.write("sshd_config", settings), "-E", log]
        )
        self.addCleanup(server.wait)
        self.addCleanup(server.terminate)
        self.assertTrue(wait_until(lambda: log.exists() and "listening" in log.read_text()))

    def worker(self, cable, gpu=None):
        options = (
            "BatchMode=yes",
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "IdentityAgent=none",
        )
        port = str(cable.listener.getsockname()[1])
        far = f"echo hello; echo $$ >>{self.folder}/pids; exec {self.far_worker(gpu)}"
        return shlex.join(
            ["ssh", "-F", "/dev/null", "-i", str(self.folder / "user"), "-p", port]
            + [f"-o{option}" for option in options]
            + [
                f"{getpass.getuser()}@127.0.0.1",
                far,
            ]
        )

    def test_it_gives_the_local_results(self):
        run = self.measure(CORE, "--worker", self.worker(Cable(self, self.port)), env=NO_CUDA)
        self.assert_as_local(run)

    def test_it_survives_a_cut_connection(self):
        kernels = self.folder / "run1" / "kernels"
        cable = Cable(self, self.port, lambda: any(kernels.glob("curve_loads*")))
        run = self.measure(CORE, "--worker", self.worker(cable), env=NO_CUDA)
        self.assert_right(run)
        self.assertEqual((cable.connections, set(run.outcomes()) - {"ok", "refused"}), (2, set()))

    def test_a_stuck_worker_does_not_outlive_its_link(self):
        marker, cable = self.folder / "stuck", Cable(self, self.port)
        gpu = {"faults": [{"kind": "chase_shared", "fault": "hang", "marker": str(marker)}]}
        threading.Thread(target=lambda: wait_until(marker.exists) and cable.cut()).start()
        self.assert_right(
            self.measure(["shmem_latency_cycles"], "--worker", self.worker(cable, gpu), env=NO_CUDA)
        )
        stuck = Path("/proc", (self.folder / "pids").read_text().split()[0], "exe")
        self.assertTrue(wait_until(lambda: not stuck.exists()))
