"""Runs on a real GPU that is masked, shared with another process, or behind the driver wrapper of
test/liar, which reports wrong values. No setting of the GPU is changed."""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from card import CLOCK, PLAIN, Card
from harness import BUILD, CORE, SONDE

SMS = "sm_count"
LIMITS = ["max_shmem_per_block_kb", "max_shmem_per_block_optin_kb"]
PER_SM = ["shmem_bandwidth_gbps", "peak_fp32_tflops"]
STREAMS = [name for name in CORE if name.startswith("dram") and "bandwidth" in name]
READ = "dram_read_bandwidth_gbps"
NO_NCU = {"SONDE_NCU": "/none"}
# LIAR_ATTRIBUTES names each device attribute by its number in cuda.h.
FALSE_CLAIMS = {
    "LIAR_ATTRIBUTES": "16=7,13=1410000,38=6291456,36=9751000,37=384,8=16384,97=fail,75=8,76=6",
    "LIAR_NAME": "NVIDIA GeForce RTX 3090",
    "LIAR_MEMORY_MB": "1024",
}


def real_driver():
    script = "import ctypes; ctypes.CDLL('libcuda.so.1'); print(open('/proc/self/maps').read())"
    maps = subprocess.run(
        ["python3", "-c", script], capture_output=True, text=True, check=True
    ).stdout
    return next(word for word in maps.split() if "/libcuda.so" in word)


