/* The table of tools, and the smaller tools themselves.  tool_run.c holds run_probe and
 * write_probe, tool_map.c holds map_target, and tool_conclude.c holds conclude. A model's mistake
 * never ends the run: it becomes the error of that call, which the model is given as its result. */
#include "agent/model/tools.h"

#include <string.h>

#include "agent/common/embedded.h"
#include "agent/ledger/claims.h"
#include "agent/ledger/verdicts.h"
#include "agent/model/prompt.h"
#include "agent/planner/ncu_counters.h"
#include "runtime/base/memory.h"

json_t *tool_structured(Fields arguments, const char *key) {
    const char *text = json_string_value(field(arguments, key));
    if (!text)
        return json_incref(field(arguments, key));
    return *text ? parse_json(key, text, strlen(text), arguments.error) : NULL;
}

ProbeName tool_probe_name(const Loop *loop, const char *name) {
    ProbeName stored;
    bool clashes = loop->ledger.settings.templates_hidden && catalogue_probe(loop->catalogue, name);
    snprintf(stored.text, sizeof stored.text, "%s%s", clashes ? "my_" : "", name ? name : "");
    return stored;
}

const Quantity *tool_quantity(Invocation *invocation) {
    const char *name = field_string(invocation->arguments, "quantity");
    const Target *target = ledger_target(&invocation->loop->ledger, name);
    const Quantity *quantity =
        target && target->quantity ? target->quantity : loop_quantity(invocation->loop, name);
    if (!quantity)
        error_set(invocation->arguments.error, "there is no quantity \"%.80s\"%s", name,
                  target ? "; use map_target first"
                         : "; give a target's name, or the id of a known quantity");
    return quantity;
}

static bool read_claims(Invocation *invocation) {
    const Ledger *ledger = &invocation->loop->ledger;
    text_add(&invocation->result, "The driver reports these values, which may be wrong: ");
    text_add_json(&invocation->result, claims_of(ledger, SOURCE_DRIVER));
    if (claims_of(ledger, SOURCE_NVML)) {
        text_add(&invocation->result, "\nNVML reports these: ");
        text_add_json(&invocation->result, claims_of(ledger, SOURCE_NVML));
    }
    return true;
}

static bool read_template(Invocation *invocation) {
    const Catalogue *catalogue = invocation->loop->catalogue;
    const char *name = field_string(invocation->arguments, "name");
    const Probe *probe = catalogue_probe(catalogue, name);
    const Quantity *quantity = catalogue_quantity(catalogue, name);
    const char *header = string_in(catalogue->headers, name);
    Text *result = &invocation->result;
    if (invocation->loop->ledger.settings.templates_hidden)
        return FAIL(invocation->arguments.error, "there are no templates in this run");
    if (probe) {
        text_add_json(result, probe->manifest);
        text_add(result, "\n%s", probe->source);
    } else if (quantity) {
        brief_quantity(quantity, NULL, result);
        brief_quantity(quantity, catalogue, result);
    } else if (header || strings_equal(name, "guide")) {
        text_add(result, "%s", header ? header : embedded_text("prompts/writing.md"));
    } else {
        return FAIL(
            invocation->arguments.error,
            "\"%.80s\" is not the name of a template, a header or a quantity, and is not \"guide\"",
            name);
    }
    return true;
}

/* Returns the latest observation of the probe that the argument "probe" names, or NULL. */
static const Observation *latest_run_of_probe(const Invocation *invocation) {
    const Ledger *ledger = &invocation->loop->ledger;
    ProbeName name =
        tool_probe_name(invocation->loop, field_string(invocation->arguments, "probe"));
    for (size_t i = ledger->observation_count; i-- > 0;)
        if (strings_equal(ledger->observations[i]->action.probe->name, name.text))
            return ledger->observations[i];
    return NULL;
}

static bool read_code(Invocation *invocation) {
    const Observation *latest = latest_run_of_probe(invocation);
    for (size_t i = 0; latest && i < latest->point_count; i++) {
        const TimedCode *code = &latest->points[i].code;
        if (code->listing) {
            brief_listing(code->listing, &invocation->result);
            return true;
        }
        if (code->problem)
            return FAIL(invocation->arguments.error, "its machine code could not be read: %s",
                        code->problem);
    }
    return FAIL(invocation->arguments.error,
                "there is no machine code for that probe; give the name of one that has compiled "
                "and run, with run_probe or write_probe");
}

static bool read_counters(Invocation *invocation) {
    Loop *loop = invocation->loop;
    const Observation *latest = latest_run_of_probe(invocation);
    json_t *metrics = tool_structured(invocation->arguments, "metrics");
    bool read = !error_is_set(invocation->arguments.error) &&
                ncu_counters_read(loop, latest, metrics, BY_MODEL, &invocation->result,
                                  invocation->arguments.error);
    json_decref(metrics);
    return read;
}

static bool give_up(Invocation *invocation) {
    Loop *loop = invocation->loop;
    const char *name = field_string(invocation->arguments, "target"),
               *reason = field_string(invocation->arguments, "reason");
    const Target *target = ledger_target(&loop->ledger, name);
    if (!target || !ledger_is_open(&loop->ledger, target) || target_is_planners(target) ||
        error_is_set(invocation->arguments.error))
        return FAIL(invocation->arguments.error, "\"%.80s\" is not an open target", name);
    if (target->quantity) {
        /* The evidence puts "The model says: " before this remark. */
        char *remark = format_string("it gives up. %.600s", reason);
        loop_conclude(loop, target->quantity, &(Observations){0}, BY_MODEL, remark);
        free(remark);
    } else {
        Meaning none = {0};
        text_add(&none.reason, "The model gives up on this name: %.600s", reason);
        loop_map(loop, name, &none, BY_MODEL);
        meaning_free(&none);
    }
    text_add(&invocation->result, "Given up.");
    return true;
}

typedef struct {
    const char *name;
    bool (*invoke)(Invocation *);
    bool runs_kernels; /* the number of identical calls to such a tool is limited */
} Tool;

static const Tool TOOLS[] = {
    {"run_probe", tool_run_probe, true}, {"write_probe", tool_write_probe, true},
    {"conclude", tool_conclude, false},  {"map_target", tool_map_target, false},
    {"give_up", give_up, false},         {"read_counters", read_counters, false},
    {"read_claims", read_claims, false}, {"read_template", read_template, false},
    {"read_code", read_code, false},
};

static const Tool *tool_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(TOOLS); i++)
        if (strings_equal(TOOLS[i].name, name))
            return &TOOLS[i];
    return NULL;
}

static bool refuse_unknown_tool(const char *name, Error *error) {
    Text names = {0};
    for (size_t i = 0; i < COUNT_OF(TOOLS); i++)
        text_join(&names, ", ", "%s", TOOLS[i].name);
    error_set(error, "there is no tool \"%.80s\"; the tools are %s", name, names.data);
    text_free(&names);
    return false;
}

bool tool_invoke(const char *name, Invocation *invocation) {
    const Tool *tool = tool_named(name);
    if (!tool)
        return refuse_unknown_tool(name, invocation->arguments.error);
    return tool->invoke(invocation) && !error_is_set(invocation->arguments.error);
}

bool tool_runs_kernels(const char *name) {
    const Tool *tool = tool_named(name);
    return tool && tool->runs_kernels;
}
