#include "runtime/gpu/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/gpu/benchmark.h"
#include "runtime/gpu/execute.h"
#include "runtime/gpu/run_under_ncu.h"
#include "runtime/ncu/collect.h"

enum { PRINTED_BYTES = 1024, PIPE_BYTES = 1 << 20 };

typedef struct {
    Progress progress;
    int replies; /* the real standard output; descriptor 1 now catches what kernels print */
    Device device;
    int index;
    bool ready;
} Server;

static void reply(const Server *server, json_t *message) {
    char *line = dump_line(message);
    file_write_all(server->replies, line, strlen(line)); /* if nobody listens, input ends too */
    free(line);
    json_decref(message);
}

static bool divert_standard_output(Server *server, Error *error) {
    server->replies = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    int catcher = memfd_create("printed", 0);
    bool ok = (server->replies >= 0 && catcher >= 0 && dup2(catcher, STDOUT_FILENO) >= 0) ||
              FAIL(error, "cannot set up the standard streams: %s", strerror(errno));
    if (catcher >= 0)
        close(catcher);
    /* Room for a whole job's replies, so that a slow link cannot put pauses between its launches.
     */
    fcntl(server->replies, F_SETPIPE_SZ, PIPE_BYTES);
    return ok;
}

static char *take_printed(void) {
    char start[PRINTED_BYTES];
    fflush(stdout);
    ssize_t count = pread(STDOUT_FILENO, start, sizeof start, 0);
    if (count <= 0 || ftruncate(STDOUT_FILENO, 0) != 0)
        return NULL;
    lseek(STDOUT_FILENO, 0, SEEK_SET);
    Text printed = {0};
    text_add_utf8(&printed, start, (size_t)count);
    return text_take(&printed);
}

/* Describes NVRTC even where there is no driver, so that `doctor` can name all that is missing. */
static void put_compiler(json_t *message, const Device *device) {
    Error error = {0};
    Compiler *own = device->compiler ? NULL : compiler_open(device->driver.version, &error);
    const Compiler *compiler = own ? own : device->compiler;
    if (compiler)
        put_string(message, "nvrtc", compiler_version(compiler));
    else
        put_string(message, "nvrtc_error", error.message);
    compiler_close(own);
}

static void put_machine(json_t *message, const Device *device, int index) {
    char host[256] = "", *ncu = ncu_find();
    if (gethostname(host, sizeof host - 1) == 0)
        put_string(message, "host", host);
    json_object_update_new(message, json_pack("{si si sO* sb}", "index", index, "devices",
                                              device->driver.device_count, "health", device->health,
                                              "ncu", ncu != NULL));
    free(ncu);
}

static json_t *describe(const Device *device, int index, const Error *error) {
    static const char *const parts[] = {
        [MISSING_DRIVER] = "driver", [MISSING_GPU] = "gpu", [MISSING_NVRTC] = "nvrtc"};
    json_t *message = json_pack("{si si sO* sO* sb}", "protocol", WORKER_PROTOCOL, "driver_version",
                                device->driver.version, "claims", device->claims, "nvml",
                                device->nvml_claims, "mps", device->under_mps);
    put_compiler(message, device);
    put_machine(message, device, index);
    if (device->missing) {
        put_string(message, "missing", parts[device->missing]);
        put_string(message, "error", error->message);
    } else {
        put_number(message, "architecture", device->target.architecture);
        put_string(message, "code", device->target.form == CODE_CUBIN ? "cubin" : "ptx");
    }
    return message;
}

static void serve_open(Server *server, Fields request) {
    int64_t protocol = field_integer(request, "protocol", 0, INT32_MAX);
    int index = (int)field_integer_or(request, "device", 0, INT32_MAX, 0);
    json_t *units = field_array(request, "units", SIZE_MAX);
    if (protocol != WORKER_PROTOCOL)
        error_set(request.error, "this worker speaks protocol %d, not %lld", WORKER_PROTOCOL,
                  (long long)protocol);
    if (server->ready)
        error_set(request.error, "a GPU is open already");
    if (error_is_set(request.error))
        return;
    Error problem = {0};
    device_close(&server->device);
    server->index = index;
    CompileUnits upcoming = compile_units_from_json(units);
    server->ready = device_open(&server->device, index, &upcoming, &problem);
    compile_units_free(&upcoming);
    if (server->device.under_mps)
        outlast_parent(); /* dying in mid-kernel could harm the other clients */
    else if (server->ready)
        leave_when_unheard(server->replies);
    reply(server, describe(&server->device, index, &problem));
}

static void serve_prepare(Server *server, Fields request) {
    CompileUnits units = compile_units_from_json(field_array(request, "units", SIZE_MAX));
    device_prepare(&server->device, &units);
    compile_units_free(&units);
}

static bool is_abandoned(const Server *server) {
    return poll(&(struct pollfd){.fd = server->replies}, 1, 0) > 0;
}

static void reply_with_outcome(const Server *server, json_t *message, JobResult *result) {
    result->printed = take_printed();
    job_result_put(message, result);
    reply(server, message);
    job_result_free(result);
}

