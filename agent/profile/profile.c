/* Writes a finished profile as JSON, and saves the files that do not need a document's layout. */
#include "agent/profile/profile.h"

#include <math.h>

#include "agent/check/evaluation_json.h"
#include "agent/profile/further_advice.h"
#include "runtime/base/memory.h"

enum { PROFILE_FORMAT = 1 };

bool profile_has_counters(const Profile *profile) { return profile->capture.launch_count > 0; }

bool profile_has_counters_of(const Profile *profile, const char *kernel) {
    for (size_t i = 0; i < profile->kernels.group_count; i++)
        if (strings_equal(profile->kernels.groups[i].name, kernel))
            return true;
    return false;
}

double profile_total_ns(const Profile *profile) {
    double all_ns = 0;
    for (size_t i = 0; i < profile->capture.kernel_count; i++)
        all_ns += profile->capture.kernels[i].total_ns;
    return all_ns;
}

Diagnosis profile_diagnose(const Profile *profile, const KernelLaunch *launch) {
    Diagnosis diagnosis = kernel_groups_diagnose(&profile->kernels, launch);
    if (profile_has_counters(profile))
        return diagnosis;
    diagnosis.roofline = profile->evaluation.timing.roofline;
    diagnosis.floor = floor_of_roofline(&diagnosis.roofline, diagnosis.duration_ns);
    free(diagnosis.reasoning);
    diagnosis.reasoning = timing_summary(&profile->evaluation.timing);
    if (!diagnosis.finding_count) {
        free(diagnosis.summary);
        diagnosis.summary = copy_string("Without counters, the bottleneck cannot be named.");
    }
    return diagnosis;
}

static void put_evaluation(json_t *json, const Profile *profile) {
    const Evaluation *evaluation = &profile->evaluation;
    json_object_set_new(json, "cold_caches", json_boolean(evaluation->cold_caches));
    json_object_set_new(json, "timing", timing_to_json(&evaluation->timing));
    json_object_set_new(json, "warnings", remarks_to_json(&evaluation->check.warnings));
    if (!evaluation->is_checked)
        return;
    json_t *against = verdict_to_json(evaluation);
    /* Format 1 of a profile has the ratio of the times even for a wrong kernel. */
    put_number(against, "speedup", evaluation->speedup);
    json_object_set_new(against, "timing",
                        evaluation->has_reference ? timing_to_json(&evaluation->reference_timing)
                                                  : json_null());
    json_object_set_new(against, "diff",
                        profile->has_diff ? diff_to_json(&profile->diff) : json_null());
    json_object_set_new(json, "against", against);
}

static void put_program(json_t *json, const Profile *profile) {
    const Capture *capture = &profile->capture;
    put_string(json, "command", profile->subject);
    put_string(json, "timed_by", capture->timer ? LAUNCH_TIMER_NAMES[capture->timer] : NULL);
    put_number(json, "idle_pct", capture->has_idle_pct ? round(capture->idle_pct) : (double)NAN);
    json_object_set_new(json, "further_advice", further_advice_to_json(profile));
}

json_t *profile_to_json(const Profile *profile) {
    json_t *launches = json_array();
    for (size_t i = 0; i < profile->kernels.launch_count; i++) {
        Diagnosis diagnosis = profile_diagnose(profile, profile->kernels.launches[i]);
        json_array_append_new(launches, diagnosis_to_json(&diagnosis));
        diagnosis_free(&diagnosis);
    }
    json_t *json = json_pack("{si so}", "format", PROFILE_FORMAT, "launches", launches);
    if (profile->kind == PROFILE_OF_PROGRAM)
        put_program(json, profile);
    else
        put_evaluation(json, profile);
    const Capture *capture = &profile->capture;
    json_object_set_new(json, "counters", json_boolean(profile_has_counters(profile)));
    if (profile_has_counters(profile))
        put_string(json, "counters_from", profile->is_from_cupti ? "cupti" : "ncu");
    put_string(json, "problem", capture->problem ? CAPTURE_PROBLEM_NAMES[capture->problem] : NULL);
    put_string(json, "message", capture->message.data);
    json_object_set_new(json, "kernels", capture_kernels_to_json(capture));
    json_object_set_new(json, "ncu_commands", string_list_to_json(&capture->commands));
    put_string(json, "directory", profile->dir.path);
    return json;
}

/* Each file is tried even if another has failed. */
bool profile_save(const Profile *profile, Error *error) {
    const Capture *capture = &profile->capture;
    json_t *json = profile_to_json(profile);
    run_dir_write_json(&profile->dir, "profile.json", json, error);
    json_decref(json);

    Text commands = {0};
    for (size_t i = 0; i < capture->commands.count; i++)
        text_add(&commands, "%s\n", capture->commands.items[i]);
    if (commands.length)
        run_dir_write(&profile->dir, "commands.txt", commands.data, error);
    text_free(&commands);

    /* The reference's launches come first, and are left out, so that diagnosing report.csv gives
     * the same launches as this profile. */
    Text raw_pages = {0};
    for (size_t i = profile->reference_launches; i < capture->launch_count; i++)
        text_add(&raw_pages, "%s", text_string(&capture->launches[i].pages[PAGE_RAW]));
    if (raw_pages.length)
        run_dir_write(&profile->dir, "report.csv", raw_pages.data, error);
    text_free(&raw_pages);
    return !error_is_set(error);
}

void profile_free(Profile *profile) {
    free(profile->subject);
    run_dir_close(&profile->dir);
    capture_free(&profile->capture);
    diff_free(&profile->diff);
    kernel_groups_free(&profile->kernels);
    kernel_groups_free(&profile->reference_kernels);
    evaluation_free(&profile->evaluation);
    text_free(&profile->source);
    text_free(&profile->compiler_log);
}
