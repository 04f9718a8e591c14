#include "agent/report/run_charts.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/diagnose/roofline.h"
#include "agent/ledger/claim_checks.h"
#include "agent/ledger/verdicts.h"
#include "agent/results/answer.h"
#include "runtime/base/memory.h"

static const Verdict *verdict_on(const Ledger *ledger, const char *id) {
    static const Verdict none = {.value = NAN};
    const Conclusion *conclusion = ledger_conclusion_on(ledger, id);
    return conclusion ? &conclusion->verdict : &none;
}

/* Labels of levels this close would cover each other. */
static bool is_labelled(const Chart *chart, double latency) {
    for (size_t i = 0; i < chart->callout_count; i++)
        if (fabs(chart->callouts[i].y - latency) < 0.07 * (chart->y.high - chart->y.low))
            return true;
    return false;
}

static void add_curve(Chart *chart, const Estimate *estimate) {
    const Curve *curve = &estimate->curve;
    chart_trace(chart, STROKE_BOTH, estimate->probe->name);
    for (size_t i = 0; i < curve->point_count; i++)
        chart_point(chart, curve->points[i].bytes, curve->points[i].latency);
    for (const Plateau *plateau = curve->plateaus; plateau < curve->plateaus + curve->plateau_count;
         plateau++) {
        chart_trace(chart, STROKE_GUIDE, NULL);
        chart_point(chart, curve->points[plateau->first].bytes, plateau->latency);
        chart_point(chart, curve->points[plateau->last].bytes, plateau->latency);
    }
}

static void label_plateaus(Chart *chart) {
    for (const Trace *trace = chart->traces; trace < chart->traces + chart->trace_count; trace++) {
        if (trace->stroke != STROKE_GUIDE || trace->x.count < 2 ||
            is_labelled(chart, trace->y.items[0]))
            continue;
        double from = trace->x.items[0], to = trace->x.items[1];
        chart_callout(chart, to < 2.5 * from ? 0.75 * from : sqrt(from * to), trace->y.items[0],
                      format_string("%.0f", trace->y.items[0]));
    }
}

Chart curve_chart(const Ledger *ledger, const char *id) {
    bool is_l2 = strings_equal(id, L2_QUANTITY);
    char *title = format_string("Latency curve%s%s", is_l2 ? "" : " behind ", is_l2 ? "" : id);
    Chart chart = chart_new(title, "working set", SCALE_BYTES, "latency (cycles)", SCALE_LINEAR);
    free(title);
    const Quantity *quantity = ledger_quantity(ledger, id);
    if (!quantity || quantity->origin != ORIGIN_MEASURED)
        return chart;
    const Verdict *verdict = verdict_on(ledger, id);
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].curve.point_count)
            add_curve(&chart, &verdict->estimates[i]);
    /* From zero, unless that would flatten a small step. */
    chart.y.low =
        fmax(0, chart.y.low > 0.8 * chart.y.high ? 1.5 * chart.y.low - 0.5 * chart.y.high : 0);
    label_plateaus(&chart);
    double bytes = verdict->value * quantity->unit->scale;
    if (chart.trace_count && !isnan(bytes))
        chart_callout(&chart, bytes, NAN,
                      format_string("%s%s (%s)", is_l2 ? "L2: " : "",
                                    axis_label(&chart.x, bytes).text,
                                    STATUS_NAMES[verdict->status]));
    return chart;
}

Chart roofline_chart(const Ledger *ledger) {
    Ceilings ceilings = ceilings_of(ledger);
    return chart_roofline(ceilings.dram_bytes, ceilings.fp32_flops, "FP32", NAN, NAN);
}

Chart ladder_chart(const Ledger *ledger) {
    Chart chart = chart_new("Bank conflicts", "threads on one bank (ways)", SCALE_LINEAR,
                            "latency (cycles)", SCALE_LINEAR);
    chart.x.low = chart.y.low = 0;
    const Verdict *verdict = verdict_on(ledger, "bank_conflict_penalty_cycles");
    for (const Estimate *estimate = verdict->estimates;
         estimate < verdict->estimates + verdict->estimate_count; estimate++) {
        if (!estimate->observations.count)
            continue;
        const Observation *last = estimate->observations.items[estimate->observations.count - 1];
        chart_trace(&chart, last->point_count > 2 ? STROKE_BOTH : STROKE_DOTS,
                    estimate->probe->name);
        for (const Point *point = last->points; point < last->points + last->point_count; point++)
            if (point_is_sound(point) && !point->control)
                chart_point(&chart, point_fact(point, "ways"),
                            point_reading(estimate->probe, point));
    }
    return chart;
}

