/* Takes the operations and the DRAM bytes from a launch's facts, and each ceiling from the best
 * source that has it: sonde's own measurement, ncu's report, or a datasheet. */
#include "agent/diagnose/roofline.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/names/words.h"
#include "runtime/base/memory.h"

static const Datasheet *datasheet_by_name(const Ruleset *ruleset, const char *gpu) {
    char *letters = name_squash(gpu);
    const Datasheet *found = NULL;
    for (size_t i = 0; i < ruleset->datasheet_count && !found; i++)
        if (pattern_finds(ruleset->datasheets[i].name, letters))
            found = &ruleset->datasheets[i];
    free(letters);
    return found;
}

/* If the report does not name the GPU, a datasheet is used only if no other has the same
 * architecture and number of SMs. */
static const Datasheet *find_datasheet(const Facts *facts) {
    const Ruleset *ruleset = facts->ruleset;
    if (facts->launch->device)
        return datasheet_by_name(ruleset, facts->launch->device);
    double architecture = fact(facts, "architecture"), sms = fact(facts, "sms");
    const Datasheet *found = NULL;
    for (size_t i = 0; i < ruleset->datasheet_count; i++) {
        const Datasheet *sheet = &ruleset->datasheets[i];
        if (sheet->architecture != architecture || sheet->sms != sms)
            continue;
        if (found)
            return NULL;
        found = sheet;
    }
    return found;
}

static Ceiling best_ceiling(double measured, double reported, double published) {
    if (!isnan(measured))
        return (Ceiling){measured, CEILING_MEASURED};
    if (reported > 0)
        return (Ceiling){reported, CEILING_REPORT};
    if (!isnan(published))
        return (Ceiling){published, CEILING_DATASHEET};
    return (Ceiling){NAN, CEILING_UNKNOWN};
}

/* Works out the fields that follow from the rates and the ceilings. */
static Roofline place_under_ceilings(Roofline roofline) {
    roofline.ridge = roofline.compute.value / roofline.memory.value;
    roofline.reached_pct = NAN;
    if (isnan(roofline.ridge))
        return roofline;
    roofline.reached_pct = 100 * fmax(roofline.flops / roofline.compute.value,
                                      roofline.dram_bytes / roofline.memory.value);
    if (!isnan(roofline.intensity))
        roofline.bound = roofline.intensity < roofline.ridge ? BOUND_BY_MEMORY : BOUND_BY_COMPUTE;
    return roofline;
}

/* Returns NULL if the report counts the operations of no precision. */
static const Precision *most_used_precision(const Facts *facts) {
    size_t count;
    const Precision *all = precisions(&count), *most_used = NULL;
    double most = -1;
    for (size_t i = 0; i < count; i++) {
        double operations = fact(facts, all[i].count);
        if (operations > most) {
            most = operations;
            most_used = &all[i];
        }
    }
    return most_used;
}

Roofline roofline_of(const Facts *facts, const Ceilings *ceilings) {
    double operations = fact(facts, "operations"), bytes = fact(facts, "dram_bytes");
    double seconds = fact(facts, "seconds");
    Roofline roofline = {.precision = most_used_precision(facts),
                         .flops = operations / seconds,
                         .dram_bytes = bytes / seconds,
                         .intensity = operations / bytes};
    const Precision *precision = roofline.precision;
    if (!precision || !isfinite(roofline.flops) || isnan(roofline.dram_bytes))
        return (Roofline){0};
    const Datasheet *sheet = find_datasheet(facts);
    double published_bytes = sheet ? 1e9 * sheet->dram_gbps : (double)NAN;
    double published_flops =
        sheet ? 1e12 * values_get(&sheet->tflops, precision->name) : (double)NAN;
    roofline.memory = best_ceiling(ceilings->dram_bytes, fact(facts, "dram_peak"), published_bytes);
    roofline.compute = best_ceiling(ceilings_flops(ceilings, precision),
                                    fact(facts, precision->peak), published_flops);
    return place_under_ceilings(roofline);
}

