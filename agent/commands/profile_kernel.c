/* sonde profile KERNEL.cu, with or without --against. */
#include <math.h>
#include <string.h>

#include "agent/commands/profile.h"
#include "agent/common/terminal.h"
#include "agent/diagnose/diff.h"
#include "agent/profile/harness.h"
#include "agent/profile/measure_ceilings.h"
#include "agent/profile/timing.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* The launch file, with the command line's options over it. */
static json_t *gather_launch(const ProfileOptions *options, Error *error) {
    json_t *launch =
        options->launch.file ? setup_read_file(options->launch.file, error) : json_object();
    json_t *given = launch_options_to_json(&options->launch);
    if (options->diagnosis.kernel)
        put_string(given, "kernel", options->diagnosis.kernel);
    if (!options->launch.against && json_object_get(given, "old"))
        error_set(error, "the --old- options go with --against OLD.cu");
    if (!options->launch.against && !isnan(options->slower_pct))
        error_set(error, "--fail-if-slower goes with --against OLD.cu");
    if (!error_is_set(error))
        setup_merge(launch, given);
    json_decref(given);
    return launch;
}

static void print_complaints(const Harness *harness) {
    for (size_t i = 0; i < harness->count; i++)
        if (harness->entrants[i].build.complaints.length)
            print_plain(stderr, "%s\n", harness->entrants[i].build.complaints.data);
}

static bool keep_inputs(Profile *profile, const Harness *harness, json_t *launch) {
    Error *error = &profile->session.error;
    Text left_out = {0};
    for (size_t i = 0; i < harness->count; i++) {
        const char *own = text_string(&harness->entrants[i].build.sources.left_out);
        if (!strings_equal(own, left_out.data))
            text_add(&left_out, "%s", own);
    }
    bool ok =
        run_dir_create_bare(&profile->dir, profile->options->run_dir, error) &&
        harness_keep_sources(harness, &profile->dir, error) &&
        run_dir_write_json(&profile->dir, "launch.json", launch, error) &&
        (!left_out.length || run_dir_write(&profile->dir, "left-out.txt", left_out.data, error));
    if (ok && left_out.length)
        say(stderr, "sonde: ", "Host code was left out; %s/left-out.txt lists it.",
            profile->dir.path);
    text_free(&left_out);
    return ok;
}

static void warn_of_constants(const Sources *sources) {
    const char *path;
    json_t *text;
    json_object_foreach(sources->original, path, text) {
        if (strstr(json_string_value(text), "__constant__"))
            say(stderr, "sonde: ",
                "Nothing fills the __constant__ variables in %s: they keep their initial values, "
                "or zeros.",
                file_name(path));
    }
}

static void offer_source(Judge *judge, const Sources *sources) {
    const char *path;
    json_t *text;
    json_object_foreach(judge->source.length ? NULL : sources->original, path, text) {
        text_add(&judge->source, "// File %s\n%s\n", file_name(path), json_string_value(text));
    }
}

static void find_roofs(Profile *profile, const Harness *harness) {
    const Setup *setup = &harness->entrants[harness->count - 1].setup;
    if (profile->options->diagnosis.ceilings || (isnan(setup->bytes) && isnan(setup->flops)))
        return;
    profile_tell(profile, "Measuring the roofs.");
    Error error = {0};
    char *directory = format_string("%s/ceilings", profile->dir.path);
    if (!ceilings_measure(harness->worker, directory, &profile->session.ceilings, &error))
        say(stderr, "sonde: ", "The roofs could not be measured: %s.", error.message);
    free(directory);
}

static void put_timings(Profile *profile, const Harness *harness) {
    json_t *timings[MAX_CONTENDERS] = {0};
    for (size_t i = 0; i < harness->count; i++)
        timings[i] = timing_of(&harness->entrants[i].build, &harness->entrants[i].setup,
                               json_array_get(json_object_get(harness->found, "contenders"), i),
                               harness->claims, &profile->session.ceilings);
    json_object_set(profile->json, "cold_caches", json_object_get(harness->found, "cold_caches"));
    json_object_set(profile->json, "timing", timings[harness->count - 1]);
    if (harness->count == MAX_CONTENDERS)
        json_object_set_new(profile->json, "against",
                            weigh_change(&harness->trial,
                                         json_object_get(harness->found, "buffers"), timings[0],
                                         timings[1]));
    for (size_t i = 0; i < harness->count; i++)
        json_decref(timings[i]);
}

