/* Takes the target's ordinary answer, and keeps only as much of its reasoning as a person needs to
 * judge the value. The evidence and the report have the rest. */
#include "agent/results/question_answer.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "agent/common/terminal.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"

/* A model's definition or summary can be of any length, so it is cut to this many bytes. */
enum { LONGEST_QUOTE = 300 };

/* The highest of several quantities has the value, and so the probe, of one of them. */
static const Conclusion *conclusion_behind(const Ledger *ledger, const Conclusion *conclusion) {
    const Quantity *quantity = conclusion->quantity;
    for (size_t i = 0; quantity->origin == ORIGIN_HIGHEST && i < quantity->needs.count; i++) {
        const Conclusion *part = ledger_conclusion_on(ledger, quantity->needs.items[i]);
        if (part && part->verdict.value == conclusion->verdict.value)
            return part;
    }
    return conclusion;
}

/* Without a value, the causes are in the reasoning on each method, and in the notes on the run,
 * such as that the model could not be reached. */
static void explain_failure(const Ledger *ledger, const Target *target, Text *why) {
    answer_to(ledger, target, why);
    for (size_t i = 0; i < ledger->notes.count; i++)
        text_join(why, " ", "%s", ledger->notes.items[i]);
}

/* The verdict's finding is enough, unless something else decided the status, or the run ended
 * before the measurement was finished. */
static void explain_status(const Ledger *ledger, QuestionAnswer *result) {
    const Conclusion *conclusion = result->answer.conclusion;
    bool verdict_decided = conclusion && !conclusion->provisional &&
                           conclusion->verdict.status == result->answer.status;
    if (result->answer.status == STATUS_FAILED)
        explain_failure(ledger, result->target, &result->why);
    else if (verdict_decided)
        text_add(&result->why, "%s", text_string(&conclusion->verdict.finding));
    else
        answer_to_briefly(ledger, result->target, &result->why);
    const Text *caveat = result->lead ? &result->lead->assurance.caveat : NULL;
    if (caveat && caveat->length && !strstr(text_string(&result->why), caveat->data))
        text_join(&result->why, " ", "Note: %s.", caveat->data);
}

QuestionAnswer question_answer_of(const Ledger *ledger) {
    const Target *target = &ledger->targets[0];
    QuestionAnswer result = {.target = target, .answer = answer_to(ledger, target, NULL)};
    if (result.answer.conclusion && result.answer.from == ANSWER_FROM_TIMING) {
        const Verdict *verdict = &conclusion_behind(ledger, result.answer.conclusion)->verdict;
        result.lead = verdict->lead;
        result.rests_on_model = verdict_rests_on_model(verdict);
    }
    const Quantity *quantity = target->quantity;
    bool was_defined_for_it = quantity && (strings_equal(quantity->asked_as, target->name) ||
                                           strings_equal(quantity->id, target->name));
    result.model_chose = quantity && target->mapped_by == BY_MODEL && !was_defined_for_it;
    if (result.answer.status != STATUS_VERIFIED)
        explain_status(ledger, &result);
    return result;
}

static void add_amount(Text *text, double value, const char *unit) {
    text_add(text, "%s", figure_of(value).text);
    if (unit && *unit && !is_listed_word("count ratio", unit))
        text_add(text, " %s", unit);
}

/* Ends the text after its first sentence, which is followed by a space and a capital. */
static void keep_first_sentence(char *text) {
    for (char *at = text; (at = strstr(at, ". ")); at++) {
        if (isupper((unsigned char)at[2])) {
            at[1] = '\0';
            return;
        }
    }
}

/* Adds the first sentence as a clause: on one line, without its capital and without its full stop.
 * A first word such as "DRAM" or "L2" keeps its capitals. */
static void add_as_clause(Text *text, const char *sentences) {
    char *clause = one_line(sentences, LONGEST_QUOTE);
    keep_first_sentence(clause);
    if (*clause && (islower((unsigned char)clause[1]) || clause[1] == ' '))
        *clause = (char)tolower((unsigned char)*clause);
    bool has_full_stop = ends_with(clause, ".") && !ends_with(clause, "...");
    text_add(text, "%.*s", (int)strlen(clause) - has_full_stop, clause);
    free(clause);
}

/* A converted value is followed by the one in the quantity's own unit, which its definition may
 * speak of. */
static void describe_value(const QuestionAnswer *result, Text *text) {
    Answer answer = result->answer;
    const Quantity *quantity = result->target->quantity;
    text_add(text, "The answer is %s", answer_is_lower_bound(answer) ? "at least " : "");
    add_amount(text, answer.value, answer.unit);
    if (answer.conclusion && answer.from != ANSWER_FROM_NCU &&
        !strings_equal(answer.unit, quantity->unit->name)) {
        text_add(text, ", or ");
        add_amount(text, answer.conclusion->verdict.value, quantity->unit->name);
    }
    text_add(text, " (%s): ", STATUS_NAMES[answer.status]);
    if (quantity && quantity->by_model)
        text_add(text, "in a model's words, ");
    add_as_clause(text, target_definition(result->target));
    text_add(text, ".");
}

static void describe_timing(const QuestionAnswer *result, Text *text) {
    const Estimate *lead = result->lead;
    const Quantity *quantity = result->target->quantity;
    if (!lead) {
        if (!quantity || !quantity_is_derived(quantity))
            return;
        for (size_t i = 0; i < quantity->needs.count; i++)
            text_add(text, "%s%s", i ? " and " : " It is worked out from ",
                     quantity->needs.items[i]);
        text_add(text, ".");
        return;
    }
    if (result->rests_on_model)
        text_add(text, " It rests on a model's probe, %s", lead->probe->name);
    else
        text_add(text, " It comes from the probe %s", lead->probe->name);
    if (lead->assurance.timed.length) {
        text_add(text, ", which timed %s.", lead->assurance.timed.data);
        return;
    }
    text_add(text, ": ");
    add_as_clause(text, lead->probe->summary);
    text_add(text, ".");
}

void question_answer_describe(const QuestionAnswer *result, Text *text) {
    if (isnan(result->answer.value)) {
        text_add(text, "There is no answer (%s).", STATUS_NAMES[result->answer.status]);
    } else {
        describe_value(result, text);
        if (result->model_chose)
            text_add(text, " A model took the question to mean this quantity, %s.",
                     result->target->quantity->id);
        describe_timing(result, text);
    }
    if (result->why.length)
        text_add(text, " %s", result->why.data);
}

void question_answer_free(QuestionAnswer *result) { text_free(&result->why); }
