/* Loading has three passes: gather files by name, parse them, and check what they say of each
 * other. So a mistake in a user's template is reported before the GPU is touched. */
#include "agent/catalogue/catalogue.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "agent/catalogue/cuda_source.h"
#include "agent/catalogue/inherit.h"
#include "agent/common/embedded.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_FILE_BYTES = 1 << 20 };

/* Each maps a name to what the latest file of that name held. */
typedef struct {
    json_t *sources, *headers, *manifests, *quantities;
    json_t *paths;     /* "probe NAME" or "quantity ID" to its file, for messages */
    json_t *users_own; /* the names of probes, sources and headers that came from a directory */
    json_t *users_quantities;
    size_t files_taken;
} TemplateFiles;

static bool blame(const TemplateFiles *files, const char *kind, const char *name, Error *error) {
    char *key = format_string("%s %s", kind, name);
    error_prefix(error, "%s", string_in(files->paths, key));
    free(key);
    return false;
}

static bool shelve_json(TemplateFiles *files, const char *path, const char *text, size_t length,
                        Error *error) {
    json_t *json = parse_json(path, text, length, error);
    if (!json)
        return false;
    bool is_probe = json_object_get(json, "probe") != NULL;
    const char *kind = is_probe ? "probe" : "quantity";
    if (!json_object_get(json, kind))
        error_set(error, "a template is an object with a \"probe\" or a \"quantity\" key");
    const char *name = field_identifier((Fields){json, error}, kind);
    if (!error_is_set(error)) {
        char *key = format_string("%s %s", kind, name);
        put_string(files->paths, key, path);
        json_object_set(is_probe ? files->manifests : files->quantities, name, json);
        if (is_probe)
            json_array_append_new(files->users_own, json_string(name));
        else
            json_object_set(files->users_quantities, name, json);
        free(key);
    }
    json_decref(json);
    return !error_is_set(error) || FAIL_WITHIN(error, "%s", path);
}

static bool is_template_file(const char *path) {
    return ends_with(path, ".json") || ends_with(path, ".cu") || ends_with(path, ".cuh");
}

static bool shelve(TemplateFiles *files, const char *path, const char *text, size_t length,
                   Error *error) {
    files->files_taken++;
    if (ends_with(path, ".json"))
        return shelve_json(files, path, text, length, error);
    if (strlen(text) != length)
        return FAIL(error, "%s: holds NUL bytes; save it as UTF-8", path);
    json_array_append_new(files->users_own, make_string(strrchr(path, '/') + 1));
    put_string(ends_with(path, ".cu") ? files->sources : files->headers, strrchr(path, '/') + 1,
               text);
    return true;
}

static bool shelve_embedded(TemplateFiles *files, Error *error) {
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path; file++) {
        const char *text = (const char *)file->text;
        bool wanted = starts_with(file->path, "probes/") || starts_with(file->path, "quantities/");
        if (wanted && !shelve(files, file->path, text, strlen(text), error))
            return false;
    }
    return true;
}

static bool shelve_folder(TemplateFiles *files, const char *folder, Error *error) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL(error, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        char *path = format_string("%s/%s", folder, entries[i]->d_name);
        Text text = {0};
        if (!error_is_set(error) && entries[i]->d_name[0] != '.' && is_template_file(path) &&
            !file_is_stream(path) && file_read(path, MAX_FILE_BYTES, &text, error))
            shelve(files, path, text_string(&text), text.length, error);
        text_free(&text);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return !error_is_set(error);
}

static bool shelve_directory(TemplateFiles *files, const char *directory, Error *error) {
    static const char *const subfolders[] = {"probes", "quantities"};
    files->files_taken = 0;
    bool ok = shelve_folder(files, directory, error);
    for (size_t i = 0; ok && i < COUNT_OF(subfolders); i++) {
        char *folder = format_string("%s/%s", directory, subfolders[i]);
        ok = !directory_exists(folder) || shelve_folder(files, folder, error);
        free(folder);
    }
    return ok &&
           (files->files_taken || FAIL(error, "%s: holds no .json, .cu or .cuh file", directory));
}

