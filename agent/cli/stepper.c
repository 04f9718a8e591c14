#include "agent/cli/stepper.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/catalogue/render.h"
#include "agent/common/terminal.h"
#include "agent/loop/experiment.h"
#include "agent/planner/ncu_counters.h"
#include "agent/report/run_text.h"
#include "agent/report/step_text.h"
#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

/* One stop. A command either settles it or leaves it waiting. */
typedef struct {
    Stepper *stepper;
    Loop *loop;
    Action *action;
    char *argument;
    bool settled;
    Decision decision;
    Error error;
} Halt;

static char *trim(char *text) {
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, " \t");
}

char *prompt_line(const char *prompt) {
    fputs(prompt, stdout);
    fflush(stdout);
    char *line = NULL;
    size_t capacity = 0;
    char *typed =
        !interrupted() && getline(&line, &capacity, stdin) >= 0 ? copy_string(trim(line)) : NULL;
    if (!typed || !isatty(STDIN_FILENO)) /* a terminal echoes by itself */
        print_plain(stdout, "%.200s\n", typed ? typed : "");
    free(line);
    return typed;
}

static void settle(Halt *halt, Decision decision) {
    halt->settled = true;
    halt->decision = decision;
}

static void show(const Halt *halt) {
    const Ledger *ledger = &halt->loop->ledger;
    print_action(stdout, (int)ledger->observation_count + 1, halt->action, &ledger->known);
}

static void do_run(Halt *halt) { settle(halt, DECISION_RUN); }

static void do_quit(Halt *halt) { settle(halt, DECISION_QUIT); }

static void do_skip(Halt *halt) {
    text_join(&halt->action->changes, ", and ", "skipped %s", halt->action->probe->name);
    settle(halt, DECISION_SKIP);
}

static void do_go_on(Halt *halt) {
    halt->stepper->gone_on = true;
    settle(halt, DECISION_RUN);
}

static bool assign(Action *action, const Parameter *parameter, char *list, const Values *known,
                   Error *error) {
    double values[MAX_SWEEP];
    size_t count = 0;
    char *rest = NULL;
    for (char *item = strtok_r(list, ",", &rest); item && count < MAX_SWEEP;
         item = strtok_r(NULL, ",", &rest))
        values[count++] = formula_value((Formula){true, item, 0}, known, NAN, error);
    if (!count || error_is_set(error))
        return FAIL(error, "%s needs a value", parameter->name);
    for (size_t i = 0; i < count; i++) {
        double typed = values[i];
        values[i] = parameter_round(parameter, typed);
        if (values[i] != typed)
            printf("%.12g is rounded down to a multiple of %.12g.\n", typed,
                   parameter->multiple_of);
    }
    if (count > 1 && action->swept && action->swept != parameter)
        return FAIL(error, "%s is being swept; give it one value first", action->swept->name);
    if (action->swept == parameter || count > 1) {
        action->swept = count > 1 ? parameter : NULL;
        action->sweep_count = count > 1 ? count : 0;
        memcpy(action->sweep, values, count * sizeof *values);
        values_remove(&action->parameters, parameter->name);
    }
    if (count == 1)
        values_set(&action->parameters, parameter->name, values[0]);
    return true;
}

/* The change is tried on a copy, so a bad one loses nothing. */
static void do_parameter(Halt *halt) {
    const Ledger *ledger = &halt->loop->ledger;
    char *equals = strchr(halt->argument, '=');
    if (!equals) {
        error_set(&halt->error, "write p NAME=VALUE, or p NAME=VALUE,VALUE for a sweep");
        return;
    }
    *equals = '\0';
    const Parameter *parameter = probe_parameter(halt->action->probe, trim(halt->argument));
    Action changed;
    action_copy(&changed, halt->action);
    if (parameter)
        text_join(&changed.changes, ", and ", "set %s to %s", parameter->name, trim(equals + 1));
    else
        error_set(&halt->error, "%s has no parameter %s", changed.probe->name, halt->argument);
    if (parameter && assign(&changed, parameter, equals + 1, &ledger->known, &halt->error) &&
        experiment_is_valid(ledger, &changed, &halt->error)) {
        action_free(halt->action);
        action_copy(halt->action, &changed);
        show(halt);
    }
    action_free(&changed);
}

