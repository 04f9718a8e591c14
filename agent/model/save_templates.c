/* Writes a model's definitions in the form of template files. A probe is saved when it is written,
 * and again with each conclusion that cites it, since only then is it known what it measures. */
#include "agent/model/save_templates.h"

#include "agent/planner/rerun.h"
#include "runtime/base/memory.h"

static void keep_file(Loop *loop, const char *name, const char *extension, const char *content) {
    char *file = format_string("templates/%s%s", name, extension);
    if (!run_dir_write(&loop->dir, file, content, &loop->error))
        loop->stop = STOP_BROKEN;
    free(file);
}

static void keep_json(Loop *loop, const char *name, const char *extension, const json_t *json) {
    char *content = dump_pretty(json);
    keep_file(loop, name, extension, content);
    free(content);
}

void save_quantity(Loop *loop, const Quantity *quantity) {
    keep_json(loop, quantity->id, ".quantity.json", quantity->json);
}

static json_t *methods_served(const Ledger *ledger, const Probe *probe) {
    json_t *methods = json_array();
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Conclusion *conclusion = ledger_conclusion(ledger, ledger->quantities[i]);
        for (size_t j = 0; conclusion && j < conclusion->verdict.estimate_count; j++) {
            const Estimate *estimate = &conclusion->verdict.estimates[j];
            if (estimate->probe != probe || estimate->state != ESTIMATE_STABLE ||
                conclusion->verdict.status <= STATUS_DISPUTED)
                continue;
            json_t *method =
                method_from_observations(conclusion->quantity, &estimate->observations);
            json_object_del(method, "probe");
            put_string(method, "quantity", conclusion->quantity->id);
            json_array_append_new(methods, method);
        }
    }
    return methods;
}

void save_probe(Loop *loop, const Probe *probe) {
    json_t *manifest = json_deep_copy(probe->manifest);
    json_object_set_new(manifest, "measures", methods_served(&loop->ledger, probe));
    keep_file(loop, probe->name, ".cu", probe->source);
    keep_json(loop, probe->name, ".json", manifest);
    json_decref(manifest);
}
