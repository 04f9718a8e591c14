/* A comparison of runs on the terminal. */
#ifndef SONDE_COMPARISON_TEXT_H
#define SONDE_COMPARISON_TEXT_H

#include "agent/compare/comparison.h"

/* With `only_problems`, the tables are left out, and a comparison that passes prints nothing. */
void comparison_print(FILE *stream, const Comparison *comparison, bool only_problems);

#endif