static void study_capture(Profile *profile, const Harness *harness) {
    DiagnoseSession *session = &profile->session;
    Capture *capture = &profile->capture;
    if (capture->problem) {
        capture_drop_launches(capture);
        text_add(&capture->message,
                 " So there are no counters, and only what timing shows is given.");
        study_of_timing(session->studies, &session->ruleset,
                        json_object_get(profile->json, "timing"), harness->claims, &session->error);
        return;
    }
    for (size_t i = 0; i < harness->count; i++)
        study_of_pages(&session->studies[i], &session->ruleset,
                       &capture->launches[harness->count - 1 - i], 1, &session->error);
    if (session->studies->group_count)
        timing_compare(json_object_get(profile->json, "timing"),
                       session->studies->groups->total_ns);
    if (harness->count == MAX_CONTENDERS && !error_is_set(&session->error))
        json_object_set_new(json_object_get(profile->json, "against"), "diff",
                            diff_studies(&session->studies[1], &session->studies[0], NAN));
}

static ExitStatus status_of(const Profile *profile) {
    json_t *change = json_object_get(profile->json, "against");
    double limit_pct = profile->options->slower_pct,
           slower_pct = 100 * (1 / number_in(change, "speedup") - 1);
    bool too_slow = !isnan(limit_pct) && !(slower_pct <= limit_pct);
    if (too_slow)
        say(stderr, "sonde: ", "The gate of %g%% fails: the new kernel is %.3g%% slower.",
            limit_pct, slower_pct);
    return too_slow || interrupted() || json_is_false(json_object_get(change, "correct"))
               ? EXIT_PROBLEM
               : EXIT_ANSWERED;
}

static ExitStatus try_kernels(Profile *profile, Harness *harness, json_t *launch) {
    DiagnoseSession *session = &profile->session;
    bool built = harness_build(harness, &session->error);
    print_complaints(harness);
    if (!built)
        return EXIT_BAD_INPUT;
    interrupts_catch();
    Outcome outcome = harness_time(harness, &session->error);
    if (outcome != OUTCOME_OK)
        return outcome == OUTCOME_REFUSED || outcome == OUTCOME_OUT_OF_MEMORY ? EXIT_BAD_INPUT
                                                                              : EXIT_PROBLEM;
    if (!keep_inputs(profile, harness, launch))
        return EXIT_BAD_INPUT;
    offer_source(&session->judge, &harness->entrants[harness->count - 1].build.sources);
    warn_of_constants(&harness->entrants[harness->count - 1].build.sources);
    find_roofs(profile, harness);
    put_timings(profile, harness);
    profile_tell(profile, "Collecting every counter.");
    harness_capture(harness, profile->dir.path, profile->options->program_timeout_s,
                    &profile->capture);
    study_capture(profile, harness);
    return status_of(profile);
}

ExitStatus profile_kernel(Profile *profile) {
    const ProfileOptions *options = profile->options;
    Error *error = &profile->session.error;
    Harness *harness = NEW(Harness);
    json_t *launch = gather_launch(options, error);
    text_add(&profile->subject, "%s", file_name(options->file));
    ExitStatus status = EXIT_BAD_INPUT;
    if (!error_is_set(error) &&
        harness_open(harness, options->file, options->launch.against, launch, error)) {
        WorkerOptions worker = {.device = (int)options->gpu.device,
                                .compile_timeout_s = options->gpu.compile_timeout_s,
                                .launch_timeout_s = options->gpu.kernel_timeout_s};
        status = harness_reach_gpu(harness, worker, error) ? try_kernels(profile, harness, launch)
                                                           : EXIT_NO_GPU;
    }
    if (status == EXIT_NO_GPU)
        error_prefix(error, "cannot profile ('sonde doctor' says what to do)");
    json_decref(launch);
    harness_close(harness);
    free(harness);
    return status;
}
