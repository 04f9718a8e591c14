/* Resolves the "like" key, by which a template inherits from another of its kind. The template
 * starts as a copy of its parent, without the parent's "names" and "measures". Its own keys then
 * replace the parent's, except that two objects are merged key by key. A null removes a key. A
 * derived quantity inherits "checks" only from another derived quantity. */
#ifndef SONDE_INHERIT_H
#define SONDE_INHERIT_H

#include "runtime/base/json.h"

/* Rewrites `own` in place so that it has no "like" key. `peers` maps the name of each template of
 * its kind to that template, and any ancestors among them are resolved too. */
bool inherit_resolve(json_t *peers, json_t *own, Error *error);

#endif
