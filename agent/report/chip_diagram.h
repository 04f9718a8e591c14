/* A diagram of the GPU, from its SMs to the host, with the measured figures on it. */
#ifndef SONDE_CHIP_DIAGRAM_H
#define SONDE_CHIP_DIAGRAM_H

#include "agent/display/document.h"
#include "agent/ledger/ledger.h"

#define CHIP_DIAGRAM_FILE "chip.svg"

/* Returns an SVG image that stands alone, or NULL if the run has too few figures for one. The
 * caller frees it. */
char *chip_diagram(const Ledger *ledger);
/* HTML gets the image itself, and Markdown a link to CHIP_DIAGRAM_FILE. */
void write_chip_diagram(Document *document, const Ledger *ledger);

#endif
