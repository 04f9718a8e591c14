"""examples/slurm/sweep.sbatch under a real Slurm on loopback: two nodes of four simulated GPUs."""

import getpass
import json
import os
import socket
import subprocess
import time

from e2e.simulated import SimulatedCase
from harness import ROOT, SONDE, SPECS

NODES = ("n1", "n2")
SETTINGS = """ClusterName=sonde
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SlurmdParameters=config_overrides
GresTypes=gpu
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[1]} CPUs=4 Gres=gpu:4
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={ports[2]} CPUs=4 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
"""
# Slurm wants a device file for each GPU, and never opens them.
GRES = "".join(f"Name=gpu File=/dev/{name}\n" for name in ("null", "zero", "full", "urandom"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Sweep(SimulatedCase):
    def setUp(self):
        super().setUp()
        settings = SETTINGS.format(
            host=socket.gethostname().split(".")[0],
            ports=[free_port() for _ in range(3)],
            user=getpass.getuser(),
            folder=self.folder,
        )
        self.variables = {
            "PATH": f"{os.environ['PATH']}:/usr/sbin",
            "SLURM_CONF": str(self.write("slurm.conf", settings)),
        }
        self.write("gres.conf", GRES)
        self.write("cgroup.conf", "CgroupPlugin=cgroup/v1\n")
        self.write("munge.key", os.urandom(128)).chmod(0o600)
        files = [
            f"--{name}-file={self.folder}/munge.{name}" for name in ("key", "pid", "seed", "log")
        ]
        self.start(
            "munged",
            "munged",
            "--foreground",
            "--force",
            f"--socket={self.folder}/munge.socket",
            *files,
        )
        self.wait_until((self.folder / "munge.socket").exists)
        for name in ("state", *NODES):
            (self.folder / name).mkdir()
        self.start("slurmctld", "slurmctld", "-D")
        for node in NODES:
            self.start(node, "slurmd", "-D", "-N", node)
        self.wait_until(lambda: self.slurm("sinfo", "-h", "-o", "%D %t").stdout.strip() == "2 idle")

    def start(self, name, *command):
        with open(self.folder / f"{name}.out", "w") as log:
            daemon = subprocess.Popen(
                command, env=self.variables, cwd=self.folder, stdout=log, stderr=log
            )
        self.addCleanup(daemon.wait)
        self.addCleanup(daemon.terminate)

    def logs(self):
        return "\n".join(
            f"{log.name}:\n{log.read_text()[-2000:]}" for log in self.folder.glob("*.out")
        )

    def wait_until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline, self.logs())
            time.sleep(0.2)

    def slurm(self, *command, **variables):
        return subprocess.run(
            list(map(str, command)),
            env={**self.variables, **variables},
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def sweep(self, **cards):
        """Gives the job's exit status and the problems found. `cards` has each node's odd GPUs."""
        script = "#!/bin/sh\n"
        for serial, node in enumerate(NODES):
            gpu = {"devices": 4, "serial": serial, "seed": 1 + serial, "cards": cards.get(node, {})}
            variables = " ".join(
                f"{name}='{value}'" for name, value in self.environment(gpu=gpu).items()
            )
            script += f'[ "$SLURMD_NODENAME" = {node} ] && exec env {variables} {SONDE} "$@"\n'
        self.write("sonde", script).chmod(0o755)
        options = ("--parsable", "--wait", "--nodes=2", "--gpus-per-node=4")
        example = ROOT / "examples" / "slurm" / "sweep.sbatch"
        job = self.slurm(
            "sbatch", *options, example, SPECS / "core.json", "--json", SONDE=f"{self.folder}/sonde"
        )
        self.assertTrue(job.stdout.strip().isdigit(), job.stderr + self.logs())
        printed = (self.folder / f"sonde-{job.stdout.strip()}.out").read_text()
        comparison = json.loads(printed[printed.index("{\n") :])
        self.assertEqual(len(comparison["runs"]), 8)
        problems = [
            (each["id"], each["run"].split("/", 1)[1], each.get("quantity"))
            for each in comparison["problems"]
        ]
        return job.returncode, problems

    def test_it_names_the_odd_card(self):
        self.assertEqual(self.sweep(), (0, []))
        slowed = self.sweep(n2={"2": {"read_gbps": 790, "memory_clock_mhz": 11636}})
        self.assertEqual(slowed, (1, [("outlier", "n2/gpu2", "dram_read_bandwidth_gbps")]))
        self.assertEqual(
            self.sweep(n1={"3": {"broken": True}}), (1, [("unreadable", "n1/gpu3", None)])
        )
