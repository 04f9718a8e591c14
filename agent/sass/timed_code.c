/* The JSON form of timed code. Its "instructions" map each name to [executed, in the chain,
 * conditional, fewest, stall cycles], and flags that are false are left out. */
#include "agent/sass/timed_code.h"

#include <math.h>

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

enum { MAX_NAMES = 1024 };

static const char *const STATE_NAMES[] = {[CODE_ABSENT] = "absent",
                                          [CODE_UNREADABLE] = "unreadable",
                                          [CODE_DATA_DEPENDENT] = "data_dependent",
                                          [CODE_COUNTED] = "counted",
                                          NULL};

TimedCode timed_code_unreadable(const char *problem) {
    return (TimedCode){.state = CODE_UNREADABLE, .problem = copy_string(problem)};
}

static void put_flag(json_t *json, const char *key, bool flag) {
    if (flag)
        json_object_set_new(json, key, json_true());
}

json_t *timed_code_to_json(const TimedCode *code, bool with_listing) {
    json_t *json = json_pack("{ss}", "state", STATE_NAMES[code->state]);
    if (code->state == CODE_UNREADABLE)
        put_string(json, "problem", code->problem);
    if (!timed_code_was_read(code))
        return json;
    json_t *instructions = json_object();
    for (const InstructionCount *each = code->counts; each < code->counts + code->count; each++)
        json_object_set_new(instructions, each->name,
                            json_pack("[ooooo]", make_number(each->executed),
                                      make_number(each->in_chain), make_number(each->conditional),
                                      make_number(each->fewest), make_number(each->stall_cycles)));
    json_object_set_new(json, "instructions", instructions);
    put_number(json, "taken_branches", code->taken_branches);
    put_number(json, "loop_instructions", code->loop_instructions);
    put_number(json, "working_warps", code->working_warps);
    put_flag(json, "diverges", code->diverges);
    put_flag(json, "timed", code->is_timed);
    put_flag(json, "reads_timer_inside", code->reads_timer_inside);
    put_flag(json, "value_is_known", code->value_is_known);
    put_flag(json, "reports_timer", code->reports_timer);
    put_flag(json, "launch_bounds", code->has_launch_bounds);
    if (with_listing && code->listing)
        put_string(json, "listing", code->listing);
    return json;
}

static void read_counts(json_t *instructions, TimedCode *code, Error *error) {
    if (json_object_size(instructions) > MAX_NAMES) {
        error_set(error, "\"instructions\" may have %d entries", MAX_NAMES);
        return;
    }
    const char *name;
    json_t *numbers;
    json_object_foreach(instructions, name, numbers) {
        InstructionCount *each = PUSH(code->counts, code->count);
        snprintf(each->name, sizeof each->name, "%s", name);
        if (json_unpack(numbers, "[FFFFF]", &each->executed, &each->in_chain, &each->conditional,
                        &each->fewest, &each->stall_cycles) != 0)
            error_set(error, "the instruction %s must have a list of five numbers", each->name);
    }
}

bool timed_code_from_json(json_t *json, TimedCode *code, Error *error) {
    *code = (TimedCode){0};
    if (!json)
        return true;
    Fields fields = fields_of(json, NULL, error);
    code->state = (CodeState)field_choice(fields, "state", STATE_NAMES, -1);
    if (code->state == CODE_UNREADABLE)
        code->problem = copy_string(field_string(fields, "problem"));
    if (field(fields, "listing"))
        code->listing = copy_string(field_string(fields, "listing"));
    read_counts(field_object(fields, "instructions"), code, error);
    code->taken_branches = field_number_or(fields, "taken_branches", 0);
    code->loop_instructions = field_number_or(fields, "loop_instructions", 0);
    code->working_warps = (int)field_integer_or(fields, "working_warps", 0, INT32_MAX, 1);
    code->diverges = field_flag(fields, "diverges");
    code->is_timed = field_flag(fields, "timed");
    code->reads_timer_inside = field_flag(fields, "reads_timer_inside");
    code->value_is_known = field_flag(fields, "value_is_known");
    code->reports_timer = field_flag(fields, "reports_timer");
    code->has_launch_bounds = field_flag(fields, "launch_bounds");
    return !error_is_set(error) || FAIL_WITHIN(error, "code");
}

void timed_code_describe(const TimedCode *code, double operations, Text *text) {
    enum { MOST_SHOWN = 5 };
    /* Rarer instructions than this, beside the most frequent, belong to the loop or to its setup.
     */
    const double least_share = 0.03;
    size_t shown = 0;
    for (; shown < code->count; shown++) {
        const InstructionCount *each = &code->counts[shown];
        double times = each->executed + each->conditional;
        if (times < least_share * (code->counts->executed + code->counts->conditional))
            break;
        if (shown == MOST_SHOWN) {
            text_add(text, " and more");
            break;
        }
        text_add(text, "%s%s%g %s", shown ? ", " : "",
                 each->conditional > each->executed ? "up to " : "",
                 round_significant(times / operations, 3), each->name);
    }
    if (!shown)
        text_add(text, "no instruction");
}

void timed_code_free(TimedCode *code) {
    free(code->problem);
    free(code->listing);
    free(code->counts);
    *code = (TimedCode){0};
}
