/* Reads one JSON request from each line of input, and calls its handler from the table REQUESTS. A
 * handler sends its own replies. If it sets the request's error, that is sent as the reply. */
#include "runtime/server/server.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"
#include "runtime/compile/compile_helper.h"
#include "runtime/gpu/benchmark.h"
#include "runtime/gpu/execute.h"
#include "runtime/program/memory_file.h"
#include "runtime/server/capture_server.h"
#include "runtime/server/compile_ahead.h"
#include "runtime/server/count_in_process.h"
#include "runtime/server/run_under_ncu.h"
#include "runtime/server/run_under_sanitizer.h"
#include "runtime/worker/kept_units.h"
#include "runtime/worker/transfer.h"

typedef struct {
    Replies replies;
    Device device;
    int device_index;
    bool is_open;        /* the GPU is ready for jobs */
    MemoryFile *uploads; /* the arrays that a remote agent has sent */
    size_t upload_count;
    json_t *kept_units; /* see kept_units.h */
    const CompileUnit *harness;
    Python python;
    Benchmark *benchmark; /* what the last "trial" left on the GPU, or NULL */
    Compiler *compiler;   /* if this process is another worker's compile helper */
} Server;

/* NVRTC is described even if there is no driver, so that 'sonde doctor' can name all that is
 * missing at once. */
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

static json_t *describe_device(const Device *device, int index, const Error *error) {
    static const char *const parts[] = {
        [MISSING_DRIVER] = "driver", [MISSING_GPU] = "gpu", [MISSING_NVRTC] = "nvrtc"};
    json_t *message = json_pack("{si si sO* sO* sb}", "protocol", WORKER_PROTOCOL, "driver_version",
                                device->driver.version, "claims", device->claims, "nvml",
                                device->nvml_claims, "mps", device->under_mps);
    put_number(message, "trial_version", BENCHMARK_VERSION);
    json_object_set_new(message, "keeps_units", json_true());
    put_compiler(message, device);
    put_machine(message, device, index);
    if (device->missing) {
        put_string(message, "missing", parts[device->missing]);
        put_string(message, "error", error->message);
    } else {
        if (device->helper_count)
            put_number(message, "helpers", (double)device->helper_count);
        put_number(message, "architecture", device->target.architecture);
        put_string(message, "code", device->target.form == CODE_CUBIN ? "cubin" : "ptx");
    }
    return message;
}

static void serve_open(Server *server, Fields request) {
    int64_t protocol = field_integer(request, "protocol", 0, INT32_MAX);
    int index = (int)field_integer_or(request, "device", 0, INT32_MAX, 0);
    int peer = (int)field_integer_or(request, "peer", 0, INT32_MAX, -1);
    json_t *units = field_array(request, "units", SIZE_MAX);
    Fields wanted = {field_object(request, "helpers"), request.error};
    HelperOptions helpers = {.timeout_s = field_number_or(wanted, "timeout_s", 0),
                             .most = (size_t)field_integer_or(wanted, "most", 0, INT32_MAX, 0)};
    if (protocol != WORKER_PROTOCOL)
        error_set(request.error, "this worker speaks protocol %d, not %lld", WORKER_PROTOCOL,
                  (long long)protocol);
    if (server->is_open)
        error_set(request.error, "a GPU is open already");
    if (error_is_set(request.error))
        return;
    Error problem = {0};
    device_close(&server->device);
    server->device_index = index;
    CompileUnits upcoming = compile_units_from_json(units);
    /* A user's kernel needs the harness, which takes longer to compile than most such kernels do.
     */
    if (upcoming.count && upcoming.items[0]->kind == UNIT_USER_FILE)
        compile_units_add(&upcoming, server->harness);
    server->python.device = index;
    server->is_open = device_open(&server->device, index, &upcoming, helpers, &problem) &&
                      (peer < 0 || device_open_peer(&server->device, peer, &problem));
    compile_units_free(&upcoming);
    if (server->device.under_mps)
        outlast_parent(); /* Dying during a kernel could harm the other MPS clients. */
    else if (server->is_open)
        leave_when_unheard(server->replies.descriptor);
    replies_send(&server->replies, describe_device(&server->device, index, &problem));
}

static void serve_prepare(Server *server, Fields request) {
    CompileUnits units = compile_units_from_json(field_array(request, "units", SIZE_MAX));
    device_prepare(&server->device, &units);
    compile_units_free(&units);
}

/* Adds the result to the message and sends that. Both are released. */
static void send_outcome(const Server *server, json_t *message, JobResult *result) {
    result->printed = take_printed_text();
    job_result_put(message, result);
    replies_send(&server->replies, message);
    job_result_free(result);
}

/* The compile and each repeat get a reply of their own, so that the agent can put a deadline on
 * each. */
