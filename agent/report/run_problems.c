/* Collects the caveats of a run. One cause, such as another process, can affect dozens of targets.
 * So targets with the same reason share an item, causes come before their effects, and only the
 * first few items give the whole reasoning. */
#include "agent/report/run_problems.h"

#include <string.h>

#include "agent/ledger/counter_checks.h"
#include "agent/report/name_groups.h"
#include "agent/results/model_basis.h"
#include "agent/results/target_answer.h"
#include "agent/results/unreadable_code.h"
#include "runtime/base/memory.h"

enum { MOST_EXPLAINED_IN_FULL = 3 };

typedef struct {
    const Ledger *ledger;
    /* Names by their status and brief reason. A group's detail, if it has one, is the whole
     * reasoning for its first name. */
    NameGroups by_reason;
    size_t explained_in_full;
    NameGroups by_weakness; /* names by something uncertain that their values rest on */
} Caveats;

static bool is_disputed_or_failed(const Ledger *ledger, const Quantity *quantity) {
    Answer answer = answer_for(ledger, quantity);
    return answer.conclusion && answer_is_disputed_or_failed(answer);
}

static size_t need_count(const Quantity *quantity) { return quantity ? quantity->needs.count : 0; }

/* The quantity's need at that index if it is disputed or failed, and otherwise NULL. */
static const Quantity *uncertain_need(const Ledger *ledger, const Quantity *quantity,
                                      size_t index) {
    const Quantity *need = ledger_quantity(ledger, quantity->needs.items[index]);
    return need && is_disputed_or_failed(ledger, need) ? need : NULL;
}

/* The order in which caveats are listed. */
typedef enum {
    ROLE_CAUSE,    /* several other quantities need it */
    ROLE_ISOLATED, /* at most one does */
    ROLE_EFFECT,   /* it needs a quantity that is disputed or failed */
    ROLE_COUNT
} Role;

static Role role_of(const Ledger *ledger, const Quantity *quantity) {
    for (size_t i = 0; i < need_count(quantity); i++)
        if (uncertain_need(ledger, quantity, i))
            return ROLE_EFFECT;
    return quantity && ledger_dependants(ledger, quantity) > 1 ? ROLE_CAUSE : ROLE_ISOLATED;
}

static bool has_only_model_probes(const Verdict *verdict) {
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (!verdict->estimates[i].probe->by_model)
            return false;
    return verdict->estimate_count > 0;
}

static void add_reason(Caveats *caveats, const char *name, const Target *target, Answer answer) {
    Text brief = {0};
    text_add(&brief, "%s%s.", STATUS_NAMES[answer.status],
             answer_is_lower_bound(answer) ? ", as a lower bound" : "");
    answer_to_briefly(caveats->ledger, target, &brief);
    NameGroup *group = name_groups_add(&caveats->by_reason, brief.data, name);
    if (group->name_count == 1 && answer_is_disputed_or_failed(answer) &&
        caveats->explained_in_full < MOST_EXPLAINED_IN_FULL) {
        text_add(&group->detail, "%s.", STATUS_NAMES[answer.status]);
        answer_to(caveats->ledger, target, &group->detail);
        if (group->detail.length > brief.length)
            caveats->explained_in_full++;
        else
            text_free(&group->detail);
    }
    text_free(&brief);
}

static void add_uncertain_needs(Caveats *caveats, const char *name, const Quantity *quantity) {
    for (size_t i = 0; i < need_count(quantity); i++) {
        const Quantity *need = uncertain_need(caveats->ledger, quantity, i);
        if (!need)
            continue;
        char *weakness = format_string("Built on %s, whose status is %s", need->id,
                                       STATUS_NAMES[answer_for(caveats->ledger, need).status]);
        name_groups_add(&caveats->by_weakness, weakness, name);
        free(weakness);
    }
}

static void add_skipped_rules(Caveats *caveats, const char *name, const Quantity *quantity) {
    CounterChecks checks = counter_checks_on(caveats->ledger, quantity);
    if (checks.skipped_count && skipped_rules_are_notable(caveats->ledger, &checks)) {
        char *weakness =
            format_string("A counter check was skipped (%s)", checks.skipped[0].reason);
        name_groups_add(&caveats->by_weakness, weakness, name);
        free(weakness);
    }
    counter_checks_free(&checks);
}