static bool settle_likenesses(TemplateFiles *files, Error *error) {
    const char *name;
    json_t *json;
    json_object_foreach(files->manifests, name, json) {
        if (!inherit_resolve(files->manifests, json, error))
            return blame(files, "probe", name, error);
    }
    json_object_foreach(files->quantities, name, json) {
        if (!inherit_resolve(files->quantities, json, error))
            return blame(files, "quantity", name, error);
    }
    return true;
}

static void remove_method(json_t *methods, const char *probe) {
    for (size_t i = json_array_size(methods); i-- > 0;)
        if (strings_equal(string_in(json_array_get(methods, i), "probe"), probe))
            json_array_remove(methods, i);
}

/* A manifest's "measures" entry becomes the quantity's first method, so that it is sure to run. */
static bool offer_method(TemplateFiles *files, const Probe *probe, json_t *offer, Error *error) {
    const char *id = field_identifier(fields_of(offer, NULL, error), "quantity");
    json_t *quantity = json_object_get(files->quantities, id);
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
        if (!json_object_get(files->quantities, names->items[i].name))
            return FAIL(error, "a formula names %s, which is no parameter or quantity",
                        names->items[i].name);
    return true;
}

static bool is_users_own(const TemplateFiles *files, const char *name, const char *source,
                         json_t *headers) {
    bool own = strings_contain(files->users_own, name) || strings_contain(files->users_own, source);
    const char *header;
    json_t *text;
    json_object_foreach(headers, header, text) {
        own = own || strings_contain(files->users_own, header);
    }
    return own;
}

static Probe *parse_with_source(const TemplateFiles *files, const char *name, json_t *manifest,
                                Error *error) {
    char *own = format_string("%s.cu", name);
    const char *file = field_string_or((Fields){manifest, error}, "source", own);
    const char *source = string_in(files->sources, file);
    json_t *used = json_object();
    if (!source)
        error_set(error, "its source, %s, is missing", file);
    else if (!source_gather_headers(source, files->headers, used, error))
        error_prefix(error, "%s", file);
    if (is_users_own(files, name, file, used) && !json_object_get(manifest, "author"))
        put_string(manifest, "author", "person");
    json_decref(used);
    free(own);
    return source && !error_is_set(error) ? probe_parse(manifest, source, error) : NULL;
}

static bool add_probe(Catalogue *catalogue, TemplateFiles *files, const char *name,
                      json_t *manifest, Error *error) {
    Probe *probe = parse_with_source(files, name, manifest, error);
    if (!probe)
        return false;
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
            return blame(files, "quantity", quantity->id, error);
        }
        if (!method_fits(method, probe, error))
            return blame(files, "quantity", quantity->id, error);
        if (!quantity_accepts(quantity, probe, error))
            return blame(files, "probe", probe->name, error);
    }
    return true;
}

static bool check_needs(const Catalogue *catalogue, const Quantity *quantity, size_t depth,
                        Error *error) {
    if (depth > catalogue->quantity_count)
        return FAIL(error, "its needs go round in a circle, through %s", quantity->id);
    for (size_t i = 0; i < json_array_size(quantity->needs); i++) {
        const Quantity *need = catalogue_quantity(catalogue, string_at(quantity->needs, i));
        if (!need)
            return FAIL(error, "there is no quantity %s", string_at(quantity->needs, i));
        if (quantity->origin == ORIGIN_HIGHEST && need->unit != quantity->unit)
            return FAIL(error, "%s has another unit", need->id);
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
        return blame(files, "quantity", quantity->id, error);
    return check_methods(catalogue, files, quantity, error);
}

static bool any_entry_names(json_t *entries, const char *key, const char *name) {
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strings_equal(string_in(json_array_get(entries, i), key), name))
            return true;
    return false;
}

