/* sonde doctor. It opens the GPU through a worker just as a run would, and reads from the worker's
 * answer which part was there and which was missing. It then tries ncu and CUPTI. */
#include "agent/commands/doctor.h"

#include <math.h>

#include "agent/cli/disassembly.h"
#include "agent/common/terminal.h"
#include "agent/display/console.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/ncu/ncu.h"
#include "runtime/worker/capture_client.h"

static const char GET_DRIVER[] = "Install NVIDIA's driver (Ubuntu: sudo ubuntu-drivers install; "
                                 "Debian: sudo apt install nvidia-driver) and "
                                 "reboot. Start a container with --gpus all.";
static const char GET_GPU[] =
    "Check that nvidia-smi lists the GPU, that CUDA_VISIBLE_DEVICES does not hide it, and that no "
    "other process holds it in exclusive mode. On a cluster, ask the scheduler for a GPU.";
static const char GET_NVRTC[] = "Install the CUDA toolkit 12 or 13, no newer than the driver; or "
                                "run 'make setup' in sonde's source folder, and install again. "
                                "SONDE_NVRTC=/path/to/libnvrtc.so.12 names a copy that you have, "
                                "such as PyTorch's or the one from "
                                "'pip install nvidia-cuda-nvrtc-cu12'.";
static const char GET_CUPTI[] =
    "Install the CUDA toolkit 12.6 or later. SONDE_CUPTI=/path/to/libcupti.so.12 names a copy that "
    "you have, such as PyTorch's or the one from 'pip install nvidia-cuda-cupti-cu12'.";
static const char GET_NVDISASM[] =
    "Install the CUDA toolkit on this machine, or point SONDE_NVDISASM at nvdisasm.";
static const char WITHOUT_CUPTI[] =
    "Without it, sonde reads counters with ncu, which takes seconds. With neither, a model's "
    "probes "
    "of memory are at best measured, and --explain and --ncu cannot check a probe's counters.";
static const char WITHOUT_A_GPU[] =
    "With --worker 'ssh HOST sonde worker', sonde measures another machine's GPU. The commands "
    "list, plan, show, diagnose, diff, compare and replay need no GPU. Try replay on "
    "examples/h100, which an installed copy has under share/doc/sonde.";

static const char EMPTY_KERNEL[] = "struct Workload { long long words[11]; };\n"
                                   "extern \"C\" __global__ void empty(Workload) {}\n";
static const double TRY_TIMEOUT_S = 60;

/* The part that kept the worker from opening the GPU, as its answer names it under "missing". */
typedef enum { MISSING_DRIVER, MISSING_GPU, MISSING_NVRTC, MISSING_NOTHING } MissingPart;
static const char *const MISSING_NAMES[] = {
    [MISSING_DRIVER] = "driver", [MISSING_GPU] = "gpu", [MISSING_NVRTC] = "nvrtc"};

static void add_part(Checkup *checkup, const char *name, PartState state, const char *detail,
                     const char *cure) {
    *PUSH(checkup->parts, checkup->part_count) =
        (MachinePart){name, state, copy_string(detail), cure};
}

static void check_driver(Checkup *checkup, Fields found, MissingPart missing, const Error *error) {
    if (missing == MISSING_DRIVER) {
        add_part(checkup, "driver", PART_MISSING, error->message, GET_DRIVER);
        return;
    }
    int version = (int)field_integer_or(found, "driver_version", 0, INT32_MAX, 0);
    char *detail = format_string("CUDA %d.%d", version / 1000, version % 1000 / 10);
    add_part(checkup, "driver", PART_OK, detail, NULL);
    free(detail);
}

static void check_gpu(Checkup *checkup, Fields found, MissingPart missing, const Error *error) {
    const char *name = field_string_or((Fields){field(found, "claims"), found.error}, "name",
                                       "a GPU that gives no name");
    if (missing == MISSING_DRIVER)
        add_part(checkup, "gpu", PART_UNKNOWN, "there is no driver to ask", NULL);
    else if (missing == MISSING_GPU)
        add_part(checkup, "gpu", PART_MISSING, error->message, GET_GPU);
    else
        add_part(checkup, "gpu", PART_OK, field(found, "claims") ? name : "present", NULL);
}

