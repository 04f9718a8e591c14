/* What a compile gives, with the JSON in which that is cached or passed between processes. */
#ifndef SONDE_CODE_H
#define SONDE_CODE_H

#include "runtime/base/json.h"

typedef struct {
    char *image;        /* the cubin or the PTX; NULL if the unit did not compile */
    size_t image_bytes; /* the size of a cubin; 0 for PTX, which is a string */
    char *log;
    /* For a user's file, the mangled name of each of the unit's expressions. If the unit has no
     * expressions, the names of all its kernels. */
    json_t *symbols;
    uint64_t serial; /* the compile pool gives no two codes the same one, even after freeing one */
} Code;

/* Returns the size of the image, whichever form it has. The code must have one. */
size_t code_bytes(const Code *code);
json_t *code_to_json(const Code *code);
/* Free the code whether or not this succeeds. */
bool code_from_json(json_t *json, Code *code, Error *error);
void code_free(Code *code);

#endif
