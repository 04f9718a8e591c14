/* Asks a worker how many GPUs there are, and forks one child process for each. The children are
 * waited for in the order of their GPUs. When they run at the same time, each one's output is held
 * in a file in memory and printed after it ends, so that the outputs do not mix. */
#include "agent/cli/multi_gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"
#include "agent/loop/run_dir.h"
#include "agent/report/peer_matrix.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

enum { MAX_GPUS = 1024 };

/* The run on one GPU. */
typedef struct {
    int64_t device, peer;
    char label[48]; /* such as "gpu0" or "gpu0-peer1" */
    char *directory, *output;
    pid_t pid;                    /* 0 until it is started, and -1 if it could not be */
    int held_stdout, held_stderr; /* the files that hold its output; -1 if it prints directly */
} GpuRun;

typedef struct {
    EveryGpu *request;
    StartBarrier barrier;
    GpuRun *runs;
    size_t count;
    bool has_forwarded_interrupt;
} GpuRuns;

bool start_barrier_wait(StartBarrier *barrier) {
    if (!barrier)
        return false;
    char unused;
    close(barrier->gate[1]);
    while (read(barrier->gate[0], &unused, 1) < 0 && errno == EINTR && !interrupted()) {
    }
    return true;
}

/* A worker that fails to open its GPU still reports how many the driver has, so one broken GPU does
 * not stop the runs on the others. Without NVRTC no run can work, so the count is then 0. */
static size_t count_gpus(const GpuOptions *options, Reporter *reporter, Error *error) {
    GpuOptions alone = *options;
    alone.peer = NO_PEER;
    Worker *worker = gpu_options_create_worker(&alone, reporter);
    worker_start(worker, NULL, INFINITY, error);
    json_t *description = worker_description(worker);
    bool lacks_nvrtc = strings_equal(string_in(description, "missing"), "nvrtc");
    double count = number_in(description, "devices");
    worker_free(worker);
    if (lacks_nvrtc || below_or_unknown(count, 1)) {
        error_set(error, "the worker did not report how many GPUs there are");
        return 0;
    }
    *error = (Error){0};
    return (size_t)fmin(count, MAX_GPUS);
}

/* Returns the path of one GPU's results file. With "-o out.json", GPU 0 gets "out-gpu0.json". */
static char *output_for(const char *output, const char *directory, const char *label) {
    if (!output)
        return format_string("%s/results.json", directory);
    const char *name = file_name(output), *extension = strrchr(name, '.');
    if (!extension || extension == name)
        extension = name + strlen(name);
    return format_string("%.*s-%s%s", (int)(extension - output), output, label, extension);
}

static void save_number(json_t *saved, const char *option, int64_t number) {
    json_object_set_new(saved, option, json_pack("[o]", json_sprintf("%lld", (long long)number)));
}

static ExitStatus run_in_child(GpuRuns *all, size_t index) {
    const GpuRun *run = &all->runs[index];
    SessionOptions own = *all->request->options;
    own.gpu.device = run->device;
    own.gpu.peer = run->peer;
    own.run_dir = run->directory;
    own.output = run->output;
    /* The saved options let 'sonde resume' continue this GPU's run by itself. */
    save_number(own.saved, "--device", run->device);
    if (run->peer != NO_PEER)
        save_number(own.saved, "--peer", run->peer);
    json_object_set_new(own.saved, "--output", json_pack("[o]", make_string(run->output)));
    if (run->held_stdout >= 0)
        dup2(run->held_stdout, STDOUT_FILENO);
    if (run->held_stderr >= 0)
        dup2(run->held_stderr, STDERR_FILENO);
    StartBarrier *barrier = all->request->together ? &all->barrier : NULL;
    ExitStatus status = all->request->run_one(all->request, &own, barrier);
    fflush(stdout);
    return status;
}

static void start_run(GpuRuns *all, size_t index) {
    GpuRun *run = &all->runs[index];
    if (all->request->together) {
        run->held_stdout = memfd_create("stdout", MFD_CLOEXEC);
        run->held_stderr = memfd_create("stderr", MFD_CLOEXEC);
    }
    fflush(stdout); /* the child would otherwise print a second copy of what is buffered */
    run->pid = process_fork(SIGTERM);
    if (run->pid != 0)
        return;
    /* The child is a background job, which SIGTTOU could stop when it prints to the terminal. */
    signal(SIGTTOU, SIG_IGN);
    _exit((int)run_in_child(all, index));
}

/* Copies a file of held output to the stream, and closes the file. */
static void print_held_output(int held, FILE *stream) {
    if (held < 0)
        return;
    char chunk[4096];
    off_t at = 0;
    for (ssize_t count; (count = pread(held, chunk, sizeof chunk, at)) > 0; at += count)
        fwrite(chunk, 1, (size_t)count, stream);
    fflush(stream);
    close(held);
}

/* The children have their own process groups, so Ctrl-C does not reach them. It is forwarded only
 * once, because a second signal would end a child before it has saved its results. */
static void forward_interrupt(GpuRuns *all, size_t first_running) {
    if (all->has_forwarded_interrupt)
        return;
    all->has_forwarded_interrupt = true;
    for (size_t i = first_running; i < all->count; i++)
        if (all->runs[i].pid > 0)
            kill(all->runs[i].pid, SIGTERM);
}