static bool has_a_use_of_its_own(const TemplateFiles *files, const Probe *probe) {
    bool has_use = member(probe->manifest, "measures") != NULL;
    const char *id;
    json_t *quantity;
    json_object_foreach(files->users_quantities, id, quantity) {
        has_use = has_use || any_entry_names(member(quantity, "methods"), "probe", probe->name);
    }
    return has_use && (probe->by_user || probe->by_model);
}

/* A release may give a built-in probe a name that a user's already has, for another purpose. The
 * built-in quantity then does without it. */
static const Probe *namesake_in(const Catalogue *catalogue, const TemplateFiles *files,
                                const Quantity *quantity) {
    if (json_object_get(files->users_quantities, quantity->id))
        return NULL;
    for (const Method *method = quantity->methods;
         method < quantity->methods + quantity->method_count; method++) {
        const Probe *probe = catalogue_probe(catalogue, method->probe);
        if (!probe || !has_a_use_of_its_own(files, probe))
            continue;
        bool is_offered =
            any_entry_names(member(probe->manifest, "measures"), "quantity", quantity->id);
        if (!is_offered && !(method_fits(method, probe, &(Error){0}) &&
                             quantity_accepts(quantity, probe, &(Error){0})))
            return probe;
    }
    return NULL;
}

static Quantity *parse_without_namesakes(const Catalogue *catalogue, const TemplateFiles *files,
                                         json_t *json, Error *error) {
    for (;;) {
        Quantity *quantity = quantity_parse(json, error);
        const Probe *namesake = quantity ? namesake_in(catalogue, files, quantity) : NULL;
        if (!namesake)
            return quantity;
        quantity_free(quantity);
        remove_method(member(json, "methods"), namesake->name);
    }
}

static bool parse_shelf(Catalogue *catalogue, TemplateFiles *files, Error *error) {
    const char *name;
    json_t *json;
    json_object_foreach(files->manifests, name, json) {
        if (!add_probe(catalogue, files, name, json, error))
            return blame(files, "probe", name, error);
    }
    json_object_foreach(files->quantities, name, json) {
        Quantity *quantity = parse_without_namesakes(catalogue, files, json, error);
        if (!quantity)
            return blame(files, "quantity", name, error);
        *PUSH(catalogue->quantities, catalogue->quantity_count) = quantity;
    }
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (!check_quantity(catalogue, files, catalogue->quantities[i], error))
            return false;
    return true;
}

bool catalogue_load(Catalogue *catalogue, const char *const *directories, size_t count,
                    Error *error) {
    *catalogue = (Catalogue){.headers = json_object()};
    TemplateFiles files = {json_object(), catalogue->headers,
                           json_object(), json_object(),
                           json_object(), NULL,
                           NULL,          0};
    bool ok = shelve_embedded(&files, error) && settle_likenesses(&files, error);
    files.users_own = json_array();
    files.users_quantities = json_object();
    for (size_t i = 0; ok && i < count; i++)
        ok = shelve_directory(&files, directories[i], error);
    ok = ok && settle_likenesses(&files, error) && parse_shelf(catalogue, &files, error);
    json_decref(files.sources);
    json_decref(files.manifests);
    json_decref(files.quantities);
    json_decref(files.paths);
    json_decref(files.users_own);
    json_decref(files.users_quantities);
    return ok;
}

void catalogue_free(Catalogue *catalogue) {
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        quantity_free(catalogue->quantities[i]);
    for (size_t i = 0; i < catalogue->probe_count; i++)
        probe_free(catalogue->probes[i]);
    free(catalogue->quantities);
    free(catalogue->probes);
    json_decref(catalogue->headers);
    *catalogue = (Catalogue){0};
}

const Quantity *catalogue_quantity(const Catalogue *catalogue, const char *id) {
    for (size_t i = 0; i < catalogue->quantity_count; i++)
        if (strings_equal(catalogue->quantities[i]->id, id))
            return catalogue->quantities[i];
    return NULL;
}

const Probe *catalogue_probe(const Catalogue *catalogue, const char *name) {
    for (size_t i = 0; i < catalogue->probe_count; i++)
        if (strings_equal(catalogue->probes[i]->name, name))
            return catalogue->probes[i];
    return NULL;
}
