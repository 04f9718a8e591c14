/* An argument becomes "--option=VALUE", or an operand that cannot begin with a dash. So no value
 * can be taken for an option. */
#include "agent/mcp/tools.h"

#include <math.h>
#include <string.h>

#include "agent/common/embedded.h"
#include "agent/kernel/confinement.h"
#include "agent/kernel/launch_settings.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MOST_ITEMS = 1000 };

static const json_t *table(void) { return embedded_table("mcp/tools.json"); }

const char *tools_instructions(void) { return string_in(table(), "instructions"); }

const json_t *tool_named(const char *name) {
    const json_t *tools = member(table(), "tools");
    for (size_t i = 0; i < json_array_size(tools); i++)
        if (strings_equal(string_in(json_array_get(tools, i), "name"), name))
            return json_array_get(tools, i);
    return NULL;
}

/* A choice of types is written with anyOf, which more clients can pass on to their model. */
static json_t *schema_of(const json_t *argument) {
    json_t *type = member(argument, "type");
    json_t *schema = json_pack("{sO sO*}", "description", member(argument, "description"), "items",
                               member(argument, "items"));
    if (json_is_string(type))
        json_object_set(schema, "type", type);
    else
        json_object_set_new(
            schema, "anyOf",
            json_pack("[{ss} {ss}]", "type", string_at(type, 0), "type", string_at(type, 1)));
    return schema;
}

static json_t *describe_tool(const json_t *tool, const RpcRequest *request) {
    json_t *properties = json_object(), *argument;
    const char *name;
    json_object_foreach(member(tool, "arguments"), name, argument) {
        json_object_set_new(properties, name, schema_of(argument));
    }
    json_t *json =
        json_pack("{sO sO s{ss so sO* sb}}", "name", member(tool, "name"), "description",
                  member(tool, "description"), "inputSchema", "type", "object", "properties",
                  properties, "required", member(tool, "required"), "additionalProperties", false);
    if (rpc_is_from(request, "2025-03-26"))
        json_object_set(json, "annotations", member(tool, "annotations"));
    if (rpc_is_from(request, "2025-06-18"))
        json_object_update_new(json, json_pack("{sO sO}", "title", member(tool, "title"),
                                               "outputSchema", member(table(), "output_schema")));
    return json;
}

json_t *tools_listing(const RpcRequest *request) {
    const json_t *tools = member(table(), "tools");
    json_t *listing = json_array();
    for (size_t i = 0; i < json_array_size(tools); i++)
        json_array_append_new(listing, describe_tool(json_array_get(tools, i), request));
    return listing;
}

static bool has_type(const json_t *value, const char *type) {
    if (json_is_number(value))
        return strings_equal(type, "number") ||
               (strings_equal(type, "integer") && fmod(json_number_value(value), 1) == 0);
    if (json_is_string(value))
        return strings_equal(type, "string");
    if (json_is_array(value))
        return strings_equal(type, "array");
    return strings_equal(type, json_is_object(value) ? "object" : "boolean") &&
           !json_is_null(value);
}

static bool fits(const json_t *value, const json_t *schema) {
    const json_t *type = member(schema, "type");
    bool ok = has_type(value, json_string_value(type)) || has_type(value, string_at(type, 0)) ||
              has_type(value, string_at(type, 1));
    for (size_t i = 0; ok && i < json_array_size(value); i++)
        ok = fits(json_array_get(value, i), member(schema, "items"));
    for (size_t i = 0; ok && string_at(member(schema, "required"), i); i++)
        ok = member(value, string_at(member(schema, "required"), i)) != NULL;
    return ok && (!json_is_array(value) ||
                  (json_array_size(value) && json_array_size(value) <= MOST_ITEMS));
}

/* A null stands for an argument that is left out. */
bool tool_check_arguments(const json_t *tool, json_t *arguments, Error *error) {
    const json_t *required = member(tool, "required");
    if (arguments && !json_is_object(arguments))
        return FAIL(error, "the arguments must be an object");
    const char *name;
    json_t *value;
    json_object_foreach(arguments, name, value) {
        const json_t *argument = member(member(tool, "arguments"), name);
        if (!argument)
            return FAIL(error, "this tool has no argument named %.80s", name);
        if (!json_is_null(value) && !fits(value, argument))
            return FAIL(
                error,
                "%s does not fit its schema, or is a list that is empty or has over %d items", name,
                MOST_ITEMS);
    }
    for (size_t i = 0; string_at(required, i); i++)
        if (!member(arguments, string_at(required, i)))
            return FAIL(error, "the argument %s is needed", string_at(required, i));
    return true;
}

json_t *tool_argument_marked(const json_t *tool, const json_t *arguments, const char *flag) {
    const char *name;
    json_t *argument;
    json_object_foreach(member(tool, "arguments"), name, argument) {
        if (member(argument, flag))
            return member(arguments, name);
    }
    return NULL;
}

