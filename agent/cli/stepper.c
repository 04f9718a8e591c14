/* Reads commands at each stop until one of them decides what becomes of the experiment. COMMANDS
 * has a function for each. A command that fails prints why and changes nothing. */
#include "agent/cli/stepper.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/catalogue/render.h"
#include "agent/cli/step_code.h"
#include "agent/common/terminal.h"
#include "agent/loop/experiment.h"
#include "agent/planner/ncu_counters.h"
#include "agent/report/run_text.h"
#include "agent/report/step_text.h"
#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/editor.h"
#include "runtime/base/file.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/memory.h"

/* The stop before one experiment. */
typedef struct {
    Stepper *stepper;
    Loop *loop;
    Action *action;
    char *argument;  /* what follows the command on its line */
    bool is_decided; /* until it is, another command is read */
    Decision decision;
    Error error;
} Breakpoint;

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
    char *typed = NULL;
    if (!interrupted() && getline(&line, &capacity, stdin) >= 0)
        typed = copy_string(trim(line));
    if (!typed || !isatty(STDIN_FILENO)) /* a terminal echoes by itself */
        print_plain(stdout, "%.200s\n", typed ? typed : "");
    free(line);
    return typed;
}

static void decide(Breakpoint *stop, Decision decision) {
    stop->is_decided = true;
    stop->decision = decision;
}

static void show_action(const Breakpoint *stop) {
    const Ledger *ledger = &stop->loop->ledger;
    print_action(stdout, (int)ledger->observation_count + 1, stop->action, &ledger->known);
}

static void do_run(Breakpoint *stop) { decide(stop, DECISION_RUN); }

static void do_quit(Breakpoint *stop) { decide(stop, DECISION_QUIT); }

static void do_skip(Breakpoint *stop) {
    text_join(&stop->action->changes, ", and ", "skipped %s", stop->action->probe->name);
    decide(stop, DECISION_SKIP);
}

static void do_continue(Breakpoint *stop) {
    stop->stepper->is_unattended = true;
    decide(stop, DECISION_RUN);
}

/* `list` has formulas with commas between them. One value fixes the parameter; several sweep it. */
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
        return FAIL(error, "only one parameter can be swept; give %s a single value first",
                    action->swept->name);
    if (count > 1) {
        action->swept = parameter;
        action->sweep_count = count;
        memcpy(action->sweep, values, count * sizeof *values);
        values_remove(&action->parameters, parameter->name);
        return true;
    }
    if (action->swept == parameter) {
        action->swept = NULL;
        action->sweep_count = 0;
        values_remove(&action->parameters, parameter->name);
    }
    values_set(&action->parameters, parameter->name, values[0]);
    return true;
}

/* The change is tried on a copy, so that a bad one leaves the action as it was. */
static void do_parameter(Breakpoint *stop) {
    const Ledger *ledger = &stop->loop->ledger;
    char *equals = strchr(stop->argument, '=');
    if (!equals) {
        error_set(&stop->error, "write p NAME=VALUE, or p NAME=VALUE,VALUE for a sweep");
        return;
    }
    *equals = '\0';
    const Parameter *parameter = probe_parameter(stop->action->probe, trim(stop->argument));
    if (!parameter) {
        error_set(&stop->error, "%s has no parameter %s", stop->action->probe->name,
                  stop->argument);
        return;
    }
    Action changed;
    action_copy(&changed, stop->action);
    text_join(&changed.changes, ", and ", "set %s to %s", parameter->name, trim(equals + 1));
    if (assign(&changed, parameter, equals + 1, &ledger->known, &stop->error) &&
        experiment_is_valid(ledger, &changed, &stop->error)) {
        action_free(stop->action);
        action_copy(stop->action, &changed);
        show_action(stop);
    }
    action_free(&changed);
}

/* The probe as it would be compiled for the action, or for the first value of its sweep. */
static CompileUnit *first_unit(Breakpoint *stop, const Probe *probe) {
    Values parameters = {0};
    json_t *headers = loop_headers(stop->loop);
    CompileUnit *unit = NULL;
    if (experiment_parameters(stop->action, &stop->loop->ledger.known, 0, &parameters,
                              &stop->error))
        unit = render_unit(probe, &parameters, headers, &stop->error);
    json_decref(headers);
    values_free(&parameters);
    return unit;
}

