#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "agent/commands/commands.h"
#include "agent/common/version.h"
#include "agent/loop/loop.h"
#include "runtime/base/memory.h"

enum {
    ON_A_GPU = TAKES_OUTPUT | TAKES_DEVICE | TAKES_LIMITS,
    PLANNING = ON_A_GPU | TAKES_TEMPLATES | TAKES_MODEL | TAKES_ENDPOINT,
    MEASURING = PLANNING | TAKES_RUN_DIR | TAKES_RULES | TAKES_TARGETS,
};

static const char VERSION_LINE[] = "sonde " SONDE_VERSION;

static const Command COMMANDS[] = {
    {"run", "[SPEC]", "Measure the targets in SPEC (default target_spec.json).",
     "sonde run spec.json\n"
     "sonde run --target num_sms --target dram_latency_ns -o -\n"
     "sonde run --all --device all\n",
     MEASURING | TAKES_CARDS, command_run},
    {"step", "[SPEC]", "The same, stopping at each kernel before it runs.",
     "sonde step --target l2_cache_size_kb\n", MEASURING, command_step},
    {"replay", "TRANSCRIPT", "Work a recorded run's results out again, with no GPU or model.",
     "sonde replay sonde-runs/20261225T120000Z\n"
     "sonde replay transcript.jsonl --step\n",
     ON_A_GPU | TAKES_RUN_DIR | TAKES_STEP | TAKES_LIVE | TAKES_TRUST, command_replay},
    {"resume", "RUN_DIR", "Carry on a run that was interrupted, or is waiting for a reply.",
     "sonde resume sonde-runs/20261225T120000Z\n",
     PLANNING | TAKES_STEP | TAKES_REPLY | TAKES_TRUST, command_resume},
    {"plan", "[SPEC]", "Show how each target is understood; needs no GPU.",
     "sonde plan spec.json\n"
     "sonde plan --target 'L2 capacity (MB)' --json\n",
     TAKES_TARGETS | TAKES_TEMPLATES | TAKES_JSON, command_plan},
    {"list", NULL, "Show all that can be measured; needs no GPU.", "sonde list --json\n",
     TAKES_TEMPLATES | TAKES_JSON, command_list},
    {"diagnose", "REPORT", "Say why the kernels in an Nsight Compute report are slow.",
     "sonde diagnose report.ncu-rep\n"
     "sonde diagnose report.csv --kernel gemm --html page.html\n",
     TAKES_REPORTS | TAKES_JSON | TAKES_JUDGE | TAKES_ENDPOINT | TAKES_PAGE, command_diagnose},
    {"diff", "BEFORE AFTER", "Compare two such reports, kernel by kernel.",
     "sonde diff before.csv after.csv --fail-if-slower 5\n",
     TAKES_REPORTS | TAKES_JSON | TAKES_GATE, command_diff},
    {"profile", "[KERNEL.cu | -- COMMAND...]",
     "Profile a kernel or a program, down to the slow line.",
     "sonde profile -- python train.py\n"
     "sonde profile scale.cu --grid 4096 --block 256 --arg '[1048576]' --arg 0.5\n"
     "sonde profile new.cu --against old.cu --launch launch.json\n",
     TAKES_PROFILE | TAKES_PROGRAM | TAKES_HARNESS | TAKES_RUN_DIR | TAKES_REPORTS | TAKES_JSON |
         TAKES_JUDGE | TAKES_ENDPOINT,
     command_profile},
    {"compare", "RUN_DIR...", "Set runs side by side, and name the odd card out.",
     "sonde compare before/ after/\n"
     "sonde compare sweep/ --expect h100.json --json\n",
     TAKES_RUNS | TAKES_JSON, command_compare},
    {"doctor", NULL, "Say what this machine lacks, and how to get it.", "sonde doctor --device 1\n",
     TAKES_DEVICE, command_doctor},
    {"worker", NULL, "Serve GPU requests on the standard streams; sonde starts this.",
     "sonde run --worker 'ssh node7 sonde worker'\n", 0, command_worker},
};

ExitStatus complain(const Error *error, ExitStatus status) {
    print_plain(stderr, "sonde: %s\n", error->message);
    return status;
}

static void print_usage(FILE *stream) {
    fputs("sonde finds out what an NVIDIA GPU really does.\n\nusage: sonde COMMAND [--help]\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(stream, "  %-8s %s\n", COMMANDS[i].name, COMMANDS[i].summary);
    fputs("\nexamples:\n  sonde run --all\n  sonde profile -- python train.py\n  sonde help run\n",
          stream);
}

static ExitStatus dispatch(const Command *command, int argc, char *const argv[]) {
    Options options;
    Error error = {0};
    ExitStatus status = EXIT_ANSWERED;
    if (!options_parse(command, argc, argv, &options, &error)) {
        print_plain(stderr, "sonde: %s; see 'sonde %s --help'\n", error.message, command->name);
        status = EXIT_BAD_INPUT;
    } else if (options.help) {
        options_print_help(command);
    } else if (options.version) {
        puts(VERSION_LINE);
    } else {
        status = command->run(&options);
    }
    options_free(&options);
    return status;
}

static ExitStatus run_command_line(int argc, char *const argv[]) {
    bool asks_about = argc > 2 && strings_equal(argv[1], "help");
    const char *name = argc > 1 ? argv[1 + asks_about] : NULL;
    Nearest nearest = {.word = name};
    for (const Command *command = COMMANDS; name && command < COMMANDS + COUNT_OF(COMMANDS);
         command++) {
        if (strings_equal(name, command->name) && !asks_about)
            return dispatch(command, argc - 2, argv + 2);
        if (strings_equal(name, command->name)) {
            options_print_help(command);
            return EXIT_ANSWERED;
        }
        nearest_offer(&nearest, command->name);
    }
    if (strings_equal(name, "--version")) {
        puts(VERSION_LINE);
        return EXIT_ANSWERED;
    }
    bool wants_help =
        strings_equal(name, "--help") || strings_equal(name, "-h") || strings_equal(name, "help");
    if (nearest.name && !wants_help) {
        print_plain(stderr, "sonde: unknown command \"%s\"; did you mean \"%s\"?\n", name,
                    nearest.name);
        return EXIT_BAD_INPUT;
    }
    if (name && !wants_help)
        print_plain(stderr, "sonde: unknown command \"%s\"\n\n", name);
    print_usage(wants_help ? stdout : stderr);
    return wants_help ? EXIT_ANSWERED : EXIT_BAD_INPUT;
}

/* Or the transcript could be opened as one of them, and get the progress line written into it. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            return;
}

int main(int argc, char *argv[]) {
    occupy_closed_streams();
    json_use_checked_memory();
    /* A closed pipe or a full quota is an error to report, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    ExitStatus status = run_command_line(argc, argv);
    if (status != EXIT_ANSWERED || (fflush(stdout) == 0 && !ferror(stdout)))
        return (int)status;
    fputs("sonde: could not write to standard output\n", stderr);
    return EXIT_PROBLEM;
}