static CompileUnit *first_unit(Halt *halt, const Probe *probe) {
    Values parameters = {0};
    json_t *headers = loop_headers(halt->loop);
    CompileUnit *unit =
        experiment_parameters(halt->action, &halt->loop->ledger.known, 0, &parameters, &halt->error)
            ? render_unit(probe, &parameters, headers, &halt->error)
            : NULL;
    json_decref(headers);
    values_free(&parameters);
    return unit;
}

static char *compile_to_ptx(Halt *halt, const Probe *probe) {
    CompileUnit *unit = first_unit(halt, probe);
    char *ptx = unit ? worker_ptx(halt->loop->worker, unit, &halt->error) : NULL;
    compile_unit_free(unit);
    return ptx;
}

static void do_ptx(Halt *halt) {
    char *ptx = compile_to_ptx(halt, halt->action->probe);
    if (ptx)
        print_source(stdout, ptx, wants_colour(stdout));
    free(ptx);
}

/* An edit that does not compile is not taken, so that a typo costs no method. */
static void adopt_source(Halt *halt, char *source) {
    Action *action = halt->action;
    free(compile_to_ptx(halt, &(Probe){.source = source}));
    if (error_is_set(&halt->error))
        return;
    json_t *manifest = json_deep_copy(action->probe->manifest);
    json_object_set_new(manifest, "edited", json_true());
    const Probe *edited = loop_define_probe(halt->loop, manifest, source, &halt->error);
    json_decref(manifest);
    if (!edited)
        return;
    action->probe = edited;
    action->swept = action->swept ? probe_parameter(edited, action->swept->name) : NULL;
    text_join(&action->changes, ", and ", "edited the source of %s", edited->name);
    show(halt);
}

/* A draft that was refused stays in the run directory, and the next edit starts from it. */
static void do_edit(Halt *halt) {
    const Probe *probe = halt->action->probe;
    char *draft = format_string("%s/%s.draft.cu", halt->loop->dir.path, probe->name);
    Text source = {0};
    if ((access(draft, F_OK) == 0 || file_replace(draft, probe->source, &halt->error)) &&
        run_editor(draft, &halt->error) &&
        file_read(draft, MAX_SOURCE_BYTES, &source, &halt->error)) {
        if (!source.length || strings_equal(source.data, probe->source))
            puts("The source is unchanged.");
        else
            adopt_source(halt, source.data);
    }
    if (!error_is_set(&halt->error))
        unlink(draft);
    text_free(&source);
    free(draft);
}

static void do_includes(Halt *halt) {
    CompileUnit *unit = first_unit(halt, halt->action->probe);
    for (size_t i = 0; unit && i < unit->header_count; i++) {
        print_plain(stdout, "\n%s\n", unit->headers[i].name);
        print_source(stdout, unit->headers[i].text, wants_colour(stdout));
    }
    compile_unit_free(unit);
}

static void do_targets(Halt *halt) { run_print_rows(stdout, &halt->loop->ledger, true); }

static void do_hint(Halt *halt) {
    if (!halt->loop->has_model || !*halt->argument) {
        error_set(&halt->error, halt->loop->has_model
                                    ? "write h TEXT"
                                    : "no model is named, so nobody would read a hint");
        return;
    }
    char *hint = format_string("A hint from the user: %s", halt->argument);
    loop_hint(halt->loop, hint);
    loop_note(halt->loop, "hint", "The user gave the model a hint: %s", halt->argument);
    free(hint);
}

