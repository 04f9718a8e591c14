/* Answers the targets of a spec that ask about its program, such as bottleneck_diagnosis, from the
 * diagnosis of the program's costliest kernel. They are the "topics" of
 * templates/names/metrics.json. */
#ifndef SONDE_PROGRAM_TARGETS_H
#define SONDE_PROGRAM_TARGETS_H

#include "agent/diagnose/diagnosis.h"

/* How one such target is answered: with a fact's value, or else with text. */
typedef struct {
    const char *fact;     /* borrowed from the JSON; NULL if the answer is text */
    StringList sentences; /* to begin the text with, each with {fact} for its values */
    bool is_narrow;       /* the text covers only the findings in `finding_ids` */
    StringList finding_ids;
} Topic;

typedef struct {
    double value; /* NaN if the answer is text, or is not known */
    char *text;   /* NULL if the answer is a number, or is not known */
    EvidenceList evidence;
} TopicAnswer;

Topic topic_from_json(const json_t *json);
void topic_free(Topic *topic);

TopicAnswer topic_answer(const Topic *topic, const Diagnosis *diagnosis);
json_t *topic_answer_to_json(const TopicAnswer *answer);
void topic_answer_free(TopicAnswer *answer);

#endif
