#include "agent/results/ncu_answer.h"

#include <math.h>
#include <string.h>

#include "agent/ledger/claim_checks.h"
#include "agent/ledger/ncu_queries.h"

/* ncu's launch is timed apart from sonde's, by other means. */
static const double COUNTER_TOLERANCE = 0.04, DURATION_TOLERANCE = 0.1, LAUNCH_NS = 2e4;

/* What sonde's own timing and the claims make of a metric. */
typedef struct {
    double value; /* NaN if they give nothing */
    Status status;
    double tolerance;
} Expectation;

/* A share of the peak is one of the memory clock as it is, not as it is rated. */
static double present_pin_gbps(const Ledger *ledger) {
    ClaimSource source =
        dram_peak_fits_closely(ledger, SOURCE_NCU) ? SOURCE_NCU : dram_peak_source(ledger);
    double share = 1e3 * claimed_number(ledger, SOURCE_SENSORS, "memory_clock_mhz") /
                   claimed_number(ledger, SOURCE_NVML, "memory_clock_rate_khz");
    return dram_peak_is_credible(ledger, source)
               ? dram_peak_gbps(ledger, source) * (share > 0 ? share : 1)
               : (double)NAN;
}

static Expectation expectation(const Ledger *ledger, const Target *target, const Answer *own) {
    if (target->quantity)
        return (Expectation){own->value, own->status, target->quantity->tolerance};
    const Conclusion *basis = ledger_conclusion_on(ledger, target->counter.quantity);
    Values scope = {0};
    values_merge(&scope, &ledger->known);
    values_set(&scope, CLAIMED_DRAM_PEAK, present_pin_gbps(ledger));
    values_set(&scope, "fp32_lanes",
               ledger_chip(ledger) ? ledger_chip(ledger)->fp32_lanes : (double)NAN);
    double value = formula_value(target->counter.expected, &scope, NAN, &(Error){0});
    values_free(&scope);
    /* Timing may pass a peak by its noise; any more, and a claim is false. */
    if (strstr(target->counter.metric, ".pct") && value > 100)
        value = value <= 100 * (1 + CLAIM_TOLERANCE) ? 100 : (double)NAN;
    if (!basis || !isfinite(value))
        return (Expectation){NAN, STATUS_FAILED, 0};
    double tolerance = basis->quantity->tolerance;
    return (Expectation){tolerance > 0 ? round_significant(value, SIGNIFICANT_DIGITS) : value,
                         answer_for(ledger, basis->quantity).status, tolerance};
}

static void explain_absence(Reading reading, const Counter *counter, Text *why) {
    const NcuRun *ncu_run = reading.ncu_run;
    if (!ncu_run)
        text_join(why, " ", "ncu was not asked: the run ended first, or the workload failed.");
    else if (ncu_run->problem)
        text_join(why, " ", "No counters could be read: %s. %s", ncu_run->message,
                  ncu_cure(ncu_run->problem));
    else if (!reading.counted->values)
        text_join(why, " ", "The workload, %s, did not run under ncu.",
                  reading.counted->probe->name);
    else
        text_join(why, " ",
                  "ncu has no value for %s on this chip; 'ncu --query-metrics' lists what it has.",
                  counter->metric);
}

static void settle(Answer *answer, Status status, double value, const char *source) {
    answer->status = isnan(value) ? STATUS_FAILED : status;
    answer->value = value;
    answer->source = isnan(value) ? NULL : source;
}

static void fall_back(Expectation expected, const Counter *counter, Answer *answer, Text *why) {
    settle(answer, expected.status < STATUS_MEASURED ? expected.status : STATUS_MEASURED,
           expected.value, "timing");
    if (isnan(expected.value))
        text_join(why, " ", "Timing cannot give it.");
    else if (counter->expected.text)
        text_join(why, " ",
                  "This value is not ncu's. It is derived from sonde's own measurements, as %s.",
                  counter->expected.text);
    else
        text_join(why, " ", "This value is not ncu's. It is derived from sonde's own timing.");
}

