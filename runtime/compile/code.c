/* Converts compiled code to and from JSON, in which its image is Base64. */
#include "runtime/compile/code.h"

#include <string.h>

#include "runtime/base/memory.h"
#include "runtime/worker/transfer.h"

size_t code_bytes(const Code *code) {
    return code->image_bytes ? code->image_bytes : strlen(code->image);
}

json_t *code_to_json(const Code *code) {
    json_t *json = json_pack("{so sO*}", "log", make_string(code->log), "symbols", code->symbols);
    if (code->image)
        json_object_set_new(json, code->image_bytes ? "cubin" : "ptx",
                            bytes_to_json(code->image, code_bytes(code)));
    return json;
}

bool code_from_json(json_t *json, Code *code, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    *code = (Code){.log = copy_string(field_string(fields, "log")),
                   .symbols = json_incref(field_strings(fields, "symbols", SIZE_MAX))};
    json_t *cubin = field(fields, "cubin"), *image = cubin ? cubin : field(fields, "ptx");
    Text bytes = {0};
    if (image && bytes_from_json(image, &bytes, error)) {
        code->image_bytes = cubin ? bytes.length : 0;
        code->image = text_take(&bytes);
    }
    text_free(&bytes);
    return !error_is_set(error);
}

void code_free(Code *code) {
    free(code->image);
    free(code->log);
    json_decref(code->symbols);
    *code = (Code){0};
}
