// Measures the tensor cores' peak rate on Blackwell's data-centre chips. One thread of each SM issues
// tcgen05 products of 128 by 256 results, which accumulate in tensor memory. The whole launch is
// timed, and the checksum is the sum of the results (see tensor.cuh). That sum does not depend on
// which chunks of A and B meet.
//
// One method reads A from shared memory, and the other from tensor memory. FP4 has a scale factor for
// each block of elements instead: one method uses blocks of 32 (MXFP4), and the other of 16 (NVFP4).
#include "tensor_fp4.cuh"

constexpr int TYPE = {{type}};
constexpr bool IS_SECOND_METHOD = {{second}};
constexpr u32 ROWS = 128, COLUMNS = 256, TILES = 4, PRODUCTS_PER_LAP = 256;
// Tensor memory has a lane for each row. After the results' columns come those of A, or of the scale
// factors.
constexpr u32 ALLOCATED_COLUMNS = 512, A_COLUMN = COLUMNS, B_SCALE_COLUMN = COLUMNS + 8;

// Describes a product to the tensor core: the types of A, B and the results, and the shape.
__device__ constexpr u32 instruction_descriptor() {
    if (TYPE == FP4)
        return 1 << 7 | 1 << 10 | COLUMNS / 8 << 17 | !IS_SECOND_METHOD << 23 | ROWS / 128 << 27;
    constexpr u32 FORMATS[] = {0, 1, 2, 1, 0}; // FP16, BF16, TF32, INT8, FP8, each within its kind
    const u32 format = FORMATS[TYPE % 5], results = Tensor<TYPE>::IS_INTEGER ? 2 : 1;
    return results << 4 | format << 7 | format << 10 | COLUMNS / 8 << 17 | ROWS / 16 << 24;
}

// Describes a tile whose rows have two chunks. It is stored without swizzling, in groups of 8 rows of
// one chunk: 128 bytes lie between a row's two chunks, and 256 between groups of rows.
__device__ inline u64 describe(const void *tile) {
    const u64 address = sonde_shared_address(tile) % (1 << 18), version = 1;
    return address / 16 | (u64)(128 / 16) << 16 | (u64)(256 / 16) << 32 | version << 46;
}

#define PRODUCT(kind, a_operand, scales)                                                           \
    asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %7, 0; tcgen05.mma.cta_group::1.kind::" kind \
                 " [%0], " a_operand ", %3, %4, " scales "adds; }" ::"r"(memory),                  \
                 "l"(a), "r"(memory + A_COLUMN), "l"(b), "r"(instruction_descriptor()),            \
                 "r"(memory + A_COLUMN), "r"(memory + B_SCALE_COLUMN), "r"(adds))
#define UNSCALED_PRODUCT(kind)                                                                     \
    if constexpr (IS_SECOND_METHOD)                                                                \
        PRODUCT(kind, "[%2]", "");                                                                 \
    else                                                                                           \
        PRODUCT(kind, "%1", "")

// If `adds` is 0, the product replaces the results.
__device__ inline void product(u32 memory, u64 a, u64 b, u32 adds) {
    if constexpr (TYPE == FP4 && IS_SECOND_METHOD) {
        PRODUCT("mxf4nvf4.block_scale.scale_vec::4X", "%1", "[%5], [%6], ");
    } else if constexpr (TYPE == FP4) {
        PRODUCT("mxf4.block_scale.scale_vec::2X", "%1", "[%5], [%6], ");
    } else if constexpr (TYPE <= 1) {
        UNSCALED_PRODUCT("f16");
    } else if constexpr (TYPE == 2) {
        UNSCALED_PRODUCT("tf32");
    } else if constexpr (TYPE == 3) {
        UNSCALED_PRODUCT("i8");
    } else {
        UNSCALED_PRODUCT("f8f6f4");
    }
}

