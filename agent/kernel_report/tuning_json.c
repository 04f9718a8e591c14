/* A "median_ns" is at the launch's own sizes, except inside "cases". Where there are several cases,
 * an "overall_ns" is the geometric mean over all of them, and is what the ranking goes by. */
#include "agent/kernel_report/tuning_json.h"

#include <math.h>

#include "agent/common/version.h"
#include "agent/kernel_report/tuning_text.h"
#include "agent/tune/ranking.h"
#include "runtime/base/memory.h"

static json_t *summary_of(const Tuning *tuning, const Try *attempt, size_t which_case) {
    if (!attempt)
        return json_null();
    json_t *json = json_pack("{so}", "parameters",
                             configuration_to_json(&tuning->parameters, &attempt->configuration));
    put_number(json, "median_ns",
               try_time(tuning, attempt, which_case == ALL_CASES ? 0 : which_case));
    if (which_case == ALL_CASES && tuning->cases.count > 1)
        put_number(json, "overall_ns", round(try_time(tuning, attempt, ALL_CASES)));
    put_string(json, "outcome", TRY_OUTCOME_NAMES[attempt->outcome]);
    json_object_set_new(json, "checked",
                        json_boolean(attempt->outcome == TRY_OK && attempt->check));
    return json;
}

static json_t *result_of(const Tuning *tuning, const Try *attempt) {
    json_t *json = summary_of(tuning, attempt, ALL_CASES);
    size_t index = (size_t)(attempt - tuning->tries);
    put_number(json, "try", (double)index + 1);
    put_number(json, "same_as",
               attempt->original == index ? (double)NAN : (double)attempt->original + 1);
    put_number(json, "launches", (double)try_launches(attempt));
    json_object_set_new(json, "dropped", json_boolean(attempt->was_dropped));
    put_number(json, "registers", attempt->registers);
    put_number(json, "spill_bytes", attempt->spill_bytes);
    put_string(json, "reason", attempt->reason);
    put_string(json, "detail", attempt->detail);
    return json;
}

static json_t *results_of(const Tuning *tuning) {
    RankedTry *ranking = tuning_ranking(tuning, ALL_CASES);
    json_t *results = json_array();
    for (size_t i = 0; i < tuning->searched_count; i++)
        json_array_append_new(results, result_of(tuning, ranking[i].attempt));
    free(ranking);
    return results;
}

static json_t *cases_of(const Tuning *tuning) {
    json_t *cases = json_array();
    for (size_t i = 0; i < tuning->cases.count; i++) {
        Values sizes = tuning_case_sizes(tuning, i);
        json_array_append_new(
            cases, json_pack("{so so so so}", "sizes", values_to_json(&sizes), "best",
                             summary_of(tuning, tuning_best(tuning, i), i), "baseline",
                             summary_of(tuning, tuning_baseline(tuning), i), "speedup",
                             make_number(tuning_speedup(tuning, tuning_best(tuning, i), i))));
        values_free(&sizes);
    }
    return cases;
}

static json_t *effects_of(const Tuning *tuning) {
    json_t *json = json_object();
    for (size_t i = 0; i < tuning->parameters.count; i++) {
        const TunedParameter *parameter = &tuning->parameters.items[i];
        ValueEffect *effects = tuning_effects(tuning, i);
        json_t *list = json_array();
        for (size_t choice = 0; choice < parameter->searched_count; choice++)
            json_array_append_new(list,
                                  json_pack("{so sI so}", "value",
                                            tuned_value_to_json(&parameter->values[choice]),
                                            "tries", (json_int_t)effects[choice].tries, "best_ns",
                                            make_number(round(effects[choice].best_ns))));
        json_object_set_new(json, parameter->name, list);
        free(effects);
    }
    return json;
}

static json_t *roof_of(const Tuning *tuning) {
    RoofShare share = tuning_roof_share(tuning);
    if (isnan(share.dram_pct) && isnan(share.fp32_pct))
        return json_null();
    json_t *json = json_object();
    put_number(json, "share_pct", fmax(share.dram_pct, share.fp32_pct));
    put_number(json, "dram_pct", share.dram_pct);
    put_number(json, "fp32_pct", share.fp32_pct);
    put_number(json, "dram_bytes_per_s", share.dram_roof);
    put_number(json, "fp32_flops_per_s", share.fp32_roof);
    return json;
}

static json_t *outcomes_of(const Tuning *tuning) {
    json_t *json = json_object();
    for (TryOutcome outcome = TRY_OK; outcome < TRY_OUTCOME_COUNT; outcome++)
        put_number(json, TRY_OUTCOME_NAMES[outcome], (double)tuning_count(tuning, outcome));
    return json;
}

