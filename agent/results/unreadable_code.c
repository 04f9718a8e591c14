/* Collects the points whose code is CODE_UNREADABLE. On an unknown architecture that is all of
 * them, for one cause. An instruction that sonde's tables lack affects only some probes. */
#include "agent/results/unreadable_code.h"

/* The summary names at most this many probes, and this many causes. */
enum { MOST_NAMED = 3 };

static void add_once(StringList *list, const char *string) {
    if (!string_list_has(list, string))
        string_list_add(list, string);
}

static void add_first_few(Text *text, const StringList *list, const char *separator) {
    for (size_t i = 0; i < list->count && i < MOST_NAMED; i++)
        text_add(text, "%s%s", i ? separator : "", list->items[i]);
    if (list->count > MOST_NAMED)
        text_add(text, "%sand %zu more", separator, list->count - MOST_NAMED);
}

static void summarise(UnreadableCode *unreadable, bool read_some) {
    Text *text = &unreadable->summary;
    text_add(text, "sonde could not read the machine code of ");
    if (read_some)
        add_first_few(text, &unreadable->probes, ", ");
    else
        text_add(text, "any probe on this GPU");
    text_add(text, ": ");
    add_first_few(text, &unreadable->problems, "; ");
    text_add(text, ". It therefore claims less. It has not checked what those probes timed, it "
                   "counts templates that name the same instruction as one method, and it gives "
                   "a model's probes at best the status measured.");
}

UnreadableCode unreadable_code_of(const Ledger *ledger) {
    UnreadableCode unreadable = {0};
    bool read_some = false;
    for (size_t i = 0; i < ledger->observation_count; i++) {
        const Observation *observation = ledger->observations[i];
        for (size_t j = 0; observation->card == ledger->card && j < observation->point_count; j++) {
            const TimedCode *code = &observation->points[j].code;
            read_some = read_some || timed_code_was_read(code);
            if (code->state != CODE_UNREADABLE)
                continue;
            add_once(&unreadable.probes, observation->action.probe->name);
            add_once(&unreadable.problems, code->problem);
        }
    }
    if (unreadable.probes.count)
        summarise(&unreadable, read_some);
    return unreadable;
}

void unreadable_code_free(UnreadableCode *unreadable) {
    string_list_free(&unreadable->probes);
    string_list_free(&unreadable->problems);
    text_free(&unreadable->summary);
}

void put_unreadable_code(json_t *json, const Ledger *ledger) {
    UnreadableCode unreadable = unreadable_code_of(ledger);
    if (unreadable.probes.count)
        json_object_set_new(json, "unreadable_code",
                            json_pack("{so so so}", "summary", make_string(unreadable.summary.data),
                                      "problems", string_list_to_json(&unreadable.problems),
                                      "probes", string_list_to_json(&unreadable.probes)));
    unreadable_code_free(&unreadable);
}
