/* Each of the sanitizer's tools needs a process of its own. They run one after another, under one
 * deadline, until one finds something. A tool counts as clean only if its log says so. */
#include "runtime/server/run_under_sanitizer.h"

#include <string.h>

#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/base/pattern.h"
#include "runtime/base/program.h"
#include "runtime/base/toolkit.h"
#include "runtime/program/memory_file.h"
#include "runtime/worker/benchmark_client.h"

enum { MAX_LOG_BYTES = 16 << 20, QUOTED_LINES = 3 };

typedef struct {
    const char *name;
    SanitizerFinding finding;
    const char *report; /* matches a log in which the tool reports a fault of the kernel's */
} Tool;

static const Tool TOOLS[] = {
    {"memcheck", SANITIZER_BAD_ACCESS, "(?m)^=+ Invalid "},
    {"racecheck", SANITIZER_RACE, "(?im)^=+ .*(race reported|hazard detected)"},
    {"synccheck", SANITIZER_RACE, "(?m)^=+ Barrier error"},
    {"initcheck", SANITIZER_UNINITIALISED, "(?m)^=+ Uninitialized "},
};
static const char CLEAN[] = "ERROR SUMMARY: 0 errors|RACECHECK SUMMARY: 0 hazards";

typedef struct {
    char *program;
    BenchmarkJob job;
    int device;
    double timeout_s, deadline;
    Text message;
} Sanitizer;

static char *find_sanitizer(void) {
    const char *chosen = getenv("SONDE_SANITIZER");
    if (chosen && *chosen)
        return program_find(chosen);
    char *found = program_find("compute-sanitizer");
    StringList toolkits = toolkit_folders();
    for (size_t i = 0; !found && i < toolkits.count; i++) {
        char *path = format_string("%s/bin/compute-sanitizer", toolkits.items[i]);
        found = program_find(path);
        free(path);
    }
    string_list_free(&toolkits);
    return found;
}

static bool log_matches(const Text *log, const char *source) {
    Pattern *pattern = pattern_compile(source, &(Error){0});
    bool matches = pattern && pattern_finds(pattern, text_string(log));
    pattern_free(pattern);
    return matches;
}

/* Adds the first lines after the log's title, without the row of "=" that starts each. */
static void quote_log(const Text *log, Text *message) {
    size_t quoted = 0;
    for (const char *line = text_string(log); *line && quoted < QUOTED_LINES;) {
        const char *words = line + strspn(line, "= ");
        int length = (int)strcspn(words, "\n");
        if (length && !starts_with(words, "COMPUTE-SANITIZER")) {
            text_add(message, " %.*s", length < 300 ? length : 300, words);
            quoted++;
        }
        line = words + length + (words[length] == '\n');
    }
}

/* Looking for races in cuBLAS's own kernels can take minutes, and says nothing about the user's.
 * The copy shares all but its last contender's list of steps, which the caller frees. */
static BenchmarkJob job_for(const BenchmarkJob *whole, const Tool *tool) {
    BenchmarkJob job = *whole;
    const Contender *all = &whole->contenders[whole->contender_count - 1];
    Contender *kept = &job.contenders[job.contender_count - 1];
    kept->steps = allocate(all->step_count, sizeof *kept->steps);
    kept->step_count = 0;
    for (size_t i = 0; i < all->step_count; i++)
        if (!all->steps[i].is_gemm || tool->finding != SANITIZER_RACE)
            kept->steps[kept->step_count++] = all->steps[i];
    return job;
}

static void run_worker(const Sanitizer *sanitizer, const Tool *tool, const BenchmarkJob *job,
                       const char *log_path, BenchmarkReply *reply) {
    StringList words = {0};
    /* The worker asks the driver for things that may be refused, which is no fault of the kernel's.
     */
    STRING_LIST_ADD(&words, sanitizer->program, "--tool", tool->name, "--log-file", log_path,
                    "--report-api-errors", "no", "--show-backtrace", "no", "--print-limit", "4");
    worker_command_add(&words);
    Worker *worker = worker_create((WorkerOptions){.device = sanitizer->device,
                                                   .compile_timeout_s = INFINITY,
                                                   .launch_timeout_s = INFINITY,
                                                   .command = &words});
    worker_benchmark(worker, job, sanitizer->deadline, reply);
    worker_finish(worker, sanitizer->deadline);
    worker_free(worker);
    string_list_free(&words);
}

static SanitizerFinding run_tool(Sanitizer *sanitizer, const Tool *tool, const BenchmarkJob *job) {
    MemoryFile file;
    Error error = {0};
    if (!memory_file_create(&file, &error)) {
        text_add(&sanitizer->message, "%s", error.message);
        return SANITIZER_COULD_NOT_RUN;
    }
    BenchmarkReply reply;
    Text log = {0};
    run_worker(sanitizer, tool, job, file.path, &reply);
    file_read(file.path, MAX_LOG_BYTES, &log, &error);
    memory_file_close(&file);
    SanitizerFinding finding = SANITIZER_COULD_NOT_RUN;
    if (log_matches(&log, tool->report))
        finding = tool->finding;
    else if (reply.outcome == OUTCOME_OK && log_matches(&log, CLEAN))
        finding = SANITIZER_CLEAN;
    if (finding == SANITIZER_COULD_NOT_RUN && now_seconds() >= sanitizer->deadline) {
        text_add(&sanitizer->message, "%s had not finished after %g s", tool->name,
                 sanitizer->timeout_s);
    } else if (finding != SANITIZER_CLEAN) {
        text_add(&sanitizer->message, "%s says:", tool->name);
        quote_log(&log, &sanitizer->message);
        if (finding == SANITIZER_COULD_NOT_RUN && reply.message)
            text_add(&sanitizer->message, " (%s)", reply.message);
    }
    benchmark_reply_free(&reply);
    text_free(&log);
    return finding;
}

json_t *sanitize_kernel(Fields request, int device) {
    Sanitizer sanitizer = {.program = find_sanitizer(),
                           .device = device,
                           .timeout_s = field_number(request, "timeout_s")};
    sanitizer.deadline = now_seconds() + sanitizer.timeout_s;
    json_t *reply = NULL;
    if (benchmark_job_from_json(field_object(request, "trial"), &sanitizer.job, request.error)) {
        sanitizer.job.purpose = PURPOSE_SANITIZE;
        SanitizerFinding finding = sanitizer.program ? SANITIZER_CLEAN : SANITIZER_COULD_NOT_RUN;
        if (!sanitizer.program)
            text_add(&sanitizer.message,
                     "it was not found; put it on PATH, or name it in SONDE_SANITIZER");
        for (size_t i = 0; finding == SANITIZER_CLEAN && i < COUNT_OF(TOOLS); i++) {
            BenchmarkJob job = job_for(&sanitizer.job, &TOOLS[i]);
            const Contender *checked = &job.contenders[job.contender_count - 1];
            if (checked->step_count)
                finding = run_tool(&sanitizer, &TOOLS[i], &job);
            free(checked->steps);
        }
        reply = json_pack("{ss so}", "finding", SANITIZER_FINDING_NAMES[finding], "message",
                          make_string(text_string(&sanitizer.message)));
    }
    benchmark_job_free(&sanitizer.job);
    text_free(&sanitizer.message);
    free(sanitizer.program);
    return reply;
}
