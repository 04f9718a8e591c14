/* Reads the answer from the transcript's "profile" event, which agent/planner/spec_program.c
 * writes. A target that names an ncu metric is among the event's "values". One such as
 * bottleneck_diagnosis is among its "topics". */
#include "agent/results/program_answer.h"

#include <math.h>
#include <string.h>

static void read_metric(json_t *profile, const Counter *counter, Answer *answer, Text *why) {
    const char *spelling = NULL;
    for (size_t i = 0; string_at(counter->spellings, i) && isnan(answer->value); i++) {
        spelling = string_at(counter->spellings, i);
        answer->value = number_in(json_object_get(profile, "values"), spelling);
    }
    if (isnan(answer->value)) {
        text_join(why, " ",
                  "ncu has no value for %s on this GPU; 'ncu --query-metrics' lists what it has.",
                  counter->metric);
        return;
    }
    answer->unit = string_in(json_object_get(profile, "units"), spelling);
    text_join(why, " ", "ncu gives %s as %.9g.", spelling, answer->value);
}

static void read_topic(json_t *profile, const Counter *counter, Answer *answer, Text *why) {
    json_t *topic = json_object_get(json_object_get(profile, "topics"), counter->metric),
           *evidence = json_object_get(topic, "evidence");
    answer->value = number_in(topic, "value");
    answer->text = string_in(topic, "value");
    for (size_t i = 0; string_in(json_array_get(evidence, i), "metric"); i++)
        text_join(why, " ", "ncu gives %s as %.9g.",
                  string_in(json_array_get(evidence, i), "metric"),
                  number_in(json_array_get(evidence, i), "value"));
    if (answer->text)
        text_join(why, " ", "%s", answer->text);
    else if (isnan(answer->value))
        text_join(why, " ", "ncu's report lacks the metrics that this target needs.");
}

Answer answer_by_program(const Ledger *ledger, const Counter *counter, Text *why) {
    json_t *profile = ledger->profile;
    const char *kernel = string_in(profile, "kernel"), *message = string_in(profile, "message");
    const char *unit = strstr(counter->metric, ".pct") ? "%" : string_in(counter->json, "unit");
    Answer answer = {.value = NAN, .factor = 1, .unit = unit};
    if (kernel) {
        text_join(why, " ",
                  "This describes the program's costliest kernel, %.120s, which takes %g%% of its "
                  "GPU time.",
                  kernel, number_in(profile, "share_pct"));
        if (counter->spellings)
            read_metric(profile, counter, &answer, why);
        else
            read_topic(profile, counter, &answer, why);
    }
    if (message && *message)
        text_join(why, " ", "%s", message);
    else if (!message && ledger->program)
        text_join(why, " ", "The run ended before the program was profiled.");
    if (answer.text || !isnan(answer.value)) {
        /* A program that failed may not have got as far as its real work. */
        bool ran_well = strings_equal(string_in(profile, "problem"), "none");
        answer.status = ran_well ? STATUS_REPORTED : STATUS_DISPUTED;
        answer.from = ANSWER_FROM_NCU;
    }
    return answer;
}
