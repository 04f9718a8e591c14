/* Parses the template files into probes and quantities, and then checks the references between
 * them. A mistake in a user's template is therefore reported before the GPU is used. Probes are
 * parsed first, because a probe's "measures" key adds methods to a quantity's JSON. */
#include "agent/catalogue/catalogue.h"

#include "agent/catalogue/cuda_source.h"
#include "agent/catalogue/template_files.h"
#include "runtime/base/memory.h"

static void remove_method(json_t *methods, const char *probe) {
    for (size_t i = json_array_size(methods); i-- > 0;)
        if (strings_equal(string_in(json_array_get(methods, i), "probe"), probe))
            json_array_remove(methods, i);
}

/* Turns an entry of a manifest's "measures" into a method of the quantity that it names. It becomes
 * the first method, because the planner may stop before it reaches the later ones. */
static bool offer_method(TemplateFiles *files, const Probe *probe, json_t *offer, Error *error) {
    const char *id = field_identifier(fields_of(offer, NULL, error), "quantity");
    json_t *quantity = json_object_get(files->templates[TEMPLATE_QUANTITY], id);
    if (!quantity)
        return FAIL(error, "there is no quantity %s", id);
    json_t *json = json_deep_copy(offer);
    json_object_del(json, "quantity");
    put_string(json, "probe", probe->name);
    Method method;
    bool ok = method_parse(json, &method, NULL, error) && method_fits(&method, probe, error);
    if (ok) {
        if (!json_object_get(quantity, "methods"))
            json_object_set_new(quantity, "methods", json_array());
        remove_method(json_object_get(quantity, "methods"), probe->name);
        json_array_insert(json_object_get(quantity, "methods"), 0, json);
    }
    json_decref(json);
    return ok;
}

static bool names_are_quantities(const TemplateFiles *files, const Values *names, Error *error) {
    for (size_t i = 0; i < names->count; i++)
        if (!json_object_get(files->templates[TEMPLATE_QUANTITY], names->items[i].name))
            return FAIL(error, "a formula names %s, which is neither a parameter nor a quantity",
                        names->items[i].name);
    return true;
}

/* Whether the list names the source, or any header that the source includes. */
static bool lists_its_code(const StringList *names, const char *source, json_t *headers) {
    bool is_listed = string_list_has(names, source);
    const char *header;
    json_t *text;
    json_object_foreach(headers, header, text) {
        is_listed = is_listed || string_list_has(names, header);
    }
    return is_listed;
}

/* A built-in manifest names the instruction of the built-in code, and says nothing of the user's.
 */
static void adapt_to_users_files(const TemplateFiles *files, const char *name, const char *source,
                                 json_t *headers, json_t *manifest) {
    bool has_own_manifest = string_list_has(&files->users_files, name);
    bool has_own_code = lists_its_code(&files->users_files, source, headers);
    if ((has_own_manifest || has_own_code) && !json_object_get(manifest, "author"))
        put_string(manifest, "author", "person");
    if (!has_own_manifest && lists_its_code(&files->changed_code, source, headers))
        manifest_forget_instruction(manifest);
}

static Probe *parse_with_source(const TemplateFiles *files, const char *name, json_t *manifest,
                                Error *error) {
    char *own = format_string("%s.cu", name);
    const char *file = field_string_or((Fields){manifest, error}, "source", own);
    const char *source = string_in(files->sources, file);
    json_t *used = json_object();
    if (!source)
        error_set(error, "the probe's source file, %s, is missing", file);
    else if (files->users_files.count && /* Built-in code is checked when it is rendered. */
             !source_gather_headers(source, files->headers, used, error))
        error_prefix(error, "%s", file);
    adapt_to_users_files(files, name, file, used, manifest);
    json_decref(used);
    free(own);
    if (!source || error_is_set(error))
        return NULL;
    return probe_parse(manifest, source, error);
}

static bool add_probe(Catalogue *catalogue, TemplateFiles *files, const char *name,
                      json_t *manifest, Error *error) {
    Probe *probe = parse_with_source(files, name, manifest, error);
    if (!probe)
        return false;
    name_index_set(&catalogue->probe_index, probe->name, catalogue->probe_count);
    *PUSH(catalogue->probes, catalogue->probe_count) = probe;
    json_t *offers = field_array((Fields){manifest, error}, "measures", MAX_METHODS);
    for (size_t i = 0; i < json_array_size(offers); i++)
        if (!offer_method(files, probe, json_array_get(offers, i), error))
            return FAIL_WITHIN(error, "measures");
    return !error_is_set(error) && names_are_quantities(files, &probe->needs, error);
}

