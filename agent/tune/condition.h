/* A condition on tuned macros, written as in Python or C. It is compiled once, and can be tested on
 * a whole range of values for each macro, so that one test rules out many configurations. */
#ifndef SONDE_CONDITION_H
#define SONDE_CONDITION_H

#include "agent/tune/parameter.h"

/* Both ends are NaN for a result that does not exist, as after a division by zero. */
typedef struct {
    double low, high;
} Interval;

typedef struct ConditionNode ConditionNode;
typedef struct {
    ConditionNode *nodes; /* the last is the root */
    size_t node_count;
    bool uses[MAX_TUNED_PARAMETERS];
} Condition;

/* Free the condition whether or not this succeeds. The parameters must outlive it. */
bool condition_compile(const char *text, const TunedParameters *parameters, Condition *condition,
                       Error *error);
/* Returns an interval that holds its value, for any values of the parameters within theirs. It is a
 * single number if those are. */
Interval condition_value(const Condition *condition, const Interval parameters[]);
/* Returns false only if it holds for none of those values. */
bool condition_may_hold(const Condition *condition, const Interval parameters[]);
void condition_free(Condition *condition);

/* Returns the number that stands for a value in a condition, even if it is a word. */
double condition_number(const TunedValue *value);

#endif
