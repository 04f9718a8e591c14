/* The configurations that may be tried: those that meet some conditions, or those of a recording.
 * A small space is listed. A large one never is, and its configurations are drawn when needed. */
#ifndef SONDE_SPACE_H
#define SONDE_SPACE_H

#include "agent/tune/condition.h"

/* A stream of random numbers. The same seed gives the same stream. */
typedef struct {
    uint64_t seed, drawn;
} Random;
/* Returns a number from 0 up to, but not including, `count`. */
size_t random_below(Random *random, size_t count);

/* A searched value of a parameter, as conditions see it. */
typedef struct {
    double number;
    uint16_t choice;
} SortedValue;

/* Set `parameters` in a zeroed Space, and then either add to its list or restrict it. */
typedef struct {
    const TunedParameters *parameters;
    Condition *conditions;
    size_t condition_count;
    size_t order[MAX_TUNED_PARAMETERS];        /* in which the parameters are given values */
    SortedValue *sorted[MAX_TUNED_PARAMETERS]; /* each parameter's, lowest first */
    Configuration *listed;
    size_t listed_count;
    NameIndex positions; /* in that list, by configuration_key */
    bool is_complete;    /* the list has every configuration */
} Space;

/* Adds a configuration to the list, and returns its position, which may be that of an equal one. */
size_t space_add(Space *space, const Configuration *configuration);
/* The conditions may name the parameters and their words. If at most `budget` configurations meet
 * them, or there are few to test, they are all listed. It fails if none is found. */
bool space_restrict(Space *space, const StringList *conditions, size_t budget, Error *error);
bool space_holds(const Space *space, const Configuration *configuration);
/* Whether it meets the conditions, even if it has a value that is not searched. */
bool space_allows(const Space *space, const Configuration *configuration);
/* Draws one of its configurations. */
Configuration space_draw(Space *space, Random *random);
/* Returns the number of configurations before any restriction. */
double space_product(const TunedParameters *parameters);
void space_free(Space *space);

#endif
