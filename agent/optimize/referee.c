/* A version is a tuner's variant that belongs to no search, so both are judged by the same code. A
 * search only screens its configurations. The fastest then gets the whole check here, and if it
 * fails, as at an odd size, the next fastest does. */
#include "agent/optimize/referee.h"

#include <math.h>

#include "agent/optimize/original.h"
#include "agent/tune/ranking.h"
#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

enum { SEARCH_LAUNCHES = 9, MOST_LEADERS_CHECKED = 3 };
/* Another configuration is worth a whole check if its screening took under this share of the time.
 */
static const double WORTH_CHECKING = 0.985;

bool referee_open(Referee *referee, const json_t *start, Worker *worker, Error *error) {
    *referee = (Referee){.worker = worker,
                         .launch = member(start, "launch"),
                         .seed = (uint32_t)json_integer_value(member(start, "seed"))};
    if (member(referee->launch, "module"))
        return !member(start, "source") ||
               prepared_file_from_json(member(start, "source"), &referee->source, error);
    return prepared_file_from_json(member(start, "source"), &referee->source, error) &&
           launch_settings_from_json(json_deep_copy(referee->launch), "", &referee->settings,
                                     error) &&
           prepared_file_vary(&referee->source, &referee->settings, CANDIDATE_REFERENCE,
                              &referee->reference, error) &&
           build_named_kernels(&referee->reference.build, worker, error);
}

void referee_close(Referee *referee) {
    candidate_free(&referee->reference);
    launch_settings_free(&referee->settings);
    prepared_file_free(&referee->source);
}

static Version version_with(const Referee *referee, const json_t *launch, Error *mistake) {
    Variant *variant = NEW(Variant);
    variant->problem = (KernelProblem){.settings = &variant->settings,
                                       .reference_settings = &referee->settings,
                                       .reference = referee->reference,
                                       .has_reference = !member(referee->launch, "module")};
    json_t *whole = json_deep_copy(launch);
    json_object_set(whole, "module", member(referee->launch, "module"));
    launch_settings_from_json(whole, "", &variant->settings, mistake);
    return (Version){.variant = variant, .launch = json_deep_copy(launch)};
}

Version version_of_file(const Referee *referee, const char *path, const json_t *launch) {
    Error mistake = {0};
    Version version = version_with(referee, launch, &mistake);
    Variant *variant = version.variant;
    if (error_is_set(&mistake) || !candidate_read(&variant->problem.candidate, path,
                                                  &variant->settings, CANDIDATE_NEW, &mistake))
        variant_fail(variant, TRY_REFUSED, mistake.message);
    return version;
}

Version version_of_prepared(const Referee *referee, const PreparedFile *source,
                            const json_t *launch) {
    Error mistake = {0};
    Version version = version_with(referee, launch, &mistake);
    Variant *variant = version.variant;
    version.is_prepared = true;
    if (error_is_set(&mistake) || !prepared_file_vary(source, &variant->settings, CANDIDATE_NEW,
                                                      &variant->problem.candidate, &mistake))
        variant_fail(variant, TRY_REFUSED, mistake.message);
    return version;
}

void versions_compile_ahead(const Referee *referee, const Version versions[], size_t count) {
    CompileUnits units = {0};
    for (size_t i = 0; i < count; i++)
        if (versions[i].variant && versions[i].variant->outcome == TRY_OK)
            candidate_forecast(&versions[i].variant->problem.candidate, &units);
    worker_prepare(referee->worker, &units);
    compile_units_free(&units);
}

/* A build leaves out a function that does not compile and is not marked as device code. In a user's
 * file that is host code, but here it is a mistake, which the exported file would still have. */
static bool build_from_file(Variant *variant, Worker *worker, Error *error) {
    Candidate *candidate = &variant->problem.candidate;
    const Build *build = &candidate->build;
    Error failure = {0};
    if (variant->outcome != TRY_OK)
        return true;
    if (candidate_build(candidate, worker, &failure) && build->sources.left_out.length)
        variant_fail(variant, TRY_COMPILE_ERROR, build->sources.left_out.data);
    else if (build->compiler_log.length)
        variant_fail(variant, TRY_COMPILE_ERROR, build->compiler_log.data);
    else if (error_is_set(&failure) && failure.kind != ERROR_UNAVAILABLE)
        variant_fail(variant, TRY_COMPILE_ERROR, failure.message);
    else if (error_is_set(&failure))
        return FAIL_AS(error, ERROR_UNAVAILABLE, "%s", failure.message);
    return true;
}

bool version_check_with(Referee *referee, Version *version, CheckOptions options, Error *error) {
    Variant *variant = version->variant;
    bool is_built = version->is_prepared ? variant_build(variant, referee->worker, error)
                                         : build_from_file(variant, referee->worker, error);
    bool ok = is_built &&
              variant_evaluate(variant, referee->worker, options, &version->evaluation, error);
    if (ok && check_reason_blames_reference(version->evaluation.check.reason))
        variant->outcome = TRY_REFUSED; /* Nothing shows that the version is wrong. */
    return ok;
}