static bool check_methods(const Catalogue *catalogue, const TemplateFiles *files,
                          const Quantity *quantity, Error *error) {
    for (size_t i = 0; i < quantity->method_count; i++) {
        const Method *method = &quantity->methods[i];
        const Probe *probe = catalogue_probe(catalogue, method->probe);
        if (!probe) {
            error_set(error, "there is no probe %s", method->probe);
            return template_files_blame(files, TEMPLATE_QUANTITY, quantity->id, error);
        }
        if (!method_fits(method, probe, error))
            return template_files_blame(files, TEMPLATE_QUANTITY, quantity->id, error);
        if (!quantity_accepts(quantity, probe, error))
            return template_files_blame(files, TEMPLATE_PROBE, probe->name, error);
    }
    return true;
}

/* A chain of "needs" that is longer than the list of all quantities must contain a cycle. */
static bool check_needs(const Catalogue *catalogue, const Quantity *quantity, size_t depth,
                        Error *error) {
    if (depth > catalogue->quantity_count)
        return FAIL(error, "its \"needs\" form a cycle, which passes through %s", quantity->id);
    for (size_t i = 0; i < quantity->needs.count; i++) {
        const Quantity *need = catalogue_quantity(catalogue, quantity->needs.items[i]);
        if (!need)
            return FAIL(error, "there is no quantity %s", quantity->needs.items[i]);
        if (quantity->origin == ORIGIN_HIGHEST && need->unit != quantity->unit)
            return FAIL(error,
                        "\"highest_of\" lists %s, which is in %s, but this quantity is in %s",
                        need->id, need->unit->name, quantity->unit->name);
        if (!check_needs(catalogue, need, depth + 1, error))
            return false;
    }
    return true;
}

static bool check_quantity(const Catalogue *catalogue, const TemplateFiles *files,
                           const Quantity *quantity, Error *error) {
    if (quantity->beside && !catalogue_quantity(catalogue, quantity->beside))
        error_set(error, "there is no quantity %s", quantity->beside);
    if (error_is_set(error) || !names_are_quantities(files, &quantity->mentions, error) ||
        !check_needs(catalogue, quantity, 0, error))
        return template_files_blame(files, TEMPLATE_QUANTITY, quantity->id, error);
    return check_methods(catalogue, files, quantity, error);
}

static bool any_entry_names(json_t *entries, const char *key, const char *name) {
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strings_equal(string_in(json_array_get(entries, i), key), name))
            return true;
    return false;
}

/* Whether the probe is the user's, and the user's own templates say what it measures. */
static bool has_a_use_of_its_own(const TemplateFiles *files, const Probe *probe) {
    if (!probe->by_user && !probe->by_model)
        return false;
    bool has_use = member(probe->manifest, "measures") != NULL;
    for (size_t i = 0; i < files->users_quantities.count; i++) {
        json_t *quantity =
            json_object_get(files->templates[TEMPLATE_QUANTITY], files->users_quantities.items[i]);
        has_use = has_use || any_entry_names(member(quantity, "methods"), "probe", probe->name);
    }
    return has_use;
}

/* Only tests the fit: a misfit is an expected answer here, so its cause is not reported. */
static bool could_serve_method(const Quantity *quantity, const Method *method, const Probe *probe) {
    Error misfit = {0};
    return method_fits(method, probe, &misfit) && quantity_accepts(quantity, probe, &misfit);
}

/* A new release may add a built-in probe whose name a user has already given to an unrelated probe.
 * The user's probe then replaces it, and the built-in quantity must do without that method. This
 * returns such a probe among the quantity's methods, or NULL. */
static const Probe *clashing_probe_in(const Catalogue *catalogue, const TemplateFiles *files,
                                      const Quantity *quantity) {
    if (string_list_has(&files->users_quantities, quantity->id))
        return NULL;
    for (const Method *method = quantity->methods;
         method < quantity->methods + quantity->method_count; method++) {
        const Probe *probe = catalogue_probe(catalogue, method->probe);
        if (!probe || !has_a_use_of_its_own(files, probe))
            continue;
        bool is_offered =
            any_entry_names(member(probe->manifest, "measures"), "quantity", quantity->id);
        if (!is_offered && !could_serve_method(quantity, method, probe))
            return probe;
    }
    return NULL;
}

static Quantity *parse_without_name_clashes(const Catalogue *catalogue, const TemplateFiles *files,
                                            json_t *json, Error *error) {
    for (;;) {
        Quantity *quantity = quantity_parse(json, error);
        const Probe *clashing = quantity ? clashing_probe_in(catalogue, files, quantity) : NULL;
        if (!clashing)
            return quantity;
        quantity_free(quantity);
        remove_method(member(json, "methods"), clashing->name);
    }
}

static bool parse_files(Catalogue *catalogue, TemplateFiles *files, Error *error) {
    const char *name;
    json_t *json;
    json_object_foreach(files->templates[TEMPLATE_PROBE], name, json) {
        if (!add_probe(catalogue, files, name, json, error))
            return template_files_blame(files, TEMPLATE_PROBE, name, error);
    }
    json_object_foreach(files->templates[TEMPLATE_QUANTITY], name, json) {
        Quantity *quantity = parse_without_name_clashes(catalogue, files, json, error);
        if (!quantity)
            return template_files_blame(files, TEMPLATE_QUANTITY, name, error);
        name_index_set(&catalogue->quantity_index, quantity->id, catalogue->quantity_count);
        *PUSH(catalogue->quantities, catalogue->quantity_count) = quantity;
    }
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (!check_quantity(catalogue, files, catalogue->quantities[i], error))
            return false;
    return true;
}

