#include "agent/diagnose/roofline.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/ledger/claim_checks.h"
#include "agent/ledger/transcript.h"
#include "agent/names/words.h"
#include "runtime/base/memory.h"

/* Not FP16 or FP8 tensor: some cards run those twice as fast with narrower sums than sonde's. */
static const struct {
    const char *precision, *quantity;
} OTHERS[OTHER_PEAKS] = {{"FP64", "peak_fp64_tflops"},
                         {"FP16", "peak_fp16_tflops"},
                         {"BF16 tensor", "peak_tensor_bf16_tflops"},
                         {"TF32 tensor", "peak_tensor_tf32_tflops"},
                         {"INT8 tensor", "peak_tensor_int8_tops"}};

Ceilings no_ceilings(void) {
    Ceilings ceilings = {.dram_bytes = NAN, .fp32_flops = NAN};
    for (size_t i = 0; i < OTHER_PEAKS; i++)
        ceilings.other_flops[i] = NAN;
    return ceilings;
}

static double peak_flops(const Ledger *ledger, const char *id) {
    const Conclusion *peak = ledger_conclusion_on(ledger, id);
    bool is_roof = peak && peak->verdict.status >= STATUS_MEASURED && !peak->verdict.is_lower_bound;
    return is_roof ? 1e12 * peak->verdict.value : (double)NAN;
}

static double ceiling_for(const Ceilings *ceilings, const char *precision) {
    for (size_t i = 0; i < OTHER_PEAKS; i++)
        if (strings_equal(precision, OTHERS[i].precision))
            return ceilings->other_flops[i];
    return strings_equal(precision, "FP32") ? ceilings->fp32_flops : (double)NAN;
}

Ceilings ceilings_of(const Ledger *ledger) {
    const Conclusion *stream = best_dram_bandwidth(ledger);
    const char *card = claimed_text(ledger, SOURCE_DRIVER, "name");
    Ceilings ceilings = no_ceilings();
    if (stream)
        ceilings.dram_bytes = 1e9 * stream->verdict.value;
    ceilings.fp32_flops = peak_flops(ledger, "peak_fp32_tflops");
    for (size_t i = 0; i < OTHER_PEAKS; i++)
        ceilings.other_flops[i] = peak_flops(ledger, OTHERS[i].quantity);
    snprintf(ceilings.card, sizeof ceilings.card, "%s", card ? card : "");
    return ceilings;
}

bool ceilings_read(const char *run_dir, Ceilings *ceilings, Error *error) {
    Transcript transcript;
    Ledger ledger = {0};
    *ceilings = transcript_read(run_dir, &transcript, &ledger, error) ? ceilings_of(&ledger)
                                                                      : no_ceilings();
    if (isnan(ceilings->dram_bytes) && isnan(ceilings->fp32_flops))
        error_set(error, "%s: that run measured neither a DRAM bandwidth nor peak_fp32_tflops",
                  run_dir);
    ledger_free(&ledger);
    text_free(&transcript.text);
    return !error_is_set(error);
}

/* By its name, or in a report that gives none, by being the only one with that chip and those SMs.
 */
static json_t *find_card(const Facts *facts) {
    json_t *cards = json_object_get(facts->ruleset->cards, "cards"), *found = NULL;
    char *letters = facts->launch->device ? name_squash(facts->launch->device) : NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(cards) && !(letters && found); i++) {
        json_t *card = json_array_get(cards, i);
        Pattern *name = letters ? pattern_compile(string_in(card, "match"), &(Error){0}) : NULL;
        if (letters ? name && pattern_finds(name, letters)
                    : number_in(card, "architecture") == fact(facts, "architecture") &&
                          number_in(card, "sms") == fact(facts, "sms")) {
            found = card;
            count++;
        }
        pattern_free(name);
    }
    free(letters);
    return count == 1 ? found : NULL;
}

static Roof choose_roof(const Facts *facts, double measured, const char *reported,
                        const char *listed, double scale) {
    if (!isnan(measured))
        return (Roof){measured, "measured"};
    if (fact(facts, reported) > 0)
        return (Roof){fact(facts, reported), "report"};
    double value = scale * number_in(find_card(facts), listed);
    return (Roof){value, isnan(value) ? NULL : "datasheet"};
}

static Roofline placed(Roofline roofline) {
    roofline.ridge = roofline.compute.value / roofline.memory.value;
    if (!isnan(roofline.ridge))
        roofline.share_pct = 100 * fmax(roofline.flops / roofline.compute.value,
                                        roofline.dram_bytes / roofline.memory.value);
    return roofline;
}

