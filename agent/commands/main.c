/* The entry point: the table of commands, and the help that lists them. Each command declares and
 * parses its own options. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include "agent/cli/spelling.h"
#include "agent/commands/ask.h"
#include "agent/commands/check.h"
#include "agent/commands/compare.h"
#include "agent/commands/diagnose.h"
#include "agent/commands/diff.h"
#include "agent/commands/doctor.h"
#include "agent/commands/instructions.h"
#include "agent/commands/list.h"
#include "agent/commands/mcp.h"
#include "agent/commands/optimize.h"
#include "agent/commands/plan.h"
#include "agent/commands/profile.h"
#include "agent/commands/replay.h"
#include "agent/commands/resume.h"
#include "agent/commands/run.h"
#include "agent/commands/show.h"
#include "agent/commands/tune.h"
#include "agent/commands/worker.h"
#include "agent/common/version.h"
#include "runtime/base/memory.h"

static const char MEASURING[] = "Measure a GPU",
                  LOOKING_UP[] = "See what can be measured (needs no GPU)",
                  EXPLAINING[] = "Explain a slow kernel", IMPROVING[] = "Make a kernel faster",
                  SETTING_UP[] = "Set up";

static const Command COMMANDS[] = {
    {MEASURING, "run", "[SPEC]", "Measure the targets in SPEC (default target_spec.json).",
     "sonde run spec.json\n"
     "sonde run --target num_sms --target dram_latency_ns -o -\n"
     "sonde run --all --device all\n",
     run_main},
    {MEASURING, "ask", "QUESTION", "Answer a question in words, by measuring it.",
     "sonde ask how big is the L2 cache\n"
     "sonde ask 'What is the DRAM latency in ns?' --json\n"
     "sonde ask 'How long does a warp vote take?' --model NAME\n",
     ask_main},
    {MEASURING, "instructions", "[FILTER...]",
     "Time each PTX instruction: its latency and its rate.",
     "sonde instructions\n"
     "sonde instructions fma.f32 conversion --csv\n",
     instructions_main},
    {MEASURING, "step", "[SPEC]", "Measure as run does, but stop before each experiment.",
     "sonde step --target l2_cache_size_kb\n", step_main},
    {MEASURING, "resume", "RUN_DIR",
     "Continue a run or a search that was interrupted, or awaits a reply.",
     "sonde resume sonde-runs/20261225T120000Z\n", resume_main},
    {MEASURING, "replay", "TRANSCRIPT",
     "Recompute a recorded run's results, with no GPU or language model.",
     "sonde replay sonde-runs/20261225T120000Z\n"
     "sonde replay transcript.jsonl --step\n",
     replay_main},
    {MEASURING, "compare", "RUN_DIR...",
     "Set finished runs side by side, and name the GPU that differs.",
     "sonde compare before/ after/\n"
     "sonde compare sweep/ --expect h100.json --json\n",
     compare_main},
    {LOOKING_UP, "list", "", "List every quantity, with its unit and methods.",
     "sonde list --json\n", list_main},
    {LOOKING_UP, "plan", "[SPEC]", "Show which quantity each target's name is taken to mean.",
     "sonde plan spec.json\n"
     "sonde plan --target 'L2 capacity (MB)' --json\n",
     plan_main},
    {LOOKING_UP, "show", "NAME", "Print a probe's whole manifest, a quantity or a header.",
     "sonde show fp64_chain\n"
     "sonde show fp64_chain --source\n"
     "sonde show sonde.cuh\n",
     show_main},
    {EXPLAINING, "profile", "[KERNEL.cu | -- COMMAND...]",
     "Profile a kernel or a program, and find its slowest source lines.",
     "sonde profile -- python train.py\n"
     "sonde profile scale.cu --grid 4096 --block 256 --arg '[1048576]' --arg 0.5\n"
     "sonde profile new.cu --against old.cu --launch launch.json\n",
     profile_main},
    {EXPLAINING, "diagnose", "REPORT", "Say why the kernels in an Nsight Compute report are slow.",
     "sonde diagnose report.ncu-rep\n"
     "sonde diagnose report.csv --kernel gemm --html page.html\n",
     diagnose_main},
    {EXPLAINING, "diff", "BEFORE AFTER", "Compare two Nsight Compute reports, kernel by kernel.",
     "sonde diff before.csv after.csv --fail-if-slower 5\n", diff_main},
    {IMPROVING, "check", "KERNEL.cu",
     "Say whether a rewritten kernel is right, and how much faster it is.",
     "sonde check new.cu --against old.cu --launch launch.json\n"
     "sonde check new.cu --against old.cu --launch launch.json --case N=1000\n",
     check_main},
    {IMPROVING, "tune", "[KERNEL.cu | T1.json]",
     "Find the fastest values of a kernel's macros, and check them.",
     "sonde tune sgemm.cu --launch sgemm.json\n"
     "sonde tune scale.cu --launch scale.json -D BLOCK=64,128,256\n"
     "sonde tune --recorded cache.json --tries 50\n",
     tune_main},
    {IMPROVING, "optimize", "[KERNEL.cu]",
     "Have a model rewrite a kernel, and check and time each version.",
     "sonde optimize sgemm.cu --launch sgemm.json --model NAME\n"
     "sonde optimize sgemm.cu --launch sgemm.json --provider file\n"
     "sonde optimize --reference module.py --model NAME --export torch\n",
     optimize_main},
    {SETTING_UP, "doctor", "", "Say what this machine lacks, and how to get it.",
     "sonde doctor --device 1\n", doctor_main},
    {SETTING_UP, "mcp", "[FOLDER...]",
     "Serve a coding agent, with paths confined to these folders.",
     "sonde mcp kernels /data/reports\n"
     "sonde mcp --worker 'ssh node7 sonde worker'\n",
     mcp_main},
    {SETTING_UP, "worker", "",
     "Serve GPU requests on the standard streams. sonde starts this itself.",
     "sonde run --worker 'ssh node7 sonde worker'\n", worker_main},
};

static void print_usage(FILE *stream) {
    fputs("sonde finds out what an NVIDIA GPU really does.\n\nusage: sonde COMMAND [--help]\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (i == 0 || COMMANDS[i].heading != COMMANDS[i - 1].heading)
            fprintf(stream, "\n%s:\n", COMMANDS[i].heading);
        fprintf(stream, "  %-8s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    }
    fputs("\nExamples:\n  sonde run --all\n  sonde profile -- python train.py\n  sonde help run\n",
          stream);
}

static const Command *command_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        if (strings_equal(COMMANDS[i].name, name))
            return &COMMANDS[i];
    return NULL;
}

static ExitStatus refuse_command(const char *name) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        suggestion_offer(&suggestion, COMMANDS[i].name);
    if (suggestion.nearest) {
        print_plain(stderr, "sonde: unknown command \"%s\"; did you mean \"%s\"?\n", name,
                    suggestion.nearest);
    } else {
        print_plain(stderr, "sonde: unknown command \"%s\"\n\n", name);
        print_usage(stderr);
    }
    return EXIT_BAD_INPUT;
}

static ExitStatus start_command(const Command *command, int argc, char *argv[]) {
    CommandLine line = command_line_new(command, argc, argv);
    return command->main(&line);
}

static ExitStatus run_command_line(int argc, char *argv[]) {
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    bool asks_about_command = argc > 2 && strings_equal(argv[1], "help");
    char *name = asks_about_command ? argv[2] : argv[1];
    const Command *command = command_named(name);
    if (command && asks_about_command)
        return start_command(command, 2, (char *[]){name, (char[]){"--help"}, NULL});
    if (command)
        return start_command(command, argc - 1, argv + 1);
    if (strings_equal(name, "--version"))
        puts(SONDE_VERSION_LINE);
    else if (strings_equal(name, "--help") || strings_equal(name, "-h") ||
             strings_equal(name, "help"))
        print_usage(stdout);
    else
        return refuse_command(name);
    return EXIT_ANSWERED;
}

/* If a standard stream were closed, the transcript could be opened under its number, and progress
 * lines would be written into it. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

static bool has_lost_its_reader(int descriptor) {
    struct pollfd pipe_end = {.fd = descriptor};
    return poll(&pipe_end, 1, 0) == 1 && (pipe_end.revents & POLLERR);
}

int main(int argc, char *argv[]) {
    occupy_closed_streams();
    json_use_checked_memory();
    /* With these signals ignored, a closed pipe or a file size limit gives an error to report. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ExitStatus status = run_command_line(argc, argv);
    if (status != EXIT_ANSWERED || (fflush(stdout) == 0 && !ferror(stdout)))
        return (int)status;
    if (has_lost_its_reader(STDOUT_FILENO)) /* The reader has all that it wants, as with head. */
        return (int)status;
    fputs("sonde: could not write to standard output\n", stderr);
    return EXIT_PROBLEM;
}
