/* Keeps named numbers in an array, in the order in which they were set. Most sets are small and are
 * searched in order. A large set also gets a hash table, so that a look-up takes constant time. */
#include "agent/common/values.h"

#include <math.h>
#include <string.h>

#include "runtime/base/memory.h"

/* With up to this many names, comparing them one by one is faster than using a hash table. */
enum { MOST_UNINDEXED = 32 };

static Binding *find(const Values *values, const char *name) {
    size_t position;
    if (values->count > MOST_UNINDEXED)
        return name_index_find(&values->index, name, &position) ? &values->items[position] : NULL;
    for (position = 0; position < values->count; position++)
        if (strings_equal(values->items[position].name, name))
            return &values->items[position];
    return NULL;
}

/* Adds the names from position `first` onwards to the hash table, if the set is large enough. */
static void index_from(Values *values, size_t first) {
    if (values->count <= MOST_UNINDEXED)
        return;
    for (size_t i = first; i < values->count; i++)
        name_index_set(&values->index, values->items[i].name, i);
}

void values_set(Values *values, const char *name, double value) {
    Binding *binding = find(values, name);
    if (!binding) {
        binding = PUSH(values->items, values->count);
        memcpy(binding->name, name, strnlen(name, sizeof binding->name - 1));
        bool has_just_become_large = values->count == MOST_UNINDEXED + 1;
        index_from(values, has_just_become_large ? 0 : values->count - 1);
    }
    binding->value = value;
}

double values_get(const Values *values, const char *name) {
    const Binding *binding = find(values, name);
    return binding ? binding->value : (double)NAN;
}

bool values_have(const Values *values, const char *name) { return find(values, name) != NULL; }

void values_remove(Values *values, const char *name) {
    Binding *binding = find(values, name);
    if (!binding)
        return;
    values->count--;
    memmove(binding, binding + 1,
            (size_t)(values->items + values->count - binding) * sizeof *binding);
    name_index_free(&values->index);
    index_from(values, 0);
}

void values_merge(Values *values, const Values *from) {
    for (size_t i = 0; i < from->count; i++)
        values_set(values, from->items[i].name, from->items[i].value);
}

Values values_named(const Values *values, const Values *names) {
    Values named = {0};
    for (size_t i = 0; i < names->count; i++) {
        const Binding *binding = find(values, names->items[i].name);
        if (binding)
            values_set(&named, binding->name, binding->value);
    }
    return named;
}

bool values_equal(const Values *a, const Values *b) {
    bool equal = a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->items[i].value == values_get(b, a->items[i].name);
    return equal;
}

bool values_agree_with(const Values *values, json_t *object) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (values_get(values, name) != json_number_value(value))
            return false;
    }
    return true;
}

void values_describe(const Values *values, Text *text) {
    for (size_t i = 0; i < values->count; i++)
        text_add(text, "%s%s=%.12g", i ? ", " : "", values->items[i].name, values->items[i].value);
}

json_t *values_to_json(const Values *values) {
    json_t *object = json_object();
    for (size_t i = 0; i < values->count; i++)
        put_number(object, values->items[i].name, values->items[i].value);
    return object;
}

bool values_from_json(json_t *object, Values *values, Error *error) {
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value) {
        if (!is_identifier(name) || !json_is_number(value))
            return FAIL(
                error,
                "\"%.80s\" must be a name of letters, digits and '_', with a number as its value",
                name);
        values_set(values, name, json_number_value(value));
    }
    return true;
}

void values_free(Values *values) {
    free(values->items);
    name_index_free(&values->index);
    *values = (Values){0};
}