/* A run that never started, or that a signal ended, counts as EXIT_PROBLEM. */
static ExitStatus finish_run(GpuRuns *all, size_t index) {
    const GpuRun *run = &all->runs[index];
    int status = W_EXITCODE(EXIT_PROBLEM, 0);
    if (run->pid > 0 && process_wait(run->pid, INFINITY, &status) == WAIT_INTERRUPTED) {
        forward_interrupt(all, index);
        process_wait_ignoring_interrupts(run->pid, INFINITY, &status);
    }
    print_held_output(run->held_stdout, stdout);
    print_held_output(run->held_stderr, stderr);
    return WIFEXITED(status) ? (ExitStatus)WEXITSTATUS(status) : EXIT_PROBLEM;
}

static char *name_of(const GpuRun *run) {
    if (run->peer == NO_PEER)
        return format_string("GPU %lld", (long long)run->device);
    return format_string("GPU %lld with peer %lld", (long long)run->device, (long long)run->peer);
}

static ExitStatus run_all(GpuRuns *all) {
    const EveryGpu *request = all->request;
    ExitStatus worst = EXIT_ANSWERED;
    interrupts_catch();
    if (request->together && pipe2(all->barrier.gate, O_CLOEXEC) == 0) {
        if (!request->quiet)
            say(stderr, "sonde: ", "Putting %zu GPUs under load at the same time, for %g s.",
                all->count, request->sustain_s);
        for (size_t i = 0; i < all->count; i++)
            start_run(all, i);
        close(all->barrier.gate[0]);
        close(all->barrier.gate[1]);
    }
    for (size_t i = 0; i < all->count; i++) {
        char *name = name_of(&all->runs[i]);
        if (!request->quiet)
            printf("%s%s (%zu of %zu)\n", i ? "\n" : "", name, i + 1, all->count);
        if (!request->together && !interrupted())
            start_run(all, i);
        ExitStatus status = finish_run(all, i);
        if (status != EXIT_ANSWERED && request->quiet)
            fprintf(stderr, "sonde: the run on %s ended with status %d.\n", name, (int)status);
        free(name);
        if (status > worst)
            worst = status;
    }
    return worst;
}

static void add_run(GpuRuns *all, int64_t device, int64_t peer) {
    GpuRun *run = PUSH(all->runs, all->count);
    *run = (GpuRun){.device = device, .peer = peer, .held_stdout = -1, .held_stderr = -1};
    if (peer == NO_PEER)
        snprintf(run->label, sizeof run->label, "gpu%lld", (long long)device);
    else
        snprintf(run->label, sizeof run->label, "gpu%lld-peer%lld", (long long)device,
                 (long long)peer);
}

/* Lists a run for each GPU, or for each ordered pair of different GPUs, that the options allow. */
static bool list_runs(GpuRuns *all, int64_t gpu_count, Error *error) {
    const GpuOptions *given = &all->request->options->gpu;
    GpuSweep sweep = all->request->sweep;
    if (sweep.every_device && sweep.every_peer && gpu_count > MAX_PAIRED_GPUS)
        return FAIL(error, "--peer all with --device all is for at most %d GPUs", MAX_PAIRED_GPUS);
    for (int64_t device = 0; device < gpu_count; device++) {
        if (!sweep.every_device && device != given->device)
            continue;
        if (!sweep.every_peer && given->peer == NO_PEER)
            add_run(all, device, NO_PEER);
        for (int64_t peer = 0; peer < gpu_count; peer++)
            if (peer != device && (sweep.every_peer || peer == given->peer))
                add_run(all, device, peer);
    }
    return all->count ||
           FAIL_AS(
               error, ERROR_UNAVAILABLE,
               "--device and --peer name no pair of GPUs: the driver shows %lld, numbered from 0",
               (long long)gpu_count);
}

/* Every GPU's directory is created before any run starts. If a run never happens, 'sonde compare'
 * then finds an empty directory and reports it. */
static bool create_directories(GpuRuns *all, const RunDir *parent, Error *error) {
    for (GpuRun *run = all->runs; run < all->runs + all->count; run++) {
        run->directory = format_string("%s/%s", parent->path, run->label);
        run->output = output_for(all->request->options->output, run->directory, run->label);
        directory_create(run->directory, error);
    }
    return !error_is_set(error);
}

ExitStatus run_every_gpu(EveryGpu *request, Reporter *reporter) {
    const SessionOptions *options = request->options;
    Error error = {0};
    if (options->output && (strings_equal(options->output, "-") || file_is_stream(options->output)))
        return print_failure(
            &(Error){.message = "each GPU gets a results file of its own, so -o must name a file"});
    size_t gpu_count = count_gpus(&options->gpu, reporter, &error);
    if (!gpu_count) {
        error_prefix(&error, "cannot measure ('sonde doctor' says what to do)");
        error.kind = ERROR_UNAVAILABLE;
        return print_failure(&error);
    }
    GpuRuns all = {.request = request};
    if (!list_runs(&all, (int64_t)gpu_count, &error))
        return print_failure(&error);
    all.barrier.size = all.count;
    RunDir parent;
    bool ready = run_dir_create_bare(&parent, options->run_dir, &error) &&
                 create_directories(&all, &parent, &error);
    ExitStatus status = ready ? run_all(&all) : print_failure(&error);
    if (ready && !request->quiet)
        print_plain(stderr, "\nTo compare the GPUs, run 'sonde compare %s'.\n", parent.path);
    for (size_t i = 0; i < all.count; i++) {
        free(all.runs[i].directory);
        free(all.runs[i].output);
    }
    free(all.runs);
    run_dir_close(&parent);
    return status;
}