static void check_nvrtc(Checkup *checkup, Fields found, MissingPart missing, const Error *error) {
    if (missing == MISSING_NVRTC || !field(found, "nvrtc")) {
        add_part(checkup, "nvrtc", PART_MISSING,
                 field_string_or(found, "nvrtc_error", error->message), GET_NVRTC);
        return;
    }
    Text detail = {0};
    text_add(&detail, "%s", field_string(found, "nvrtc"));
    if (missing == MISSING_NOTHING)
        text_add(&detail, "; the GPU loads its %s for sm_%.0f", field_string(found, "code"),
                 field_number(found, "architecture"));
    add_part(checkup, "nvrtc", PART_OK, detail.data, NULL);
    text_free(&detail);
}

static void check_nvml(Checkup *checkup, Fields found, bool ready) {
    if (ready && field(found, "nvml"))
        add_part(checkup, "nvml", PART_OK, "a second source of reported values", NULL);
    else if (ready)
        add_part(checkup, "nvml", PART_MISSING, "optional; libnvidia-ml.so.1 comes with the driver",
                 NULL);
}

static json_t *empty_kernel_jobs(void) {
    Job job = {
        .unit = compile_unit_for_probe(EMPTY_KERNEL),
        .workload = {.record_count = 1, .operations = 1, .kind = "launch"},
        .steps = {{.timer = TIMER_EVENT, .kernel = "empty", .grid = 1, .block = 1, .times = 1}},
        .step_count = 1,
        .repeats = 1};
    json_t *jobs = json_pack("[o]", job_to_json(&job));
    job_free(&job);
    return jobs;
}

/* Has the tool time the jobs, which it releases. Unless that works, `message` says why. */
static NcuProblem try_counting(Worker *worker, CounterTool tool, json_t *jobs, Text *message) {
    json_t *metrics = json_pack("[s]", DURATION_METRIC);
    Error error = {0};
    json_t *reply =
        worker_count(worker, tool, jobs, metrics, now_seconds() + TRY_TIMEOUT_S, &error);
    NcuProblem problem = NCU_FAILED;
    if (reply)
        problem = (NcuProblem)field_choice((Fields){reply, &error}, "problem", NCU_PROBLEM_NAMES,
                                           NCU_FINE);
    text_add(message, "optional; %s", reply ? string_or_empty(reply, "message") : error.message);
    json_decref(reply);
    json_decref(metrics);
    json_decref(jobs);
    return problem;
}

static void check_ncu_on_gpu(Checkup *checkup, Worker *worker) {
    Text message = {0};
    NcuProblem problem = try_counting(worker, COUNT_WITH_NCU, empty_kernel_jobs(), &message);
    if (problem == NCU_FINE)
        add_part(checkup, "ncu", PART_OK, "it read the counters of a kernel", NULL);
    else
        add_part(checkup, "ncu", PART_BROKEN, message.data, ncu_cure(problem));
    text_free(&message);
}

static void check_ncu(Checkup *checkup, Worker *worker, bool is_found) {
    Capture capture = {0};
    bool was_asked = worker_start_ncu(worker, &capture, &(Error){0});
    char *detail = format_string("optional; %s", text_string(&capture.message));
    if (was_asked && capture.problem)
        add_part(checkup, "ncu", is_found ? PART_BROKEN : PART_MISSING, detail, NULL);
    else if (!is_found)
        add_part(checkup, "ncu", PART_MISSING, "optional; it reads hardware counters",
                 ncu_cure(NCU_MISSING));
    else if (checkup->can_measure)
        check_ncu_on_gpu(checkup, worker);
    else
        add_part(checkup, "ncu", PART_OK, "it starts, but there is no GPU to try it on", NULL);
    free(detail);
    capture_free(&capture);
}

static const char *cure_for_cupti(NcuProblem problem) {
    if (problem == NCU_MISSING)
        return GET_CUPTI;
    return problem == NCU_NO_PERMISSION ? ncu_cure(problem) : NULL;
}

/* A request with no job makes the worker load CUPTI and start its profiler, which also tests the
 * permission to read counters. */