Roofline roofline_declared(double bytes, double operations, double ns, const Ceilings *ceilings) {
    if (isnan(bytes) && isnan(operations))
        return (Roofline){0};
    return place_under_ceilings((Roofline){.precision = default_precision(),
                                           .flops = 1e9 * operations / ns,
                                           .dram_bytes = 1e9 * bytes / ns,
                                           .intensity = operations / bytes,
                                           .compute = best_ceiling(ceilings->fp32_flops, NAN, NAN),
                                           .memory = best_ceiling(ceilings->dram_bytes, NAN, NAN)});
}

const char *ceiling_source_phrase(CeilingSource source) {
    static const char *const phrases[] = {[CEILING_UNKNOWN] = "unknown",
                                          [CEILING_MEASURED] = "measured by sonde",
                                          [CEILING_REPORT] = "from the report",
                                          [CEILING_DATASHEET] = "from a datasheet"};
    return phrases[source];
}

void roofline_describe(const Roofline *roofline, Text *text) {
    if (!roofline->precision)
        return;
    if (roofline->flops > 0)
        text_join(text, " ", "The kernel does %.9g GFLOP/s, mostly %s,",
                  round_significant(roofline->flops / 1e9, 4), roofline->precision->name);
    else
        text_join(text, " ", "The kernel does no floating-point work,");
    text_add(text, " and moves %.4g GB/s through DRAM", roofline->dram_bytes / 1e9);
    if (isfinite(roofline->intensity))
        text_add(text, ", which is %.9g FLOP/byte", round_significant(roofline->intensity, 3));
    text_add(text, ".");
    if (isnan(roofline->ridge)) {
        text_add(text, " The GPU's ceilings are not known; --ceilings RUN_DIR supplies them.");
        return;
    }
    text_add(text,
             " The ceilings are %.4g TFLOP/s (%s) and %.4g GB/s (%s), and meet at %.3g FLOP/byte.",
             roofline->compute.value / 1e12, ceiling_source_phrase(roofline->compute.source),
             roofline->memory.value / 1e9, ceiling_source_phrase(roofline->memory.source),
             roofline->ridge);
    text_add(text, " So the %s ceiling applies, and the kernel reaches %.3g%% of it.",
             roofline->bound == BOUND_BY_MEMORY ? "DRAM" : "arithmetic", roofline->reached_pct);
}

static void put_rounded(json_t *json, const char *key, double value) {
    put_number(json, key, round_significant(value, SIGNIFICANT_DIGITS));
}

json_t *roofline_to_json(const Roofline *roofline) {
    static const char *const bounds[] = {
        [BOUND_UNKNOWN] = NULL, [BOUND_BY_MEMORY] = "memory", [BOUND_BY_COMPUTE] = "compute"};
    static const char *const sources[] = {[CEILING_UNKNOWN] = NULL,
                                          [CEILING_MEASURED] = "measured",
                                          [CEILING_REPORT] = "report",
                                          [CEILING_DATASHEET] = "datasheet"};
    if (!roofline->precision)
        return json_null();
    json_t *json = json_object();
    put_string(json, "precision", roofline->precision->name);
    put_string(json, "bound", bounds[roofline->bound]);
    put_string(json, "compute_roof_source", sources[roofline->compute.source]);
    put_string(json, "memory_roof_source", sources[roofline->memory.source]);
    put_rounded(json, "flops_per_s", roofline->flops);
    put_rounded(json, "dram_bytes_per_s", roofline->dram_bytes);
    put_rounded(json, "intensity", roofline->intensity);
    put_rounded(json, "ridge_point", roofline->ridge);
    put_rounded(json, "share_of_roof_pct", roofline->reached_pct);
    put_rounded(json, "compute_roof_flops_per_s", roofline->compute.value);
    put_rounded(json, "memory_roof_bytes_per_s", roofline->memory.value);
    return json;
}