/* A key that belongs to another kind of quantity is not an error, because existing templates must
 * keep loading. It gets a warning, because the user may believe that it has an effect. */
static void warn_of_unused_keys(const Quantity *quantity, const char *path, Reporter *reporter) {
    Text keys = {0};
    quantity_list_unused_keys(quantity, &keys);
    if (keys.length)
        report_warning(reporter, "%s: these keys have no effect on a quantity of its kind: %s.",
                       path, keys.data);
    text_free(&keys);
}

/* Mistakes in a derived quantity's checks are warnings for the same reason. */
static void warn_of_unusable_checks(const Catalogue *catalogue, const Quantity *quantity,
                                    const char *path, Reporter *reporter) {
    if (quantity->checks_problem)
        report_warning(reporter, "%s: \"checks\" is ignored, because it is malformed: %s.", path,
                       quantity->checks_problem);
    for (size_t i = 0; i < quantity->check_names.count; i++) {
        const char *name = quantity->check_names.items[i].name;
        if (!is_listed_word("value mhz", name) && !catalogue_quantity(catalogue, name))
            report_warning(reporter,
                           "%s: a rule in \"checks\" is ignored, because it names %s, which is not "
                           "a quantity.",
                           path, name);
    }
}

static void warn_of_users_quantities(const Catalogue *catalogue, const TemplateFiles *files,
                                     Reporter *reporter) {
    for (size_t i = 0; i < files->users_quantities.count; i++) {
        const Quantity *quantity = catalogue_quantity(catalogue, files->users_quantities.items[i]);
        const char *path = string_in(files->paths[TEMPLATE_QUANTITY], quantity->id);
        warn_of_unused_keys(quantity, path, reporter);
        warn_of_unusable_checks(catalogue, quantity, path, reporter);
    }
}

bool catalogue_load(Catalogue *catalogue, const StringList *directories, Reporter *reporter,
                    Error *error) {
    return catalogue_load_with(catalogue, NULL, directories, reporter, error);
}

bool catalogue_load_with(Catalogue *catalogue, const MadeTemplates *made,
                         const StringList *directories, Reporter *reporter, Error *error) {
    TemplateFiles files;
    bool ok = template_files_load(&files, made, directories, reporter, error);
    *catalogue =
        (Catalogue){.headers = json_incref(files.headers), .sources = json_incref(files.sources)};
    string_list_extend(&catalogue->users_quantities, &files.users_quantities);
    ok = ok && parse_files(catalogue, &files, error);
    if (ok)
        warn_of_users_quantities(catalogue, &files, reporter);
    template_files_free(&files);
    return ok;
}

bool catalogue_load_built_in(Catalogue *catalogue, Error *error) {
    return catalogue_load(catalogue, &(StringList){0}, NULL, error);
}

void catalogue_free(Catalogue *catalogue) {
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        quantity_free(catalogue->quantities[i]);
    for (size_t i = 0; i < catalogue->probe_count; i++)
        probe_free(catalogue->probes[i]);
    free(catalogue->quantities);
    free(catalogue->probes);
    name_index_free(&catalogue->quantity_index);
    name_index_free(&catalogue->probe_index);
    json_decref(catalogue->headers);
    json_decref(catalogue->sources);
    string_list_free(&catalogue->users_quantities);
    *catalogue = (Catalogue){0};
}

const Quantity *catalogue_quantity(const Catalogue *catalogue, const char *id) {
    size_t position;
    bool found = name_index_find(&catalogue->quantity_index, id, &position);
    return found ? catalogue->quantities[position] : NULL;
}

const Probe *catalogue_probe(const Catalogue *catalogue, const char *name) {
    size_t position;
    bool found = name_index_find(&catalogue->probe_index, name, &position);
    return found ? catalogue->probes[position] : NULL;
}

void catalogue_list_methods(const Catalogue *catalogue, const Quantity *quantity,
                            StringList *methods) {
    for (size_t i = 0; i < quantity->method_count; i++)
        string_list_add(methods, quantity->methods[i].probe);
    for (size_t i = 0; i < quantity->reported_by_count; i++) {
        const char *source = SOURCE_NAMES[quantity->reported_by[i].source];
        if (!string_list_has(methods, source))
            string_list_add(methods, source);
    }
    for (size_t i = 0; quantity_is_derived(quantity) && i < quantity->needs.count; i++)
        catalogue_list_methods(catalogue, catalogue_quantity(catalogue, quantity->needs.items[i]),
                               methods);
}