static void collect_for_target(Caveats *caveats, const char *name, const Target *target) {
    Answer answer = answer_to(caveats->ledger, target, NULL);
    const Verdict *verdict = answer.conclusion ? &answer.conclusion->verdict : &(Verdict){0};
    if (answer.status == STATUS_REPORTED)
        name_groups_add(&caveats->by_weakness,
                        "Reported by the driver, NVML or ncu, and not measured by sonde", name);
    else if (answer.status != STATUS_VERIFIED || answer_is_lower_bound(answer) ||
             verdict_failed_check(verdict))
        add_reason(caveats, name, target, answer);
    if (answer.status != STATUS_FAILED && has_only_model_probes(verdict))
        name_groups_add(&caveats->by_weakness,
                        "Measured only by a model's probes, which no template checked", name);
    else if (answer_rests_on_model(caveats->ledger, target, answer))
        name_groups_add(&caveats->by_weakness, "Built on a value from a model's probes", name);
    if (!answer_is_disputed_or_failed(answer))
        add_uncertain_needs(caveats, name, target->quantity);
    if (target->quantity)
        add_skipped_rules(caveats, name, target->quantity);
}

/* A quantity that is not a target is mentioned only if it is disputed or failed. */
static void collect_for_role(Caveats *caveats, Role role) {
    const Ledger *ledger = caveats->ledger;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        if (ledger_is_targeted(ledger, quantity) || member(ledger->left_out, quantity->id) ||
            !is_disputed_or_failed(ledger, quantity) || role_of(ledger, quantity) != role)
            continue;
        char *name = format_string("%s (not a target)", quantity->id);
        collect_for_target(caveats, name, &(Target){.quantity = quantity});
        free(name);
    }
    for (const Target *target = ledger->targets; target < ledger->targets + ledger->target_count;
         target++)
        if (role_of(ledger, target->quantity) == role)
            collect_for_target(caveats, target->name, target);
}

static void write_reason(Document *document, const NameGroup *group) {
    const char *names = text_string(&group->names), *detail = text_string(&group->detail);
    int status_length = (int)strcspn(detail, " ");
    if (!*detail)
        doc_item(document, names, "%s", group->sentence);
    else if (group->name_count == 1)
        doc_item(document, names, "%s", detail);
    else
        doc_item(document, names, "%.*s For the first of these:%s", status_length, detail,
                 detail + status_length);
}

static void write_uncertain_answers(Document *document, const Ledger *ledger) {
    Caveats caveats = {.ledger = ledger};
    for (Role role = 0; role < ROLE_COUNT; role++)
        collect_for_role(&caveats, role);
    for (size_t i = 0; i < caveats.by_reason.count; i++)
        write_reason(document, &caveats.by_reason.items[i]);
    for (size_t i = 0; i < caveats.by_weakness.count; i++) {
        const NameGroup *group = &caveats.by_weakness.items[i];
        doc_item(document, group->sentence, "%s.", text_string(&group->names));
    }
    if (!caveats.by_reason.count && !caveats.by_weakness.count)
        doc_paragraph(document, "Every target is verified.");
    name_groups_free(&caveats.by_reason);
    name_groups_free(&caveats.by_weakness);
}

static void write_skipped_checks(Document *document, const Environment *environment) {
    Text text = {0};
    for (size_t i = 0; i < environment->skipped_count; i++) {
        const SkippedCheck *skipped = &environment->skipped[i];
        text_join(&text, " ", "%s (%s): %s", ENVIRONMENT_ISSUE_IDS[skipped->issue], skipped->check,
                  skipped->reason);
    }
    if (text.length)
        doc_item(document, "Checks that did not run", "%s", text.data);
    text_free(&text);
}

void write_caveats_section(Document *document, const Ledger *ledger,
                           const Environment *environment) {
    doc_heading(document, 2, "Caveats");
    write_uncertain_answers(document, ledger);
    UnreadableCode unreadable = unreadable_code_of(ledger);
    if (unreadable.summary.length)
        doc_item(document, "Machine code", "%s", unreadable.summary.data);
    unreadable_code_free(&unreadable);
    const char *name;
    json_t *reason;
    json_object_foreach(ledger->left_out, name, reason) {
        doc_item(document, name, "left out. %s", string_or_empty(ledger->left_out, name));
    }
    for (size_t i = 0; i < ledger->notes.count; i++)
        doc_item(document, "Note", "%s", ledger->notes.items[i]);
    write_skipped_checks(document, environment);
}
