/* Reads a target that has a "unit" key in its spec. The answer is in that unit, or else there is a
 * warning: an answer is never silently given in another unit. docs/specs.md has the rules. */
#ifndef SONDE_UNIT_KEY_H
#define SONDE_UNIT_KEY_H

#include "agent/names/resolve.h"

typedef struct {
    const char *name;
    const char *unit; /* the text of its "unit" key; NULL if it has none */
    bool has_program;
} SpecTarget;

/* Like resolve. If the key is not followed, the reporter is warned, and the reason says why. */
Meaning resolve_spec_target(const Resolver *resolver, SpecTarget target, Reporter *reporter);
/* Returns the unit that the text spells, such as "GB/s" or "nanoseconds", or NULL. */
const Unit *unit_spelled(const Resolver *resolver, const char *text);

#endif