/* An attribute is somebody's word, which holds only if the measurement allows it. */
static void answer_attribute(const Ledger *ledger, const Counter *counter, Reading reading,
                             Expectation expected, Answer *answer, Text *why) {
    double words[] = {reading.value, counter->claim
                                         ? claimed_number(ledger, SOURCE_DRIVER, counter->claim)
                                         : (double)NAN};
    for (int i = 0; i < 2; i++) {
        bool refuted = expected.status >= STATUS_MEASURED &&
                       relative_gap(words[i], expected.value) > 3 * expected.tolerance;
        if (isnan(words[i]))
            continue;
        text_join(why, " ", "%s gives %.12g", source_title(i ? SOURCE_DRIVER : SOURCE_NCU),
                  words[i]);
        text_add(why,
                 isnan(expected.value) ? "."
                 : refuted             ? ", which the measured %.12g does not allow."
                                       : ", and sonde measured %.12g.",
                 expected.value);
        if (!refuted) {
            settle(answer, STATUS_REPORTED, words[i], i ? "claims" : "ncu");
            return;
        }
    }
    fall_back(expected, counter, answer, why);
}

/* With nothing else to hold a counter against, its launch must at least take as long as sonde's. */
static Status check_duration(const Ledger *ledger, const NcuWorkload *counted, Text *why) {
    const Conclusion *own = ledger_conclusion(ledger, counted->quantity);
    const Estimate *lead = own ? own->verdict.lead : NULL;
    double counted_ns = number_in(counted->values, DURATION_METRIC);
    const Point *timed = lead && lead->probe == counted->probe ? lead->from : &counted->point;
    /* Of the launches under ncu, only the first is left alone. */
    double own_ns =
        timed->samples[timed == &counted->point ? 0 : timed->result.run_count - 1].event_ns;
    if (isnan(counted_ns))
        return STATUS_REPORTED;
    text_join(why, " ", "The launch took %.4g us by ncu and %.4g us by sonde's timing.",
              counted_ns / 1e3, own_ns / 1e3);
    bool agrees = fabs(counted_ns - own_ns) <= DURATION_TOLERANCE * own_ns + LAUNCH_NS;
    /* A first launch may be slow, so ncu's may beat it. */
    return agrees || (timed == &counted->point && counted_ns < own_ns) ? STATUS_REPORTED
                                                                       : STATUS_DISPUTED;
}

static Status check_against(Expectation expected, double value, Text *why) {
    double gap = relative_gap(value, expected.value);
    text_join(why, " ", "sonde's own timing gives %.5g: a gap of %g%%, where %g%% is allowed.",
              expected.value, round_significant(100 * gap, 2), 100 * COUNTER_TOLERANCE);
    return gap <= COUNTER_TOLERANCE && expected.status >= STATUS_MEASURED ? STATUS_VERIFIED
                                                                          : STATUS_DISPUTED;
}

void answer_by_counter(const Ledger *ledger, const Target *target, Answer *answer, Text *why) {
    const Counter *counter = &target->counter;
    Reading reading = counter_reading(ledger, counter);
    Expectation expected = expectation(ledger, target, answer);
    if (!answer->unit)
        answer->unit = reading.unit ? reading.unit : strstr(counter->metric, ".pct") ? "%" : NULL;
    if (isnan(reading.value))
        explain_absence(reading, counter, why);
    if (counter->is_attribute) {
        answer_attribute(ledger, counter, reading, expected, answer, why);
    } else if (isnan(reading.value)) {
        fall_back(expected, counter, answer, why);
    } else {
        text_join(why, " ", "ncu gives %s as %.9g on sonde's own workload, %s: %s.",
                  reading.spelling, reading.value, reading.counted->probe->name, counter->load);
        if (reading.value == 0)
            text_join(why, " ", "A zero says only that this workload does none of it.");
        settle(answer,
               isnan(expected.value) ? check_duration(ledger, reading.counted, why)
                                     : check_against(expected, reading.value, why),
               reading.value, "ncu");
        answer->by_timing = expected.value;
        answer->allowed_gap = isnan(expected.value) ? 0 : COUNTER_TOLERANCE;
    }
}