static char *compile_to_ptx(Breakpoint *stop, const Probe *probe) {
    CompileUnit *unit = first_unit(stop, probe);
    char *ptx = unit ? worker_ptx(stop->loop->worker, unit, &stop->error) : NULL;
    compile_unit_free(unit);
    return ptx;
}

static void do_ptx(Breakpoint *stop) {
    char *ptx = compile_to_ptx(stop, stop->action->probe);
    if (ptx)
        print_source(stdout, ptx, wants_colour(stdout));
    free(ptx);
}

/* Compiling to PTX first gives the compiler's log, if the source does not compile. */
static void do_machine_code(Breakpoint *stop) {
    bool is_unfolded = strings_equal(stop->argument, "all");
    if (*stop->argument && !is_unfolded) {
        error_set(&stop->error, "write m, or m all");
        return;
    }
    free(compile_to_ptx(stop, stop->action->probe));
    if (!error_is_set(&stop->error))
        print_machine_code(stdout, stop->loop, stop->action, is_unfolded, &stop->error);
}

/* An edit is compiled before it is accepted, so that a typing error does not make the method fail.
 */
static void adopt_source(Breakpoint *stop, char *source) {
    Action *action = stop->action;
    free(compile_to_ptx(stop, &(Probe){.source = source}));
    if (error_is_set(&stop->error))
        return;
    json_t *manifest = json_deep_copy(action->probe->manifest);
    json_object_set_new(manifest, "edited", json_true());
    /* An edit may change the instruction. A model's probe is held to its code even so. */
    if (!action->probe->by_model)
        manifest_forget_instruction(manifest);
    const Probe *edited = loop_define_probe(stop->loop, manifest, source, &stop->error);
    json_decref(manifest);
    if (!edited)
        return;
    action->probe = edited;
    action->swept = action->swept ? probe_parameter(edited, action->swept->name) : NULL;
    text_join(&action->changes, ", and ", "edited the source of %s", edited->name);
    show_action(stop);
}

/* A draft that was refused stays in the run directory, and the next edit starts from it. */
static void do_edit(Breakpoint *stop) {
    const Probe *probe = stop->action->probe;
    char *draft = format_string("%s/%s.draft.cu", stop->loop->dir.path, probe->name);
    Text source = {0};
    bool has_draft = access(draft, F_OK) == 0 || file_replace(draft, probe->source, &stop->error);
    if (has_draft && run_editor(draft, &stop->error) &&
        file_read(draft, MAX_SOURCE_BYTES, &source, &stop->error)) {
        if (!source.length || strings_equal(source.data, probe->source))
            puts("The source is unchanged.");
        else
            adopt_source(stop, source.data);
    }
    if (!error_is_set(&stop->error))
        unlink(draft);
    text_free(&source);
    free(draft);
}

static void do_includes(Breakpoint *stop) {
    CompileUnit *unit = first_unit(stop, stop->action->probe);
    for (size_t i = 0; unit && i < unit->header_count; i++) {
        print_plain(stdout, "\n%s\n", unit->headers[i].name);
        print_source(stdout, unit->headers[i].text, wants_colour(stdout));
    }
    compile_unit_free(unit);
}

static void do_targets(Breakpoint *stop) { run_print_rows(stdout, &stop->loop->ledger, true); }

static void do_hint(Breakpoint *stop) {
    if (!stop->loop->has_model) {
        error_set(&stop->error, "a hint is for a language model, and this run has no model");
        return;
    }
    if (!*stop->argument) {
        error_set(&stop->error, "write h TEXT");
        return;
    }
    char *hint = format_string("A hint from the user: %s", stop->argument);
    loop_hint(stop->loop, hint);
    loop_note(stop->loop, "hint", "The user gave the model a hint: %s", stop->argument);
    free(hint);
}

