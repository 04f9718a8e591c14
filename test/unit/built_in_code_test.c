/* Compiles every built-in probe for several architectures with the real NVRTC, and holds its
 * machine code to its manifest with the same check that a run uses. So a kernel that is emptied, or
 * that a compiler fuses, fails here without a GPU. It also checks that each quantity can be
 * verified. */
#include <math.h>
#include <string.h>

#include "agent/analysis/check_code.h"
#include "agent/sass/reader.h"
#include "runtime/base/memory.h"
#include "runtime/compile/compile_pool.h"
#include "test/unit/built_in.h"

/* CI sets SONDE_ARCHITECTURES to the other instruction sets too. */
static const char USUAL_ARCHITECTURES[] = "75 90";

/* These wait for a barrier in memory, or for other blocks, so their loops cannot be counted. So do
 * the tcgen05 probes, which have a test of their own. */
static const char UNCOUNTABLE[] =
    "async_bulk write_bulk dram_loaded signal_stores signal_wide_stores grid_wide_counter "
    "fence_gpu_stores fence_gpu_reductions fence_system_stores fence_system_reductions "
    "grid_counter mbarrier_polled mbarrier_suspended tma_polled tma_suspended";
/* These time a clock, an empty launch or other processes, and not an instruction. pipe_load's
 * instruction depends on a parameter. */
static const char NO_INSTRUCTION[] =
    "clock_gpu_timer clock_host_timer clock_host_long "
    "launch_train graph_events graph_stamps gap_watch pace_watch crowd_watch pipe_load";
/* These have one method. The first two can be measured in only one way. The others depend on the
 * workload, so two different methods would not agree. */
static const char ONE_METHOD[] = "max_threads_per_block constant_l1_size_kb " SLOWDOWN_QUANTITY
                                 " dram_loaded_latency_cycles kernel_launch_latency_us";
/* Only these may have the worker's timer as their second method, where their probes time the same
 * code. Every other quantity needs two that differ, on each architecture. */
static const char CONFIRMED_BY_TIMER[] =
    "barrier_latency_cycles fp16_latency_cycles fp32_latency_cycles fp64_latency_cycles "
    "int32_latency_cycles mma_sync_fp16_tflops peak_fp16_tflops peak_fp32_tflops peak_fp64_tflops "
    "peak_int32_tops peak_tensor_bf16_tflops peak_tensor_fp16_tflops peak_tensor_fp8_tflops "
    "peak_tensor_int8_tops peak_tensor_tf32_tflops";

typedef struct {
    Catalogue catalogue;
    Compiler *compiler;
    CompilePool *pool;
    CodeTarget target;
    Text failures;
} Bench;

static Bench bench_open(void) {
    Error error = {0};
    Bench bench = {.catalogue = built_in(), .compiler = compiler_open(0, &error)};
    if (!bench.compiler)
        fail_msg("%s", error.message);
    bench.pool = compile_pool_start(bench.compiler);
    return bench;
}

static void bench_close(Bench *bench) {
    compile_pool_stop(bench->pool);
    compiler_close(bench->compiler);
    catalogue_free(&bench->catalogue);
    fputs(text_string(&bench->failures), stderr); /* cmocka would cut a long message short. */
    assert_int_equal(bench->failures.length, 0);
}

static void note_failure(Bench *bench, const char *name, const char *problem) {
    text_add(&bench->failures, "%s on sm_%d: %s\n", name, bench->target.architecture, problem);
}

static Job default_job(const Bench *bench, const Probe *probe, Values *facts) {
    Job job = {0};
    Error error = {0};
    if (render_on_made_up_gpu(probe, &(Values){0}, facts, &job, &error))
        job.unit = render_unit(probe, facts, bench->catalogue.headers, &error);
    if (!job.unit)
        fail_msg("%s: %s", probe->name, error.message);
    job.workload.seed = 77;
    values_set(facts, "operations", (double)job.workload.operations);
    return job;
}

