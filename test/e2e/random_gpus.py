"""Draws simulated GPUs, and hostile conditions for them, from a seeded random generator."""

from simulated import CLAIMS, MIB

# For each architecture: the FP32 lanes of an SM, and the KiB of shared memory after opting in.
CHIPS = {75: (64, 64), 80: (64, 163), 86: (128, 99), 89: (128, 99), 90: (128, 227), 120: (128, 99)}


def any_gpu(draw):
    architecture = draw.choice(list(CHIPS))
    l2_latency, read = draw.uniform(150, 300), 2 ** draw.uniform(7.5, 12.3)
    return {
        "architecture": architecture,
        "fp32_lanes": CHIPS[architecture][0],
        "shared_optin_limit": CHIPS[architecture][1] << 10,
        "sms": draw.choice([1, 200, *(draw.randint(1, 200) for _ in range(18))]),
        "first_sm_id": draw.randint(0, 9),
        "sm_id_stride": draw.randint(1, 3),
        "clock_mhz": draw.uniform(300, 2800),
        "shared_latency": draw.uniform(19, 33),
        "l1_latency": draw.uniform(28, 42),
        "l2_bytes": round(2 ** draw.uniform(0, 7) * 8) * MIB // 8,
        "l2_latency": l2_latency,
        "far_latency": draw.choice([0, 1.7 * l2_latency]),
        "dram_latency": l2_latency * draw.uniform(2.1, 3),
        "read_gbps": read,
        "write_gbps": read * draw.uniform(0.9, 1.03),
        "copy_gbps": read * draw.uniform(0.85, 0.97),
        "best_threads": draw.choice([256, 512]),
        "free_bytes": round(2 ** max(31, draw.uniform(30, 37))),
    }


def restrict(gpu, draw):
    """Adds random locks, masks and lies. Gives the GPU and the findings to expect."""
    gpu = {"rated_clock_mhz": gpu["clock_mhz"], "total_sms": gpu["sms"], **gpu}
    gpu.update(noise=draw.uniform(0, 0.004), nvml=int(draw.random() < 0.8))
    found = set()
    if draw.random() < 0.3 and gpu["sms"] > 1:
        gpu["sms"] = draw.randint(1, gpu["sms"] - 1)
        found.add("sm_masked")
    if draw.random() < 0.3 and gpu["clock_mhz"] > 600:
        gpu["clock_mhz"] = gpu["light_clock_mhz"] = draw.uniform(300, 0.55 * gpu["clock_mhz"])
        found |= {"clock_limited"} if gpu["nvml"] else set()
    if draw.random() < 0.2:
        factor = draw.uniform(0.3, 0.8)
        rated = gpu.setdefault(
            "rated_memory_clock_mhz", gpu.get("memory_clock_mhz", round(14 * gpu["read_gbps"]))
        )
        gpu["memory_clock_mhz"] = rated * factor
        gpu.update(
            {f"{way}_gbps": gpu[f"{way}_gbps"] * factor for way in ("read", "write", "copy")}
        )
        found |= {"clock_limited"} if gpu["nvml"] else set()
    if draw.random() < 0.3:
        gpu.update(
            shared_limit=draw.randint(12 << 10, 47 << 10),
            shared_optin_limit=draw.randint(48 << 10, 63 << 10),
        )
        found.add("shmem_limited")
    if draw.random() < 0.4:
        lies = [None, 0, 1, draw.randint(2, 300), draw.randint(1, 2**31 - 1)]
        gpu["lies"] = {name: draw.choice(lies) for name in draw.sample(CLAIMS, draw.randint(1, 6))}
    return gpu, found


def make_hostile(gpu, draw):
    """Does what `restrict` does, and may add another process."""
    gpu, found = restrict(gpu, draw)
    if draw.random() < 0.25:
        gpu.update(
            time_share=draw.uniform(0.2, 0.95),
            slice_us=draw.choice([draw.uniform(500, 4000), draw.uniform(500, 30000)]),
            slip=draw.uniform(0, 0.4),
            shared_after_s=draw.choice([0, 0, draw.uniform(0, 0.5)]),
        )
        # Slices that outlast every launch may go unseen, and do no harm.
        found |= {"shared_gpu"} if gpu["slice_us"] < 5000 else set()
    return gpu, found


def between(draw, low, high):
    """Each factor of ten between the two is equally likely."""
    return low * (high / low) ** draw.random()


def add_noise(gpu, draw):
    gpu["noise"] = between(draw, 0.004, 0.08)


def add_warming(gpu, draw):
    gpu["cold_clock_mhz"] = gpu["clock_mhz"] * (
        1 + draw.choice([1, 1, -1]) * between(draw, 0.003, 0.3)
    )
    gpu["warm_up_s"] = between(draw, 0.02, 3)


def add_time_slices(gpu, draw):
    gpu.update(
        time_share=draw.uniform(0.2, 0.95),
        slice_us=between(draw, 100, 30000),
        slip=draw.uniform(0, 0.5),
        shared_after_s=draw.choice([0, 0, draw.uniform(0, 1)]),
    )
    if draw.random() < 0.25:
        gpu["shared_until_s"] = gpu["shared_after_s"] + draw.uniform(0.3, 2)


def add_mps_client(gpu, draw):
    gpu.update(mps=1, mps_clients=2, crowding=draw.uniform(1.02, 3))


def add_light_clock(gpu, draw):
    gpu["light_clock_mhz"] = gpu["clock_mhz"] * draw.uniform(1, 1.4)


def add_tlb_shoulder(gpu, draw):
    """The shoulder lies beyond the footprints over which DRAM's latency is defined."""
    reach = max(128 * MIB, 4 * gpu["l2_bytes"]) * draw.uniform(1.1, 3)
    shoulder = {"min_footprint": reach, "factor": draw.uniform(1.05, 1.3)}
    gpu["bias"] = [
        *gpu.get("bias", []),
        *({"kind": kind, **shoulder} for kind in ("chase_global", "chase_atomic")),
    ]


def add_little_memory(gpu, draw):
    gpu["memory_bytes"] = gpu.get("memory_bytes", gpu["free_bytes"])
    gpu["free_bytes"] = round(between(draw, 100 * MIB, 2048 * MIB))


def add_host_memory(gpu, draw):
    """The driver grants more than the GPU has, from the host's memory."""
    gpu.update(memory_bytes=draw.choice([4, 6, 8]) << 30, free_bytes=20 << 30)
    spill = {
        "min_footprint": gpu["memory_bytes"] * draw.uniform(0.6, 1),
        "factor": draw.uniform(1.5, 10),
    }
    gpu["bias"] = [
        *gpu.get("bias", []),
        *({"kind": kind, **spill} for kind in ("read", "write", "copy")),
    ]


# Each disturbance, and how often a disturbed GPU has it.
DISTURBANCES = {
    add_noise: 0.45,
    add_warming: 0.3,
    add_time_slices: 0.35,
    add_mps_client: 0.04,
    add_light_clock: 0.2,
    add_tlb_shoulder: 0.15,
    add_little_memory: 0.08,
    add_host_memory: 0.08,
}


def disturb(gpu, draw):
    """Adds conditions under which sonde need not verify anything, but may verify nothing wrong."""
    gpu["best_threads"] = draw.choice([256, 512, 1024])
    for add, share in DISTURBANCES.items():
        if draw.random() < share:
            add(gpu, draw)
    return gpu
