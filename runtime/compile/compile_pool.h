/* Compiles units on background threads before they are needed, and caches the code of every unit
 * for the life of the pool. */
#ifndef SONDE_COMPILE_POOL_H
#define SONDE_COMPILE_POOL_H

#include "runtime/compile/compiler.h"

typedef struct CompilePool CompilePool;

CompilePool *compile_pool_start(const Compiler *compiler);
/* Queues a copy of the unit for a background thread, and returns at once. */
void compile_pool_prepare(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Returns the unit's code, which the pool owns. If a background thread is compiling the unit, this
 * waits for it. If none has started, the calling thread compiles it. */
const Code *compile_pool_get(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Discards the queued units, waits for those being compiled, and frees the pool with all its code.
 */
void compile_pool_stop(CompilePool *pool);

#endif
