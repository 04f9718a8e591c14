/* The part of loop.h that copies quantities, probes and headers from the catalogue into the
 * transcript when they are first used. A transcript therefore stands alone, and a recorded
 * definition always wins over the catalogue's, which may have changed before a resume. */
#include "agent/catalogue/cuda_source.h"
#include "agent/loop/loop.h"

static void note_untested(Loop *loop, const char *kind, const char *name) {
    loop_note(loop, "untested_on_hardware",
              "The %s %s has been tested only on a simulated GPU and in its machine code.", kind,
              name);
}

const Quantity *loop_quantity(Loop *loop, const char *id) {
    const Quantity *listed = catalogue_quantity(loop->catalogue, id);
    if (listed && !ledger_quantity(&loop->ledger, id)) {
        loop_record(loop, json_pack("{ss sO}", "event", "quantity", "definition", listed->json));
        if (listed->is_untested)
            note_untested(loop, "quantity", id);
    }
    return ledger_quantity(&loop->ledger, id);
}

/* A recorded header replaces the catalogue's, because recorded probes were compiled with it. */
json_t *loop_headers(const Loop *loop) {
    json_t *available = json_object();
    json_object_update(available, loop->catalogue->headers);
    json_object_update(available, loop->ledger.headers);
    return available;
}

static bool record_headers(Loop *loop, const char *source, Error *error) {
    json_t *available = loop_headers(loop), *used = json_object(), *text;
    const char *name;
    if (source_gather_headers(source, available, used, error)) {
        json_object_foreach(used, name, text) {
            if (!json_object_get(loop->ledger.headers, name))
                loop_record(loop,
                            json_pack("{ss ss sO}", "event", "header", "name", name, "text", text));
        }
    }
    json_decref(available);
    json_decref(used);
    return !error_is_set(error);
}

/* Records the probe, unless the latest recorded revision is identical to it. */
static const Probe *record_probe(Loop *loop, const char *name, json_t *manifest,
                                 const char *source) {
    const Probe *latest = ledger_probe(&loop->ledger, name);
    if (latest && strings_equal(latest->source, source) && json_equal(latest->manifest, manifest))
        return latest;
    json_t *event = json_pack("{ss sO so}", "event", "probe", "manifest", manifest, "source",
                              make_string(source));
    if (!loop_record(loop, event))
        return NULL;
    return ledger_probe(&loop->ledger, name);
}

/* The probe is parsed before it is recorded, since an event that the ledger rejects would end the
 * whole run. */
const Probe *loop_define_probe(Loop *loop, json_t *manifest, const char *source, Error *error) {
    Probe *checked = probe_parse(manifest, source, error);
    const Probe *probe = NULL;
    if (checked && record_headers(loop, source, error))
        probe = record_probe(loop, checked->name, manifest, source);
    probe_free(checked);
    if (!probe)
        error_set(error, "%s", loop->error.message);
    return probe;
}

const Probe *loop_find_probe(const Loop *loop, const char *name) {
    const Probe *recorded = ledger_probe(&loop->ledger, name);
    return recorded ? recorded : catalogue_probe(loop->catalogue, name);
}

const Probe *loop_probe(Loop *loop, const char *name) {
    const Probe *found = loop_find_probe(loop, name);
    if (!found || found == ledger_probe(&loop->ledger, name))
        return found;
    Error error = {0};
    const Probe *probe = loop_define_probe(loop, found->manifest, found->source, &error);
    if (probe && probe->is_untested)
        note_untested(loop, "probe", name);
    if (!probe && loop->stop != STOP_BROKEN)
        loop_note_once(loop, "probe_unusable",
                       "The probe %s is left out, because it cannot be built with the headers "
                       "that this run recorded earlier: %s.",
                       name, error.message);
    return probe;
}

/* The catalogue checks its own methods when it loads. So these checks fail only for a quantity that
 * was recorded with other templates, as before a resume. */
bool loop_check_method(Loop *loop, const Quantity *quantity, const Method *method) {
    const Probe *probe = loop_find_probe(loop, method->probe);
    if (!probe) {
        loop_note_once(loop, "probe_missing",
                       "A method of %s is left out, because its probe %s is in neither the "
                       "transcript nor the loaded templates. 'sonde resume --templates DIR' can "
                       "supply it.",
                       quantity->id, method->probe);
        return false;
    }
    Error error = {0};
    if (!method_fits(method, probe, &error)) {
        loop_note_once(loop, "method_mismatch",
                       "A method of %s is left out, because it does not fit this version of the "
                       "probe %s: %s.",
                       quantity->id, probe->name, error.message);
        return false;
    }
    return true;
}
