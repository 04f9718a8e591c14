/* The worker profiles the program's costliest kernel with ncu. The event keeps the values of the
 * metrics that the targets name, the diagnosis, and the answer to each topic, but not ncu's pages.
 * So a replay needs neither ncu nor the rules. */
#include "agent/planner/spec_program.h"

#include "agent/common/stats.h"
#include "agent/diagnose/kernel_groups.h"
#include "agent/diagnose/program_targets.h"
#include "agent/ledger/verdicts.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/shell_words.h"
#include "runtime/worker/capture_client.h"

static bool has_open_program_target(const Ledger *ledger) {
    for (size_t i = 0; i < ledger->target_count; i++)
        if (ledger->targets[i].counter.of_program && ledger_is_open(ledger, &ledger->targets[i]))
            return true;
    return false;
}

/* A metric has different names on different architectures, so every spelling is asked for. */
static StringList metrics_wanted(const Ledger *ledger) {
    StringList metrics = {0};
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Counter *counter = &ledger->targets[i].counter;
        for (size_t j = 0; counter->of_program && string_at(counter->spellings, j); j++)
            if (!string_list_has(&metrics, string_at(counter->spellings, j)))
                string_list_add(&metrics, string_at(counter->spellings, j));
    }
    return metrics;
}

static bool put_metrics(json_t *event, const LaunchPages *pages, const StringList *metrics,
                        Error *error) {
    WantedMetrics wanted = {.id_count = metrics->count};
    for (size_t i = 0; i < metrics->count; i++)
        wanted_metrics_add(&wanted, metrics->items[i], i);
    json_t *values = json_object(), *units = json_object();
    Report report;
    bool ok = report_from_pages(pages, 1, &wanted, &report, error);
    for (size_t i = 0; ok && metrics->count && i < report.launches->metric_count; i++) {
        Metric metric = report.launches->metrics[i];
        const char *name = metrics->items[metric.id], *unit = report.metric_types[metric.id].unit;
        put_number(values, name, metric.value);
        if (*unit)
            put_string(units, name, unit);
    }
    json_object_set_new(event, "values", values);
    json_object_set_new(event, "units", units);
    report_free(&report);
    name_index_free(&wanted.ids);
    return ok;
}

static json_t *topics_to_json(const Ledger *ledger, const Diagnosis *diagnosis) {
    json_t *topics = json_object();
    for (size_t i = 0; i < ledger->target_count; i++) {
        const Counter *counter = &ledger->targets[i].counter;
        if (!counter->of_program || counter->spellings)
            continue;
        Topic topic = topic_from_json(counter->json);
        TopicAnswer answer = topic_answer(&topic, diagnosis);
        json_object_set_new(topics, counter->metric, topic_answer_to_json(&answer));
        topic_answer_free(&answer);
        topic_free(&topic);
    }
    return topics;
}

static bool put_diagnosis(json_t *event, const Ledger *ledger, const Capture *capture,
                          Error *error) {
    KernelGroups kernels;
    bool ok = kernel_groups_of_capture(&kernels, capture, error);
    if (ok) {
        const KernelGroup *costliest = &kernels.groups[0];
        kernels.ceilings = ceilings_of(ledger);
        Diagnosis diagnosis = kernel_groups_diagnose(&kernels, costliest->typical);
        put_string(event, "kernel", costliest->name);
        put_number(event, "share_pct",
                   round_significant(kernel_groups_share_pct(&kernels, costliest), 3));
        json_object_set_new(event, "topics", topics_to_json(ledger, &diagnosis));
        json_object_set_new(event, "diagnosis", diagnosis_to_json(&diagnosis));
        diagnosis_free(&diagnosis);
    }
    kernel_groups_free(&kernels);
    return ok;
}

static Capture capture_program(Loop *loop, const StringList *metrics) {
    const StringList *command = &loop->ledger.program.command;
    Capture capture = {0};
    Text line = {0};
    command_quote(command, &line);
    if (!line.length) {
        capture_fail(&capture, CAPTURE_NO_PROGRAM, "The spec's \"run\" cannot be used: %s.",
                     loop->ledger.program.problem);
    } else if (!loop->may_start_program) {
        capture_fail(&capture, CAPTURE_NO_PROGRAM,
                     "A command that comes from a recording is started only with --run-program. "
                     "The command is: %s",
                     line.data);
    } else {
        /* A remote worker cannot write into the run directory, so ncu's files are not kept. */
        char *directory = NULL;
        if (!worker_is_remote(loop->worker))
            directory =
                format_string("%s/program-%d", loop->dir.path, loop->ledger.resume_count + 1);
        report_progress(loop->reporter, "Profiling %.300s", line.data);
        worker_profile(loop->worker, (ProfileRequest){command, metrics, directory}, loop->deadline,
                       &capture);
        free(directory);
    }
    text_free(&line);
    return capture;
}

void spec_program_profile(Loop *loop) {
    const Ledger *ledger = &loop->ledger;
    if (!has_open_program_target(ledger) || !ledger->program.is_named || loop_stopped(loop))
        return;
    StringList metrics = metrics_wanted(ledger);
    Capture capture = capture_program(loop, &metrics);
    json_t *findings = json_object();
    Error error = {0};
    if (capture.launch_count && !(put_metrics(findings, capture.launches, &metrics, &error) &&
                                  put_diagnosis(findings, ledger, &capture, &error)))
        text_join(&capture.message, "\n", "ncu's results could not be read: %s", error.message);
    json_t *event = capture_status_to_json(&capture);
    put_string(event, "event", "profile");
    json_object_update_new(event, findings);
    loop_stopped(loop); /* This notes an interrupt or a deadline that came during the profile. */
    loop_record(loop, event);
    capture_free(&capture);
    string_list_free(&metrics);
}
