/* Resolves a template's parent first, and then merges the template into a copy of that parent. */
#include "agent/catalogue/inherit.h"

#include "agent/catalogue/probe.h"

static bool derives_its_value(const json_t *template) {
    return member(template, "formula") || member(template, "highest_of");
}

static json_t *inherited_from(json_t *parent, const char *parent_name, const json_t *child) {
    json_t *inherited = json_deep_copy(parent);
    json_object_del(inherited, "measures");
    json_object_del(inherited, "names");
    /* The checks of a measured quantity bound that quantity, and not a value derived from it. */
    if (derives_its_value(child) && !derives_its_value(parent))
        json_object_del(inherited, "checks");
    /* A probe's source file is named after the probe by default, so the child must name it. */
    if (json_object_get(inherited, "probe") && !json_object_get(inherited, "source"))
        json_object_set_new(inherited, "source", json_sprintf("%s.cu", parent_name));
    return inherited;
}

/* A manifest of format 1 may time another instruction than its parent names. So it inherits neither
 * the parent's instruction nor its format. */
static bool asks_for_code_check(json_t *own) {
    return number_in(own, "format") > FIRST_TEMPLATE_FORMAT || json_object_get(own, "instruction");
}

/* A chain of parents that is longer than the list of all templates must contain a cycle. */
static bool resolve(json_t *peers, json_t *own, size_t depth, Error *error) {
    const char *parent_name = field_string_or((Fields){own, error}, "like", NULL);
    if (!parent_name)
        return !error_is_set(error);
    json_t *parent = json_object_get(peers, parent_name);
    if (!parent)
        return FAIL(error, "\"like\" names %.80s, but there is no such template of this kind",
                    parent_name);
    if (depth > json_object_size(peers))
        return FAIL(error, "\"like\" leads to %.80s, which inherits from itself", parent_name);
    if (!resolve(peers, parent, depth + 1, error))
        return false;
    json_t *resolved = inherited_from(parent, parent_name, own);
    if (!asks_for_code_check(own))
        manifest_forget_instruction(resolved);
    json_object_del(own, "like");
    merge_object(resolved, own, 1);
    json_object_clear(own);
    json_object_update_new(own, resolved);
    return true;
}

bool inherit_resolve(json_t *peers, json_t *own, Error *error) {
    return resolve(peers, own, 0, error);
}
