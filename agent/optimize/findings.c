/* Only the version's own launches are counted, and not the original's beside them. */
#include "agent/optimize/findings.h"

#include <math.h>

#include "agent/check/quick_counters.h"
#include "agent/diagnose/phrases.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/worker/capture_client.h"

enum { MOST_FINDINGS = 3, MOST_KERNELS = 3 };
static const double NCU_TIMEOUT_S = 300;

static json_t *finding_to_json(const Finding *finding) {
    json_t *lines = json_array();
    for (size_t i = 0; i < finding->lines.count; i++) {
        const SourceLine *line = finding->lines.items[i].source;
        char *location = source_location(line);
        char *shown = format_string("%s: %.200s", location, line->text);
        json_array_append_new(lines, make_string(shown));
        free(shown);
        free(location);
    }
    return json_pack("{ss sb so so ss* so}", "id", finding->rule->id, "is_limit",
                     finding->rule->kind == FINDING_LIMIT, "est_speedup_pct",
                     make_number(finding->saving_pct), "cause", make_string(finding->cause), "fix",
                     finding->fix_count ? finding->fixes[0].text : NULL, "lines", lines);
}

static json_t *kernel_to_json(const KernelGroups *kernels, const KernelGroup *group) {
    Diagnosis diagnosis = kernel_groups_diagnose(kernels, group->typical);
    json_t *findings = json_array();
    for (size_t i = 0; i < diagnosis.finding_count && i < MOST_FINDINGS; i++)
        json_array_append_new(findings, finding_to_json(&diagnosis.findings[i]));
    Text figures = {0};
    facts_add_sentences(&diagnosis.facts, &kernels->ruleset->remarks, &figures);
    char *name = short_kernel_name(group->name);
    json_t *json = json_pack("{so so so so}", "kernel", make_string(name), "share_pct",
                             make_number(round(kernel_groups_share_pct(kernels, group))), "figures",
                             make_string(text_string(&figures)), "findings", findings);
    free(name);
    text_free(&figures);
    diagnosis_free(&diagnosis);
    return json;
}

static bool put_findings(const Capture *capture, json_t *event) {
    KernelGroups kernels;
    bool ok =
        kernel_groups_of_pages(&kernels, capture->launches, capture->launch_count, &(Error){0});
    if (ok) {
        json_t *list = json_array();
        /* A step that calls cuBLAS is counted as an empty kernel, which has nothing to tell. */
        for (size_t i = 0; i < kernels.group_count && json_array_size(list) < MOST_KERNELS; i++)
            if (!starts_with(kernels.groups[i].name, GEMM_KERNEL))
                json_array_append_new(list, kernel_to_json(&kernels, &kernels.groups[i]));
        json_object_set_new(event, "findings", list);
        double flops = 0;
        for (size_t i = 0; i < kernels.launch_count; i++) {
            Facts facts = facts_of(kernels.ruleset, &kernels.report, kernels.launches[i], NAN);
            flops += fact(&facts, "fp32_ops");
            facts_free(&facts);
        }
        put_number(event, "counted_flops", round(flops));
    }
    kernel_groups_free(&kernels);
    return ok;
}

bool diagnose_with_cupti(const Referee *referee, const Version *version, json_t *event) {
    Capture capture = {0};
    bool ok =
        capture_quick_counters(referee->worker, &version->variant->problem,
                               version->evaluation.timed_inputs, COUNT_NEW_KERNEL, &capture) &&
        put_findings(&capture, event);
    capture_free(&capture);
    return ok;
}

bool diagnose_with_ncu(const Referee *referee, const Version *version, const char *directory,
                       json_t *event) {
    if (!json_is_true(member(worker_description(referee->worker), "ncu")))
        return false;
    Error error = {0};
    BenchmarkJob job;
    Capture capture = {0};
    bool ok = problem_job(&version->variant->problem, NULL, &job, &error) &&
              directory_create(directory, &error);
    job.inputs = version->evaluation.timed_inputs;
    benchmark_job_drop_reference(&job);
    CaptureOptions options = {.directory = directory, .timeout_s = NCU_TIMEOUT_S};
    ok = ok && worker_capture_kernels(referee->worker, &job, options, &capture, &error) &&
         !capture.problem && put_findings(&capture, event);
    capture_free(&capture);
    benchmark_job_free(&job);
    return ok;
}
