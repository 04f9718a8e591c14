/* sonde list: shows every quantity in the catalogue. It needs no GPU. */
#ifndef SONDE_LIST_H
#define SONDE_LIST_H

#include "agent/catalogue/catalogue.h"
#include "agent/cli/command_line.h"

json_t *catalogue_to_json(const Catalogue *catalogue);

ExitStatus list_main(CommandLine *line);

#endif
