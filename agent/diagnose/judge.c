#include "agent/diagnose/judge.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MOST_KERNELS = 3, TURNS = 2, MOST_SOURCE_BYTES = 60000 };
/* A model may round what it quotes. */
static const double ROUNDING = 0.01;

typedef struct {
    Dialogue dialogue;
    Chat chat;
    Turn turns[TURNS];
    bool is_satisfied;
    JudgeOptions options;
    json_t *metrics[MOST_KERNELS]; /* name to value, as the model is shown them */
    size_t count;
    json_t *verdicts;
    Text objections;
} JudgeState;

static json_t *metrics_of(const Facts *facts) {
    json_t *metrics = json_object();
    for (size_t slot = 0; slot < facts->ruleset->fact_count; slot++)
        if (!facts->ruleset->facts[slot].way_count && !isnan(facts->values[slot]))
            put_number(metrics, facts->ruleset->facts[slot].name, facts->values[slot]);
    return metrics;
}

static void brief_kernel(JudgeState *state, const KernelGroups *study, Text *task) {
    static const char *const left_out[] = {"ncu_rules", "not_checked"};
    Facts facts = facts_of(study->ruleset, &study->report, study->groups[state->count].typical);
    json_t *diagnosis = diagnose_launch(&facts, &study->ceilings);
    for (size_t i = 0; i < COUNT_OF(left_out); i++)
        json_object_del(diagnosis, left_out[i]);
    json_object_set(diagnosis, "metrics", state->metrics[state->count++] = metrics_of(&facts));
    text_add(task, "\n## Kernel %zu\n\n", state->count);
    text_add_json(task, diagnosis);
    text_add(task, "\n");
    json_decref(diagnosis);
    facts_free(&facts);
}

static char *brief(JudgeState *state, const KernelGroups *study) {
    JudgeOptions options = state->options;
    Text task = {0};
    text_add(&task,
             "# Task\n\nFor each kernel give at most %zu bottleneck(s), each with at most %zu "
             "cause(s), each with at most %zu fix(es).\n",
             options.bottlenecks, options.causes, options.fixes);
    if (*study->ceilings.card)
        text_add(&task, "Measured ceilings: %.5g bytes/s of DRAM and %.5g FP32 FLOP/s.\n",
                 study->ceilings.dram_bytes, study->ceilings.fp32_flops);
    while (state->count < MOST_KERNELS && state->count < study->group_count)
        brief_kernel(state, study, &task);
    if (options.source) {
        text_add(&task, "\n## Source%s\n\n",
                 strlen(options.source) > MOST_SOURCE_BYTES ? " (its start)" : "");
        text_add_utf8(&task, options.source, strnlen(options.source, MOST_SOURCE_BYTES));
    }
    return text_take(&task);
}

/* Gives the evidence with the report's own values, or NULL and why not. */
static json_t *checked_evidence(json_t *metrics, json_t *cited, Error *error) {
    json_t *evidence = json_array();
    if (!json_array_size(cited))
        error_set(error, "it cites no metric");
    for (size_t i = 0; i < json_array_size(cited); i++) {
        Fields entry = fields_of(json_array_get(cited, i), NULL, error);
        const char *name = field_string(entry, "metric");
        double claimed = field_number(entry, "value"), real = number_in(metrics, name);
        if (isnan(real))
            error_set(error, "the report has no %.200s", name);
        else if (relative_gap(claimed, real) > ROUNDING && fabs(claimed - real) > 0.0051)
            error_set(error, "%s is %.9g, not %.9g", name, real, claimed);
        json_array_append_new(evidence, json_pack("{so so}", "metric", make_string(name), "value",
                                                  make_number(real)));
    }
    if (!error_is_set(error))
        return evidence;
    json_decref(evidence);
    return NULL;
}

static json_t *checked_cause(const JudgeState *state, json_t *metrics, json_t *json, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    json_t *given = field_array(fields, "fixes", SIZE_MAX), *fixes = json_array();
    for (size_t i = 0; i < json_array_size(given) && i < state->options.fixes; i++) {
        Fields fix = fields_of(json_array_get(given, i), NULL, error);
        json_array_append_new(fixes, json_pack("{ss ss}", "fix", field_string(fix, "fix"),
                                               "rationale", field_string_or(fix, "rationale", "")));
    }
    const char *cause = field_string(fields, "cause");
    json_t *evidence = checked_evidence(metrics, field(fields, "evidence"), error);
    if (evidence)
        return json_pack("{ss so so}", "cause", cause, "evidence", evidence, "fixes", fixes);
    json_decref(fixes);
    return NULL;
}

