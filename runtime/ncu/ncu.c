/* Looks for ncu on the PATH, then in the CUDA toolkit, then in /opt/nvidia. Its errors are found by
 * the "==ERROR==" that begins each. */
#include "runtime/ncu/ncu.h"

#include <ctype.h>
#include <glob.h>
#include <string.h>

#include "runtime/base/child.h"
#include "runtime/base/clock.h"
#include "runtime/base/memory.h"
#include "runtime/base/program.h"
#include "runtime/base/toolkit.h"

const char *const NCU_PROBLEM_NAMES[] = {"none", "missing", "no_permission", "failed", NULL};

enum { MAX_MESSAGE_BYTES = 600, MAX_METRIC_BYTES = 200 };
static const double START_TIMEOUT_S = 20;

static char *find_installed(void) {
    StringList toolkits = toolkit_folders();
    char *found = NULL;
    for (size_t i = 0; i < toolkits.count && !found; i++) {
        char *path = format_string("%s/bin/ncu", toolkits.items[i]);
        found = program_find(path);
        free(path);
    }
    string_list_free(&toolkits);
    /* These folders are named by version, so the last in glob's order is the newest. */
    glob_t versions;
    if (!found && glob("/opt/nvidia/nsight-compute/*/ncu", 0, NULL, &versions) == 0) {
        found = program_find(versions.gl_pathv[versions.gl_pathc - 1]);
        globfree(&versions);
    }
    return found;
}

char *ncu_find(void) {
    const char *chosen = getenv("SONDE_NCU");
    if (chosen && *chosen)
        return program_find(chosen);
    char *found = program_find("ncu");
    return found ? found : find_installed();
}

char *ncu_why_missing(void) {
    const char *chosen = getenv("SONDE_NCU");
    if (chosen && *chosen)
        return format_string("SONDE_NCU names %.300s, which is missing or cannot be run", chosen);
    return copy_string("ncu was not found");
}

bool ncu_starts(const char *ncu, Text *complaint) {
    StringList words = {0};
    STRING_LIST_ADD(&words, "sh", "-c", "exec \"$0\" --version 2>&1", ncu);
    Error error = {0};
    Child *child = child_start(&words, &error);
    string_list_free(&words);
    if (!child) {
        text_add(complaint, "%s", error.message);
        return false;
    }
    child_hang_up(child);
    double deadline = now_seconds() + START_TIMEOUT_S;
    for (const char *line; child_read_line(child, deadline, &line) == CHILD_OK;)
        if (complaint->length < MAX_MESSAGE_BYTES)
            text_join(complaint, " ", "%.*s", MAX_MESSAGE_BYTES, line);
    Text ending = {0};
    bool ok = child_stop(child, 1, &ending);
    if (!complaint->length)
        text_add(complaint, "%s", text_string(&ending));
    text_free(&ending);
    return ok;
}

void ncu_begin_command(StringList *words, const char *ncu) {
    STRING_LIST_ADD(words, ncu, "--clock-control", "none");
}

void ncu_add_metrics(StringList *words, const StringList *metrics) {
    Text list = {0};
    for (size_t i = 0; i < metrics->count; i++)
        text_join(&list, ",", "%s", metrics->items[i]);
    STRING_LIST_ADD(words, "--metrics", text_string(&list));
    text_free(&list);
}

bool ncu_is_metric_name(const char *name) {
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' || name[length] == '.')
        length++;
    return !name[length] && length < MAX_METRIC_BYTES && isalpha((unsigned char)*name);
}

NcuProblem ncu_problem_in(const char *log, Text *message) {
    static const char mark[] = "==ERROR==";
    for (const char *at = log; message->length < MAX_MESSAGE_BYTES && (at = strstr(at, mark));) {
        at += strlen(mark);
        at += strspn(at, " ");
        size_t length = strcspn(at, "\r\n");
        text_join(message, " ", "%s", "");
        text_add_utf8(message, at, length < MAX_MESSAGE_BYTES ? length : MAX_MESSAGE_BYTES);
    }
    if (strstr(log, "ERR_NVGPUCTRPERM"))
        return NCU_NO_PERMISSION;
    return strstr(log, mark) ? NCU_FAILED : NCU_FINE;
}

bool ncu_drop_unknown_metrics(StringList *metrics, const char *log) {
    StringList known = {0};
    for (size_t i = 0; i < metrics->count; i++) {
        char *complaint = format_string("Failed to find metric regex:^%s\\.", metrics->items[i]);
        if (!strstr(log, complaint))
            string_list_add(&known, metrics->items[i]);
        free(complaint);
    }
    bool dropped_any = known.count < metrics->count;
    string_list_free(metrics);
    *metrics = known;
    return dropped_any;
}

const char *ncu_cure(NcuProblem problem) {
    static const char *const cures[] = {
        [NCU_FINE] = "",
        [NCU_MISSING] =
            "Install Nsight Compute, which comes with the CUDA toolkit, or point SONDE_NCU at ncu.",
        [NCU_NO_PERMISSION] =
            ("Run as root, and in a container add --cap-add SYS_ADMIN. Or ask for "
             "the host's nvidia module to be loaded with "
             "NVreg_RestrictProfilingToAdminUsers=0."),
        [NCU_FAILED] = ("Check that this version of ncu supports the driver, and that MPS, DCGM "
                        "or another profiler is not using the GPU's counters."),
    };
    return cures[problem];
}
