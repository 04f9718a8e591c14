#include "agent/catalogue/inherit.h"

static void lay_over(json_t *base, json_t *own, bool goes_deeper) {
    const char *key;
    json_t *value;
    json_object_foreach(own, key, value) {
        if (json_is_null(value))
            json_object_del(base, key);
        else if (goes_deeper && json_is_object(value) && json_is_object(json_object_get(base, key)))
            lay_over(json_object_get(base, key), value, false);
        else
            json_object_set(base, key, value);
    }
}

static bool take_after(json_t *peers, json_t *own, size_t depth, Error *error) {
    const char *name = field_string_or((Fields){own, error}, "like", NULL);
    json_t *model = json_object_get(peers, name);
    if (!name)
        return !error_is_set(error);
    if (!model || depth > json_object_size(peers))
        return FAIL(error, "it is \"like\" %.80s, which %s", name,
                    model ? "is like itself" : "is not there");
    if (!take_after(peers, model, depth + 1, error))
        return false;
    json_t *whole = json_deep_copy(model);
    json_object_del(whole, "measures");
    json_object_del(whole, "names");
    if (json_object_get(whole, "probe") && !json_object_get(whole, "source"))
        json_object_set_new(whole, "source", json_sprintf("%s.cu", name));
    json_object_del(own, "like");
    lay_over(whole, own, true);
    json_object_clear(own);
    json_object_update_new(own, whole);
    return true;
}

bool inherit_resolve(json_t *peers, json_t *own, Error *error) {
    return take_after(peers, own, 0, error);
}