// Writes this thread's row of A, or its scale factors, to the 16 columns after the results.
__device__ inline void fill_tensor_memory(const SondeJob &job, u32 own_lanes) {
#pragma unroll
    for (u32 column = 0; column < 16; column++) {
        u32 word = IS_SECOND_METHOD ? NVFP4_SCALES : MXFP4_SCALES;
        if constexpr (TYPE != FP4)
            word = Tensor<TYPE>::word(job, false, threadIdx.x * 4 + column / 4, column % 4);
        asm volatile("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" ::"r"(own_lanes + A_COLUMN + column),
                     "r"(word));
    }
    asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory");
}

__device__ inline u64 sum_own_row(u32 own_lanes) {
    u64 total = 0;
#pragma unroll 1
    for (u32 column = 0; column < COLUMNS; column++) {
        u32 result;
        asm volatile("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;"
                     : "=r"(result)
                     : "r"(own_lanes + column)
                     : "memory");
        total += Tensor<TYPE>::IS_INTEGER ? result : (u32)__uint_as_float(result);
    }
    return total;
}

// A barrier of the block that also orders its accesses to tensor memory.
__device__ inline void synchronise() {
    asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
    __syncthreads();
    asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

// Whether this is the one thread of the block that issues products. If it were chosen by its index,
// the compiler would wrap each product in a loop over the warp's active threads.
__device__ inline bool is_issuer() {
    if (__shfl_sync(~0u, threadIdx.x / 32, 0) != 0)
        return false;
    u32 is_elected;
    asm volatile("{ .reg .pred elected; elect.sync _|elected, 0xFFFFFFFF; selp.u32 %0, 1, 0, elected; }"
                 : "=r"(is_elected));
    return is_elected;
}

// Waits for this thread's products. After two seconds it gives up, and the checksum is then wrong.
__device__ inline void wait_for_products(u32 barrier) {
    asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(barrier)
                 : "memory");
    u32 is_done = 0;
    for (const u64 began = sonde_ns(); !is_done && sonde_ns() - began < 2000000000;)
        asm volatile("{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;"
                     "selp.u32 %0, 1, 0, done; }"
                     : "=r"(is_done)
                     : "r"(barrier)
                     : "memory");
}

extern "C" __global__ void __launch_bounds__(ROWS, 1) multiply(SondeJob job, u32 laps) {
    __shared__ __align__(128) uint4 a_tiles[TILES][ROWS * 2], b_tiles[TILES / 2][COLUMNS * 2];
    __shared__ u64 barrier_word;
    __shared__ u32 allocation;
    const u32 barrier = sonde_shared_address(&barrier_word);
    if (threadIdx.x < 32) {
        asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;" ::"r"(
                         sonde_shared_address(&allocation)), "r"(ALLOCATED_COLUMNS) : "memory");
        asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
    }
    if (threadIdx.x == 0)
        asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(barrier) : "memory");
    Tensor<TYPE>::lay_out(job, false, (u32 *)a_tiles, sizeof a_tiles / 4);
    Tensor<TYPE>::lay_out(job, true, (u32 *)b_tiles, sizeof b_tiles / 4);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    synchronise();
    // An address in tensor memory has the lane in its upper half. A warp reaches only its own 32.
    const u32 memory = allocation, own_lanes = memory + (threadIdx.x / 32 * 32 << 16);
    fill_tensor_memory(job, own_lanes);
    synchronise();

    SondeTimer timer;
    timer.start();
    if (is_issuer()) {
#pragma unroll 1
        for (u32 done = 0; done < laps * PRODUCTS_PER_LAP; done += TILES) {
#pragma unroll
            for (u32 tile = 0; tile < TILES; tile++)
                product(memory, describe(a_tiles[tile]), describe(b_tiles[tile / 2]), tile ? 1 : done);
        }
        wait_for_products(barrier);
    }
    synchronise();
    timer.stop();

    const u64 total = sum_own_row(own_lanes);
    synchronise();
    if (threadIdx.x < 32)
        asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(memory), "r"(ALLOCATED_COLUMNS));
    tally_products(job, timer, total);
}
