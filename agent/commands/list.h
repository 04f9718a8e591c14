/* sonde list: all that can be measured. Its result is the catalogue, and it needs no GPU. */
#ifndef SONDE_LIST_H
#define SONDE_LIST_H

#include "agent/catalogue/catalogue.h"
#include "agent/cli/command_line.h"

json_t *catalogue_to_json(const Catalogue *catalogue);

ExitStatus list_main(CommandLine *line);

#endif
