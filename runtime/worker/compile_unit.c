/* Builds, compares and serialises compile units. In JSON a unit is a user's file if it has a
 * "path", which is how worker protocol 1 marks the kind. */
#include "runtime/worker/compile_unit.h"

#include "runtime/base/memory.h"

const char *const TICKET_STATE_NAMES[] = {"unknown", "waiting", "ready", NULL};
ASSERT_NAMES_END_AT(TICKET_STATE_NAMES, TICKET_READY);

CompileUnit *compile_unit_for_probe(const char *source) {
    CompileUnit *unit = NEW(CompileUnit);
    *unit = (CompileUnit){.kind = UNIT_PROBE, .source = copy_string(source)};
    return unit;
}

CompileUnit *compile_unit_for_user_file(const char *path) {
    CompileUnit *unit = NEW(CompileUnit);
    *unit =
        (CompileUnit){.kind = UNIT_USER_FILE, .path = copy_string(path), .source = copy_string("")};
    return unit;
}

CompileUnit *compile_unit_copy(const CompileUnit *unit) {
    CompileUnit *copy = compile_unit_for_probe(unit->source);
    copy->kind = unit->kind;
    copy->path = unit->path ? copy_string(unit->path) : NULL;
    copy->is_specific = unit->is_specific;
    for (size_t i = 0; i < unit->header_count; i++)
        compile_unit_set_header(copy, unit->headers[i].name, unit->headers[i].text);
    string_list_extend(&copy->options, &unit->options);
    string_list_extend(&copy->expressions, &unit->expressions);
    return copy;
}

void compile_unit_free(CompileUnit *unit) {
    if (!unit)
        return;
    for (size_t i = 0; i < unit->header_count; i++) {
        free(unit->headers[i].name);
        free(unit->headers[i].text);
    }
    free(unit->headers);
    string_list_free(&unit->options);
    string_list_free(&unit->expressions);
    free(unit->path);
    free(unit->source);
    free(unit);
}

static void replace_string(char **slot, const char *string) {
    char *copy = copy_string(string);
    free(*slot);
    *slot = copy;
}

void compile_unit_set_source(CompileUnit *unit, const char *source) {
    replace_string(&unit->source, source);
}

static HeaderFile *find_header(const CompileUnit *unit, const char *name) {
    for (size_t i = 0; i < unit->header_count; i++)
        if (strings_equal(unit->headers[i].name, name))
            return &unit->headers[i];
    return NULL;
}

void compile_unit_set_header(CompileUnit *unit, const char *name, const char *text) {
    HeaderFile *header = find_header(unit, name);
    if (!header) {
        header = PUSH(unit->headers, unit->header_count);
        header->name = copy_string(name);
    }
    replace_string(&header->text, text);
}

const char *compile_unit_header(const CompileUnit *unit, const char *name) {
    const HeaderFile *header = find_header(unit, name);
    return header ? header->text : NULL;
}

bool compile_units_equal(const CompileUnit *a, const CompileUnit *b) {
    /* The options are compared first, because a tuner's units differ only in those. */
    if (!string_lists_equal(&a->options, &b->options) ||
        !string_lists_equal(&a->expressions, &b->expressions))
        return false;
    if (a->kind != b->kind || a->is_specific != b->is_specific ||
        a->header_count != b->header_count || !strings_equal(a->source, b->source))
        return false;
    if (a->kind == UNIT_USER_FILE && !strings_equal(a->path, b->path))
        return false;
    for (size_t i = 0; i < a->header_count; i++)
        if (!strings_equal(a->headers[i].text, compile_unit_header(b, a->headers[i].name)))
            return false;
    return true;
}

json_t *compile_unit_to_json(const CompileUnit *unit) {
    json_t *headers = json_object();
    for (size_t i = 0; i < unit->header_count; i++)
        put_string(headers, unit->headers[i].name, unit->headers[i].text);
    json_t *json = json_pack("{so so}", "source", make_string(unit->source), "headers", headers);
    if (unit->is_specific)
        json_object_set_new(json, "specific", json_true());
    if (unit->kind == UNIT_USER_FILE) {
        put_string(json, "path", unit->path);
        json_object_set_new(json, "options", string_list_to_json(&unit->options));
    }
    if (unit->expressions.count)
        json_object_set_new(json, "expressions", string_list_to_json(&unit->expressions));
    return json;
}

CompileUnit *compile_unit_from_json(json_t *json, Error *error) {
    Fields fields = fields_of(json, NULL, error);
    const char *path = field_string_or(fields, "path", NULL);
    CompileUnit *unit = path ? compile_unit_for_user_file(path) : compile_unit_for_probe("");
    compile_unit_set_source(unit, field_string(fields, "source"));
    unit->is_specific = field_flag(fields, "specific");
    unit->options = string_list_from_json(field_strings(fields, "options", SIZE_MAX));
    unit->expressions = string_list_from_json(field_strings(fields, "expressions", SIZE_MAX));
    json_t *headers = field_object(fields, "headers"), *text;
    const char *name;
    json_object_foreach(headers, name, text) {
        compile_unit_set_header(unit, name, field_string((Fields){headers, error}, name));
    }
    if (!error_is_set(error))
        return unit;
    compile_unit_free(unit);
    return NULL;
}

void compile_units_add(CompileUnits *list, const CompileUnit *unit) {
    for (size_t i = 0; i < list->count; i++)
        if (compile_units_equal(list->items[i], unit))
            return;
    CompileUnit *copy = compile_unit_copy(unit);
    *PUSH(list->items, list->count) = copy;
}

void compile_units_free(CompileUnits *list) {
    for (size_t i = 0; i < list->count; i++)
        compile_unit_free(list->items[i]);
    free(list->items);
    *list = (CompileUnits){0};
}

CompileUnits compile_units_from_json(json_t *array) {
    CompileUnits list = {0};
    for (size_t i = 0; i < json_array_size(array); i++) {
        CompileUnit *unit = compile_unit_from_json(json_array_get(array, i), &(Error){0});
        if (unit)
            *PUSH(list.items, list.count) = unit;
    }
    return list;
}