static TimedCode code_of(Bench *bench, const Probe *probe, const Job *job) {
    const Code *code = compile_pool_get(bench->pool, job->unit, bench->target);
    /* When ptxas serialises wgmma instructions, it only logs a "Performance Loss". */
    if (!code->image || strstr(code->log, "warning #") || strstr(code->log, "Performance Loss"))
        fail_msg("%s for sm_%d: %s", probe->name, bench->target.architecture, code->log);
    if (!probe_times_a_kernel(probe))
        return (TimedCode){0};
    Error error = {0};
    Text cubin = {.data = code->image, .length = code->image_bytes};
    CodeReader *reader =
        code_reader_open(&cubin, job_timed_step(job)->kernel, bench->target.architecture, &error);
    if (!reader)
        fail_msg("%s for sm_%d: %s", probe->name, bench->target.architecture, error.message);
    TimedCode timed = code_reader_read(reader, job, (ReadingOptions){0});
    code_reader_close(reader);
    return timed;
}

/* The fewest cycles that one of the probe's operations could take on any GPU. */
static double least_cycles_of(const Probe *probe) {
    if (strings_equal(probe->workload, "cluster_barrier"))
        return 100; /* its fence goes to L2 and back */
    return strstr(probe->name, "barrier") || strstr(probe->name, "mma_") ? 16 : 4;
}

static bool listing_has(const char *listing, const char *pattern) {
    char word[INSTRUCTION_NAME_SIZE];
    for (const char *at = listing; *at; at += strspn(at, " \n")) {
        size_t length = strcspn(at, " \n");
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        if (name_matches(word, pattern))
            return true;
        at += length;
    }
    return false;
}

/* Returns a declared instruction that was cut from the listing of a long loop, or NULL. */
static const char *missing_from_listing(const Probe *probe, const TimedCode *code) {
    bool is_cut = code->listing && strstr(code->listing, " more\n");
    for (size_t i = 0; is_cut && i < probe->instruction.count; i++)
        if (!listing_has(code->listing, probe->instruction.items[i].pattern))
            return probe->instruction.items[i].pattern;
    return NULL;
}

/* Judges the probe's default launch, as if each operation had taken as few cycles as it could. That
 * leaves the least room for padding. */
static bool judge(Bench *bench, const Quantity *quantity, const Probe *probe, Assurance *assurance,
                  Flaw *flaw) {
    Point point = {0};
    Job job = default_job(bench, probe, &point.facts);
    const Step *step = job_timed_step(&job);
    point.launch = (TimedStep){
        .kind = step->kind, .grid = step->grid, .block = step->block, .times = step->times};
    point.code = code_of(bench, probe, &job);
    *PUSH(point.result.runs, point.result.run_count) = (Run){0};
    point.samples = NEW(Sample);
    point.samples->cycles = least_cycles_of(probe) * (double)job.workload.operations;
    CodeCheck check = {quantity,         probe, &point, NULL, fmax(quantity->tolerance, 0.02),
                       MADE_UP_SM_COUNT, NAN};
    bool ok = check_code(&check, assurance, flaw);
    if (ok && point.code.state == CODE_UNREADABLE)
        ok = FLAWED(flaw, FLAW_NOT_RUN, "%s", point.code.problem);
    if (ok && probe->instruction.count && point.code.state != CODE_COUNTED &&
        !is_listed_word(UNCOUNTABLE, probe->name) && !strstr(probe->name, "tcgen05"))
        ok = FLAWED(flaw, FLAW_NOT_RUN, "its instructions cannot be counted");
    for (size_t i = 0; ok && i < point.code.count; i++)
        if (starts_with(point.code.counts[i].name, "RET") && point.code.counts[i].executed > 1)
            ok = FLAWED(flaw, FLAW_PADDED, "its timed code calls a function that was not inlined");
    const char *unlisted = missing_from_listing(probe, &point.code);
    if (ok && unlisted)
        ok = FLAWED(flaw, FLAW_NOT_RUN, "its listing lacks %s:\n%s", unlisted, point.code.listing);
    point_free(&point);
    job_free(&job);
    return ok;
}

/* From sm_103 on the compiler pads a chain of FP64 instructions, so its latency is only "measured".
 */
static bool needs_two_methods(const Quantity *quantity, int architecture) {
    bool is_padded = architecture >= 103 && strings_equal(quantity->id, "fp64_latency_cycles");
    return !is_listed_word(ONE_METHOD, quantity->id) && !is_padded;
}

