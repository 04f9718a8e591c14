/* Runs the experiments that a search chooses. */
#ifndef SONDE_SEARCH_RUN_H
#define SONDE_SEARCH_RUN_H

#include "agent/loop/loop.h"
#include "agent/planner/search.h"

/* Runs the method until its search is finished or the loop stops. If the method cannot be run, or
 * one of its parameter formulas cannot be evaluated, this leaves a note. */
void search_run(Loop *loop, SearchRequest request);

#endif
