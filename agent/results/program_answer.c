/* Reads the answer from the ledger's profile of the program, which agent/planner/spec_program.c
 * records. A target that names an ncu metric is among the profile's metrics. One such as
 * bottleneck_diagnosis is among its topics. */
#include "agent/results/program_answer.h"

#include <math.h>
#include <string.h>

static void read_metric(const ProgramProfile *profile, const Counter *counter, Answer *answer,
                        Text *why) {
    for (size_t i = 0; string_at(counter->spellings, i); i++) {
        const ProfiledMetric *metric =
            program_profile_metric(profile, string_at(counter->spellings, i));
        if (!metric || isnan(metric->value))
            continue;
        answer->value = metric->value;
        answer->unit = metric->unit;
        text_join(why, " ", "ncu gives %s as %.9g.", metric->name, metric->value);
        return;
    }
    text_join(why, " ",
              "ncu has no value for %s on this GPU; 'ncu --query-metrics' lists what it has.",
              counter->metric);
}

static void read_topic(const ProgramProfile *profile, const Counter *counter, Answer *answer,
                       Text *why) {
    const ProfiledTopic *topic = program_profile_topic(profile, counter->metric);
    if (topic) {
        answer->value = topic->value;
        answer->text = topic->text;
        for (size_t i = 0; i < topic->evidence.count; i++)
            text_join(why, " ", "ncu gives %s as %.9g.", topic->evidence.items[i].name,
                      topic->evidence.items[i].value);
    }
    if (answer->text)
        text_join(why, " ", "%s", answer->text);
    else if (isnan(answer->value))
        text_join(why, " ", "ncu's report lacks the metrics that this target needs.");
}

Answer answer_by_program(const Ledger *ledger, const Counter *counter, Text *why) {
    const ProgramProfile *profile = &ledger->profile;
    const char *unit = strstr(counter->metric, ".pct") ? "%" : string_in(counter->json, "unit");
    Answer answer = {.value = NAN, .factor = 1, .unit = unit};
    if (profile->kernel) {
        text_join(why, " ",
                  "This describes the program's costliest kernel, %.120s, which takes %g%% of its "
                  "GPU time.",
                  profile->kernel, profile->share_pct);
        if (counter->spellings)
            read_metric(profile, counter, &answer, why);
        else
            read_topic(profile, counter, &answer, why);
    }
    if (profile->event && *profile->message)
        text_join(why, " ", "%s", profile->message);
    else if (!profile->event && ledger->program.is_named)
        text_join(why, " ", "The run ended before the program was profiled.");
    if (answer.text || !isnan(answer.value)) {
        /* A program that failed may not have got as far as its real work. */
        answer.status = profile->problem == CAPTURE_FINE ? STATUS_REPORTED : STATUS_DISPUTED;
        answer.from = ANSWER_FROM_NCU;
    }
    return answer;
}
