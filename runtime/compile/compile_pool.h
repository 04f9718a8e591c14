/* Compiles units in the background before they are needed, and keeps their code. Each is first
 * looked for in the cache on disk. One thread makes all the calls on a pool. */
#ifndef SONDE_COMPILE_POOL_H
#define SONDE_COMPILE_POOL_H

#include "runtime/compile/compiler.h"

typedef struct CompilePool CompilePool;

CompilePool *compile_pool_start(const Compiler *compiler);
/* Queues a copy of the unit for a background thread, and returns at once. */
void compile_pool_prepare(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Puts the units at the front of the queue, in their order, whether or not they were in it. */
void compile_pool_prepare_first(CompilePool *pool, const CompileUnits *units, CodeTarget target);
/* Returns the unit's code, which the pool owns. If a background thread is compiling the unit, this
 * waits for it. If none has started, the calling thread compiles it. */
const Code *compile_pool_get(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Discards the queued units, waits for those being compiled, and frees the pool with all its code.
 */
void compile_pool_stop(CompilePool *pool);

/* The rest is for a tuner, which has many units of one kernel compiled by helper processes. It
 * names each unit by a ticket, which is any number but 0. */

typedef struct {
    int driver_version;
    double timeout_s; /* for one compile */
    size_t most;      /* 0 for no limit */
} HelperOptions;

/* Starts a helper for about every core, and returns their number. */
size_t compile_pool_start_helpers(CompilePool *pool, HelperOptions options);
/* Queues a copy of the unit for a helper. This may free the code of much older tickets. */
void compile_pool_submit(CompilePool *pool, uint64_t ticket, const CompileUnit *unit,
                         CodeTarget target);

/* Waits until some ticket's state is not TICKET_WAITING, or for `wait_s`, and gives each state. */
void compile_pool_await(CompilePool *pool, const uint64_t tickets[], size_t count, double wait_s,
                        TicketState states[]);

#endif
