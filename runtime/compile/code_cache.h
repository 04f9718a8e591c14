/* Keeps compiled code on disk from one process to the next. Any number of threads and processes may
 * use the cache at once. A failure to read or write it is no error: the unit is compiled instead.
 */
#ifndef SONDE_CODE_CACHE_H
#define SONDE_CODE_CACHE_H

#include "runtime/compile/compiler.h"

/* The place of one unit's code in the cache. Both members are NULL if it has none. */
typedef struct {
    char *folder, *key;
} CacheSlot;

/* A unit has no slot if the cache is turned off, or if the unit may include a file of the user's
 * that it does not hold. */
CacheSlot cache_slot_for(const Compiler *compiler, const CompileUnit *unit, CodeTarget target);
/* Returns whether the slot holds code, which the caller then frees. */
bool cache_load(const CacheSlot *slot, Code *code);
/* Code that did not compile is not stored. */
void cache_store(const CacheSlot *slot, const Code *code);
void cache_slot_free(CacheSlot *slot);

#endif
