#include "agent/report/run_problems.h"

#include <string.h>

#include "agent/results/answer.h"
#include "agent/results/target_answer.h"
#include "runtime/base/memory.h"

enum { MOST_TOLD_AT_LENGTH = 6 };

/* Each is an object from what is said to the names that it is said of. */
typedef struct {
    const Ledger *ledger;
    json_t *reasons, *classes;
    json_t *at_length; /* from a reason to the whole reasoning for the first that has it */
} Doubts;

static bool went_wrong(const Ledger *ledger, const Quantity *quantity) {
    Answer answer = answer_for(ledger, quantity);
    return answer.conclusion && answer.status <= STATUS_DISPUTED;
}

static const Quantity *unsure_need(const Ledger *ledger, const Quantity *quantity, size_t index) {
    const Quantity *need = ledger_quantity(ledger, quantity->needs.items[index]);
    return need && went_wrong(ledger, need) ? need : NULL;
}

static size_t need_count(const Quantity *quantity) { return quantity ? quantity->needs.count : 0; }

/* Causes come before what follows from them. */
typedef enum { PLACE_CAUSE, PLACE_ALONE, PLACE_EFFECT, PLACE_COUNT } Place;

static Place place_of(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < need_count(quantity); i++)
        if (unsure_need(ledger, quantity, i))
            return PLACE_EFFECT;
    return quantity && ledger_dependants(ledger, quantity) > 1 ? PLACE_CAUSE : PLACE_ALONE;
}

static bool rests_on_a_model(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (!verdict->estimates[i].probe->by_model)
            return false;
    return verdict->estimate_count > 0;
}

static void add_reason(Doubts *doubts, const char *name, const Target *target, Answer answer) {
    Text gist = {0}, whole = {0};
    text_add(&gist, "%s%s.", STATUS_NAMES[answer.status],
             answer_is_lower_bound(answer) ? ", as a lower bound" : "");
    answer_to_briefly(doubts->ledger, target, &gist);
    text_add(&whole, "%s.", STATUS_NAMES[answer.status]);
    answer_to(doubts->ledger, target, &whole);
    if (answer.status <= STATUS_DISPUTED && whole.length > gist.length &&
        !member(doubts->reasons, gist.data) &&
        json_object_size(doubts->at_length) < MOST_TOLD_AT_LENGTH)
        put_string(doubts->at_length, gist.data, whole.data);
    put_listed(doubts->reasons, gist.data, name);
    text_free(&gist);
    text_free(&whole);
}

static void add_unsure_needs(Doubts *doubts, const char *name, const Quantity *quantity) {
    for (size_t i = 0; i < need_count(quantity); i++) {
        const Quantity *need = unsure_need(doubts->ledger, quantity, i);
        char *class = need ? format_string("Built on %s, whose status is %s", need->id,
                                           STATUS_NAMES[answer_for(doubts->ledger, need).status])
                           : NULL;
        if (class)
            put_listed(doubts->classes, class, name);
        free(class);
    }
}

static void weigh(Doubts *doubts, const char *name, const Target *target) {
    Answer answer = answer_to(doubts->ledger, target, NULL);
    const Verdict *verdict = answer.conclusion ? &answer.conclusion->verdict : &(Verdict){0};
    if (answer.status == STATUS_REPORTED)
        put_listed(doubts->classes, "On a source's word, which timing does not confirm", name);
    else if (answer.status != STATUS_VERIFIED || answer_is_lower_bound(answer) ||
             verdict_failed_check(verdict))
        add_reason(doubts, name, target, answer);
    if (answer.status && rests_on_a_model(verdict))
        put_listed(doubts->classes, "On a model's probes alone, which no template checked", name);
    if (answer.status > STATUS_DISPUTED)
        add_unsure_needs(doubts, name, target->quantity);
}

/* What was measured on the way counts only if it went wrong. */
static void weigh_those(Doubts *doubts, Place place) {
    const Ledger *ledger = doubts->ledger;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        if (!ledger_is_targeted(ledger, quantity) && !member(ledger->left_out, quantity->id) &&
            went_wrong(ledger, quantity) && place_of(ledger, quantity) == place) {
            char *name = format_string("%s (not a target)", quantity->id);
            weigh(doubts, name, &(Target){.quantity = quantity});
            free(name);
        }
    }
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++)
        if (place_of(ledger, target->quantity) == place)
            weigh(doubts, target->name, target);
}

static void write_reason(Document *document, const char *names, const char *gist,
                         const char *whole) {
    const char *rest = whole ? strchr(whole, ' ') : NULL;
    if (rest && strstr(names, ", "))
        doc_item(document, names, "%.*s Of the first:%s", (int)(rest - whole), whole, rest);
    else
        doc_item(document, names, "%s", whole ? whole : gist);
}

static void write_values(Document *document, const Ledger *ledger) {
    Doubts doubts = {ledger, json_object(), json_object(), json_object()};
    const char *said;
    json_t *names;
    for (Place place = 0; place < PLACE_COUNT; place++)
        weigh_those(&doubts, place);
    json_object_foreach(doubts.reasons, said, names) {
        write_reason(document, json_string_value(names), said, string_in(doubts.at_length, said));
    }
    json_object_foreach(doubts.classes, said, names) {
        doc_item(document, said, "%s.", json_string_value(names));
    }
    if (!json_object_size(doubts.reasons) && !json_object_size(doubts.classes))
        doc_paragraph(document, "Every target is verified.");
    json_decref(doubts.reasons);
    json_decref(doubts.classes);
    json_decref(doubts.at_length);
}

void write_doubts(Document *document, const Ledger *ledger, json_t *evidence) {
    json_t *skipped = member(evidence, "environment_skipped"), *entry;
    const char *name;
    Text unchecked = {0};
    doc_heading(document, 2, "What is in doubt");
    write_values(document, ledger);
    json_object_foreach(ledger->left_out, name, entry) {
        doc_item(document, name, "left out. %s", string_or_empty(ledger->left_out, name));
    }
    for (size_t i = 0; string_at(ledger->notes, i); i++)
        doc_item(document, "Note", "%s", string_at(ledger->notes, i));
    for (size_t i = 0; (entry = json_array_get(skipped, i)); i++)
        text_join(&unchecked, " ", "%s (%s): %s", string_or_empty(entry, "id"),
                  string_or_empty(entry, "check"), string_or_empty(entry, "reason"));
    if (unchecked.length)
        doc_item(document, "Checks that did not run", "%s", unchecked.data);
    text_free(&unchecked);
}