static void check_cupti(Checkup *checkup, Worker *worker) {
    if (!checkup->can_measure) {
        add_part(checkup, "cupti", PART_UNKNOWN, "optional; it can be tried only on an open GPU",
                 NULL);
        return;
    }
    Text message = {0};
    NcuProblem problem = try_counting(worker, COUNT_WITH_CUPTI, json_array(), &message);
    text_add(&message, ". %s", WITHOUT_CUPTI);
    if (problem == NCU_FINE)
        add_part(checkup, "cupti", PART_OK, "reads hardware counters inside the worker", NULL);
    else
        add_part(checkup, "cupti", problem == NCU_MISSING ? PART_MISSING : PART_BROKEN,
                 message.data, cure_for_cupti(problem));
    text_free(&message);
}

/* Step mode runs nvdisasm on this machine, even if the worker is on another. */
static void check_nvdisasm(Checkup *checkup) {
    char *nvdisasm = nvdisasm_find();
    if (nvdisasm)
        add_part(checkup, "nvdisasm", PART_OK, "disassembles the timed loop in step mode", NULL);
    else
        add_part(checkup, "nvdisasm", PART_MISSING,
                 "optional; without it, step mode lists machine code without its constants and "
                 "offsets. No check needs it.",
                 GET_NVDISASM);
    free(nvdisasm);
}

Checkup doctor_check(const GpuOptions *options, Reporter *reporter) {
    Worker *worker = gpu_options_create_worker(options, reporter);
    Error error = {0}, ignored = {0};
    Checkup checkup = {.can_measure = worker_start(worker, NULL, INFINITY, &error)};
    Fields found = {worker_description(worker), &ignored};
    MissingPart missing = MISSING_NOTHING;
    for (MissingPart part = MISSING_DRIVER; part < MISSING_NOTHING; part++)
        if (strings_equal(field_string_or(found, "missing", NULL), MISSING_NAMES[part]))
            missing = part;
    if (checkup.can_measure || missing != MISSING_NOTHING) {
        check_driver(&checkup, found, missing, &error);
        check_gpu(&checkup, found, missing, &error);
        check_nvrtc(&checkup, found, missing, &error);
        check_nvml(&checkup, found, checkup.can_measure);
        check_ncu(&checkup, worker, field_flag(found, "ncu"));
        check_cupti(&checkup, worker);
        check_nvdisasm(&checkup);
    } else {
        add_part(&checkup, "worker", PART_BROKEN, error.message, NULL);
    }
    worker_free(worker);
    return checkup;
}

void checkup_free(Checkup *checkup) {
    for (size_t i = 0; i < checkup->part_count; i++)
        free(checkup->parts[i].detail);
    free(checkup->parts);
}

static void print_checkup(const Checkup *checkup, bool is_remote) {
    static const char *const states[] = {[PART_OK] = "ok",
                                         [PART_MISSING] = "missing",
                                         [PART_UNKNOWN] = "unknown",
                                         [PART_BROKEN] = "broken"};
    for (const MachinePart *part = checkup->parts; part < checkup->parts + checkup->part_count;
         part++) {
        char *label = format_string("%-8s %-8s ", part->name, states[part->state]);
        print_wrapped(stdout, label, part->detail);
        if (part->cure)
            print_wrapped(stdout, "                  ", part->cure);
        free(label);
    }
    const char *where = is_remote ? "through that worker" : "on this machine";
    if (checkup->can_measure)
        printf("\nsonde can measure %s.\n", where);
    else
        printf("\nsonde cannot measure %s yet.\n", where);
    if (!checkup->can_measure && !is_remote)
        print_wrapped(stdout, "", WITHOUT_A_GPU);
}

ExitStatus doctor_main(CommandLine *line) {
    GpuOptions options;
    gpu_options_declare(line, &options, NULL);
    ExitStatus status;
    if (command_line_parse(line, &status)) {
        Console console = console_open(line->quiet);
        Checkup checkup = doctor_check(&options, &console.reporter);
        print_checkup(&checkup, options.worker.count > 0);
        status = checkup.can_measure ? EXIT_ANSWERED : EXIT_NO_GPU;
        checkup_free(&checkup);
    }
    command_line_free(line);
    return status;
}
