/* All that can be measured: the built-in quantities, probes and headers, and a user's own. */
#ifndef SONDE_CATALOGUE_H
#define SONDE_CATALOGUE_H

#include "agent/catalogue/quantity.h"
#include "runtime/base/name_index.h"
#include "runtime/base/reporter.h"

typedef struct {
    Quantity **quantities;
    size_t quantity_count;
    Probe **probes;
    size_t probe_count;
    NameIndex quantity_index, probe_index;
    json_t *headers; /* name to text */
} Catalogue;

/* Each directory's files add to what came before, and replace what has the same name. Free the
 * catalogue whether or not this succeeds. */
bool catalogue_load(Catalogue *catalogue, const StringList *directories, Reporter *reporter,
                    Error *error);
bool catalogue_load_built_in(Catalogue *catalogue, Error *error);
void catalogue_free(Catalogue *catalogue);

const Quantity *catalogue_quantity(const Catalogue *catalogue, const char *id);
const Probe *catalogue_probe(const Catalogue *catalogue, const char *name);

/* Adds the names of the probes, or of the reporting sources, that the quantity rests on. */
void catalogue_list_methods(const Catalogue *catalogue, const Quantity *quantity,
                            StringList *methods);

#endif