static void do_counters(Breakpoint *stop) {
    const Ledger *ledger = &stop->loop->ledger;
    json_t *metrics = json_array();
    char *rest = NULL;
    for (char *name = strtok_r(stop->argument, ", ", &rest); name;
         name = strtok_r(NULL, ", ", &rest))
        json_array_append_new(metrics, json_string_nocheck(name));
    Text report = {0};
    if (ncu_counters_read(stop->loop,
                          ledger_observation(ledger, (int64_t)ledger->observation_count), metrics,
                          BY_PERSON, &report, &stop->error))
        print_wrapped(stdout, "", report.data);
    text_free(&report);
    json_decref(metrics);
}

static void do_help(Breakpoint *stop);

static const struct {
    const char *letter, *word, *help;
    bool takes_argument;
    void (*run)(Breakpoint *);
} COMMANDS[] = {
    {"r", "run", "run the experiment (an empty line does the same)", false, do_run},
    {"s", "skip", "skip this method", false, do_skip},
    {"p", "param", "NAME=VALUE[,VALUE...]: change or sweep a parameter", true, do_parameter},
    {"e", "edit", "edit the source in $EDITOR", false, do_edit},
    {"i", "includes", "show the headers that the source includes", false, do_includes},
    {"x", "ptx", "show the PTX that the source compiles to", false, do_ptx},
    {"m", "machine", "[all]: show the machine code that will be timed", true, do_machine_code},
    {"n", "ncu", "METRIC[,METRIC...]: read counters for the last experiment", true, do_counters},
    {"t", "targets", "show the value and status of every target so far", false, do_targets},
    {"h", "hint", "TEXT: tell the model something with its next turn", true, do_hint},
    {"c", "continue", "run the rest without stopping", false, do_continue},
    {"q", "quit", "stop, and write the results so far", false, do_quit},
    {"?", "help", "show this list", false, do_help},
};

static void do_help(Breakpoint *stop) {
    (void)stop;
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        printf("  %s  %-9s %s\n", COMMANDS[i].letter, COMMANDS[i].word, COMMANDS[i].help);
}

static void run_command(Breakpoint *stop, char *line) {
    size_t length = strcspn(line, " \t");
    stop->argument = trim(line + length);
    line[length] = '\0';
    const char *name = *line ? line : "run";
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        bool named =
            strings_equal(name, COMMANDS[i].letter) || strings_equal(name, COMMANDS[i].word);
        if (named && (COMMANDS[i].takes_argument || !*stop->argument)) {
            COMMANDS[i].run(stop);
            return;
        }
    }
    error_set(&stop->error, "that is not a command; type ? to list the commands");
}

static Decision ask_user(LoopHooks *self, Loop *loop, Action *action) {
    Stepper *stepper = (Stepper *)self;
    if (stepper->is_unattended)
        return stepper->unattended->hooks.before(&stepper->unattended->hooks, loop, action);
    Breakpoint stop = {.stepper = stepper, .loop = loop, .action = action};
    double began = now_seconds();
    show_action(&stop);
    while (!stop.is_decided) {
        char *line = prompt_line(
            "[r]un [s]kip [p]aram [e]dit pt[x] [m]achine [t]argets [c]ontinue [q]uit ? > ");
        stop.error = (Error){0};
        if (line)
            run_command(&stop, line);
        else
            do_quit(&stop);
        if (error_is_set(&stop.error))
            print_wrapped(stdout, "Not done: ", stop.error.message);
        free(line);
    }
    /* Time spent waiting for the user does not count towards --time-limit. */
    loop->deadline += now_seconds() - began;
    return stop.decision;
}

static void show_outcome(LoopHooks *self, const Observation *observation, const char *verdict) {
    Stepper *stepper = (Stepper *)self;
    if (stepper->is_unattended)
        stepper->unattended->hooks.after(&stepper->unattended->hooks, observation, verdict);
    else
        print_observation(stdout, observation, verdict);
    fflush(stdout);
}

Stepper stepper_new(ProgressLine *unattended) {
    /* The user's editor shares standard input, so sonde must not read ahead into a buffer. */
    setvbuf(stdin, NULL, _IONBF, 0);
    return (Stepper){.hooks = {ask_user, show_outcome}, .unattended = unattended};
}
