/* Tests which timed instructions fit which names of quantities. The labels are model-labelled. */
#include "agent/sass/name_words.h"
#include "runtime/base/memory.h"
#include "test/unit/check.h"

typedef struct {
    const char *name, *instruction;
} NamedCase;

static void assert_all(const NamedCase *cases, size_t count, bool should_fit) {
    Text wrong = {0};
    for (const NamedCase *each = cases; each < cases + count; each++) {
        StringList timed = {0};
        string_list_add(&timed, each->instruction);
        NamedOperation operation = {.name = each->name,
                                    .asked_as = each->name,
                                    .block = 32,
                                    .is_per_sm = true,
                                    .is_rate =
                                        name_has_any_word(each->name, "peak throughput per_cycle"),
                                    .declaration = &(Declaration){.count = 0},
                                    .timed = &timed};
        Error why = {0};
        if ((name_fit(operation, &why) == NAME_FITS) != should_fit)
            text_add(&wrong, "%s by %s: %s\n", each->name, each->instruction, why.message);
        string_list_free(&timed);
    }
    if (wrong.length)
        fail_msg("\n%s", wrong.data);
}

TEST(a_name_fits_its_instruction) {
    static const NamedCase cases[] = {
        {"dp4a_latency_cycles", "IDP.4A.U8.U8"},
        {"bit_reverse_latency_cycles", "BREV"},
        {"warp_reduce_add_latency_cycles", "REDUX.SUM"},
        {"fast_sine_latency_cycles", "MUFU.SIN"},
        {"count_leading_zeros_per_cycle_per_sm", "FLO.U32"},
        {"bf16_fma_latency_cycles", "HFMA2.BF16_V2"},
        {"byte_permute_latency_cycles", "PRMT"},
        {"tf32_mma_m16n8k8_latency_cycles", "HMMA.1688.F32.TF32"},
        {"texture_fetch_latency_cycles", "TLD.LZ"},
        {"ldmatrix_latency_cycles", "LDSM.16.M88"},
        {"local_memory_load_latency_cycles", "LDL"},
        {"peak_tensor_fp64_tflops", "DMMA.16x8x16"},
        {"imad_dependent_issue_cycles", "IMAD"},
        {"horner_imad_latency", "IMAD"},
        {"How long does a warp vote take?", "VOTE.ANY"},
        {"How many cycles does a 32-bit integer multiply take on my GPU?", "IMAD"},
        {"What's the latency of a double-precision add?", "DADD"},
        {"How fast is a fused multiply-add in single precision?", "FFMA"},
        {"float_to_int_conversion_latency", "F2I.TRUNC.NTZ"},
        {"int to float latency in ns", "I2FP.F32.S32"},
        {"reciprocal square root latency", "MUFU.RSQ"},
        {"approx_sqrt_latency", "MUFU.SQRT"},
        {"population count throughput", "POPC"},
        {"shuffle_down_latency", "SHFL.DOWN"},
        {"butterfly shuffle latency", "SHFL.BFLY"},
        {"match_any_sync_latency_cycles", "MATCH.ANY"},
        {"shared_atomic_cas_latency_cycles", "ATOMS.CAS"},
        {"atomicExch latency in shared memory", "ATOMS.EXCH"},
        {"16-byte shared memory load latency", "LDS.128"},
        {"conflict-free 64-bit shared load latency", "LDS.64"},
        {"syncthreads latency with 32 threads", "BAR.SYNC.DEFER_BLOCKING"},
        {"threadfence_latency", "MEMBAR.SC.GPU"},
        {"threadfence_block_latency", "MEMBAR.SC.CTA"},
        {"funnel shift left latency", "SHF.L.W.U32.HI"},
        {"fp32_max_latency", "FMNMX"},
        {"wgmma_fp16_throughput", "HGMMA.64x256x16.F32"},
    };
    assert_all(cases, COUNT_OF(cases), true);
}

TEST(a_name_that_asks_for_more_or_for_something_else_does_not_fit) {
    static const NamedCase cases[] = {
        {"How long does a 64-bit integer multiply take?", "IMAD"},
        {"popcount of 64 bits", "POPC"},
        {"16 byte shared load latency", "LDS"},
        {"fp64_sqrt_latency", "MUFU.RSQ64H"},
        {"double-precision reciprocal latency", "MUFU.RCP64H"},
        {"sqrt_latency", "MUFU.RSQ"},
        {"reciprocal square root latency", "MUFU.RCP"},
        {"wgmma_latency", "HMMA.1688.F16"},
        {"threadfence_latency", "MEMBAR.SC.CTA"},
        {"block fence latency", "MEMBAR.SC.GPU"},
        {"fp64_to_fp32_conversion_latency", "FRND.F64"},
        {"float_to_int_latency", "I2F"},
        {"How long does a warp reduction take?", "SHFL.BFLY"},
        {"block reduce latency", "REDUX.SUM"},
        {"fp32_add_latency", "FFMA"},
        {"syncthreads_latency_1024_threads", "BAR.SYNC.DEFER_BLOCKING"},
        {"barrier_latency_1024", "BAR.SYNC.DEFER_BLOCKING"},
        {"warp barrier latency", "BAR.SYNC.DEFER_BLOCKING"},
        {"grid-wide barrier latency", "BAR.SYNC.DEFER_BLOCKING"},
        {"shared_load_3way_bank_conflict_latency", "LDS"},
        {"uncached global load latency", "LDG.E.64"},
        {"popc_per_cycle_per_scheduler", "POPC"},
        {"popc throughput per warp", "POPC"},
        {"shuffle_down_latency", "SHFL.IDX"},
        {"ffma latency with register bank conflicts", "FFMA"},
        {"complex multiply latency", "FMUL"},
    };
    assert_all(cases, COUNT_OF(cases), false);
}

RUN_TESTS(CASE(a_name_fits_its_instruction),
          CASE(a_name_that_asks_for_more_or_for_something_else_does_not_fit))
