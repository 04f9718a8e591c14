/* A model reads the result, so bulky keys are dropped and long lists are cut. The tool's entry says
 * which, and gives the lines of the text as patterns over the JSON. */
#include "agent/mcp/job_result.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "agent/ledger/transcript.h"
#include "runtime/base/file.h"
#include "runtime/base/memory.h"

enum { MOST_ITEMS = 8, MAX_RESULT_BYTES = 256 << 20 };
enum { STATUS_BAD_INPUT = 2, STATUS_UNAVAILABLE = 3, STATUS_PAUSED = 4 };

static size_t most_items(const json_t *tool) {
    return member(tool, "most_items") ? (size_t)number_in(tool, "most_items") : MOST_ITEMS;
}

static void name_cut_lists(const json_t *tool, json_t *result, json_t *structured, Text *text) {
    json_t *lengths = json_object(), *list;
    const char *key;
    json_object_foreach(result, key, list) {
        if (json_array_size(list) <= most_items(tool) ||
            strings_contain(member(tool, "drops"), key))
            continue;
        json_object_set_new(lengths, key, json_integer((json_int_t)json_array_size(list)));
        text_add(text,
                 "Only the first %zu of %zu %s are shown. The file in whole_result has all.\n",
                 most_items(tool), json_array_size(list), key);
    }
    json_object_set_new(structured, "cut_from", lengths);
}

static void trim(const json_t *tool, json_t *json) {
    while (json_array_size(json) > most_items(tool))
        json_array_remove(json, json_array_size(json) - 1);
    for (size_t i = 0; i < json_array_size(json); i++)
        trim(tool, json_array_get(json, i));
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(json, next, key, value) {
        if (strings_contain(member(tool, "drops"), key))
            json_object_del(json, key);
        else
            trim(tool, value);
    }
}

static char *whole_result_path(const ToolJob *job) {
    if (member(job->tool, "result_file") || member(job->tool, "converses"))
        return format_string("%s/evidence.json", job->places.run);
    return format_string("%s/" JOB_OUTPUT_FILE, job->places.folder);
}

static json_t *read_result(const ToolJob *job, const char *path) {
    Text text = {0};
    json_t *whole = NULL;
    if (file_read(path, MAX_RESULT_BYTES, &text, &(Error){0}))
        whole = json_loadb(text_string(&text), text.length, 0, NULL);
    text_free(&text);
    const json_t *keeps = member(job->tool, "keeps");
    json_t *kept = keeps || !json_is_object(whole) ? NULL : json_incref(whole);
    if (keeps && whole)
        kept = json_object();
    for (size_t i = 0; kept && string_at(keeps, i); i++)
        json_object_set(kept, string_at(keeps, i), member(whole, string_at(keeps, i)));
    json_decref(whole);
    return kept;
}

/* Returns what a model would be told of its last reply's calls. */
static json_t *last_answers(const char *run) {
    json_t *answers = json_array();
    char *path = format_string("%s/transcript.jsonl", run);
    Transcript transcript = {0};
    file_read(path, MAX_RESULT_BYTES, &transcript.text, &(Error){0});
    size_t offset = 0;
    for (json_t *event; (event = transcript_next(&transcript, &offset)); json_decref(event)) {
        if (strings_equal(string_in(event, "event"), "reply"))
            json_array_clear(answers);
        if (strings_equal(string_in(event, "event"), "result"))
            json_array_append_new(answers,
                                  json_pack("{ss sb}", "text", string_or_empty(event, "text"),
                                            "failed", json_is_true(member(event, "failed"))));
    }
    text_free(&transcript.text);
    free(path);
    return answers;
}

/* Until a conversation's run has ended, it has no values. The first request holds the rules. */
static json_t *read_conversation(const ToolJob *job, const char *path, Text *text) {
    json_t *result = job->exit_status == STATUS_PAUSED ? NULL : read_result(job, path);
    result = result ? result : json_object();
    if (member(job->tool, "lines")) {
        json_object_set_new(result, "answers", last_answers(job->places.run));
        return result;
    }
    char *request = format_string("%s/request.md", job->places.run);
    file_read(request, MAX_RESULT_BYTES, text, &(Error){0});
    text_add(text, "\nDo not write the calls as text. Pass them to run_probe, with begun_by %zu.\n",
             job->number);
    free(request);
    return result;
}

/* A path such as "findings.0.id" leads through objects and lists. */
static const json_t *value_at(const json_t *json, const char *path, size_t length) {
    for (const char *end = path + length; path < end && json; path++) {
        char *step = format_string("%.*s", (int)strcspn(path, ".}"), path);
        json = json_is_array(json) ? json_array_get(json, strtoul(step, NULL, 10))
                                   : member(json, step);
        path += strlen(step);
        free(step);
    }
    return json;
}

