#include "agent/results/program_answer.h"

#include <math.h>
#include <string.h>

static void read_metric(json_t *profile, const Counter *counter, Answer *answer, Text *why) {
    const char *spelling = NULL;
    for (size_t i = 0; string_at(counter->spellings, i) && isnan(answer->value); i++)
        answer->value = number_in(json_object_get(profile, "values"),
                                  spelling = string_at(counter->spellings, i));
    if (isnan(answer->value)) {
        text_join(why, " ",
                  "ncu has no value for %s on this chip; 'ncu --query-metrics' lists what it has.",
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
    if (isnan(answer->value))
        text_join(why, " ", "%s",
                  answer->text ? answer->text : "ncu's report lacks the metrics for this.");
}

Answer answer_by_program(const Ledger *ledger, const Counter *counter, Text *why) {
    json_t *profile = ledger->profile;
    const char *kernel = string_in(profile, "kernel"), *message = string_in(profile, "message");
    Answer answer = {.value = NAN,
                     .factor = 1,
                     .unit =
                         strstr(counter->metric, ".pct") ? "%" : string_in(counter->json, "unit")};
    if (kernel) {
        text_join(
            why, " ",
            "This is of the program's costliest kernel, %.120s, which has %g%% of its GPU time.",
            kernel, number_in(profile, "share_pct"));
        (counter->spellings ? read_metric : read_topic)(profile, counter, &answer, why);
    }
    if (message ? *message : ledger->program != NULL)
        text_join(why, " ", "%s",
                  message ? message : "The run ended before the program was profiled.");
    if (answer.text || !isnan(answer.value)) {
        /* A program that failed may not have got as far as its real work. */
        answer.status = strings_equal(string_in(profile, "problem"), "none") ? STATUS_REPORTED
                                                                             : STATUS_DISPUTED;
        answer.source = "ncu";
    }
    return answer;
}