Chart clock_chart(const Ledger *ledger) {
    Chart chart = chart_new("The clock under load", "time held (s)", SCALE_LINEAR, "clock (MHz)",
                            SCALE_LINEAR);
    const Verdict *verdict = verdict_on(ledger, CLOCK_QUANTITY);
    chart.x.low = 0;
    chart.y.low = 0.95 * verdict->value;
    chart.y.high = 1.03 * verdict->value;
    for (const Estimate *estimate = verdict->estimates;
         estimate < verdict->estimates + verdict->estimate_count; estimate++) {
        size_t count = estimate->held_times.count;
        if (count)
            chart_trace(&chart, STROKE_LINE, estimate->probe->name);
        for (size_t i = 0; i < count; i += 1 + count / 256)
            chart_point(&chart, estimate->held_times.items[i], estimate->held_values.items[i]);
    }
    return chart;
}

/* Of all SMs, in a microsecond. The clock may rise a step after its own load has been held. */
static double sm_cycles_behind(const Ledger *ledger, const Verdict *rate) {
    return values_get(&ledger->known, SM_QUANTITY) *
           fmax(values_get(&ledger->known, CLOCK_QUANTITY),
                rate->lead ? rate->lead->mhz : (double)NAN);
}

void write_limits(Document *document, const Ledger *ledger) {
    double pins = dram_peak_is_credible(ledger, dram_peak_source(ledger))
                      ? dram_peak_gbps(ledger, dram_peak_source(ledger))
                      : (double)NAN;
    const struct {
        const char *id, *label;
        double limit;
        bool per_cycle;
    } rates[] = {
        {"dram_read_bandwidth_gbps", "DRAM read", pins, false},
        {"dram_write_bandwidth_gbps", "DRAM write", pins, false},
        {"dram_copy_bandwidth_gbps", "DRAM copy", pins, false},
        {"shmem_bandwidth_gbps", "shared memory", 128 / 1e3, true},
        {"peak_fp32_tflops", "FP32",
         ledger_chip(ledger) ? 2 * ledger_chip(ledger)->fp32_lanes / 1e6 : (double)NAN, true},
    };
    Bar bars[COUNT_OF(rates)];
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        const Verdict *rate = verdict_on(ledger, rates[i].id);
        double limit = rates[i].limit * (rates[i].per_cycle ? sm_cycles_behind(ledger, rate) : 1);
        Bar *bar = &bars[count];
        if (!isfinite(bar->pct = 100 * rate->value / limit))
            continue;
        const Quantity *quantity = ledger_quantity(ledger, rates[i].id);
        snprintf(bar->label, sizeof bar->label, "%s%s", rates[i].label,
                 answer_for(ledger, quantity).status == STATUS_DISPUTED ? ", disputed" : "");
        snprintf(bar->figure, sizeof bar->figure, "%.5g of %.5g %s (%.1f%%)", rate->value, limit,
                 quantity->unit->name, bar->pct);
        count++;
    }
    doc_bars(document, "Rates against their limits",
             "of the claimed pins, or of SMs times clock (%)", bars, count);
}

/* The estimate as it stood after each of its observations. */
static void add_course(Strip *strip, const Ledger *ledger, const Conclusion *conclusion,
                       const Estimate *estimate) {
    size_t stride = 1 + estimate->observations.count / 16;
    for (size_t count = 1; count < estimate->observations.count; count += stride) {
        Observations so_far = {estimate->observations.items, count};
        Estimate then = estimate_from(ledger_verify_context(ledger, conclusion->quantity),
                                      &so_far.items[0]->action, &so_far);
        if (then.state >= ESTIMATE_NOISY)
            series_add(&strip->earlier, 100 * (then.value / conclusion->verdict.value - 1));
        estimate_free(&then);
    }
    if (estimate->state >= ESTIMATE_NOISY)
        series_add(&strip->last, 100 * (estimate->value / conclusion->verdict.value - 1));
}

void write_convergence(Document *document, const Ledger *ledger) {
    Strip *strips = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ledger->quantity_count && document->markup == MARKUP_HTML; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const Conclusion *conclusion = ledger_conclusion(ledger, quantity);
        if (!conclusion || quantity->origin != ORIGIN_MEASURED ||
            !(conclusion->verdict.value > 0) || quantity_detects_contention(quantity))
            continue;
        Strip *strip = PUSH(strips, count);
        *strip = (Strip){.label = quantity->id,
                         .tolerance_pct = 100 * ledger_verify_context(ledger, quantity).tolerance};
        for (size_t j = 0; j < conclusion->verdict.estimate_count; j++)
            add_course(strip, ledger, conclusion, &conclusion->verdict.estimates[j]);
    }
    doc_strips(document, "How the estimates converged", strips, count);
    for (size_t i = 0; i < count; i++) {
        series_free(&strips[i].earlier);
        series_free(&strips[i].last);
    }
    free(strips);
}
