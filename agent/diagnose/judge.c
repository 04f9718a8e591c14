/* The model is shown each kernel's diagnosis and metrics as JSON, and must answer with one call of
 * the tool in templates/prompts/judge_tools.json. That call is read into JudgeVerdicts, and
 * whatever had to be dropped is listed in the message that asks for a correction. */
#include "agent/diagnose/judge.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MOST_KERNELS = 3, MOST_SOURCE_BYTES = 60000 };
/* A model may round a value that it quotes: by this fraction, or to two decimals. */
static const double ROUNDING_FRACTION = 0.01, ROUNDING_TO_TWO_DECIMALS = 0.0051;

typedef struct {
    Dialogue dialogue;
    Chat chat;
    Turn turns[MAX_JUDGE_TURNS];
    JudgeOptions options;
    Diagnosis diagnoses[MOST_KERNELS];
    JudgeVerdict *verdicts[MOST_KERNELS]; /* all NULL until the model has called the tool */
    size_t kernel_count;
    Text objections; /* a line for each statement of the last answer that was dropped */
    bool is_satisfied;
} JudgeState;

static bool is_known_metric(const Facts *facts, size_t slot) {
    return slot != SIZE_MAX && !facts->ruleset->facts[slot].derivation_count &&
           !isnan(facts->values[slot]);
}

static void describe_kernel(const Diagnosis *diagnosis, size_t number, Text *task) {
    const Facts *facts = &diagnosis->facts;
    json_t *json = diagnosis_to_json(diagnosis), *metrics = json_object();
    json_object_del(json, "ncu_rules");
    json_object_del(json, "not_checked");
    for (size_t slot = 0; slot < facts->ruleset->fact_count; slot++)
        if (is_known_metric(facts, slot))
            put_number(metrics, facts->ruleset->facts[slot].name, facts->values[slot]);
    json_object_set_new(json, "metrics", metrics);
    text_add(task, "\n## Kernel %zu\n\n", number);
    text_add_json(task, json);
    text_add(task, "\n");
    json_decref(json);
}

static char *describe_task(const JudgeState *state, const Ceilings *ceilings) {
    JudgeOptions options = state->options;
    Text task = {0};
    text_add(&task,
             "# Task\n\nFor each kernel give at most %zu bottleneck(s), each with at most %zu "
             "cause(s), each with at most %zu fix(es).\n",
             options.max_bottlenecks, options.max_causes, options.max_fixes);
    if (*ceilings->gpu)
        text_add(&task, "Measured ceilings: %.5g bytes/s of DRAM and %.5g FP32 FLOP/s.\n",
                 ceilings->dram_bytes, ceilings->fp32_flops);
    for (size_t i = 0; i < state->kernel_count; i++)
        describe_kernel(&state->diagnoses[i], i + 1, &task);
    if (options.source) {
        text_add(&task, "\n## Source%s\n\n",
                 strlen(options.source) > MOST_SOURCE_BYTES ? " (only its beginning)" : "");
        text_add_utf8(&task, options.source, strnlen(options.source, MOST_SOURCE_BYTES));
    }
    return text_take(&task);
}

/* Adds the cited metric with the report's own value, or sets the error if the citation is false. */
static void check_citation(const Facts *facts, Fields citation, EvidenceList *evidence) {
    const char *name = field_string(citation, "metric");
    double cited = field_number(citation, "value");
    size_t slot = ruleset_slot(facts->ruleset, name);
    if (!is_known_metric(facts, slot)) {
        error_set(citation.error, "the report has no metric %.200s", name);
        return;
    }
    double real = facts->values[slot];
    if (relative_gap(cited, real) > ROUNDING_FRACTION &&
        fabs(cited - real) > ROUNDING_TO_TWO_DECIMALS)
        error_set(citation.error, "%s is %.9g, not %.9g", name, real, cited);
    *PUSH(evidence->items, evidence->count) =
        (Evidence){.metric = facts->ruleset->facts[slot].name, .value = real};
}

static JudgedCause read_cause(const Facts *facts, size_t max_fixes, Fields fields) {
    JudgedCause cause = {0};
    json_t *fixes = field_array(fields, "fixes", SIZE_MAX), *cited = field(fields, "evidence");
    for (size_t i = 0; i < json_array_size(fixes) && i < max_fixes; i++) {
        Fields fix = fields_of(json_array_get(fixes, i), NULL, fields.error);
        *PUSH(cause.fixes, cause.fix_count) =
            (JudgedFix){.text = copy_string(field_string(fix, "fix")),
                        .rationale = copy_string(field_string_or(fix, "rationale", ""))};
    }
    cause.text = copy_string(field_string(fields, "cause"));
    if (!json_array_size(cited))
        error_set(fields.error, "it cites no metric");
    for (size_t i = 0; i < json_array_size(cited); i++)
        check_citation(facts, fields_of(json_array_get(cited, i), NULL, fields.error),
                       &cause.evidence);
    return cause;
}

static void drop_statement(JudgeState *state, size_t kernel, const char *statement,
                           const Error *reason) {
    JudgeVerdict *verdict = state->verdicts[kernel];
    text_add(&state->objections, "- \"%.200s\": %s.\n", statement ? statement : "",
             reason->message);
    *PUSH(verdict->dropped, verdict->dropped_count) =
        (DroppedStatement){.statement = statement ? copy_string(statement) : NULL,
                           .reason = copy_string(reason->message)};
}

