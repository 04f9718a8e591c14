/* Binding a shared library's functions at run time. */
#ifndef SONDE_DYNLIB_H
#define SONDE_DYNLIB_H

#include "runtime/base/error.h"

typedef struct Library Library; /* a dlopen handle */
typedef void (*AnyFunction)(void);

/* Libraries stay loaded for the life of the process: CUDA's do not survive being unloaded. */
Library *library_open(const char *name, Error *error);
AnyFunction library_function(Library *library, const char *symbol, Error *error);
/* The real path of the file that holds it, or NULL. The caller frees it. */
char *library_path_of(AnyFunction function);

#define DECLARE_FUNCTION(name) __typeof__(name) *name;
#define SPELL(name) #name
/* The extra level expands names that the CUDA headers redefine, such as cuMemAlloc to its _v2. */
#define BIND_FUNCTION(table, library, name, error)                                                 \
    (table)->name = (__typeof__((table)->name))library_function(library, SPELL(name), error);

#endif
