/* Reads template files from the binary and from the user's folders. A user's folder may hold its
 * files directly, or be laid out like templates/, with quantities/, probes/ and a folder under
 * probes/ for each built-in family. Other subfolders are not read, so an old copy can lie there. */
#include "agent/catalogue/template_files.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "agent/catalogue/inherit.h"
#include "agent/common/embedded.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_REPLACED_SHOWN = 8 };

/* Each kind of template holds its name under a different key, which therefore tells the kind. */
static const char *const NAME_KEYS[] = {
    [TEMPLATE_PROBE] = "probe", [TEMPLATE_QUANTITY] = "quantity"};

/* The state of reading the built-in files, or one of the user's folders. */
typedef struct {
    TemplateFiles *files;
    bool is_users;
    size_t file_count;
    StringList replaced; /* the names that were defined already */
    Reporter *reporter;
    Error *error;
} Loader;

bool template_files_blame(const TemplateFiles *files, TemplateKind kind, const char *name,
                          Error *error) {
    return FAIL_WITHIN(error, "%s", string_in(files->paths[kind], name));
}

/* Adds the value to the table, which takes ownership of it, and notes whether it replaces another.
 */
static void put_file(Loader *loader, json_t *table, const char *name, json_t *value) {
    if (json_object_get(table, name))
        string_list_add(&loader->replaced, name);
    json_object_set_new(table, name, value);
}

/* A copy of templates/ also holds tables such as chips.json, which only the binary's own copy can
 * supply. Such a file is skipped, with a warning if the user has changed it. */
static bool skip_built_in_table(const Loader *loader, const char *path, const char *text) {
    const char *built_in = embedded_text(file_name(path));
    if (built_in && !strings_equal(built_in, text))
        report_warning(loader->reporter,
                       "%s is not read, because --templates can replace only probes and "
                       "quantities. The built-in %s is used.",
                       path, file_name(path));
    return built_in != NULL;
}

static bool add_template(Loader *loader, const char *path, const char *text, size_t length) {
    TemplateFiles *files = loader->files;
    Error *error = loader->error;
    json_t *json = parse_json(path, text, length, error);
    if (!json)
        return false;
    TemplateKind kind = json_object_get(json, "probe") ? TEMPLATE_PROBE : TEMPLATE_QUANTITY;
    if (!json_object_get(json, NAME_KEYS[kind])) {
        json_decref(json);
        if (skip_built_in_table(loader, path, text))
            return true;
        return FAIL(
            error, "%s: a template must be an object with a \"probe\" or a \"quantity\" key", path);
    }
    const char *name = field_identifier((Fields){json, error}, NAME_KEYS[kind]);
    if (error_is_set(error)) {
        json_decref(json);
        return FAIL_WITHIN(error, "%s", path);
    }
    put_string(files->paths[kind], name, path);
    StringList *users_names =
        kind == TEMPLATE_PROBE ? &files->users_files : &files->users_quantities;
    if (loader->is_users)
        string_list_add(users_names, name);
    put_file(loader, files->templates[kind], name, json);
    return true;
}

static bool add_file(Loader *loader, const char *path, const char *text, size_t length) {
    TemplateFiles *files = loader->files;
    loader->file_count++;
    if (ends_with(path, ".json"))
        return add_template(loader, path, text, length);
    if (strlen(text) != length)
        return FAIL(loader->error, "%s: the file contains NUL bytes; save it as UTF-8", path);
    json_t *table = ends_with(path, ".cu") ? files->sources : files->headers;
    const char *earlier = string_in(table, file_name(path));
    if (loader->is_users)
        string_list_add(&files->users_files, file_name(path));
    if (earlier && !strings_equal(earlier, text))
        string_list_add(&files->changed_code, file_name(path));
    put_file(loader, table, file_name(path), make_string(text));
    return true;
}

static bool add_built_in_files(TemplateFiles *files, Error *error) {
    Loader loader = {.files = files, .error = error};
    for (const EmbeddedFile *file = EMBEDDED_FILES; file->path && !error_is_set(error); file++) {
        const char *text = (const char *)file->text;
        if (starts_with(file->path, "probes/") || starts_with(file->path, "quantities/"))
            add_file(&loader, file->path, text, strlen(text));
    }
    if (loader.replaced.count)
        error_set(error, "two built-in templates are named %s", loader.replaced.items[0]);
    string_list_free(&loader.replaced);
    return !error_is_set(error);
}

/* Other kinds of file are ignored, and so are pipes and devices, which could block a reader. */
static void add_users_file(Loader *loader, const char *path) {
    bool is_template =
        ends_with(path, ".json") || ends_with(path, ".cu") || ends_with(path, ".cuh");
    Text text = {0};
    if (is_template && !file_is_stream(path) &&
        file_read(path, MAX_FILE_BYTES, &text, loader->error))
        add_file(loader, path, text_string(&text), text.length);
    text_free(&text);
}