static void check_quantity(Bench *bench, const Quantity *quantity) {
    Assurance first = {0};
    const Probe *first_probe = NULL;
    bool can_be_verified = false;
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Probe *probe = catalogue_probe(&bench->catalogue, quantity->methods[i].probe);
        if (!probe_suits(probe, bench->target.architecture))
            continue;
        Assurance assurance;
        Flaw flaw = {0};
        if (!judge(bench, quantity, probe, &assurance, &flaw))
            note_failure(bench, probe->name, flaw.error.message);
        bool is_another_method =
            first_probe &&
            (!strings_equal(first.signature.data, assurance.signature.data) ||
             (strings_equal(quantity->id, CLOCK_QUANTITY) && first_probe->timer != probe->timer));
        bool has_timer = assurance.is_bare && is_listed_word(CONFIRMED_BY_TIMER, quantity->id);
        if (has_timer || is_another_method || probe->reducer.kind == REDUCER_LIMIT)
            can_be_verified = true;
        assurance_merge(&first, &assurance, !first_probe);
        if (!first_probe)
            first_probe = probe;
    }
    /* An architecture may lack the feature altogether, but Hopper has all but FP4. */
    bool is_absent =
        !first_probe && (bench->target.architecture != 90 || strstr(quantity->id, "fp4"));
    if (!can_be_verified && !is_absent && needs_two_methods(quantity, bench->target.architecture))
        note_failure(bench, quantity->id, "all its methods time the same code");
    assurance_free(&first);
}

/* The first pass queues the compiles for the pool's threads. The second starts at the other end of
 * the queue, so that this thread compiles too. */
static void compile_everything(Bench *bench) {
    for (int is_waiting = 0; is_waiting < 2; is_waiting++) {
        size_t count = bench->catalogue.probe_count;
        for (size_t i = 0; i < count; i++) {
            const Probe *probe = bench->catalogue.probes[is_waiting ? count - 1 - i : i];
            if (!probe_suits(probe, bench->target.architecture))
                continue;
            Values facts = {0};
            Job job = default_job(bench, probe, &facts);
            compile_pool_prepare(bench->pool, job.unit, bench->target);
            if (is_waiting && !compile_pool_get(bench->pool, job.unit, bench->target)->image)
                note_failure(bench, probe->name, "it does not compile");
            job_free(&job);
            values_free(&facts);
        }
    }
}

static bool is_supported(const Bench *bench, int architecture) {
    size_t count;
    const int *supported = compiler_architectures(bench->compiler, &count);
    while (count > 0 && supported[count - 1] != architecture)
        count--;
    return count > 0;
}

TEST(every_declared_machine_instruction_exists) {
    Catalogue catalogue = built_in();
    for (size_t i = 0; i < catalogue.probe_count; i++) {
        Error error = {0};
        if (!declaration_check_mnemonics(&catalogue.probes[i]->instruction, &error))
            fail_msg("%s: %s", catalogue.probes[i]->name, error.message);
    }
    catalogue_free(&catalogue);
}

TEST(every_probe_runs_what_it_declares_on_each_architecture) {
    Bench bench = bench_open();
    size_t checked = 0;
    const char *chosen = getenv("SONDE_ARCHITECTURES");
    char *rest;
    for (const char *list = chosen ? chosen : USUAL_ARCHITECTURES;; list = rest) {
        int architecture = (int)strtol(list, &rest, 10);
        if (!architecture)
            break;
        if (!is_supported(&bench, architecture))
            continue;
        bench.target = (CodeTarget){.architecture = architecture, .form = CODE_CUBIN};
        compile_everything(&bench);
        for (size_t j = 0; j < bench.catalogue.quantity_count; j++) {
            if (bench.catalogue.quantities[j]->origin != ORIGIN_MEASURED)
                continue;
            check_quantity(&bench, bench.catalogue.quantities[j]);
            checked++;
        }
    }
    assert_true(checked >= 200);
    bench_close(&bench);
}