bool version_check(Referee *referee, Version *version, Error *error) {
    CheckOptions options = {.seed = (uint32_t)random_bits(referee->seed, ++referee->checks),
                            .timed_launches = SEARCH_LAUNCHES};
    if (!version_check_with(referee, version, options, error))
        return false;
    const Evaluation *evaluation = &version->evaluation;
    if (version->variant->outcome == TRY_OK)
        referee->is_only_positive = evaluation->timed_inputs.is_only_positive ||
                                    remarks_have(&evaluation->check.dropped, "negative");
    return true;
}

/* Takes the values over. */
static bool try_values(Referee *referee, Version *version, VersionSearch *search, json_t *values,
                       bool *is_improved, Error *error) {
    PreparedFile source = prepared_file_of(&version->variant->problem.candidate);
    json_t *launch = launch_with_values(search->launch, values);
    Version other = version_of_prepared(referee, &source, launch);
    bool ok = version_check(referee, &other, error);
    *is_improved = ok && other.variant->outcome == TRY_OK &&
                   other.evaluation.timing.median_ns < version->evaluation.timing.median_ns;
    if (*is_improved) {
        version_free(version);
        *version = other;
        json_decref(search->current);
        search->current = json_incref(values);
    } else {
        version_free(&other);
    }
    json_decref(values);
    json_decref(launch);
    prepared_file_free(&source);
    return ok;
}

static double screened_ns(const VersionSearch *search) {
    const Tuning *tuning = &search->result.tuning;
    Configuration current;
    const Try *found = NULL;
    if (configuration_from_json(&tuning->parameters, search->current, &current, &(Error){0}))
        found = tuning_find(tuning, &current);
    return found ? try_time(tuning, found, 0) : (double)INFINITY;
}

bool version_tune(Referee *referee, Version *version, VersionSearch *search, TuningBudget budget,
                  bool *is_improved, Error *error) {
    *is_improved = false;
    BriefSearch brief = {.built = &version->variant->problem,
                         .launch = search->launch,
                         .untuned = search->first,
                         .reference_launch = referee->launch,
                         .budget = budget,
                         .seed = referee->seed,
                         .is_only_positive = referee->is_only_positive};
    Error failure = {0};
    if (!tune_briefly(brief, referee->worker, &search->result, &failure))
        return failure.kind != ERROR_UNAVAILABLE ||
               FAIL_AS(error, ERROR_UNAVAILABLE, "%s", failure.message);
    const Tuning *tuning = &search->result.tuning;
    RankedTry *ranked = tuning_ranking(tuning, 0);
    double bar_ns = WORTH_CHECKING * screened_ns(search);
    bool ok = true;
    for (size_t i = 0;
         ok && !*is_improved && i < tuning->searched_count && i < MOST_LEADERS_CHECKED; i++) {
        if (ranked[i].time_ns < bar_ns)
            ok = try_values(
                referee, version, search,
                configuration_to_json(&tuning->parameters, &ranked[i].attempt->configuration),
                is_improved, error);
    }
    free(ranked);
    return ok;
}

void version_search_free(VersionSearch *search) {
    json_decref(search->launch);
    json_decref(search->first);
    json_decref(search->current);
    tune_result_free(&search->result);
    *search = (VersionSearch){0};
}

json_t *times_to_json(const Timing *timing) {
    return json_pack("{so so so}", "median_ns", make_number(timing->median_ns), "lower_quartile_ns",
                     make_number(timing->lower_quartile_ns), "upper_quartile_ns",
                     make_number(timing->upper_quartile_ns));
}

void version_put_outcome(const Version *version, json_t *event) {
    const Variant *variant = version->variant;
    const Evaluation *evaluation = &version->evaluation;
    put_string(event, "outcome", TRY_OUTCOME_NAMES[variant->outcome]);
    if (variant->outcome != TRY_OK) {
        put_string(event, "detail", variant->detail);
        return;
    }
    const Build *build = &variant->problem.candidate.build;
    json_t *kernels = json_array();
    for (size_t i = 0; i < build->kernel_count; i++)
        json_array_append_new(kernels,
                              json_pack("{so sb}", "name", make_string(build->kernels[i].name),
                                        "syncs_grid", (int)(build->grid_syncs >> i & 1)));
    json_t *launch = json_copy(version->launch);
    json_object_del(launch, "module"); /* The first event has it. */
    if (evaluation->library_ns > 0)
        put_number(event, "library_ns", evaluation->library_ns);
    json_object_update_new(event,
                           json_pack("{so so so so}", "launch", launch, "kernels", kernels, "times",
                                     times_to_json(&evaluation->timing), "original_times",
                                     times_to_json(&evaluation->reference_timing)));
    json_object_set_new(event, "template_parameters",
                        string_list_to_json(&variant->problem.candidate.template_parameters));
    put_number(event, "registers", evaluation->timing.registers);
    put_number(event, "spill_bytes", evaluation->timing.spill_bytes);
    put_number(event, "occupancy_pct", evaluation->timing.theoretical_occupancy_pct);
}

void version_free(Version *version) {
    variant_free(version->variant);
    json_decref(version->launch);
    evaluation_free(&version->evaluation);
    *version = (Version){0};
}
