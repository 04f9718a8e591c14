/* A template that is "like" another starts as a copy of it, less its "names" and "measures". Its
 * own objects are laid over that one's key by key, and a null takes a key away. */
#ifndef SONDE_INHERIT_H
#define SONDE_INHERIT_H

#include "runtime/base/json.h"

/* Makes `own` stand alone. `peers` holds the templates of its kind, by name. */
bool inherit_resolve(json_t *peers, json_t *own, Error *error);

#endif