/* Replies come a line at a time, so that the agent can put a deadline on each stage. */
static void serve_run(Server *server, Fields request) {
    Job job;
    if (!job_from_json(field_object(request, "job"), &job, request.error)) {
        job_free(&job);
        return;
    }
    Device *device = &server->device;
    double began = now_seconds();
    const Code *code = compile_pool_get(device->pool, job.unit, device->target);
    JobResult result = {0};
    Execution execution = {.device = device, .job = &job, .result = &result};
    double compiled = now_seconds(), busy = 0;
    bool ok = execution_begin(&execution, code);
    reply(server, json_pack("{sf}", "compile_s", compiled - began));
    for (unsigned round = 0; ok && round < job.repeats && !is_abandoned(server); round++) {
        Run run = {0};
        double launched = now_seconds();
        ok = execution_run(&execution, round, &run);
        busy += now_seconds() - launched;
        if (ok)
            reply(server, json_pack("{so}", "run", run_to_json(&run)));
        run_free(&run);
    }
    execution_end(&execution);
    job_free(&job);
    reply_with_outcome(server, json_pack("{sf}", "gpu_s", busy), &result);
}

static bool tell_progress(Progress *self, json_t *message) {
    const Server *server = (const Server *)self;
    reply(server, message);
    return !is_abandoned(server);
}

static void serve_trial(Server *server, Fields request) {
    KernelTrial *trial = NEW(KernelTrial);
    JobResult result = {0};
    if (trial_from_json(field_object(request, "trial"), trial, request.error))
        reply_with_outcome(
            server, benchmark_run(&server->device, trial, &server->progress, &result), &result);
    trial_free_units(trial);
    free(trial);
}

static const Code *compile_unit(Server *server, Fields request, CodeForm form) {
    CompileUnit *unit = compile_unit_from_json(field_object(request, "unit"), request.error);
    CodeTarget target = {server->device.target.architecture, form};
    const Code *code = unit ? compile_pool_get(server->device.pool, unit, target) : NULL;
    compile_unit_free(unit);
    return code;
}

static void serve_ptx(Server *server, Fields request) {
    const Code *code = compile_unit(server, request, CODE_PTX);
    if (code)
        reply(server, json_pack("{so}", code->image ? "ptx" : "error",
                                make_string(code->image ? code->image : code->log)));
}

static void serve_compile(Server *server, Fields request) {
    const Code *code = compile_unit(server, request, server->device.target.form);
    if (code)
        reply(server,
              json_pack("{so sO*}", "log", make_string(code->log), "symbols", code->symbols));
}

/* It needs no open GPU, and is better without: the program then has the whole card. */
static void serve_profile(Server *server, Fields request) {
    StringList command = string_list_from_json(field_strings(request, "command", SIZE_MAX));
    Collection collection = {.command = &command,
                             .top = 1,
                             .max_launches = DEFAULT_MAX_LAUNCHES,
                             .timeout_s = field_number(request, "timeout_s"),
                             .metrics = field_metrics(request)};
    if (!command.count)
        error_set(request.error, "\"command\" is missing");
    const char *kept = field_string_or(request, "directory", NULL);
    char *scratch =
        kept || error_is_set(request.error) ? NULL : directory_for_scratch(request.error);
    collection.directory = kept ? kept : scratch;
    if (!error_is_set(request.error) && directory_create(collection.directory, request.error)) {
        Capture capture = capture_empty();
        if (!server->ready)
            leave_when_unheard(server->replies);
        if (collect_can_start(collection.command, &capture))
            collect(&collection, &capture);
        json_t *message = json_pack("{si}", "protocol", WORKER_PROTOCOL);
        json_object_update_new(message, capture_to_json(&capture));
        reply(server, message);
        capture_free(&capture);
    }
    if (scratch)
        directory_remove(scratch);
    free(scratch);
    string_list_free(&command);
}

static void serve_count(Server *server, Fields request) {
    device_release(&server->device); /* the worker under ncu needs that memory */
    json_t *message = count_serve(request, server->index);
    if (message)
        reply(server, message);
}

static void serve_line(Server *server, const char *line, size_t length) {
    static const char *const names[] = {"open",    "prepare", "run",     "ptx", "count",
                                        "compile", "trial",   "profile", NULL};
    static void (*const handlers[])(Server *, Fields) = {serve_open,  serve_prepare, serve_run,
                                                         serve_ptx,   serve_count,   serve_compile,
                                                         serve_trial, serve_profile};
    Error error = {0};
    json_t *json = parse_json("request", line, length, &error);
    if (!json && isatty(STDIN_FILENO))
        error_prefix(&error, "the worker reads from a terminal, which cuts long lines; start it "
                             "without one, as by ssh -T");
    Fields request = fields_of(json, NULL, &error);
    int kind = field_choice(request, "request", names, -1);
    if (handlers[kind] != serve_open && handlers[kind] != serve_profile && !server->ready)
        error_set(&error, "no GPU is open");
    if (!error_is_set(&error))
        handlers[kind](server, request);
    if (error_is_set(&error))
        reply(server, json_pack("{so}", "error", make_string(error.message)));
    json_decref(json);
}

bool worker_serve(Error *error) {
    Server server = {.progress = {tell_progress}};
    if (!divert_standard_output(&server, error))
        return false;
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;)
        serve_line(&server, line, (size_t)length);
    free(line);
    device_close(&server.device);
    return true;
}
