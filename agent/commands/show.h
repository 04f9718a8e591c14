/* sonde show: prints one probe or quantity as sonde uses it, including the keys that it inherits
 * through "like". It needs no GPU. */
#ifndef SONDE_SHOW_H
#define SONDE_SHOW_H

#include "agent/catalogue/catalogue.h"
#include "agent/cli/command_line.h"

/* Exactly one of the two is set. Both belong to the catalogue. */
typedef struct {
    const Probe *probe;
    const Quantity *quantity;
} ShownTemplate;

/* Finds a probe or a quantity by name. A folder, a file extension, capitals and '-' for '_' are
 * accepted too, so "probes/l1/L1-ring.json" finds l1_ring. */
bool show_find(const Catalogue *catalogue, const char *name, ShownTemplate *found, Error *error);

ExitStatus show_main(CommandLine *line);

#endif
