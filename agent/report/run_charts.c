/* Builds a run's charts from the estimates in the ledger. templates/report/charts.json lists the
 * quantities that get a sweep chart or a limit bar. */
#include "agent/report/run_charts.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/common/embedded.h"
#include "agent/diagnose/roofline.h"
#include "agent/ledger/claim_checks.h"
#include "agent/ledger/verdicts.h"
#include "agent/results/answer.h"
#include "runtime/base/memory.h"

/* A long series is thinned to about this many points. */
enum { MOST_CLOCK_POINTS = 256, MOST_EARLIER_ESTIMATES = 16 };

static json_t *chart_list(const char *key) {
    return member(embedded_table("report/charts.json"), key);
}

/* A quantity that was not concluded gets a verdict with no value and no estimates. */
static const Verdict *verdict_on(const Ledger *ledger, const char *id) {
    static const Verdict none = {.value = NAN};
    const Conclusion *conclusion = ledger_conclusion_on(ledger, id);
    return conclusion ? &conclusion->verdict : &none;
}

/* Two labels would overlap if they were within 7% of the chart's height. */
static bool has_label_near(const Chart *chart, double latency) {
    for (size_t i = 0; i < chart->callout_count; i++)
        if (fabs(chart->callouts[i].y - latency) < 0.07 * (chart->y.high - chart->y.low))
            return true;
    return false;
}

/* Adds the measured points, and a dashed guide along each plateau. */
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
            has_label_near(chart, trace->y.items[0]))
            continue;
        double from = trace->x.items[0], to = trace->x.items[1];
        /* The label goes above the plateau's middle, or to its left if the plateau is short. */
        double x = to < 2.5 * from ? 0.75 * from : sqrt(from * to);
        chart_callout(chart, x, trace->y.items[0], format_string("%.0f", trace->y.items[0]));
    }
}

/* The axis starts at zero, unless the step is so small that it would then look flat. */
static void choose_lowest_latency(Axis *axis) {
    bool is_small_step = axis->low > 0.8 * axis->high;
    axis->low = is_small_step ? fmax(0, axis->low - (axis->high - axis->low) / 2) : 0;
}

Chart latency_curve_chart(const Ledger *ledger, const char *id) {
    bool is_l2 = strings_equal(id, L2_QUANTITY);
    char *title = is_l2 ? copy_string("Latency curve") : format_string("Latency curve for %s", id);
    Chart chart = chart_new(title, "working set", SCALE_BYTES, "latency (cycles)", SCALE_LINEAR);
    free(title);
    const Quantity *quantity = ledger_quantity(ledger, id);
    if (!quantity || quantity->origin != ORIGIN_MEASURED)
        return chart;
    const Verdict *verdict = verdict_on(ledger, id);
    for (size_t i = 0; i < verdict->estimate_count; i++)
        if (verdict->estimates[i].curve.point_count)
            add_curve(&chart, &verdict->estimates[i]);
    choose_lowest_latency(&chart.y);
    label_plateaus(&chart);
    double bytes = verdict->value * quantity->unit->scale;
    if (chart.trace_count && !isnan(bytes))
        chart_callout(&chart, bytes, NAN,
                      format_string("%s%s (%s)", is_l2 ? "L2: " : "",
                                    axis_label(&chart.x, bytes).text,
                                    STATUS_NAMES[verdict->status]));
    return chart;
}

Chart measured_roofline_chart(const Ledger *ledger) {
    Ceilings ceilings = ceilings_of(ledger);
    return chart_roofline(ceilings.dram_bytes, ceilings.fp32_flops, "FP32", NAN, NAN);
}

/* `entry` is one of the "sweep_charts" in charts.json. */
static Chart sweep_chart(const Ledger *ledger, const json_t *entry) {
    Chart chart = chart_new(string_in(entry, "title"), string_in(entry, "x_title"), SCALE_LINEAR,
                            string_in(entry, "y_title"), SCALE_LINEAR);
    chart.x.low = chart.y.low = 0;
    const Verdict *verdict = verdict_on(ledger, string_in(entry, "quantity"));
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        if (!estimate->observations.count)
            continue;
        const Observation *last = estimate->observations.items[estimate->observations.count - 1];
        /* A line between only two points would suggest values that were not measured. */
        chart_trace(&chart, last->point_count > 2 ? STROKE_BOTH : STROKE_DOTS,
                    estimate->probe->name);
        for (const Point *point = last->points; point < last->points + last->point_count; point++)
            if (point_is_sound(point) && !point->control)
                chart_point(&chart, point_fact(point, string_in(entry, "x")),
                            point_reading(estimate->probe, point));
    }
    return chart;
}

static Chart clock_chart(const Ledger *ledger) {
    Chart chart = chart_new("The clock under load", "time under load (s)", SCALE_LINEAR,
                            "clock (MHz)", SCALE_LINEAR);
    const Verdict *verdict = verdict_on(ledger, CLOCK_QUANTITY);
    /* A range of a few percent keeps the noise of a constant clock from filling the chart. */
    chart.x.low = 0;
    chart.y.low = 0.95 * verdict->value;
    chart.y.high = 1.03 * verdict->value;
    for (size_t i = 0; i < verdict->estimate_count; i++) {
        const Estimate *estimate = &verdict->estimates[i];
        size_t count = estimate->held_times.count;
        if (count)
            chart_trace(&chart, STROKE_LINE, estimate->probe->name);
        for (size_t j = 0; j < count; j += 1 + count / MOST_CLOCK_POINTS)
            chart_point(&chart, estimate->held_times.items[j], estimate->held_values.items[j]);
    }
    return chart;
}

