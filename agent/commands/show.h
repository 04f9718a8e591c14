/* sonde show: one probe or quantity as sonde uses it, with its "like" resolved. It needs no GPU. */
#ifndef SONDE_SHOW_H
#define SONDE_SHOW_H

#include "agent/catalogue/catalogue.h"
#include "agent/cli/command_line.h"

/* Exactly one of the two is set. Both belong to the catalogue. */
typedef struct {
    const Probe *probe;
    const Quantity *quantity;
} ShownTemplate;

/* `name` may also be given as its file is named or found, such as "probes/l1/L1_ring.json". */
bool show_find(const Catalogue *catalogue, const char *name, ShownTemplate *found, Error *error);

ExitStatus show_main(CommandLine *line);

#endif
