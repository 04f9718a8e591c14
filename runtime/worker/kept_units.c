/* Both ends count the units from 0. The worker keeps a unit only under the number that comes next,
 * so if a request were ever lost, later numbers would be refused, and never taken for another unit.
 */
#include "runtime/worker/kept_units.h"

#include "runtime/base/memory.h"

json_t *kept_unit_to_json(CompileUnits *sent, const CompileUnit *unit) {
    if (!sent || unit->kind != UNIT_PROBE)
        return compile_unit_to_json(unit);
    for (size_t i = 0; i < sent->count; i++)
        if (compile_units_equal(sent->items[i], unit))
            return json_integer((json_int_t)i);
    json_t *json = compile_unit_to_json(unit);
    put_number(json, "number", (double)sent->count);
    CompileUnit *copy = compile_unit_copy(unit);
    *PUSH(sent->items, sent->count) = copy;
    return json;
}

json_t *kept_units_to_json(CompileUnits *sent, const CompileUnits *units) {
    json_t *array = json_array();
    for (size_t i = 0; i < units->count; i++)
        json_array_append_new(array, kept_unit_to_json(sent, units->items[i]));
    return array;
}

/* Returns the unit that `given` is the number of, or NULL. */
static json_t *keep_or_find(json_t *kept, json_t *given) {
    if (json_is_integer(given))
        return json_array_get(kept, (size_t)json_integer_value(given));
    json_t *number = member(given, "number");
    if (json_is_integer(number) && (size_t)json_integer_value(number) == json_array_size(kept))
        json_array_append(kept, given);
    return NULL;
}

void kept_unit_restore(json_t *kept, json_t *holder) {
    json_t *unit = keep_or_find(kept, member(holder, "unit"));
    if (unit)
        json_object_set(holder, "unit", unit);
}

void kept_units_restore(json_t *kept, json_t *units) {
    for (size_t i = 0; i < json_array_size(units); i++) {
        json_t *unit = keep_or_find(kept, json_array_get(units, i));
        if (unit)
            json_array_set(units, i, unit);
    }
}