/* "{}" stands for the item's key. A line with a value that is missing is left out. */
static void add_line(const json_t *pattern, const char *key, const json_t *item, Text *text) {
    Text line = {0};
    bool is_whole = !member(item, string_or_empty(pattern, "unless"));
    for (const char *at = string_in(pattern, "line"); is_whole && *at;) {
        size_t length = strcspn(at, *at == '{' ? "}" : "{");
        const json_t *value = *at == '{' ? value_at(item, at + 1, length - 1) : NULL;
        if (*at != '{')
            text_add_bytes(&line, at, length);
        else if (length == 1)
            text_add(&line, "%s", key);
        else if (json_is_string(value))
            text_add(&line, "%s", json_string_value(value));
        else if (json_is_number(value))
            text_add(&line, "%.10g", json_number_value(value));
        else
            is_whole = false;
        at += length + (*at == '{');
    }
    if (is_whole)
        text_add(text, "%s\n", text_string(&line));
    text_free(&line);
}

static void add_lines(const json_t *patterns, const json_t *result, Text *text) {
    for (size_t i = 0; i < json_array_size(patterns); i++) {
        const json_t *pattern = json_array_get(patterns, i);
        json_t *items = member(result, string_or_empty(pattern, "each")), *item;
        const char *key;
        if (!member(pattern, "each"))
            add_line(pattern, "", result, text);
        for (size_t j = 0; j < json_array_size(items); j++)
            add_line(pattern, "", json_array_get(items, j), text);
        json_object_foreach(items, key, item) {
            add_line(pattern, key, item, text);
        }
    }
}

char *job_report_path(const ToolJob *job) {
    static const char *const names[] = {"report.md", "report.html", "check.json"};
    for (size_t i = 0; job->state == JOB_ENDED && i < 2 * COUNT_OF(names); i++) {
        char *path =
            format_string("%s/%s", i % 2 ? job->places.folder : job->places.run, names[i / 2]);
        if (access(path, R_OK) == 0)
            return path;
        free(path);
    }
    return NULL;
}

json_t *report_resource(const ToolJob *job, const char *path) {
    Text uri = {0};
    text_add(&uri, "file://");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        text_add(&uri, isalnum(*at) || strchr("/-._~", *at) ? "%c" : "%%%02X", *at);
    const char *type = ends_with(path, ".md") ? "text/markdown" : "text/html";
    json_t *resource = json_pack("{ss so ss}", "uri", uri.data, "name",
                                 json_sprintf("The report of job %zu", job->number), "mimeType",
                                 ends_with(path, ".json") ? "application/json" : type);
    text_free(&uri);
    return resource;
}

static json_t *text_content(const char *text) {
    return json_pack("{ss so}", "type", "text", "text", make_string(text));
}

json_t *tool_error_result(const char *message) {
    return json_pack("{s[o] sb}", "content", text_content(message), "isError", true);
}

static const char *status_of(const ToolJob *job) {
    if (job->state == JOB_ENDED)
        return job->is_cancelled ? "cancelled" : "finished";
    return job->state == JOB_QUEUED ? "queued" : "running";
}

/* Returns whether the job has a result, or was cancelled before it could. */
static bool put_outcome(const ToolJob *job, json_t *structured, Text *text) {
    char *path = whole_result_path(job);
    bool has_failed = job->exit_status < 0 || job->exit_status == STATUS_BAD_INPUT ||
                      job->exit_status == STATUS_UNAVAILABLE;
    json_t *result = NULL;
    if (!has_failed)
        result = member(job->tool, "converses") ? read_conversation(job, path, text)
                                                : read_result(job, path);
    name_cut_lists(job->tool, result, structured, text);
    trim(job->tool, result);
    if (job->is_cancelled)
        text_add(text, "Job %zu was cancelled.\n", job->number);
    add_lines(member(job->tool, "lines"), result, text);
    put_number(structured, "exit_status", job->exit_status < 0 ? (double)NAN : job->exit_status);
    put_string(structured, "whole_result", result && access(path, R_OK) == 0 ? path : NULL);
    json_object_set_new(structured, "result", result ? result : json_null());
    free(path);
    return result || job->is_cancelled;
}

json_t *job_result_for(const ToolJob *job, const RpcRequest *request) {
    json_t *structured =
        json_pack("{sI ss}", "job", (json_int_t)job->number, "status", status_of(job));
    Text text = {0}, as_json = {0};
    if (job->state != JOB_ENDED) {
        text_add(&text, "Job %zu is still %s. Call wait or cancel with that number.", job->number,
                 status_of(job));
    } else if (!put_outcome(job, structured, &text)) {
        json_decref(structured);
        text_free(&text);
        return tool_error_result(job->log.length ? job->log.data : "sonde gave no result.");
    }
    char *report = job_report_path(job);
    put_string(structured, "report", report);
    text_add_json(&as_json, structured);
    json_t *content = json_pack("[oo]", text_content(text.length ? text.data : "It is done."),
                                text_content(as_json.data));
    json_t *result = json_pack("{so sb}", "content", content, "isError", false);
    if (rpc_is_from(request, "2025-06-18")) {
        json_t *link = report ? report_resource(job, report) : NULL;
        json_object_set_new(link, "type", json_string("resource_link"));
        json_array_append_new(content, link);
        json_object_set(result, "structuredContent", structured);
    }
    json_decref(structured);
    free(report);
    text_free(&text);
    text_free(&as_json);
    return result;
}
