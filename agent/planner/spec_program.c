#include "agent/planner/spec_program.h"

#include "agent/diagnose/program_targets.h"
#include "agent/ledger/verdicts.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"

static json_t *metrics_wanted(const Ledger *ledger, bool *any_open) {
    json_t *metrics = json_array();
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++) {
        const char *name;
        for (size_t i = 0;
             target->counter.of_program && (name = string_at(target->counter.spellings, i)); i++)
            if (!strings_contain(metrics, name))
                json_array_append_new(metrics, json_string(name));
        *any_open = *any_open || (target->counter.of_program && ledger_is_open(ledger, target));
    }
    return metrics;
}

static void put_metrics(json_t *event, const LaunchPages *pages, json_t *metrics) {
    Wanted wanted = {json_object(), json_array_size(metrics)};
    for (size_t i = 0; i < wanted.id_count; i++)
        json_object_set_new(wanted.ids, string_at(metrics, i), json_integer((json_int_t)i));
    json_t *values = json_object(), *units = json_object();
    Report report;
    bool read = report_from_pages(pages, 1, wanted, &report, &(Error){0});
    for (size_t i = 0; read && i < report.launches->metric_count; i++) {
        Metric metric = report.launches->metrics[i];
        put_number(values, string_at(metrics, metric.id), metric.value);
        if (*report.units[metric.id].name)
            put_string(units, string_at(metrics, metric.id), report.units[metric.id].name);
    }
    json_object_set_new(event, "values", values);
    json_object_set_new(event, "units", units);
    report_free(&report);
    json_decref(wanted.ids);
}

static void put_diagnosis(json_t *event, const Ledger *ledger, const Capture *capture) {
    Ruleset ruleset;
    KernelGroups study = {0};
    Error error = {0};
    if (ruleset_load(&ruleset, &error) &&
        study_of_pages(&study, &ruleset, capture->launches, 1, &error)) {
        study_weigh(&study, capture->kernels);
        study.ceilings = ceilings_of(ledger);
        json_t *topics = json_object(), *diagnosis = study_diagnose(&study, study.groups->typical);
        for (const Target *target = ledger->targets;
             target < ledger->targets + ledger->target_count; target++)
            if (target->counter.of_program && !target->counter.spellings)
                json_object_set_new(topics, target->counter.metric,
                                    topic_answer(&study, diagnosis, target->counter.json));
        put_string(event, "kernel", study.groups->name);
        put_number(event, "share_pct", round_significant(study_share_pct(&study, study.groups), 3));
        json_object_set_new(event, "topics", topics);
        json_object_set_new(event, "diagnosis", diagnosis);
    } else {
        put_string(event, "message", error.message);
    }
    study_free(&study);
    ruleset_free(&ruleset);
}

static Capture capture_program(Loop *loop, json_t *metrics) {
    StringList command = string_list_from_json(json_object_get(loop->ledger.program, "command"));
    Capture capture = capture_empty();
    Text line = {0};
    command_quote(&command, &line);
    if (!line.length) {
        capture_fail(&capture, CAPTURE_NO_PROGRAM, "The spec's \"run\" cannot be used: %s.",
                     string_in(loop->ledger.program, "problem"));
    } else if (!loop->may_start_program) {
        capture_fail(&capture, CAPTURE_NO_PROGRAM,
                     "A recording's command is started only with --run-program. It is: %s",
                     line.data);
    } else {
        char *directory =
            worker_is_local(loop->worker)
                ? format_string("%s/program-%d", loop->dir.path, loop->ledger.resume_count + 1)
                : NULL;
        report_progress(loop->reporter, "Profiling %.300s", line.data);
        worker_profile(loop->worker, (ProfileRequest){&command, metrics, directory}, loop->deadline,
                       &capture);
        free(directory);
    }
    string_list_free(&command);
    text_free(&line);
    return capture;
}

void spec_program_profile(Loop *loop) {
    bool any_open = false;
    json_t *metrics = metrics_wanted(&loop->ledger, &any_open);
    if (any_open && loop->ledger.program && !loop_stopped(loop)) {
        Capture capture = capture_program(loop, metrics);
        json_t *event = capture_to_json(&capture);
        json_object_del(event, "launches");
        put_string(event, "event", "profile");
        if (capture.launch_count) {
            put_metrics(event, capture.launches, metrics);
            put_diagnosis(event, &loop->ledger, &capture);
        }
        loop_stopped(loop);
        loop_record(loop, event);
        capture_free(&capture);
    }
    json_decref(metrics);
}
