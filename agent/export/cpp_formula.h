/* Writes a launch's formulas as C++, for the type Number of templates/optimize/launcher.cuh. */
#ifndef SONDE_CPP_FORMULA_H
#define SONDE_CPP_FORMULA_H

#include "agent/kernel/launch_config.h"

/* A "let" name becomes a variable with this prefix. */
#define LET_PREFIX "let_"

/* Adds an expression of type Number. Whatever does not depend on a "let" name is worked out. */
void add_cpp_number(const LaunchConfig *config, const char *formula, Text *text);
/* Adds such an expression for each of the formulas, with commas between them. */
void add_cpp_numbers(const LaunchConfig *config, const StringList *formulas, Text *text);
/* Whether the formula has one of these names. */
bool formula_mentions(const char *formula, const Values *names);

#endif