/* Evaluates a "limit" of charts.json. It is NaN if the formula needs something that is unknown. */
static double limit_of(const Ledger *ledger, const Verdict *rate, json_t *formula) {
    const Chip *chip = ledger_chip(ledger);
    ClaimSource source = dram_peak_source(ledger);
    double mhz = values_get(&ledger->known, CLOCK_QUANTITY);
    /* The clock may have risen a step since it was measured, so use the kernel's if it is higher.
     */
    if (rate->lead)
        mhz = fmax(mhz, rate->lead->mhz);
    Values scope = {0};
    values_set(&scope, "mhz", mhz);
    values_set(&scope, SM_QUANTITY, values_get(&ledger->known, SM_QUANTITY));
    if (chip)
        values_set(&scope, "fp32_lanes", chip->fp32_lanes);
    if (dram_peak_is_credible(ledger, source))
        values_set(&scope, CLAIMED_DRAM_PEAK, dram_peak_gbps(ledger, source));
    Error unknown = {0};
    double limit = formula_value(formula_read(formula, NULL, &unknown), &scope, NAN, &unknown);
    values_free(&scope);
    return limit;
}

static void write_limit_bars(Document *document, const Ledger *ledger) {
    const json_t *entries = chart_list("limit_bars");
    Bar *bars = NULL;
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *id = string_in(entry, "quantity");
        const Verdict *rate = verdict_on(ledger, id);
        double limit = limit_of(ledger, rate, member(entry, "limit"));
        double pct = 100 * rate->value / limit;
        if (!isfinite(pct))
            continue;
        const Quantity *quantity = ledger_quantity(ledger, id);
        bool is_disputed = answer_for(ledger, quantity).status == STATUS_DISPUTED;
        Bar *bar = PUSH(bars, count);
        bar->pct = pct;
        snprintf(bar->label, sizeof bar->label, "%s%s", string_or_empty(entry, "label"),
                 is_disputed ? ", disputed" : "");
        snprintf(bar->figure, sizeof bar->figure, "%.5g of %.5g %s (%.1f%%)", rate->value, limit,
                 quantity->unit->name, pct);
    }
    doc_bars(document, "Rates against their limits", "of the theoretical peak (%)", bars, count);
    free(bars);
}

/* Adds one method's estimate as it stood after each of its observations. */
static void add_estimate_history(Strip *strip, VerifyContext context, double answer,
                                 const Estimate *estimate) {
    size_t stride = 1 + estimate->observations.count / MOST_EARLIER_ESTIMATES;
    for (size_t count = 1; count < estimate->observations.count; count += stride) {
        Observations so_far = {estimate->observations.items, count};
        Estimate earlier = estimate_from(context, &so_far.items[0]->action, &so_far);
        if (estimate_has_value(&earlier))
            series_add(&strip->earlier, 100 * (earlier.value / answer - 1));
        estimate_free(&earlier);
    }
    if (estimate_has_value(estimate))
        series_add(&strip->last, 100 * (estimate->value / answer - 1));
}

static void write_convergence(Document *document, const Ledger *ledger) {
    Strip *strips = NULL;
    size_t count = 0;
    for (size_t i = 0; i < ledger->quantity_count; i++) {
        const Quantity *quantity = ledger->quantities[i];
        const Verdict *verdict = verdict_on(ledger, quantity->id);
        bool has_positive_value = verdict->value > 0; /* a failed quantity's is NaN */
        if (!has_positive_value || quantity->origin != ORIGIN_MEASURED ||
            quantity_detects_contention(quantity))
            continue;
        VerifyContext context = ledger_verify_context(ledger, quantity);
        Strip *strip = PUSH(strips, count);
        *strip = (Strip){.label = quantity->id, .tolerance_pct = 100 * context.tolerance};
        for (size_t j = 0; j < verdict->estimate_count; j++)
            add_estimate_history(strip, context, verdict->value, &verdict->estimates[j]);
    }
    doc_strips(document, "How the estimates converged", strips, count);
    for (size_t i = 0; i < count; i++) {
        series_free(&strips[i].earlier);
        series_free(&strips[i].last);
    }
    free(strips);
}

static void write_main_figures(Document *document, const Ledger *ledger) {
    doc_chart(document, latency_curve_chart(ledger, L2_QUANTITY));
    doc_chart(document, measured_roofline_chart(ledger));
    write_limit_bars(document, ledger);
}

static void write_further_figures(Document *document, const Ledger *ledger) {
    for (size_t i = 0; i < ledger->quantity_count; i++)
        if (!strings_equal(ledger->quantities[i]->id, L2_QUANTITY))
            doc_chart(document, latency_curve_chart(ledger, ledger->quantities[i]->id));
    const json_t *sweeps = chart_list("sweep_charts");
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        doc_chart(document, sweep_chart(ledger, json_array_get(sweeps, i)));
    write_convergence(document, ledger);
    doc_chart(document, clock_chart(ledger));
}

void write_run_figures(Document *document, const Ledger *ledger) {
    if (document->markup == MARKUP_MARKDOWN) {
        doc_raw(document, ""); /* ends an open table or list */
        write_main_figures(document, ledger);
        return;
    }
    doc_raw(document, "<div class=\"figures\">\n");
    write_main_figures(document, ledger);
    write_further_figures(document, ledger);
    doc_raw(document, "</div>\n");
}
