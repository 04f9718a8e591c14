/* Tests the built-in templates: every probe compiles with the real NVRTC, every quantity has two
 * independent methods, and parameters are checked and substituted as documented. */
#include "agent/catalogue/catalogue.h"
#include "agent/catalogue/cuda_source.h"
#include "agent/catalogue/render.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/compile_pool.h"
#include "test/unit/check.h"

/* One architecture for each instruction set that the probes tell apart, oldest first. */
static const int ARCHITECTURES[] = {75, 80, 86, 89, 90, 100, 120};

static Catalogue built_in(void) {
    Catalogue catalogue;
    Error error = {0};
    if (!catalogue_load_built_in(&catalogue, &error))
        fail_msg("%s", error.message);
    return catalogue;
}

static bool render(const Probe *probe, const Values *chosen, Values *parameters, Error *error) {
    Values known = {0};
    values_set(&known, "sm_count", 46);
    values_set(&known, "l2_cache_size_kb", 6144);
    values_set(&known, "l1_cache_size_kb", 100);
    values_set(&known, "shmem_bank_width_bytes", 4);
    values_set(&known, "tlb_reach_mb", 64);
    bool ok = render_parameters(probe, &known, chosen, parameters, error);
    values_merge(&known, parameters);
    Job job;
    ok = ok && render_job(probe, &known, &job, error);
    values_free(&known);
    return ok;
}

static CompileUnit *default_unit(const Catalogue *catalogue, const Probe *probe) {
    Values parameters = {0};
    Error error = {0};
    CompileUnit *unit = render(probe, &(Values){0}, &parameters, &error)
                            ? render_unit(probe, &parameters, catalogue->headers, &error)
                            : NULL;
    if (!unit)
        fail_msg("%s: %s", probe->name, error.message);
    values_free(&parameters);
    return unit;
}

/* Every probe is compiled for the oldest architecture and for sm_90. For the others, only those are
 * that need a newer architecture than the oldest, or that choose their instructions by it. */
static bool is_worth_compiling(const Probe *probe, int architecture) {
    bool varies = probe->min_architecture || strstr(probe->source, "\"mma.cuh\"");
    return probe_suits(probe, architecture) &&
           (varies || architecture == ARCHITECTURES[0] || architecture == 90);
}

static size_t compile_all(const Catalogue *catalogue, CompilePool *pool, CodeTarget target) {
    size_t compiled = 0;
    /* The first pass queues every compile, so that they run in parallel. The second checks them. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < catalogue->probe_count; i++) {
            const Probe *probe = catalogue->probes[i];
            if (!is_worth_compiling(probe, target.architecture))
                continue;
            CompileUnit *unit = default_unit(catalogue, probe);
            compile_pool_prepare(pool, unit, target);
            const Code *code = pass ? compile_pool_get(pool, unit, target) : NULL;
            /* When ptxas serialises wgmma instructions, it only logs a "Performance Loss". */
            if (code && (!code->image || strstr(code->log, "warning #") ||
                         strstr(code->log, "Performance Loss")))
                fail_msg("%s for sm_%d: %s", probe->name, target.architecture, code->log);
            compiled += code != NULL;
            compile_unit_free(unit);
        }
    }
    return compiled;
}

TEST(every_probe_compiles_for_every_architecture) {
    Catalogue catalogue = built_in();
    Error error = {0};
    Compiler *compiler = compiler_open(0, &error);
    if (!compiler)
        fail_msg("%s", error.message);
    CompilePool *pool = compile_pool_start(compiler);
    size_t count, compiled = 0;
    const int *architectures = compiler_architectures(compiler, &count);
    for (size_t i = 0; i < count; i++)
        for (size_t listed = 0; listed < COUNT_OF(ARCHITECTURES); listed++)
            if (architectures[i] == ARCHITECTURES[listed])
                compiled +=
                    compile_all(&catalogue, pool, (CodeTarget){ARCHITECTURES[listed], CODE_CUBIN});
    assert_true(compiled >= 2 * catalogue.probe_count);
    compile_pool_stop(pool);
    compiler_close(compiler);
    catalogue_free(&catalogue);
}