static void take_causes(JudgeState *state, size_t kernel, json_t *causes,
                        JudgedBottleneck *bottleneck) {
    for (size_t i = 0;
         i < json_array_size(causes) && bottleneck->cause_count < state->options.max_causes; i++) {
        json_t *json = json_array_get(causes, i);
        Error flaw = {0};
        JudgedCause cause = read_cause(&state->diagnoses[kernel].facts, state->options.max_fixes,
                                       fields_of(json, NULL, &flaw));
        if (error_is_set(&flaw)) {
            drop_statement(state, kernel, string_in(json, "cause"), &flaw);
            judged_cause_free(&cause);
        } else {
            *PUSH(bottleneck->causes, bottleneck->cause_count) = cause;
        }
    }
}

static void take_bottleneck(JudgeState *state, json_t *json) {
    Error flaw = {0};
    Fields fields = fields_of(json, NULL, &flaw);
    /* A missing or impossible number gives 1, so its objection is filed under the first kernel. */
    size_t kernel =
        (size_t)field_integer_or(fields, "kernel", 1, (int64_t)state->kernel_count, 1) - 1;
    json_t *causes = field_array(fields, "causes", SIZE_MAX);
    JudgedBottleneck bottleneck = {0};
    bottleneck.category = (Category)field_choice(fields, "category", CATEGORY_NAMES, -1);
    bottleneck.summary = copy_string(field_string(fields, "summary"));
    bottleneck.reasoning = copy_string(field_string_or(fields, "reasoning", ""));
    if (!json_array_size(causes))
        error_set(&flaw, "it has no causes");
    if (error_is_set(&flaw))
        drop_statement(state, kernel, string_in(json, "summary"), &flaw);
    else
        take_causes(state, kernel, causes, &bottleneck);
    JudgeVerdict *verdict = state->verdicts[kernel];
    if (bottleneck.cause_count && verdict->bottleneck_count < state->options.max_bottlenecks)
        *PUSH(verdict->bottlenecks, verdict->bottleneck_count) = bottleneck;
    else
        judged_bottleneck_free(&bottleneck);
}

static void start_new_verdicts(JudgeState *state) {
    for (size_t i = 0; i < state->kernel_count; i++) {
        judge_verdict_free(state->verdicts[i]);
        state->verdicts[i] = NEW(JudgeVerdict);
        state->verdicts[i]->model = copy_string(state->options.access.endpoint->model);
    }
}

/* An answer that calls the tool replaces the earlier answer. Returns whether it called the tool. */
static bool read_answer(JudgeState *state, Turn *turn) {
    bool has_called = false;
    text_free(&state->objections);
    for (ToolCall *call = turn->calls; call < turn->calls + turn->call_count; call++) {
        json_t *bottlenecks =
            call->problem ? NULL : json_object_get(call->arguments, "bottlenecks");
        if (json_is_array(bottlenecks) && !has_called) {
            start_new_verdicts(state);
            has_called = true;
        }
        for (size_t i = 0; i < json_array_size(bottlenecks); i++)
            take_bottleneck(state, json_array_get(bottlenecks, i));
        call->result = copy_string("Received.");
    }
    return has_called;
}

static bool next_request(Dialogue *self, Chat *chat) {
    const JudgeState *state = (JudgeState *)self;
    *chat = state->chat;
    return !state->is_satisfied && state->chat.turn_count < MAX_JUDGE_TURNS;
}

static void take_reply(Dialogue *self, Turn *reply) {
    JudgeState *state = (JudgeState *)self;
    Turn *turn = &state->turns[state->chat.turn_count++];
    *turn = *reply;
    *reply = (Turn){0};
    if (read_answer(state, turn)) {
        state->is_satisfied = !state->objections.length;
        turn->follow_up = format_string("%s%s", embedded_text("prompts/judge_again.md"),
                                        text_string(&state->objections));
    } else {
        turn->follow_up = copy_string("Answer with one call of report_bottlenecks.");
    }
}

bool judge_kernels(KernelGroups *kernels, JudgeOptions options, char **request, Error *error) {
    JudgeState state = {.dialogue = {.next_request = next_request,
                                     .take_reply = take_reply,
                                     .deadline = INFINITY,
                                     .reporter = options.reporter},
                        .options = options};
    for (size_t i = 0; i < MOST_KERNELS && i < kernels->group_count; i++)
        state.diagnoses[state.kernel_count++] =
            kernel_groups_diagnose(kernels, kernels->groups[i].typical);
    char *task = describe_task(&state, &kernels->ceilings);
    state.chat = (Chat){.system = embedded_text("prompts/judge.md"),
                        .task = task,
                        .text_calling = embedded_text("prompts/judge_calling.md"),
                        .tools = embedded_table("prompts/judge_tools.json"),
                        .turns = state.turns};
    *request = NULL;
    dialogue_run(&state.dialogue, options.access, request, error);
    if (!state.verdicts[0] && !*request)
        error_set(error, "it gave no usable answer");
    bool has_verdicts = state.verdicts[0] && !*request;
    for (size_t i = 0; i < state.kernel_count; i++) {
        diagnosis_free(&state.diagnoses[i]);
        if (has_verdicts) {
            judge_verdict_free(kernels->groups[i].verdict);
            kernels->groups[i].verdict = state.verdicts[i];
        } else {
            judge_verdict_free(state.verdicts[i]);
        }
    }
    for (size_t i = 0; i < MAX_JUDGE_TURNS; i++)
        turn_free(&state.turns[i]);
    text_free(&state.objections);
    free(task);
    return has_verdicts;
}
