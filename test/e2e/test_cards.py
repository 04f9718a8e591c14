"""Cards that differ from the usual one: NVML's rarer throttle reasons, memory that
spills to the host, and a chip that NVRTC does not know."""

from programs import ProfileCase
from simulated import SimulatedCase

GIB = 1 << 30


class ThrottleReasons(SimulatedCase):
    def test_a_limit_that_holds_the_clock_steady_is_no_lock(self):
        held = {"clock_mhz": 1200, "light_clock_mhz": 1200, "rated_clock_mhz": 1800}
        for bits, cause, reason in (
            (0x010, "throttling", "sync_boost"),
            (0x200, "throttling", "board_limit"),
            (0x400, "throttling", "reliability"),
            (0x800, "throttling", "other"),
            (0x404, "power", "reliability"),
            (0x402, "lock", "setting"),
            (0x100, "lock", "display_setting"),
        ):
            with self.subTest(hex(bits)):
                run = self.measure(["sm_count"], gpu={**held, "throttle_bits": bits})
                finding = run.finding("clock_limited")
                self.assertEqual(finding["cause"], cause)
                self.assert_mentions(finding["summary"], reason)

    def test_a_limit_at_the_rated_clock_is_no_finding(self):
        self.assertEqual(self.measure(["sm_count"], gpu={"throttle_bits": 0x600}).found, set())


class MemorySize(SimulatedCase):
    TARGETS = ["dram_read_bandwidth_gbps", "global_memory_size_mb"]

    def test_memory_that_spills_to_the_host_is_no_false_claim(self):
        run = self.measure(self.TARGETS, gpu={"memory_bytes": GIB // 4, "free_bytes": 14 * GIB})
        self.assertNotIn("api_mismatch", run.found)
        self.assertEqual(run.results["global_memory_size_mb"], 256)

    def test_a_size_below_what_was_used_is_still_a_false_claim(self):
        for nvml in (1, 0):
            run = self.measure(self.TARGETS, gpu={"lies": {"memory_bytes": GIB // 4}, "nvml": nvml})
            self.assertEqual(run.false_claims()["the memory"]["claimed"], 256)


class SpecificTargets(ProfileCase):
    """The kernel's name says whether it was built with the suffix "a"."""

    SOURCE = """
        #ifdef __CUDA_ARCH_FEAT_SM%d_ALL
        extern "C" __global__ void specific() {}
        #else
        extern "C" __global__ void plain() {}
        #endif"""

    def kernel_on(self, gpu, built_for):
        self.write("k.cu", self.SOURCE % built_for)
        shape = ("--grid", 1, "--block", 32)
        return self.profile("k.cu", *shape, gpu=gpu, env={"SONDE_NCU": "/none"})["timing"]["kernel"]

    def test_only_the_very_chip_gets_one(self):
        self.assertEqual(self.kernel_on({"architecture": 90}, 90), "specific")
        self.assertEqual(self.kernel_on({"architecture": 91}, 90), "plain")

    def test_the_drivers_word_does_not_decide(self):
        self.assertEqual(self.kernel_on({"architecture": 91, "lies": {"minor": 0}}, 90), "plain")
        self.assertEqual(self.kernel_on({"architecture": 90, "lies": {"minor": 1}}, 90), "specific")