json_t *tuning_to_json(const Tuning *tuning, const char *directory) {
    const Try *best = tuning_best(tuning, ALL_CASES);
    const json_t *recorded = member(tuning->start, "recorded");
    double configurations = number_in(tuning->start, "configurations");
    json_t *json = json_pack("{si ss}", "format", TUNING_FORMAT, "status",
                             TUNING_STATUS_NAMES[tuning->status]);
    put_string(json, "kernel", string_in(tuning->start, "kernel"));
    put_string(json, "gpu", string_in(tuning->start, "gpu"));
    put_number(json, "seed", number_in(tuning->start, "seed"));
    put_number(json, "tries", (double)tuning->searched_count);
    put_number(json, "configurations", configurations);
    json_object_update_new(json, json_pack("{sb so so so so sb}", "exhaustive",
                                           configurations == (double)tuning->searched_count,
                                           "outcomes", outcomes_of(tuning), "best",
                                           summary_of(tuning, best, ALL_CASES), "baseline",
                                           summary_of(tuning, tuning_baseline(tuning), ALL_CASES),
                                           "speedup", make_number(tuning_speedup(tuning, best, 0)),
                                           "beyond_spread", tuning_gain_is_beyond_spread(tuning)));
    char *defines = best ? tuning_define_line(tuning, best) : NULL;
    put_string(json, "defines", defines);
    free(defines);
    put_number(json, "recorded_best_ns", number_in(recorded, "best_ns"));
    json_object_update_new(json, json_pack("{so sO? so so so}", "roof", roof_of(tuning), "check",
                                           best ? member(best->check, "verdict") : NULL, "cases",
                                           cases_of(tuning), "effects", effects_of(tuning),
                                           "results", results_of(tuning)));
    put_number(json, "elapsed_s", recorded ? (double)NAN : tuning->elapsed_s);
    put_string(json, "directory", directory);
    return json;
}

/* T4 has one time for each result, so it gets that of the launch's own sizes. A failure has Kernel
 * Tuner's word in place of its time. */
static json_t *t4_result_of(const Tuning *tuning, const Try *attempt) {
    bool is_ok = attempt->outcome == TRY_OK;
    json_t *runtimes = json_array(), *time = json_real(try_time(tuning, attempt, 0) / 1e6);
    const Series *times = attempt->rematch ? attempt->rematch : attempt->times;
    for (size_t i = 0; is_ok && i < times[0].count; i++)
        json_array_append_new(runtimes, json_real(times[0].items[i] / 1e6));
    if (!time)
        time = json_string(attempt->outcome == TRY_COMPILE_ERROR ? "CompilationFailedConfig"
                                                                 : "RuntimeFailedConfig");
    return json_pack("{so s{so} ss si s[{ss so ss}] s[s]}", "configuration",
                     configuration_to_json(&tuning->parameters, &attempt->configuration), "times",
                     "runtimes", runtimes, "invalidity", try_outcome_in_t4(attempt->outcome),
                     "correctness", is_ok, "measurements", "name", "time", "value", time, "unit",
                     "ms", "objectives", "time");
}

json_t *tuning_to_t4(const Tuning *tuning) {
    json_t *results = json_array(), *metadata = json_pack("{ss ss}", "timeunit", "milliseconds",
                                                          "tuner", SONDE_VERSION_LINE);
    put_string(metadata, "kernel_name", string_in(tuning->start, "kernel"));
    put_string(metadata, "device_name", string_in(tuning->start, "gpu"));
    for (const Try *attempt = tuning->tries; attempt < tuning->tries + tuning->try_count; attempt++)
        if (attempt->is_searched)
            json_array_append_new(results, t4_result_of(tuning, attempt));
    return json_pack("{ss so so}", "schema_version", "1.0.0", "metadata", metadata, "results",
                     results);
}

json_t *tuning_launch_with(const Tuning *tuning, const Configuration *configuration) {
    json_t *launch = json_deep_copy(member(tuning->start, "launch"));
    if (!launch)
        return NULL;
    json_object_del(launch, "module");
    LaunchSettings given = {.new_kernel.defines = string_list_from_json(member(launch, "define"))};
    StringList defines = configuration_defines(&tuning->parameters, configuration);
    LaunchSettings tuned = launch_settings_defining(&given, &defines);
    json_object_set_new(launch, "define", string_list_to_json(&tuned.new_kernel.defines));
    launch_settings_free(&tuned);
    launch_settings_free(&given);
    string_list_free(&defines);
    return launch;
}
