/* CUPTI times the launches where it can. If it is missing or records nothing, ncu does. */
#include "runtime/program/survey.h"

#include <math.h>
#include <string.h>

#include "runtime/program/activity_trace.h"

static const char *nvtx_range(const CollectOptions *options) {
    return strings_equal(options->choice.range, PROFILER_RANGE) ? NULL : options->choice.range;
}

/* Returns false if ncu should time the launches instead. */
static bool time_with_cupti(Runner *runner, LaunchList *list) {
    Capture *capture = runner->capture;
    const char *range = nvtx_range(runner->options);
    ActivityTrace trace;
    if (!runner->options->may_trace || !activity_trace_begin(&trace, range))
        return false;
    runner_run(runner, &trace.words, "survey");
    *list = activity_trace_read(&trace, range);
    activity_trace_free(&trace);
    if (!list->launch_count && !runner->halted) {
        /* The program may have failed because of CUPTI. If not, it will fail under ncu too. */
        launch_list_free(list);
        if (capture->problem != CAPTURE_HUNG) {
            capture->problem = CAPTURE_FINE;
            text_free(&capture->message);
        }
        return false;
    }
    capture->timer = TIMED_BY_CUPTI;
    if (list->calls_profiler)
        STRING_LIST_ADD(&runner->launch_filter, "--disable-profiler-start-stop");
    return true;
}

/* ncu's filter names a range that is pushed and popped by "NAME/", and any other by "NAME". */
static void filter_by_range(Runner *runner) {
    const char *range = nvtx_range(runner->options);
    StringList *words = &runner->launch_filter;
    if (range) {
        Text name = {0};
        for (const char *at = range; *at; at++)
            text_add(&name, strchr("@,[]/*+\\", *at) ? "\\%c" : "%c", *at);
        STRING_LIST_ADD(words, "--nvtx");
        string_list_add_format(words, "--nvtx-include=%s/", text_string(&name));
        string_list_add_format(words, "--nvtx-include=%s", text_string(&name));
        text_free(&name);
    } else if (runner->options->choice.range) {
        STRING_LIST_ADD(words, "--profile-from-start", "off");
    }
}

/* With only one metric, ncu need not replay any kernel. It also leaves the caches alone, so that
 * the times are close to those of a normal run. */
static void time_with_ncu(Runner *runner, LaunchList *list) {
    const CollectOptions *options = runner->options;
    Invocation invocation;
    if (invocation_begin(&invocation, options->directory, "survey", runner->capture)) {
        size_t most = options->choice.skip + options->max_launches;
        runner->capture->timer = TIMED_BY_NCU;
        filter_by_range(runner);
        STRING_LIST_ADD(&invocation.words, "--cache-control", "none", "--metrics", DURATION_METRIC);
        invocation_add_count(&invocation, "--launch-count", most);
        Text log = runner_run_ncu(runner, &invocation, "survey");
        text_free(&log);
        Error error = {0};
        if (!runner->halted && invocation_has_report(&invocation) &&
            !launch_list_import(invocation.ncu, invocation.report, list, &error))
            capture_fail(runner->capture, CAPTURE_NCU_FAILED, "%s: %s.", invocation.report,
                         error.message);
        list->is_cut_short = list->launch_count >= most;
        for (size_t i = 0; i < list->launch_count; i++)
            list->launches[i].is_in_range = options->choice.range != NULL;
    }
    invocation_free(&invocation);
}

static void explain_no_launch(const Runner *runner, const LaunchList *list) {
    const CollectOptions *options = runner->options;
    LaunchChoice choice = options->choice;
    size_t in_range = 0;
    for (size_t i = 0; i < list->launch_count; i++)
        in_range += !choice.range || list->launches[i].is_in_range;
    if (in_range)
        capture_fail(runner->capture, CAPTURE_NO_KERNELS,
                     "--skip %zu leaves none of the %zu launches.", choice.skip, in_range);
    else if (choice.range)
        capture_fail(runner->capture, CAPTURE_NO_KERNELS,
                     "The program launched no kernel in the range \"%.200s\". Its output is in "
                     "%s/survey.out.",
                     choice.range, options->directory);
    else
        capture_fail(runner->capture, CAPTURE_NO_KERNELS,
                     "The program ran, but launched no CUDA kernel. Check that it finds the GPU; "
                     "its output is in %s/survey.out.",
                     options->directory);
}

LaunchList survey_program(Runner *runner) {
    Capture *capture = runner->capture;
    LaunchList list = {0};
    report_progress(runner->options->reporter, "Timing every launch.");
    if (!time_with_cupti(runner, &list))
        time_with_ncu(runner, &list);
    runner->has_timed = true;
    if (list.is_cut_short)
        text_join(&capture->message, "\n", "Only the program's first %zu launches were timed.",
                  list.launch_count);
    if (list.abrupt_ends > 0 && !capture->problem)
        text_join(&capture->message, "\n",
                  "A process ended abruptly, as by _exit or a signal, so the launches of its last "
                  "moments were not timed.");
    if (!choose_launches(&list, runner->options->choice, &capture->message))
        explain_no_launch(runner, &list);
    double idle = idle_pct(&list);
    capture->has_idle_pct = !isnan(idle);
    capture->idle_pct = capture->has_idle_pct ? idle : 0;
    return list;
}
