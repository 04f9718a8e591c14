/* The command line. One table drives parsing and help. */
#ifndef SONDE_OPTIONS_H
#define SONDE_OPTIONS_H

#include "runtime/base/json.h"

typedef enum {
    EXIT_ANSWERED,
    EXIT_PROBLEM,
    EXIT_BAD_INPUT,
    EXIT_NO_GPU,
    EXIT_PAUSED,
} ExitStatus;

/* Options come in groups, and a command takes whole groups. */
typedef enum {
    TAKES_OUTPUT = 1 << 0,
    TAKES_RUN_DIR = 1 << 1,
    TAKES_DEVICE = 1 << 2,
    TAKES_TEMPLATES = 1 << 3,
    TAKES_LIMITS = 1 << 4,
    TAKES_RULES = 1 << 5,
    TAKES_MODEL = 1 << 6,
    TAKES_STEP = 1 << 7,
    TAKES_LIVE = 1 << 8,
    TAKES_REPLY = 1 << 9,
    TAKES_TARGETS = 1 << 10,
    TAKES_JSON = 1 << 11,
    TAKES_ENDPOINT = 1 << 12,
    TAKES_REPORTS = 1 << 13,
    TAKES_JUDGE = 1 << 14,
    TAKES_GATE = 1 << 15,
    TAKES_PROFILE = 1 << 16,
    TAKES_PROGRAM = 1 << 17, /* also a command, after "--" */
    TAKES_HARNESS = 1 << 18,
    TAKES_TRUST = 1 << 19,
    TAKES_PAGE = 1 << 20,
    TAKES_ALWAYS = 1 << 21,
    TAKES_CARDS = 1 << 22,
    TAKES_RUNS = 1 << 23, /* also any number of operands */
} OptionGroup;

enum { EVERY_DEVICE = -1 };

typedef struct {
    const char **items;
    size_t count;
} Strings;

/* Strings point into argv or `lasting`. A number that was not given and has no default is NaN. */
typedef struct {
    const char *operand, *second_operand;
    const char *output, *run_dir;
    const char *kernel, *ceilings, *source, *html;
    double bottlenecks, causes, fixes, slower_pct;
    Strings templates, targets, replies;
    double device, tolerance_pct, sustain_s, time_limit_s, kernel_timeout_s, compile_timeout_s;
    const char *model, *provider, *base_url, *extra_body, *reply;
    double max_steps, max_tokens, output_tokens, context_tokens, model_timeout_s, model_retries;
    bool text_tools, no_templates, no_fallback, fallback, step, live, help;
    bool quiet, version, all, ncu, explain, checkpoint, json;
    Strings command, operands;
    const char *worker, *expect;
    double cards, spread_pct;
    bool together;
    const char *against, *launch_file;
    json_t *launch; /* the options that are keys of a launch file, in that form */
    double top, max_launches, program_timeout_s;
    bool stop_early;
    bool run_program;   /* the run's commands are the user's own */
    unsigned given;     /* the groups that the command line drew on */
    bool url_is_stored; /* base_url came from a run directory, not the command line */
    json_t *lasting;    /* the options that a resumed run keeps: name to a list of values */
} Options;

typedef struct {
    const char *name;
    const char
        *operand; /* as shown in help: one word or two, in brackets if optional; NULL for none */
    const char *summary;
    const char *examples; /* a line each */
    unsigned groups;
    ExitStatus (*run)(Options *options);
} Command;

bool options_parse(const Command *command, int argc, char *const argv[], Options *options,
                   Error *error);
/* Takes those of `stored`, in the form of `lasting`, that the command line did not give. */
bool options_fill(Options *options, json_t *stored, Error *error);

/* The name that a mistyped word is nearest to, of those offered; NULL if none is near. */
typedef struct {
    const char *word, *name;
    size_t slips;
} Nearest;
void nearest_offer(Nearest *nearest, const char *name);

void options_print_help(const Command *command);
void options_free(Options *options);

#endif
