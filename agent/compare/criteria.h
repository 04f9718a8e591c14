/* How closely GPUs must agree on a quantity, by its definition and templates/fleet.json. */
#ifndef SONDE_CRITERIA_H
#define SONDE_CRITERIA_H

#include "agent/catalogue/quantity.h"

typedef struct {
    char id[NAME_SIZE];
    const Unit *unit;
    double tolerance; /* a fraction; 0 if values must be equal, NaN if they are only shown */
    double allowance; /* a difference, in the unit, that never counts; 0 for most quantities */
    bool lower_is_better;
} Criteria;

Criteria criteria_for_built_in(const Quantity *quantity);
/* For a user's own quantity, of which only the run's evidence tells. */
Criteria criteria_for_custom(const char *id, const Unit *unit, double tolerance);

#endif