TEST(every_probe_that_times_work_names_its_instruction) {
    Catalogue catalogue = built_in();
    for (size_t i = 0; i < catalogue.probe_count; i++) {
        const Probe *probe = catalogue.probes[i];
        bool times_work = reducer_divides(probe->reducer) && probe_times_a_kernel(probe) &&
                          !is_listed_word(NO_INSTRUCTION, probe->name);
        if (!probe->is_held_to_code || times_work != (probe->instruction.count > 0))
            fail_msg("%s needs format 2, and an \"instruction\" exactly if it times work",
                     probe->name);
    }
    catalogue_free(&catalogue);
}

/* Returns the flaw that a built-in probe gets once a piece of its source is replaced. */
static FlawKind flaw_after_edit(Bench *bench, const char *quantity, const char *name,
                                const char *old, const char *new) {
    const Probe *original = catalogue_probe(&bench->catalogue, name);
    const char *found = strstr(original->source, old);
    assert_non_null(found);
    char *source = format_string("%.*s%s%s", (int)(found - original->source), original->source, new,
                                 found + strlen(old));
    Probe *edited = probe_parse(original->manifest, source, &(Error){0});
    Assurance assurance;
    Flaw flaw = {0};
    judge(bench, catalogue_quantity(&bench->catalogue, quantity), edited, &assurance, &flaw);
    assurance_free(&assurance);
    probe_free(edited);
    free(source);
    return flaw.kind;
}

static double count_of(const TimedCode *code, const char *name) {
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++)
        if (strings_equal(each->name, name))
            return each->executed + each->conditional;
    return 0;
}

/* The loop has one product for each of its four tiles. No thread loops over a warp's lanes. */
TEST(each_tcgen05_probe_issues_its_own_kind_of_product) {
    static const struct {
        const char *probe, *product;
    } cases[] = {{"tcgen05_bf16_shared", "UTCHMMA"}, {"tcgen05_tf32_tmem", "UTCHMMA.TS"},
                 {"tcgen05_int8_shared", "UTCIMMA"}, {"tcgen05_fp8_tmem", "UTCQMMA.TS"},
                 {"tcgen05_mxfp4", "UTCOMMA"},       {"tcgen05_nvfp4", "UTCOMMA.4X"}};
    Bench bench = bench_open();
    bench.target = (CodeTarget){.architecture = 100, .form = CODE_CUBIN};
    for (size_t i = 0; is_supported(&bench, 100) && i < COUNT_OF(cases); i++) {
        const Probe *probe = catalogue_probe(&bench.catalogue, cases[i].probe);
        Values facts = {0};
        Job job = default_job(&bench, probe, &facts);
        TimedCode code = code_of(&bench, probe, &job);
        if (count_of(&code, cases[i].product) != 4 || count_of(&code, "BRA.U.ANY") > 0)
            fail_msg("%s has %g %s", probe->name, count_of(&code, cases[i].product),
                     cases[i].product);
        timed_code_free(&code);
        job_free(&job);
        values_free(&facts);
    }
    bench_close(&bench);
}

TEST(a_damaged_kernel_is_caught) {
    Bench bench = bench_open();
    bench.target = (CodeTarget){.architecture = 86, .form = CODE_CUBIN};
    const char *quantity = "shmem_latency_cycles", *probe = "shared_list";
    assert_int_equal(flaw_after_edit(&bench, quantity, probe, "i < 32", "i < 32"), FLAW_NONE);
    assert_int_equal(flaw_after_edit(&bench, quantity, probe, "i < 32", "i < 30"), FLAW_FOLDED);
    assert_int_equal(flaw_after_edit(&bench, quantity, probe, "i < 32", "i < 64"), FLAW_MISCOUNTED);
    assert_int_equal(
        flaw_after_edit(&bench, quantity, probe, "ld.volatile.shared.u16 %0, [%0];", ""),
        FLAW_WRONG_INSTRUCTION);
    bench_close(&bench);
}

RUN_TESTS(CASE(every_declared_machine_instruction_exists),
          CASE(every_probe_runs_what_it_declares_on_each_architecture),
          CASE(every_probe_that_times_work_names_its_instruction),
          CASE(each_tcgen05_probe_issues_its_own_kind_of_product), CASE(a_damaged_kernel_is_caught))
