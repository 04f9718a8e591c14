/* Sorts the errors of a build and of an evaluation into those that the configuration caused, and
 * those that would stop any other too. */
#include "agent/tune/variant.h"

#include <string.h>

#include "agent/check/evaluation_text.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

enum { MOST_DETAIL_BYTES = 2500 };

void variant_fail(Variant *variant, TryOutcome outcome, const char *detail) {
    variant->outcome = outcome;
    variant->detail = format_string("%.*s", MOST_DETAIL_BYTES, detail);
}

Variant *variant_create(const VariantBase *base, const Configuration *configuration) {
    Variant *variant = NEW(Variant);
    variant->base = base;
    variant->configuration = *configuration;
    variant->settings = tuning_problem_settings(base->problem, configuration);
    variant->problem = (KernelProblem){.settings = &variant->settings,
                                       .reference_settings = &base->reference_settings,
                                       .reference = base->reference,
                                       .has_reference = base->has_reference};
    Error error = {0};
    if (!prepared_file_vary(&base->source, &variant->settings, CANDIDATE_NEW,
                            &variant->problem.candidate, &error))
        variant_fail(variant, TRY_REFUSED, error.message);
    return variant;
}

const CompileUnit *variant_unit(const Variant *variant) {
    return variant->problem.candidate.build.sources.unit;
}

bool variant_build(Variant *variant, Worker *worker, Error *error) {
    Build *build = &variant->problem.candidate.build;
    Error failure = {0};
    if (variant->outcome != TRY_OK || build_named_kernels(build, worker, &failure))
        return true;
    if (build->compiler_log.length) {
        variant_fail(variant, TRY_COMPILE_ERROR, build->compiler_log.data);
        return true;
    }
    if (build->redefines_macro)
        return FAIL(error, "%s: %s", variant->problem.candidate.file, failure.message);
    return FAIL_AS(error, ERROR_UNAVAILABLE, "%s", failure.message);
}

static TryOutcome outcome_of(CheckReason reason) {
    if (reason == CHECK_TIMEOUT)
        return TRY_TIMEOUT;
    return reason == CHECK_FAULT || reason == CHECK_OUT_OF_BOUNDS ? TRY_FAULT : TRY_WRONG;
}

bool variant_evaluate(Variant *variant, Worker *worker, CheckOptions options,
                      Evaluation *evaluation, Error *error) {
    *evaluation = (Evaluation){0};
    if (variant->outcome != TRY_OK)
        return true;
    Error failure = {0};
    bool has_verdict = evaluate_kernel(worker, &variant->problem, options, evaluation, &failure);
    if (interrupted())
        return FAIL_AS(error, ERROR_FAILED, "interrupted");
    if (!has_verdict && failure.kind == ERROR_UNAVAILABLE)
        return FAIL_AS(error, ERROR_UNAVAILABLE, "%s", failure.message);
    CheckReason reason = evaluation->check.reason;
    if (!has_verdict) {
        variant_fail(variant, failure.kind == ERROR_BAD_INPUT ? TRY_REFUSED : TRY_FAULT,
                     failure.message);
    } else if (reason != CHECK_RIGHT) {
        evaluation->has_timing = false; /* The speed of a wrong kernel is of no interest. */
        char *summary = evaluation_summary(evaluation);
        variant_fail(variant, outcome_of(reason), summary);
        variant->reason = CHECK_REASON_NAMES[reason];
        free(summary);
    }
    return true;
}

static void add_launch(const Variant *variant, const Values *sizes, Text *text) {
    BenchmarkJob job;
    Error error = {0};
    if (problem_job(&variant->problem, sizes, &job, &error)) {
        json_t *json = benchmark_job_to_json(&job);
        for (size_t i = 0; i < job.contender_count; i++)
            json_object_del(json_array_get(member(json, "contenders"), i), "unit");
        text_add_json(text, json);
        json_decref(json);
    }
    text_add(text, "%s", error.message);
    benchmark_job_free(&job);
}

Digest variant_digest(const Variant *variant) {
    const SizeList *cases = &variant->base->problem->cases;
    Text text = {0};
    text_add(&text, "%s", variant->problem.candidate.build.digest.text);
    for (size_t i = 0; i < cases->count; i++)
        add_launch(variant, i ? &cases->items[i] : NULL, &text);
    Digest digest = digest_of(text_string(&text), text.length);
    text_free(&text);
    return digest;
}

json_t *variant_event(const Variant *variant, const char *name) {
    json_t *event = json_pack(
        "{ss so ss ss*}", "event", name, "parameters",
        configuration_to_json(&variant->base->problem->parameters, &variant->configuration),
        "outcome", TRY_OUTCOME_NAMES[variant->outcome], "reason", variant->reason);
    if (variant->detail)
        put_string(event, "detail", variant->detail);
    return event;
}

void variant_free(Variant *variant) {
    if (!variant)
        return;
    candidate_free(&variant->problem.candidate);
    launch_settings_free(&variant->settings);
    free(variant->detail);
    free(variant);
}
