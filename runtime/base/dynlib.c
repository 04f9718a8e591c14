/* Wraps dlopen, dlsym and dladdr. Pointers are converted with memcpy, because ISO C has no cast
 * between a data pointer and a function pointer. */
#include "runtime/base/dynlib.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

Library *library_open(const char *name, Error *error) {
    Library *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        error_set(error, "%s", dlerror());
    return library;
}

AnyFunction library_function(Library *library, const char *symbol, Error *error) {
    void *address = dlsym(library, symbol);
    AnyFunction function;
    memcpy(&function, &address, sizeof function);
    if (!address)
        error_set(error, "the library lacks the function %s", symbol);
    return function;
}

char *library_path_of(AnyFunction function) {
    void *address;
    memcpy(&address, &function, sizeof address);
    Dl_info found;
    return dladdr(address, &found) ? realpath(found.dli_fname, NULL) : NULL;
}
