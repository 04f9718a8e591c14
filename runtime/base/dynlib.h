/* Loads a shared library and finds its functions at run time. sonde does not link against NVIDIA's
 * libraries, so the commands that need no GPU also work on a machine without them. */
#ifndef SONDE_DYNLIB_H
#define SONDE_DYNLIB_H

#include "runtime/base/error.h"

typedef struct Library Library; /* a dlopen handle */
typedef void (*AnyFunction)(void);

/* Loads a library, or returns NULL. There is no function to close one, because CUDA's libraries are
 * not safe to unload. */
Library *library_open(const char *name, Error *error);
/* Returns the function with this name, or NULL with the error set. */
AnyFunction library_function(Library *library, const char *symbol, Error *error);
/* Returns the real path of the library that holds the function, or NULL. The caller frees it. */
char *library_path_of(AnyFunction function);

/* Declares a struct member that points to the function `name`, with that function's name and type.
 */
#define DECLARE_FUNCTION(name) __typeof__(name) *name;
#define SPELL(name) #name
/* Looks up a function and stores it in the member that DECLARE_FUNCTION made. The name goes through
 * SPELL so that macros in CUDA's headers are expanded first: cuMemAlloc becomes "cuMemAlloc_v2". */
#define BIND_FUNCTION(table, library, name, error)                                                 \
    (table)->name = (__typeof__((table)->name))library_function(library, SPELL(name), error);

#endif
