/* Chooses the configuration to try next. It may be asked for more while others are still being
 * tried.
 */
#ifndef SONDE_STRATEGY_H
#define SONDE_STRATEGY_H

#include "agent/tune/space.h"

typedef struct Strategy Strategy;

/* The space must outlive the strategy. With `tries_all`, the caller will try the whole space. */
Strategy *strategy_create(Space *space, uint64_t seed, bool tries_all);
/* Gives a configuration that it has neither given nor been told of. Returns false if none is left.
 */
bool strategy_next(Strategy *strategy, Configuration *next);
/* Keeps the strategy from giving a configuration that the caller has chosen itself. */
void strategy_reserve(Strategy *strategy, const Configuration *configuration);
/* Lower scores are better, and that of a failure is INFINITY. */
void strategy_tell(Strategy *strategy, const Configuration *configuration, double score);
void strategy_free(Strategy *strategy);

#endif
