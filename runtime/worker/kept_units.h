/* Lets a probe's compile unit cross the pipe only once. A unit with its headers is most of a
 * request's bytes, and a run names each many times. So the agent gives it a "number" when it first
 * sends it, the worker keeps it, and later requests hold only that number in its place. */
#ifndef SONDE_KEPT_UNITS_H
#define SONDE_KEPT_UNITS_H

#include "runtime/worker/compile_unit.h"

/* The agent's end. `sent` lists what the running worker has been sent, by number. It is NULL if the
 * worker keeps nothing, and every unit is then sent whole. */
json_t *kept_unit_to_json(CompileUnits *sent, const CompileUnit *unit);
json_t *kept_units_to_json(CompileUnits *sent, const CompileUnits *units);

/* The worker's end. `kept` is an array of the numbered units. These replace each number by its
 * unit, in the member "unit" of `holder` or in an array of units, and keep each unit that is new. A
 * number that is not known is left, for the reader of the unit to refuse. */
void kept_unit_restore(json_t *kept, json_t *holder);
void kept_units_restore(json_t *kept, json_t *units);

#endif
