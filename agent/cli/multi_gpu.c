#include "agent/cli/multi_gpu.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/common/terminal.h"
#include "agent/loop/run_dir.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_CARDS = 1024, NAP_US = 2000 };

typedef struct {
    char *directory, *output;
    pid_t pid;
    int said[2]; /* its standard output and error, held back while others run; else -1 */
} CardRun;

typedef struct {
    EveryGpu *request;
    StartBarrier barrier;
    CardRun *cards;
    size_t count;
    bool has_passed_interrupt;
} Fleet;

bool start_barrier_wait(StartBarrier *barrier) {
    if (!barrier)
        return false;
    char nothing;
    close(barrier->gate[1]);
    while (read(barrier->gate[0], &nothing, 1) < 0 && errno == EINTR && !interrupted()) {
    }
    return true;
}

/* The first card may be the broken one, and the driver still counts them. */
static size_t count_cards(const GpuOptions *options, Reporter *reporter, Error *error) {
    Worker *worker = gpu_options_create_worker(options, reporter);
    worker_start(worker, NULL, INFINITY, error);
    json_t *found = worker_description(worker);
    double count =
        strings_equal(string_in(found, "missing"), "nvrtc") ? 0 : number_in(found, "devices");
    worker_free(worker);
    if (count >= 1)
        *error = (Error){0};
    else
        error_set(error, "the worker does not say how many GPUs there are");
    return count >= 1 ? (size_t)fmin(count, MAX_CARDS) : 0;
}

/* "out.json" becomes "out-gpu0.json". */
static char *output_for(const char *output, const char *directory, size_t index) {
    if (!output)
        return format_string("%s/results.json", directory);
    const char *dot = strrchr(file_name(output), '.');
    int stem = (int)(dot && dot > file_name(output) ? (size_t)(dot - output) : strlen(output));
    return format_string("%.*s-gpu%zu%s", stem, output, index, output + stem);
}

static ExitStatus be_card(Fleet *fleet, size_t index) {
    const CardRun *card = &fleet->cards[index];
    SessionOptions own = *fleet->request->options;
    own.gpu.device = (int64_t)index;
    own.run_dir = card->directory;
    own.output = card->output;
    json_object_set_new(own.saved, "--device", json_pack("[o]", json_sprintf("%zu", index)));
    json_object_set_new(own.saved, "--output", json_pack("[o]", make_string(card->output)));
    for (int i = 0; i < 2 && card->said[i] >= 0; i++)
        dup2(card->said[i], STDOUT_FILENO + i);
    ExitStatus status = fleet->request->run_one(fleet->request, &own,
                                                fleet->request->together ? &fleet->barrier : NULL);
    fflush(stdout);
    return status;
}

static void start_card(Fleet *fleet, size_t index) {
    CardRun *card = &fleet->cards[index];
    for (int i = 0; i < 2; i++)
        card->said[i] = fleet->request->together ? memfd_create("said", MFD_CLOEXEC) : -1;
    fflush(stdout);
    card->pid = fork();
    if (card->pid != 0)
        return;
    setpgid(0, 0); /* Ctrl-C is passed on once, since a second would end it unsaved */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGTTOU, SIG_IGN);
    _exit((int)be_card(fleet, index));
}

static void pass_on(int said, FILE *stream) {
    char chunk[4096];
    off_t at = 0;
    for (ssize_t count; (count = pread(said, chunk, sizeof chunk, at)) > 0; at += count)
        fwrite(chunk, 1, (size_t)count, stream);
    fflush(stream);
    close(said);
}

static ExitStatus await_card(Fleet *fleet, size_t index) {
    const CardRun *card = &fleet->cards[index];
    int status = -1;
    while (card->pid > 0 && waitpid(card->pid, &status, WNOHANG) == 0) {
        bool is_news = interrupted() && !fleet->has_passed_interrupt;
        for (size_t i = index; is_news && i < fleet->count; i++)
            if (fleet->cards[i].pid > 0)
                kill(fleet->cards[i].pid, SIGTERM);
        fleet->has_passed_interrupt = fleet->has_passed_interrupt || is_news;
        usleep(NAP_US);
    }
    for (int i = 0; i < 2 && card->said[i] >= 0; i++)
        pass_on(card->said[i], i ? stderr : stdout);
    return WIFEXITED(status) ? (ExitStatus)WEXITSTATUS(status) : EXIT_PROBLEM;
}

static ExitStatus run_cards(Fleet *fleet) {
    const EveryGpu *options = fleet->request;
    ExitStatus worst = EXIT_ANSWERED;
    interrupts_catch();
    if (options->together && pipe2(fleet->barrier.gate, O_CLOEXEC) == 0) {
        if (!options->quiet)
            say(stderr, "sonde: ", "Loading %zu GPUs at once, for %g s.", fleet->count,
                options->sustain_s);
        for (size_t i = 0; i < fleet->count; i++)
            start_card(fleet, i);
        close(fleet->barrier.gate[0]);
        close(fleet->barrier.gate[1]);
    }
    for (size_t i = 0; i < fleet->count; i++) {
        if (!options->quiet)
            printf("%sGPU %zu (%zu of %zu)\n", i ? "\n" : "", i, i + 1, fleet->count);
        if (!options->together && !interrupted())
            start_card(fleet, i);
        ExitStatus status = await_card(fleet, i);
        if (status && options->quiet)
            fprintf(stderr, "sonde: that was GPU %zu.\n", i);
        worst = status > worst ? status : worst;
    }
    return worst;
}

/* Every card gets its directory at once, so that one which never ran is missed by compare. */
static bool lay_out(Fleet *fleet, const RunDir *parent, Error *error) {
    fleet->cards = allocate(fleet->count, sizeof *fleet->cards);
    for (size_t i = 0; i < fleet->count; i++) {
        CardRun *card = &fleet->cards[i];
        *card =
            (CardRun){.directory = format_string("%s/gpu%zu", parent->path, i), .said = {-1, -1}};
        card->output = output_for(fleet->request->options->output, card->directory, i);
        directory_create(card->directory, error);
    }
    return !error_is_set(error);
}

ExitStatus run_every_gpu(EveryGpu *request, Reporter *reporter) {
    const SessionOptions *options = request->options;
    Error error = {0};
    if (options->output && (strings_equal(options->output, "-") || file_is_stream(options->output)))
        return print_failure(
            &(Error){.message = "each GPU gets a results file of its own, so -o must name a file"});
    Fleet fleet = {.request = request, .count = count_cards(&options->gpu, reporter, &error)};
    fleet.barrier.size = fleet.count;
    if (!fleet.count) {
        error_prefix(&error, "cannot measure ('sonde doctor' says what to do)");
        error.kind = ERROR_UNAVAILABLE;
        return print_failure(&error);
    }
    RunDir parent;
    bool ready =
        run_dir_create_bare(&parent, options->run_dir, &error) && lay_out(&fleet, &parent, &error);
    ExitStatus status = ready ? run_cards(&fleet) : print_failure(&error);
    if (ready && !request->quiet)
        print_plain(stderr, "\n'sonde compare %s' sets the cards side by side.\n", parent.path);
    for (size_t i = 0; fleet.cards && i < fleet.count; i++) {
        free(fleet.cards[i].directory);
        free(fleet.cards[i].output);
    }
    free(fleet.cards);
    run_dir_close(&parent);
    return status;
}
