/* Compiles on spare cores ahead of need, and keeps what it compiled. */
#ifndef SONDE_COMPILE_POOL_H
#define SONDE_COMPILE_POOL_H

#include "runtime/gpu/compiler.h"

typedef struct CompilePool CompilePool;

CompilePool *compile_pool_start(const Compiler *compiler);
void compile_pool_prepare(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Waits for the code, or compiles it here if no thread has begun. The pool owns it. */
const Code *compile_pool_get(CompilePool *pool, const CompileUnit *unit, CodeTarget target);
/* Drops what has not begun and waits for the rest. */
void compile_pool_stop(CompilePool *pool);

#endif