static void do_counters(Halt *halt) {
    const Ledger *ledger = &halt->loop->ledger;
    json_t *metrics = json_array();
    for (const char *at = halt->argument; *(at += strspn(at, ", ")); at += strcspn(at, ", "))
        json_array_append_new(metrics, json_stringn_nocheck(at, strcspn(at, ", ")));
    Text report = {0};
    if (ncu_counters_read(halt->loop,
                          ledger_observation(ledger, (int64_t)ledger->observation_count), metrics,
                          BY_PERSON, &report, &halt->error))
        print_wrapped(stdout, "", report.data);
    text_free(&report);
    json_decref(metrics);
}

static void do_help(Halt *halt);

static const struct {
    const char *letter, *word, *help;
    bool takes_argument;
    void (*carry_out)(Halt *);
} COMMANDS[] = {
    {"r", "run", "run it; an empty line does too", false, do_run},
    {"s", "skip", "skip this method", false, do_skip},
    {"p", "param", "NAME=VALUE[,VALUE...]: change or sweep a parameter", true, do_parameter},
    {"e", "edit", "edit the source in $EDITOR", false, do_edit},
    {"i", "includes", "show the headers that it includes", false, do_includes},
    {"x", "ptx", "show its PTX", false, do_ptx},
    {"n", "ncu", "METRIC[,METRIC...]: read counters for the last experiment", true, do_counters},
    {"t", "targets", "show where all targets stand", false, do_targets},
    {"h", "hint", "TEXT: tell the model something with its next turn", true, do_hint},
    {"c", "continue", "go on unattended", false, do_go_on},
    {"q", "quit", "stop, and write the results so far", false, do_quit},
    {"?", "help", "show this", false, do_help},
};

static void do_help(Halt *halt) {
    (void)halt;
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        printf("  %s  %-9s %s\n", COMMANDS[i].letter, COMMANDS[i].word, COMMANDS[i].help);
}

static void obey(Halt *halt, char *line) {
    size_t length = strcspn(line, " \t");
    halt->argument = trim(line + length);
    line[length] = '\0';
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        bool named = strings_equal(*line ? line : "r", COMMANDS[i].letter) ||
                     strings_equal(line, COMMANDS[i].word);
        if (named && (COMMANDS[i].takes_argument || !*halt->argument)) {
            COMMANDS[i].carry_out(halt);
            return;
        }
    }
    error_set(&halt->error, "that is no command; ? lists them");
}

static Decision ask_person(LoopHooks *self, Loop *loop, Action *action) {
    Stepper *stepper = (Stepper *)self;
    if (stepper->gone_on)
        return stepper->unattended->hooks.before(&stepper->unattended->hooks, loop, action);
    Halt halt = {.stepper = stepper, .loop = loop, .action = action};
    double began = now_seconds();
    show(&halt);
    while (!halt.settled) {
        char *line = prompt_line(
            "[r]un [s]kip [p]aram [e]dit pt[x] [t]argets [h]int [c]ontinue [q]uit ? > ");
        halt.error = (Error){0};
        if (line)
            obey(&halt, line);
        else
            do_quit(&halt);
        if (error_is_set(&halt.error))
            print_wrapped(stdout, "Not done: ", halt.error.message);
        free(line);
    }
    loop->deadline += now_seconds() - began; /* the time limit is for the machine, not the person */
    return halt.decision;
}

static void show_outcome(LoopHooks *self, const Observation *observation, const char *verdict) {
    Stepper *stepper = (Stepper *)self;
    if (stepper->gone_on)
        stepper->unattended->hooks.after(&stepper->unattended->hooks, observation, verdict);
    else
        print_observation(stdout, observation, verdict);
    fflush(stdout);
}

Stepper stepper_new(ProgressLine *unattended) {
    setvbuf(stdin, NULL, _IONBF, 0); /* an editor shares this input, so nothing is read ahead */
    return (Stepper){.hooks = {ask_person, show_outcome}, .unattended = unattended};
}