typedef struct {
    JobPlaces places;
    StringList *words, program;
    Error *error;
} Building;

static void add_file(Building *building, const char *option, const char *name, const char *text) {
    char *path = format_string("%s/%s", building->places.folder, name);
    file_replace(path, text, building->error);
    string_list_add_format(building->words, "%s=%s", option, path);
    free(path);
}

/* Its paths are relative to the first folder, and not to the file that it is written to. */
static void add_launch(Building *building, const json_t *given) {
    char *here = realpath(".", NULL), *folder = format_string("%s/", here ? here : ".");
    LaunchSettings settings;
    if (launch_settings_from_json(json_deep_copy(given), folder, &settings, building->error)) {
        char *text = dump_pretty(settings.file);
        add_file(building, "--launch", "launch.json", text);
        free(text);
    }
    launch_settings_free(&settings);
    free(folder);
    free(here);
}

/* A reply's text is searched only for the calls that a model has, so any other would be lost. */
static void check_call_name(const json_t *call, Error *error) {
    json_t *known = json_loads(embedded_text("prompts/tools.json"), 0, NULL);
    Text names = {0};
    bool is_known = false;
    for (size_t i = 0; i < json_array_size(known); i++) {
        const char *name = string_or_empty(json_array_get(known, i), "name");
        is_known = is_known || strings_equal(name, string_in(call, "name"));
        text_join(&names, ", ", "%s", name);
    }
    if (!is_known)
        error_set(error, "no call was run, since \"%.80s\" is not one of these: %s",
                  string_or_empty(call, "name"), text_string(&names));
    text_free(&names);
    json_decref(known);
}

/* The first line tells this reply from the last, which may have had the same calls. */
static void add_reply(Building *building, const json_t *calls) {
    Text text = {0};
    text_add(&text, "Job %s.\n", file_name(building->places.folder));
    for (size_t i = 0; i < json_array_size(calls); i++) {
        check_call_name(json_array_get(calls, i), building->error);
        text_add_json(&text, json_array_get(calls, i));
        text_add(&text, "\n");
    }
    add_file(building, "--reply", "reply.md", text.data);
    text_free(&text);
}

static void add_value(Building *building, const json_t *argument, const json_t *value) {
    const char *option = member(argument, "launch") ? "--launch" : string_in(argument, "option");
    bool is_path = member(argument, "path") || member(argument, "launch");
    Text text = {0};
    if (json_is_number(value))
        text_add(&text, "%.15g", json_number_value(value));
    else if (json_is_string(value))
        text_add(&text, "%s%s", is_path && *json_string_value(value) == '-' ? "./" : "",
                 json_string_value(value));
    const char *word = text_string(&text);
    if (is_path)
        path_check_confined(word, building->error);
    if (member(argument, "after_dashes"))
        string_list_add(&building->program, word);
    else if (member(argument, "operand"))
        string_list_add(building->words, word + strspn(word, "-"));
    else if (json_is_true(value))
        string_list_add(building->words, option);
    else if (option && !json_is_false(value))
        string_list_add_format(building->words, "%s=%s", option, word);
    text_free(&text);
}

static void add_argument(Building *building, const json_t *argument, const json_t *value) {
    if (member(argument, "reply")) {
        add_reply(building, value);
    } else if (json_is_object(value)) {
        add_launch(building, value);
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            add_value(building, argument, json_array_get(value, i));
    } else {
        add_value(building, argument, value);
    }
}

static void add_fixed_word(const Building *building, const char *word) {
    const char *opening = strchr(word, '{');
    if (!opening) {
        string_list_add(building->words, word);
        return;
    }
    const char *place =
        starts_with(opening, "{run}") ? building->places.run : building->places.folder;
    string_list_add_format(building->words, "%.*s%s%s", (int)(opening - word), word, place,
                           strchr(opening, '}') + 1);
}

bool tool_command(const json_t *tool, const json_t *arguments, JobPlaces places,
                  const StringList *gpu_options, StringList *words, Error *error) {
    Building building = {places, words, .error = error};
    const json_t *command = member(tool, "command");
    for (size_t i = 0; string_at(command, i); i++)
        add_fixed_word(&building, string_at(command, i));
    if (member(tool, "uses_gpu"))
        string_list_extend(words, gpu_options);
    const char *name;
    json_t *argument;
    json_object_foreach(member(tool, "arguments"), name, argument) {
        if (member(arguments, name))
            add_argument(&building, argument, member(arguments, name));
    }
    if (building.program.count)
        string_list_add(words, "--");
    string_list_extend(words, &building.program);
    string_list_free(&building.program);
    return !error_is_set(error);
}