static void object_to(JudgeState *state, json_t *verdict, const char *claim, const Error *error) {
    text_add(&state->objections, "- \"%.200s\": %s.\n", claim ? claim : "", error->message);
    json_array_append_new(
        json_object_get(verdict, "dropped"),
        json_pack("{so so}", "claim", make_string(claim), "why", make_string(error->message)));
}

static void take_bottleneck(JudgeState *state, json_t *json) {
    static const char *const categories[] = {"memory", "compute", "underutilized", NULL};
    Error error = {0};
    Fields fields = fields_of(json, NULL, &error);
    size_t index = (size_t)field_integer_or(fields, "kernel", 1, (int64_t)state->count, 1) - 1;
    json_t *verdict = json_array_get(state->verdicts, error_is_set(&error) ? 0 : index),
           *given = field_array(fields, "causes", SIZE_MAX);
    json_t *kept = json_pack("{ss ss ss s[]}", "category",
                             categories[field_choice(fields, "category", categories, -1)],
                             "summary", field_string(fields, "summary"), "reasoning",
                             field_string_or(fields, "reasoning", ""), "causes");
    json_t *causes = json_object_get(kept, "causes"),
           *bottlenecks = json_object_get(verdict, "bottlenecks");
    if (!json_array_size(given))
        error_set(&error, "it has no causes");
    if (error_is_set(&error))
        object_to(state, verdict, string_in(json, "summary"), &error);
    for (size_t i = 0; !error_is_set(&error) && i < json_array_size(given) &&
                       json_array_size(causes) < state->options.causes;
         i++) {
        Error flaw = {0};
        json_t *cause =
            checked_cause(state, state->metrics[index], json_array_get(given, i), &flaw);
        if (cause)
            json_array_append_new(causes, cause);
        else
            object_to(state, verdict, string_in(json_array_get(given, i), "cause"), &flaw);
    }
    if (json_array_size(causes) && json_array_size(bottlenecks) < state->options.bottlenecks)
        json_array_append(bottlenecks, kept);
    json_decref(kept);
}

/* A reply with a report replaces the one before. Gives whether it is free of fault. */
static bool hear(JudgeState *state, Turn *turn) {
    bool reported = false;
    text_free(&state->objections);
    for (ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++) {
        json_t *bottlenecks =
            call->problem ? NULL : json_object_get(call->arguments, "bottlenecks");
        if (json_is_array(bottlenecks) && !reported) {
            json_decref(state->verdicts);
            state->verdicts = json_array();
            for (size_t i = 0; i < state->count; i++)
                json_array_append_new(state->verdicts,
                                      json_pack("{so s[] s[]}", "model",
                                                make_string(state->options.access.endpoint->model),
                                                "bottlenecks", "dropped"));
            reported = true;
        }
        for (size_t i = 0; i < json_array_size(bottlenecks); i++)
            take_bottleneck(state, json_array_get(bottlenecks, i));
        call->result = copy_string("Received.");
    }
    turn->follow_up = reported ? format_string("%s%s", embedded_text("prompts/judge_again.md"),
                                               text_string(&state->objections))
                               : copy_string("Answer with one call of report_bottlenecks.");
    return reported && !state->objections.length;
}

static bool next_request(Dialogue *self, Chat *chat) {
    const JudgeState *state = (JudgeState *)self;
    *chat = state->chat;
    return !state->is_satisfied && state->chat.turn_count < TURNS;
}

static void take_reply(Dialogue *self, Turn *turn) {
    JudgeState *state = (JudgeState *)self;
    Turn *kept = &state->turns[state->chat.turn_count++];
    *kept = *turn;
    *turn = (Turn){0};
    state->is_satisfied = hear(state, kept);
}

json_t *judge_study(const KernelGroups *study, JudgeOptions options, char **request, Error *error) {
    JudgeState state = {.dialogue = {next_request, take_reply, INFINITY, options.reporter},
                        .options = options};
    char *task = brief(&state, study);
    state.chat = (Chat){embedded_text("prompts/judge.md"),
                        task,
                        embedded_text("prompts/judge_calling.md"),
                        json_loads(embedded_text("prompts/judge_tools.json"), 0, NULL),
                        state.turns,
                        0};
    dialogue_run(&state.dialogue, options.access, request, error);
    if (!state.verdicts && !*request)
        error_set(error, "it gave no usable answer");
    for (size_t i = 0; i < TURNS; i++)
        turn_free(&state.turns[i]);
    for (size_t i = 0; i < state.count; i++)
        json_decref(state.metrics[i]);
    json_decref(state.chat.tools);
    text_free(&state.objections);
    free(task);
    if (!*request)
        return state.verdicts;
    json_decref(state.verdicts);
    return NULL;
}