/* Also true if no method suits an architecture before sm_89, which may lack the feature altogether.
 */
static bool has_two_methods_on(const Catalogue *catalogue, const Quantity *quantity,
                               int architecture) {
    const Probe *first = NULL;
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Probe *probe = catalogue_probe(catalogue, quantity->methods[i].probe);
        if (!probe_suits(probe, architecture))
            continue;
        if (first &&
            (!sources_alike(first->source, probe->source) ||
             (strings_equal(quantity->id, CLOCK_QUANTITY) && first->timer != probe->timer)))
            return true;
        first = first ? first : probe;
    }
    return !first && architecture < 89;
}

TEST(every_quantity_has_two_methods_on_old_and_new_architectures) {
    /* These have one method. The first two can be measured in only one way. The others depend on
     * the workload, so two different methods would not agree. */
    static const char *const lone[] = {"max_threads_per_block", "constant_l1_size_kb",
                                       SLOWDOWN_QUANTITY, "dram_loaded_latency_cycles",
                                       "kernel_launch_latency_us"};
    Catalogue catalogue = built_in();
    assert_true(catalogue.quantity_count >= 70);
    for (size_t i = 0; i < catalogue.quantity_count; i++) {
        const Quantity *quantity = catalogue.quantities[i];
        bool has_two = quantity->origin == ORIGIN_MEASURED;
        for (size_t j = 0; j < COUNT_OF(lone); j++)
            has_two = has_two && !strings_equal(quantity->id, lone[j]);
        for (size_t listed = 0; has_two && listed < COUNT_OF(ARCHITECTURES); listed++)
            if (!has_two_methods_on(&catalogue, quantity, ARCHITECTURES[listed]))
                fail_msg("%s lacks a second method on sm_%d", quantity->id, ARCHITECTURES[listed]);
    }
    catalogue_free(&catalogue);
}

static Error error_for(const Probe *probe, const char *name, double value, double *rendered) {
    Values chosen = {0}, parameters = {0};
    Error error = {0};
    values_set(&chosen, name, value);
    render(probe, &chosen, &parameters, &error);
    *rendered = values_get(&parameters, name);
    values_free(&chosen);
    values_free(&parameters);
    return error;
}

TEST(parameters_are_rounded_and_range_checked) {
    Catalogue catalogue = built_in();
    const Probe *chase = catalogue_probe(&catalogue, "l2_list"),
                *bandwidth_test = catalogue_probe(&catalogue, "read_vector");
    double value;
    assert_string_equal(error_for(chase, "hops", 300, &value).message, "");
    assert_near(value, 256, 0);
    /* Each message names the parameter, and the limit or the values that were not kept to. */
    const struct {
        const Probe *probe;
        const char *name;
        double value;
        const char *named;
    } refusals[] = {{chase, "hops", 1e6, "12288"},
                    {chase, "bytes", -1, "65536"},
                    {chase, "depth", 1, "l2_list"},
                    {bandwidth_test, "threads", 300, "128, 256"}};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        Error error = error_for(refusals[i].probe, refusals[i].name, refusals[i].value, &value);
        assert_mentions(error.message, refusals[i].name);
        assert_mentions(error.message, refusals[i].named);
    }
    catalogue_free(&catalogue);
}

TEST(only_parameters_are_placeholders) {
    char source[] = "int a[1][1] = {{{{n}}}}, b[1][1] = {{m}}; {{n} {{";
    Values parameters = {0};
    values_set(&parameters, "n", 4294967296);
    char *rendered = render_source(&(Probe){.source = source}, &parameters);
    assert_string_equal(rendered, "int a[1][1] = {{4294967296}}, b[1][1] = {{m}}; {{n} {{");
    free(rendered);
    values_free(&parameters);
}

RUN_TESTS(CASE(every_probe_compiles_for_every_architecture),
          CASE(every_quantity_has_two_methods_on_old_and_new_architectures),
          CASE(parameters_are_rounded_and_range_checked), CASE(only_parameters_are_placeholders))
