/* The catalogue holds everything that can be measured: the built-in quantities, probes and CUDA
 * headers, and those from the user's --templates folders. Loading it parses and checks them all. */
#ifndef SONDE_CATALOGUE_H
#define SONDE_CATALOGUE_H

#include "agent/catalogue/quantity.h"
#include "agent/catalogue/template_files.h"
#include "runtime/base/name_index.h"
#include "runtime/base/reporter.h"

typedef struct {
    Quantity **quantities;
    size_t quantity_count;
    Probe **probes;
    size_t probe_count;
    NameIndex quantity_index, probe_index;
    json_t *headers, *sources; /* JSON objects that map each .cuh or .cu file's name to its text */
    StringList users_quantities; /* the ids of those that came from the user's folders */
} Catalogue;

/* Loads the built-in templates, and then each directory in turn. A template replaces any earlier
 * one of the same name. The caller must free the catalogue, whether or not this succeeds. */
bool catalogue_load(Catalogue *catalogue, const StringList *directories, Reporter *reporter,
                    Error *error);
/* Does the same, with these templates between the built-in ones and the user's. */
bool catalogue_load_with(Catalogue *catalogue, const MadeTemplates *made,
                         const StringList *directories, Reporter *reporter, Error *error);
bool catalogue_load_built_in(Catalogue *catalogue, Error *error);
void catalogue_free(Catalogue *catalogue);

/* These two return NULL for an unknown name. */
const Quantity *catalogue_quantity(const Catalogue *catalogue, const char *id);
const Probe *catalogue_probe(const Catalogue *catalogue, const char *name);

/* Adds the names of the probes that measure the quantity or its parts. For a reported quantity, it
 * adds the names of the sources that report it. */
void catalogue_list_methods(const Catalogue *catalogue, const Quantity *quantity,
                            StringList *methods);

#endif