Roofline roofline_of(const Facts *facts, const Ceilings *ceilings) {
    json_t *kinds = json_object_get(facts->ruleset->facts_json, "roofs"), *most = NULL;
    Roofline roofline = {.flops = fact(facts, "operations") / fact(facts, "seconds"),
                         .dram_bytes = fact(facts, "dram_bytes") / fact(facts, "seconds"),
                         .intensity = fact(facts, "operations") / fact(facts, "dram_bytes"),
                         .ridge = NAN,
                         .share_pct = NAN};
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        json_t *kind = json_array_get(kinds, i);
        if (fact(facts, string_in(kind, "count")) >
            (most ? fact(facts, string_in(most, "count")) : -1))
            most = kind;
    }
    if (!most || !isfinite(roofline.flops) || isnan(roofline.dram_bytes))
        return roofline;
    roofline.precision = string_in(most, "precision");
    roofline.memory = choose_roof(facts, ceilings->dram_bytes, "dram_peak", "dram_gbps", 1e9);
    roofline.compute = choose_roof(facts, ceiling_for(ceilings, roofline.precision),
                                   string_in(most, "peak"), roofline.precision, 1e12);
    return placed(roofline);
}

Roofline roofline_declared(double bytes, double operations, double ns, const Ceilings *ceilings) {
    if (isnan(bytes) && isnan(operations))
        return (Roofline){0};
    return placed((Roofline){
        .precision = "FP32",
        .flops = 1e9 * operations / ns,
        .dram_bytes = 1e9 * bytes / ns,
        .intensity = operations / bytes,
        .share_pct = NAN,
        .compute = {ceilings->fp32_flops, isnan(ceilings->fp32_flops) ? NULL : "measured"},
        .memory = {ceilings->dram_bytes, isnan(ceilings->dram_bytes) ? NULL : "measured"}});
}

static const char *words_for(Roof roof) {
    return strings_equal(roof.source, "measured") ? "as sonde measured it"
           : strings_equal(roof.source, "report") ? "from the report"
                                                  : "from a datasheet";
}

void roofline_describe(const Roofline *roofline, Text *text) {
    if (!roofline->precision)
        return;
    if (roofline->flops > 0)
        text_join(text, " ", "It does %.9g GFLOP/s, mostly %s,",
                  round_significant(roofline->flops / 1e9, 4), roofline->precision);
    else
        text_join(text, " ", "It does no floating-point work,");
    text_add(text, " and moves %.4g GB/s through DRAM", roofline->dram_bytes / 1e9);
    text_add(text, isfinite(roofline->intensity) ? ": %.9g FLOP a byte." : ".",
             round_significant(roofline->intensity, 3));
    if (isnan(roofline->ridge))
        text_add(text, " The card's roofs are not known; --ceilings gives them.");
    else
        text_add(text,
                 " The ridge is at %.3g, so its roof is %s, and it reaches %.3g%% of that. The "
                 "roofs are %.4g TFLOP/s, %s, and %.4g GB/s, %s.",
                 roofline->ridge, roofline->intensity < roofline->ridge ? "DRAM" : "arithmetic",
                 roofline->share_pct, roofline->compute.value / 1e12, words_for(roofline->compute),
                 roofline->memory.value / 1e9, words_for(roofline->memory));
}

json_t *roofline_to_json(const Roofline *roofline) {
    if (!roofline->precision)
        return json_null();
    const Binding figures[] = {{"flops_per_s", roofline->flops},
                               {"dram_bytes_per_s", roofline->dram_bytes},
                               {"intensity", roofline->intensity},
                               {"ridge_point", roofline->ridge},
                               {"share_of_roof_pct", roofline->share_pct},
                               {"compute_roof_flops_per_s", roofline->compute.value},
                               {"memory_roof_bytes_per_s", roofline->memory.value}};
    json_t *json = json_pack("{ss ss? ss? ss?}", "precision", roofline->precision, "bound",
                             isnan(roofline->ridge) || isnan(roofline->intensity) ? NULL
                             : roofline->intensity < roofline->ridge              ? "memory"
                                                                                  : "compute",
                             "compute_roof_source", roofline->compute.source, "memory_roof_source",
                             roofline->memory.source);
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        put_number(json, figures[i].name, round_significant(figures[i].value, SIGNIFICANT_DIGITS));
    return json;
}