static void serve_run(Server *server, Fields request) {
    Job job;
    if (!job_from_json(field_object(request, "job"), &job, request.error)) {
        job_free(&job);
        return;
    }
    Device *device = &server->device;
    const Replies *replies = &server->replies;
    double began = now_seconds();
    const Code *code = compile_pool_get(device->pool, job.unit, device->target);
    JobResult result = {0};
    Execution execution = {.device = device, .job = &job, .result = &result};
    double compiled = now_seconds(), gpu_s = 0;
    bool ok = execution_begin(&execution, code);
    replies_send(replies, json_pack("{sf}", "compile_s", compiled - began));
    for (unsigned round = 0; ok && round < job.repeats && !replies_are_abandoned(replies);
         round++) {
        Run run = {0};
        double launched = now_seconds();
        ok = execution_run(&execution, round, &run);
        gpu_s += now_seconds() - launched;
        if (ok)
            replies_send(replies, json_pack("{so}", "run", run_to_json(&run)));
        run_free(&run);
    }
    execution_end(&execution);
    job_free(&job);
    send_outcome(server, json_pack("{sf}", "gpu_s", gpu_s), &result);
}

static void serve_benchmark(Server *server, Fields request) {
    BenchmarkJob job;
    if (benchmark_job_from_json(field_object(request, "trial"), &job, request.error)) {
        BenchmarkResult found;
        if (!server->benchmark)
            server->benchmark = benchmark_create(&server->device, server->harness, &server->python);
        JobResult result = benchmark_run(server->benchmark, &job, &server->replies, &found);
        send_outcome(server, benchmark_result_to_json(&found), &result);
        benchmark_result_free(&found);
    }
    benchmark_job_free(&job);
}

static void serve_python(Server *server, Fields request) {
    json_t *asked = field_object(request, "python"), *answer = NULL;
    Error failure = {0};
    if (asked && python_send(&server->python, json_incref(asked), &failure))
        answer = python_receive(&server->python, INFINITY, &failure);
    replies_send(&server->replies,
                 answer ? json_pack("{so}", "answer", answer)
                        : json_pack("{so sb}", "failure", make_string(failure.message),
                                    "is_missing", failure.kind == ERROR_UNAVAILABLE));
}

static void serve_sanitize(Server *server, Fields request) {
    device_release(&server->device); /* The worker under the sanitizer needs this GPU memory. */
    json_t *message = sanitize_kernel(request, server->device_index);
    if (message)
        replies_send(&server->replies, message);
}

static const Code *compile_requested_unit(Server *server, Fields request, CodeForm form) {
    CompileUnit *unit = compile_unit_from_json(field_object(request, "unit"), request.error);
    CodeTarget target = server->device.target;
    target.form = form;
    const Code *code = unit ? compile_pool_get(server->device.pool, unit, target) : NULL;
    compile_unit_free(unit);
    return code;
}

static void serve_ptx(Server *server, Fields request) {
    const Code *code = compile_requested_unit(server, request, CODE_PTX);
    if (code && code->image)
        replies_send(&server->replies, json_pack("{so}", "ptx", make_string(code->image)));
    else if (code)
        replies_send(&server->replies, json_pack("{so}", "error", make_string(code->log)));
}

/* A GPU that NVRTC does not know runs PTX, which the driver compiles out of the worker's sight. */
static void serve_cubin(Server *server, Fields request) {
    const Code *code = compile_requested_unit(server, request, server->device.target.form);
    if (!code)
        return;
    json_t *cubin = code->image_bytes ? bytes_to_json(code->image, code->image_bytes) : json_null();
    replies_send(&server->replies, json_pack("{so}", "cubin", cubin));
}

static void serve_compile(Server *server, Fields request) {
    const Code *code = compile_requested_unit(server, request, server->device.target.form);
    if (!code)
        return;
    json_t *message =
        json_pack("{so sO*}", "log", make_string(code->log), "symbols", code->symbols);
    if (code->image)
        put_string(message, "digest", digest_of(code->image, code_bytes(code)).text);
    replies_send(&server->replies, message);
}

static void serve_compile_ahead(Server *server, Fields request) {
    json_t *message = compile_ahead(&server->device, request);
    if (message)
        replies_send(&server->replies, message);
}

static void serve_compile_for(Server *server, Fields request) {
    json_t *message = compile_helper_answer(&server->compiler, request);
    if (message)
        replies_send(&server->replies, message);
}

/* Returns the earlier upload with this path or, if the path is NULL, a new one. */
static const MemoryFile *upload_file(Server *server, const char *path, Error *error) {
    for (size_t i = 0; i < server->upload_count; i++)
        if (strings_equal(server->uploads[i].path, path))
            return &server->uploads[i];
    MemoryFile file;
    if (path)
        error_set(error, "\"%.200s\" is not the path of an earlier upload", path);
    if (path || !memory_file_create(&file, error))
        return NULL;
    *PUSH(server->uploads, server->upload_count) = file;
    return &server->uploads[server->upload_count - 1];
}

