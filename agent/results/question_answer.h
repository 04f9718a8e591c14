/* The answer to the question of 'sonde ask', which is its run's one target: the value, how far it
 * can be trusted, and what was timed. */
#ifndef SONDE_QUESTION_ANSWER_H
#define SONDE_QUESTION_ANSWER_H

#include "agent/results/answer.h"

/* It points into the ledger, and must not outlive it. */
typedef struct {
    const Target *target; /* its name is the question */
    Answer answer;
    const Estimate *lead; /* the estimate that the value comes from, or NULL */
    bool rests_on_model;  /* a model wrote that estimate's probe */
    bool model_chose;     /* a model took the question to mean a quantity that it did not define */
    Text why;             /* sentences on why the status is not `verified`; empty if it is */
} QuestionAnswer;

QuestionAnswer question_answer_of(const Ledger *ledger);
/* Adds the answer as a few plain sentences. They may hold a model's words. */
void question_answer_describe(const QuestionAnswer *result, Text *text);
void question_answer_free(QuestionAnswer *result);

#endif