/* Reads the folder's own files. `subfolders`, if given, gains the names of the folders in it. */
static bool add_folder(Loader *loader, const char *folder, StringList *subfolders) {
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0)
        return FAIL(loader->error, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char *path = format_string("%s/%s", folder, name);
        if (name[0] != '.' && subfolders && directory_exists(path))
            string_list_add(subfolders, name);
        else if (name[0] != '.' && !error_is_set(loader->error))
            add_users_file(loader, path);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return !error_is_set(loader->error);
}

static bool is_built_in_family(const char *name) {
    char *prefix = format_string("probes/%s/", name);
    const EmbeddedFile *file = EMBEDDED_FILES;
    while (file->path && !starts_with(file->path, prefix))
        file++;
    free(prefix);
    return file->path != NULL;
}

static bool add_probes_folder(Loader *loader, const char *folder) {
    StringList subfolders = {0};
    bool ok = add_folder(loader, folder, &subfolders);
    for (size_t i = 0; ok && i < subfolders.count; i++) {
        char *path = format_string("%s/%s", folder, subfolders.items[i]);
        if (is_built_in_family(subfolders.items[i]))
            ok = add_folder(loader, path, NULL);
        else
            report_warning(loader->reporter,
                           "%s is not read, because no built-in family of probes has that name. To "
                           "use it, give it a --templates option of its own.",
                           path);
        free(path);
    }
    string_list_free(&subfolders);
    return ok;
}

/* Lists the names that the folder replaced. All headers share one namespace, so a user's header can
 * replace a built-in one by accident. */
static void report_replaced(const Loader *loader, const char *directory) {
    const StringList *replaced = &loader->replaced;
    Text names = {0};
    for (size_t i = 0; i < replaced->count && i < MAX_REPLACED_SHOWN; i++)
        text_join(&names, ", ", "%s", replaced->items[i]);
    if (replaced->count > MAX_REPLACED_SHOWN)
        text_add(&names, " and %zu more", replaced->count - MAX_REPLACED_SHOWN);
    if (replaced->count)
        report_progress(loader->reporter,
                        "The templates in %s replace others of the same name: %s.", directory,
                        names.data);
    text_free(&names);
}

static bool add_users_directory(TemplateFiles *files, const char *directory, Reporter *reporter,
                                Error *error) {
    Loader loader = {.files = files, .is_users = true, .reporter = reporter, .error = error};
    char *probes = format_string("%s/probes", directory),
         *quantities = format_string("%s/quantities", directory);
    bool ok = add_folder(&loader, directory, NULL) &&
              (!directory_exists(probes) || add_probes_folder(&loader, probes)) &&
              (!directory_exists(quantities) || add_folder(&loader, quantities, NULL));
    if (ok && !loader.file_count)
        ok = FAIL(error, "%s: the folder has no .json, .cu or .cuh file", directory);
    if (ok)
        report_replaced(&loader, directory);
    string_list_free(&loader.replaced);
    free(probes);
    free(quantities);
    return ok;
}

static bool resolve_inheritance(TemplateFiles *files, Error *error) {
    for (TemplateKind kind = 0; kind < TEMPLATE_KIND_COUNT; kind++) {
        const char *name;
        json_t *json;
        json_object_foreach(files->templates[kind], name, json) {
            if (!inherit_resolve(files->templates[kind], json, error))
                return template_files_blame(files, kind, name, error);
        }
    }
    return true;
}

void made_templates_free(MadeTemplates *made) {
    json_decref(made->sources);
    for (TemplateKind kind = 0; kind < TEMPLATE_KIND_COUNT; kind++)
        json_decref(made->templates[kind]);
}

static void add_made_templates(TemplateFiles *files, const MadeTemplates *made) {
    json_object_update(files->sources, made->sources);
    for (TemplateKind kind = 0; kind < TEMPLATE_KIND_COUNT; kind++) {
        const char *name;
        json_t *template;
        json_object_foreach(made->templates[kind], name, template) {
            json_object_set(files->templates[kind], name, template);
            put_string(files->paths[kind], name, name);
        }
    }
}

/* The built-in templates are resolved first, so that when a user replaces one, the built-in
 * templates that inherit from it do not change. */
bool template_files_load(TemplateFiles *files, const MadeTemplates *made,
                         const StringList *directories, Reporter *reporter, Error *error) {
    *files = (TemplateFiles){.sources = json_object(),
                             .headers = json_object(),
                             .templates = {json_object(), json_object()},
                             .paths = {json_object(), json_object()}};
    bool ok = add_built_in_files(files, error) && resolve_inheritance(files, error);
    if (made)
        add_made_templates(files, made);
    for (size_t i = 0; ok && i < directories->count; i++)
        ok = add_users_directory(files, directories->items[i], reporter, error);
    return ok && resolve_inheritance(files, error);
}

void template_files_free(TemplateFiles *files) {
    json_decref(files->sources);
    json_decref(files->headers);
    for (TemplateKind kind = 0; kind < TEMPLATE_KIND_COUNT; kind++) {
        json_decref(files->templates[kind]);
        json_decref(files->paths[kind]);
    }
    string_list_free(&files->users_files);
    string_list_free(&files->users_quantities);
    string_list_free(&files->changed_code);
}