class Hostile(Card):
    """Each run is compared with an undisturbed run made just before on this GPU. Fixed figures
    would not do, because a heavy load can leave the clock a step higher for minutes."""

    def setUp(self):
        super().setUp()
        self.alone = self.measure(CORE).results

    def assert_as_alone(self, run, names, sms=None):
        fractions = {
            CLOCK: 0.005,
            "l2_cache_size_kb": 0.03,
            SMS: 0,
            **dict.fromkeys(LIMITS, 0),
            **dict.fromkeys([*PER_SM, *STREAMS], 0.01),
        }
        for name in names:
            scale = (sms or self.alone[SMS]) / self.alone[SMS] if name in (SMS, *PER_SM) else 1
            with self.subTest(target=name):
                self.assert_near(
                    run, name, self.alone[name] * scale, fractions.get(name, 0.02) + 1e-9
                )

    def assert_masked(self, run, *also):
        self.assertEqual(run.found, {"sm_masked", *also}, run.stdout)
        mask = run.finding("sm_masked")
        self.assertEqual((mask["usable"], mask["total"]), (run.results[SMS], self.alone[SMS]))
        unaffected = [
            name
            for name in CORE
            if name not in STREAMS and not (name in LIMITS and "shmem_limited" in also)
        ]
        self.assert_as_alone(run, unaffected, mask["usable"])
        # Fewer SMs may not fill the bus.
        for name in STREAMS:
            with self.subTest(target=name):
                self.assert_status(run, name, "verified")
                self.assertTrue(
                    0.9 * mask["usable"] / mask["total"]
                    < run.results[name] / self.alone[name]
                    < 1.01
                )

    def assert_reads_as_a_plain_kernel(self, env):
        run = self.measure([READ, SMS], env=env)
        self.keep(run, f"read-on-{run.results[SMS]}")
        (plain,) = self.plain("read", run.results[SMS], env=env)
        with self.subTest(sms=run.results[SMS]):
            self.assert_status(run, READ, "verified")
            self.assertGreater(run.results[READ], 0.99 * plain)
            # A second instruction that only just confirms the rate disputes it in some runs.
            rates = {each["method"]: each["value"] for each in run.target(READ)["estimates"]}
            others = ("read_async", "read_run_past_l1", "read_vector_past_l1")
            confirming = max(rates.get(method) or 0 for method in others)
            self.assertGreater(confirming, 0.98 * run.results[READ])

    def measure_all_alone(self):
        self.all_alone = self.recorded("run", "--all", env=NO_NCU).results
        self.all_alone.update(self.measure([CLOCK]).results)

    def assert_nothing_wrong_is_verified(self, run, is_unaffected):
        verified = [name for name in run.results if run.target(name)["status"] == "verified"]
        self.assertGreaterEqual(len(verified), 60)
        for name in verified:
            target = run.target(name)
            if "tolerance_pct" in target and is_unaffected(name, target["unit"]):
                with self.subTest(target=name):
                    fraction = target["tolerance_pct"] / 100 + 1e-9
                    self.assert_near(run, name, self.all_alone[name], fraction)

    def liar(self, **lies):
        if not (self.folder / "libcuda-real.so").exists():
            (self.folder / "libcuda-real.so").symlink_to(real_driver())
        path = f"{BUILD / 'liar'}:{self.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        return {"LD_LIBRARY_PATH": path, **lies}

    def behind_liar(self, name, **lies):
        run = self.measure(CORE, env=self.liar(**lies))
        self.keep(run, name)
        return run

    def start_other_process(self, **env):
        """Starts a second sonde, which keeps the GPU under load until the test ends."""
        spec = self.write("busy.json", {"targets": [CLOCK]})
        other = subprocess.Popen(
            [SONDE, "run", spec, "--sustain", "60"],
            cwd=self.folder,
            env={**self.environment(), **env},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        self.addCleanup(other.communicate)
        self.addCleanup(other.terminate)
        self.assertTrue(any(b"clock_gpu_timer" in line for line in other.stderr))


class Liar(Hostile):
    def green(self):
        return str(8 * math.ceil(self.alone[SMS] * 0.3 / 8))

    def test_a_green_context(self):
        run = self.behind_liar("green", LIAR_GREEN_SMS=self.green())
        self.assertEqual(run.results[SMS], int(self.green()))
        self.assert_masked(run)

    def test_the_read_rate_under_masks(self):
        for sms in (16, 32, 40, 48):
            self.assert_reads_as_a_plain_kernel(self.liar(LIAR_GREEN_SMS=str(sms)))

    def test_everything_under_a_mask(self):
        self.measure_all_alone()
        run = self.recorded("run", "--all", env=self.liar(LIAR_GREEN_SMS=self.green(), **NO_NCU))
        self.keep(run, "all-green")
        # A mask leaves fewer blocks to meet at the grid's barrier. It also changes the latency of
        # the second constant cache, as some SMs are further from it.
        masked = (SMS, "grid_barrier_latency_cycles", "constant_l2_latency_cycles")
        self.assert_nothing_wrong_is_verified(
            run, lambda name, unit: "/s" not in unit and name not in masked
        )

    def test_compare_passes_clean_runs_and_flags_a_mask(self):
        clean = [self.measure(CORE).directory for _ in range(2)]
        same = self.sonde("compare", *clean)
        self.assertEqual(same.returncode, 0, same.stdout)
        masked = self.behind_liar("odd", LIAR_GREEN_SMS=self.green()).directory
        problems = json.loads(self.sonde("compare", *clean, masked, "--json").stdout)["problems"]
        self.assertEqual({each["run"] for each in problems}, {str(masked)})
        self.assertLessEqual({"sm_masked", "outlier"}, {each["id"] for each in problems})

    def test_false_attributes(self):
        run = self.behind_liar("lies", **FALSE_CLAIMS)
        self.assertEqual(run.found, {"api_mismatch"}, run.stdout)
        self.assert_as_alone(run, CORE)
        refuted = {
            SMS,
            CLOCK,
            "l2_cache_size_kb",
            LIMITS[0],
            "bus width times memory clock",
            "the name",
            "the memory",
            "the compute capability",
        }
        self.assertLessEqual(refuted, set(run.false_claims()))

    def test_all_at_once_and_no_nvml(self):
        run = self.behind_liar(
            "all",
            **FALSE_CLAIMS,
            LIAR_GREEN_SMS=self.green(),
            LIAR_SHARED_BYTES="40000",
            SONDE_NVML="none",
        )
        self.assert_masked(run, "api_mismatch", "shmem_limited")
        self.assertEqual(run.finding("sm_masked")["total_source"], "chip")
        for name in LIMITS:
            self.assert_near(run, name, 40000 / 1024, 0)


class OtherProcess(Hostile):
    def test_a_busy_process(self):
        self.start_other_process()
        run = self.measure([*CORE, "gpu_time_share_pct"])
        self.keep(run, "neighbour")
        self.assertEqual(run.found, {"shared_gpu"})
        self.assert_near(run, "gpu_time_share_pct", 50, 0.2)
        self.assert_as_alone(run, CORE)

    def test_a_process_that_streams_and_chases(self):
        other = subprocess.Popen(
            [*PLAIN, "neighbour", "120"], env=self.environment(), stdout=subprocess.PIPE
        )
        self.addCleanup(other.communicate)
        self.addCleanup(other.terminate)
        self.assertTrue(other.stdout.readline())
        for index in range(5):
            run = self.measure(CORE)
            self.keep(run, f"streaming-neighbour{index}")
            verified = [name for name in CORE if run.target(name)["status"] == "verified"]
            self.assertEqual(run.found, {"shared_gpu"})
            self.assertNotIn(None, run.results.values())
            self.assertGreaterEqual(len(verified), 15, run.stdout)
            self.assert_as_alone(run, verified)

    def test_everything_beside_a_busy_process(self):
        self.measure_all_alone()
        self.start_other_process()
        run = self.recorded("run", "--all", env=NO_NCU)
        self.keep(run, "all-neighbour")
        # The host's other tenants move the link's rate from run to run.
        self.assert_nothing_wrong_is_verified(run, lambda name, _: "host" not in name)


class Mps(Hostile):
    def setUp(self):
        super().setUp()
        if not shutil.which("nvidia-cuda-mps-control"):
            self.skipTest("nvidia-cuda-mps-control is not installed")
        # A socket's path must be short.
        folder = Path(tempfile.mkdtemp(prefix="mps", dir="/tmp"))
        self.addCleanup(shutil.rmtree, folder, ignore_errors=True)
        self.mps = {"CUDA_MPS_PIPE_DIRECTORY": str(folder), "CUDA_MPS_LOG_DIRECTORY": str(folder)}
        self.control("-d")
        self.addCleanup(self.control, input=b"quit\n")

    def control(self, *arguments, **options):
        subprocess.run(
            ["nvidia-cuda-mps-control", *arguments],
            env={**self.environment(), **self.mps},
            check=True,
            timeout=60,
            **options,
        )

    def test_a_mask(self):
        run = self.measure(CORE, env={**self.mps, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": "30"})
        self.keep(run, "mps")
        self.assertAlmostEqual(run.results[SMS] / self.alone[SMS], 0.3, delta=0.03)
        self.assert_masked(run)
        self.assertTrue(run.finding("sm_masked")["mps"])

    def test_the_read_rate_under_masks(self):
        for share in ("10", "40"):
            self.assert_reads_as_a_plain_kernel(
                {**self.mps, "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE": share}
            )

    def test_a_busy_client_is_seen_with_nvml_and_without(self):
        self.start_other_process(**self.mps, CUDA_MPS_ACTIVE_THREAD_PERCENTAGE="50")
        for nvml, sign in (("", "other_mps_clients"), ("none", "sm_slowdown_pct")):
            run = self.measure(["peak_fp32_tflops"], env={**self.mps, "SONDE_NVML": nvml})
            self.keep(run, f"crowd{nvml}")
            self.assertTrue(run.finding("shared_gpu")[sign])
            self.assert_status(run, "peak_fp32_tflops", "disputed")

    def test_a_late_kernel_is_waited_for(self):
        began = time.monotonic()
        self.add_bad_probe("for (u64 began = sonde_ns(); sonde_ns() - began < 1500000000ull;) {}")
        run = self.measure(
            ["shmem_latency_cycles"], "--templates", "own", "--kernel-timeout", 0.5, env=self.mps
        )
        late = [point["message"] for point in run.points() if point["outcome"] == "timeout"]
        self.assertTrue(late and all("MPS" in message for message in late), late)
        self.assert_mentions(run.stderr, late[0])
        self.assertGreater(time.monotonic() - began, 3, "both kernels ran to their end")
        self.assert_as_alone(run, ["shmem_latency_cycles"])