static void serve_upload(Server *server, Fields request) {
    const char *path = field_string_or(request, "path", NULL);
    Text bytes = {0};
    bytes_from_json(field(request, "data"), &bytes, request.error);
    const MemoryFile *file =
        error_is_set(request.error) ? NULL : upload_file(server, path, request.error);
    if (file && file_write_all(file->descriptor, text_string(&bytes), bytes.length))
        replies_send(&server->replies, json_pack("{ss}", "path", file->path));
    else if (file)
        error_set(request.error, "the worker cannot hold it in memory: %s", strerror(errno));
    text_free(&bytes);
}

static void serve_count(Server *server, Fields request) {
    device_release(&server->device); /* The worker under ncu needs this GPU memory. */
    json_t *message = count_under_ncu(request, server->device_index);
    if (message)
        replies_send(&server->replies, message);
}

static void serve_counters(Server *server, Fields request) {
    json_t *message = count_in_process(&server->device, request);
    if (message)
        replies_send(&server->replies, message);
}

static void serve_profile(Server *server, Fields request) {
    if (!server->is_open)
        leave_when_unheard(server->replies.descriptor);
    capture_serve_profile(&server->replies, request);
}

static void serve_find_program(Server *server, Fields request) {
    capture_serve_find_program(&server->replies, request);
}

static void serve_capture_program(Server *server, Fields request) {
    capture_serve_program(&server->replies, request);
}

static void serve_capture_kernels(Server *server, Fields request) {
    if (server->is_open)
        device_release(&server->device); /* The worker under ncu needs this GPU memory. */
    capture_serve_kernels(&server->replies, request);
}

typedef struct {
    const char *name;
    void (*serve)(Server *server, Fields request);
    bool needs_open_gpu;
    bool needs_gpu_memory; /* so what a "trial" has kept is freed first */
} RequestType;

static const RequestType REQUESTS[] = {
    {"open", serve_open, false, false},
    {"prepare", serve_prepare, true, false},
    {"run", serve_run, true, true},
    {"ptx", serve_ptx, true, false},
    {"cubin", serve_cubin, true, false},
    {"counters", serve_counters, true, true},
    {"count", serve_count, true, true},
    {"compile", serve_compile, true, false},
    {"compile_ahead", serve_compile_ahead, true, false},
    {"compile_for", serve_compile_for, false, false},
    {"trial", serve_benchmark, true, false},
    {"python", serve_python, true, false},
    {"sanitize", serve_sanitize, true, true},
    {"upload", serve_upload, true, false},
    {"profile", serve_profile, false, true},
    {"find_program", serve_find_program, false, false},
    {"capture_program", serve_capture_program, false, true},
    {"capture_kernels", serve_capture_kernels, false, true},
};

/* A newer agent recognises an unknown request by the start of this error, so keep its words. */
static const RequestType *find_request_type(Fields request) {
    const char *name = json_string_value(field(request, "request"));
    for (size_t i = 0; i < COUNT_OF(REQUESTS); i++)
        if (strings_equal(name, REQUESTS[i].name))
            return &REQUESTS[i];
    Text names = {0};
    for (size_t i = 0; i < COUNT_OF(REQUESTS); i++)
        text_join(&names, ", ", "%s", REQUESTS[i].name);
    error_set(request.error, "\"request\" must be one of: %s", names.data);
    text_free(&names);
    return NULL;
}

static void serve_line(Server *server, const char *line, size_t length) {
    Error error = {0};
    json_t *json = parse_json("request", line, length, &error);
    if (!json && isatty(STDIN_FILENO))
        error_prefix(&error, "the worker's input is a terminal, which cuts long lines; start the "
                             "worker without one, for example with ssh -T");
    kept_units_restore(server->kept_units, member(json, "units"));
    kept_unit_restore(server->kept_units, member(json, "job"));
    kept_unit_restore(server->kept_units, json);
    Fields request = fields_of(json, NULL, &error);
    const RequestType *type = find_request_type(request);
    if (type && type->needs_gpu_memory) {
        benchmark_free(server->benchmark);
        server->benchmark = NULL;
    }
    if (type && type->needs_open_gpu && !server->is_open)
        error_set(&error, "no GPU is open");
    else if (type)
        type->serve(server, request);
    if (error_is_set(&error))
        replies_send(&server->replies, json_pack("{so}", "error", make_string(error.message)));
    json_decref(json);
}

bool worker_serve(const CompileUnit *harness, const json_t *python_modules, Error *error) {
    Server server = {.harness = harness, .python.modules = python_modules};
    if (!replies_open(&server.replies, error))
        return false;
    server.kept_units = json_array();
    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;)
        serve_line(&server, line, (size_t)length);
    free(line);
    for (size_t i = 0; i < server.upload_count; i++)
        memory_file_close(&server.uploads[i]);
    free(server.uploads);
    json_decref(server.kept_units);
    benchmark_free(server.benchmark);
    python_stop(&server.python);
    device_close(&server.device);
    compiler_close(server.compiler);
    return true;
}
