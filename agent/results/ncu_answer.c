/* Decides the value and status of an ncu metric. First it predicts the metric from sonde's own
 * measurements, where templates/names/metrics.json gives a way to. A counter that matches its
 * prediction is verified. A counter with no prediction, and any device attribute, is at best
 * reported. If ncu gave no value, the prediction is the answer. */
#include "agent/results/ncu_answer.h"

#include <math.h>
#include <string.h>

#include "agent/ledger/claim_checks.h"
#include "agent/ledger/ncu_queries.h"

/* ncu times another launch than sonde does, and by other means, so these fractions are wide. */
static const double COUNTER_TOLERANCE = 0.04, DURATION_TOLERANCE = 0.1;
/* Two durations may differ by this much more, for the overhead of a launch. */
static const double LAUNCH_OVERHEAD_NS = 2e4;
/* An attribute is wrong if it is this many tolerances away from the measured value. */
static const double TOLERANCES_TO_BE_WRONG = 3;

/* What a metric should be, going by sonde's own measurements. */
typedef struct {
    double value; /* NaN if they do not tell */
    Status status;
    double tolerance;
} Prediction;

static bool is_percentage(const Counter *counter) { return strstr(counter->metric, ".pct"); }

/* The theoretical DRAM bandwidth at the memory's present clock, which is what ncu's percentages of
 * the peak refer to. It is NaN if the measured bandwidth shows the reported values to be wrong. */
static double present_theoretical_gbps(const Ledger *ledger) {
    ClaimSource source =
        dram_peak_fits_closely(ledger, SOURCE_NCU) ? SOURCE_NCU : dram_peak_source(ledger);
    if (!dram_peak_is_credible(ledger, source))
        return NAN;
    double clock_fraction = 1e3 * claimed_number(ledger, SOURCE_SENSORS, "memory_clock_mhz") /
                            claimed_number(ledger, SOURCE_NVML, "memory_clock_rate_khz");
    bool knows_clock = clock_fraction > 0; /* it is NaN without NVML */
    return dram_peak_gbps(ledger, source) * (knows_clock ? clock_fraction : 1);
}

static double evaluate_expected(const Ledger *ledger, const Counter *counter) {
    const Chip *chip = ledger_chip(ledger);
    Values scope = {0};
    values_merge(&scope, &ledger->known);
    values_set(&scope, CLAIMED_DRAM_PEAK, present_theoretical_gbps(ledger));
    values_set(&scope, "fp32_lanes", chip ? chip->fp32_lanes : (double)NAN);
    /* The formula fails if it names a quantity that was not measured, which gives no prediction. */
    double value = formula_value(counter->expected, &scope, NAN, &(Error){0});
    values_free(&scope);
    /* Noise may put a measurement a little above its peak. Any more means that the peak is wrong.
     */
    if (is_percentage(counter) && value > 100)
        return value <= 100 * (1 + CLAIM_TOLERANCE) ? 100 : (double)NAN;
    return value;
}

static Prediction predict(const Ledger *ledger, const Target *target, const Answer *own) {
    if (target->quantity)
        return (Prediction){own->value, own->status, target->quantity->tolerance};
    const Conclusion *basis = ledger_conclusion_on(ledger, target->counter.quantity);
    double value = NAN;
    if (basis && target->counter.expected.present)
        value = evaluate_expected(ledger, &target->counter);
    if (!basis || !isfinite(value))
        return (Prediction){NAN, STATUS_FAILED, 0};
    double tolerance = basis->quantity->tolerance;
    if (tolerance > 0)
        value = round_significant(value, SIGNIFICANT_DIGITS);
    return (Prediction){value, answer_for(ledger, basis->quantity).status, tolerance};
}

static void explain_missing_reading(Reading reading, const Counter *counter, Text *why) {
    const NcuRun *ncu_run = reading.ncu_run;
    if (!ncu_run)
        text_join(why, " ", "ncu was not run, because the run ended first or the workload failed.");
    else if (ncu_run->problem)
        text_join(why, " ", "No counters could be read: %s. %s", ncu_run->message,
                  ncu_cure(ncu_run->problem));
    else if (!reading.counted->values)
        text_join(why, " ", "The workload, %s, did not run under ncu.",
                  reading.counted->probe->name);
    else
        text_join(why, " ",
                  "ncu has no value for %s on this GPU; 'ncu --query-metrics' lists what it has.",
                  counter->metric);
}

/* A value of NaN makes the answer a failed one. */
static void set_answer(Answer *answer, Status status, double value, AnswerSource from) {
    answer->status = isnan(value) ? STATUS_FAILED : status;
    answer->value = value;
    answer->from = isnan(value) ? ANSWER_FROM_NOTHING : from;
}

/* The metric itself was not read, so the answer is never verified. */
static void answer_with_prediction(Prediction predicted, const Counter *counter, Answer *answer,
                                   Text *why) {
    Status status = predicted.status == STATUS_VERIFIED ? STATUS_MEASURED : predicted.status;
    set_answer(answer, status, predicted.value, ANSWER_FROM_TIMING);
    if (isnan(predicted.value))
        text_join(why, " ", "sonde cannot derive this metric from its own timing.");
    else if (counter->expected.text)
        text_join(why, " ",
                  "This value is not ncu's. It is derived from sonde's own measurements, as %s.",
                  counter->expected.text);
    else
        text_join(why, " ", "This value is not ncu's. It is derived from sonde's own timing.");
}

/* Whether the source reports a value that the measurement does not contradict. */
static bool accept_attribute(ClaimSource source, double reported, Prediction predicted, Text *why) {
    if (isnan(reported))
        return false;
    bool is_wrong =
        status_is_measured_or_verified(predicted.status) &&
        relative_gap(reported, predicted.value) > TOLERANCES_TO_BE_WRONG * predicted.tolerance;
    text_join(why, " ", "%s reports %.12g", source_title(source), reported);
    if (isnan(predicted.value))
        text_add(why, ".");
    else if (is_wrong)
        text_add(why, ", which contradicts the measured %.12g.", predicted.value);
    else
        text_add(why, ", and sonde measured %.12g.", predicted.value);
    return !is_wrong;
}

/* A device attribute is taken from ncu, or else from the driver, or else from the measurement. */
static void answer_attribute(const Ledger *ledger, const Counter *counter, Reading reading,
                             Prediction predicted, Answer *answer, Text *why) {
    double by_driver = NAN;
    if (counter->claim)
        by_driver = claimed_number(ledger, SOURCE_DRIVER, counter->claim);
    if (accept_attribute(SOURCE_NCU, reading.value, predicted, why))
        set_answer(answer, STATUS_REPORTED, reading.value, ANSWER_FROM_NCU);
    else if (accept_attribute(SOURCE_DRIVER, by_driver, predicted, why))
        set_answer(answer, STATUS_REPORTED, by_driver, ANSWER_FROM_CLAIMS);
    else
        answer_with_prediction(predicted, counter, answer, why);
}

/* A counter with no prediction gets a weaker check: the launch that ncu counted must have taken
 * about as long as the same launch without ncu. */
static Status check_duration(const Ledger *ledger, const NcuWorkload *counted, Text *why) {
    double ncu_ns = number_in(counted->values, DURATION_METRIC);
    if (isnan(ncu_ns))
        return STATUS_REPORTED;
    const Conclusion *own = ledger_conclusion(ledger, counted->quantity);
    const Estimate *lead = own ? own->verdict.lead : NULL;
    bool was_measured = lead && lead->probe == counted->probe;
    /* If the run did not measure this probe, the first launch of the job that ran under ncu stands
     * in, because ncu does not profile that one. */
    double own_ns = was_measured ? lead->from->samples[lead->from->result.run_count - 1].event_ns
                                 : counted->point.samples[0].event_ns;
    text_join(why, " ", "The launch took %.4g us by ncu and %.4g us by sonde's timing.",
              ncu_ns / 1e3, own_ns / 1e3);
    bool agrees = fabs(ncu_ns - own_ns) <= DURATION_TOLERANCE * own_ns + LAUNCH_OVERHEAD_NS;
    /* A first launch may be slow because the GPU is cold, so ncu's may be faster than it. */
    bool beats_first_launch = !was_measured && ncu_ns < own_ns;
    return agrees || beats_first_launch ? STATUS_REPORTED : STATUS_DISPUTED;
}

static Status check_prediction(Prediction predicted, double value, Text *why) {
    double difference = relative_gap(value, predicted.value);
    text_join(why, " ", "sonde's own timing gives %.5g, which differs by %g%%; %g%% is allowed.",
              predicted.value, round_significant(100 * difference, 2), 100 * COUNTER_TOLERANCE);
    if (difference <= COUNTER_TOLERANCE && status_is_measured_or_verified(predicted.status))
        return STATUS_VERIFIED;
    return STATUS_DISPUTED;
}

static void answer_with_reading(const Ledger *ledger, const Counter *counter, Reading reading,
                                Prediction predicted, Answer *answer, Text *why) {
    text_join(why, " ", "ncu gives %s as %.9g on sonde's own workload, %s: %s.", reading.spelling,
              reading.value, reading.counted->probe->name, counter->load);
    if (reading.value == 0)
        text_join(why, " ", "The zero means only that this workload causes no such events.");
    Status status;
    if (isnan(predicted.value)) {
        status = check_duration(ledger, reading.counted, why);
    } else {
        status = check_prediction(predicted, reading.value, why);
        answer->by_timing = predicted.value;
        answer->allowed_difference = COUNTER_TOLERANCE;
    }
    set_answer(answer, status, reading.value, ANSWER_FROM_NCU);
}

void answer_by_counter(const Ledger *ledger, const Target *target, Answer *answer, Text *why) {
    const Counter *counter = &target->counter;
    Reading reading = counter_reading(ledger, counter);
    Prediction predicted = predict(ledger, target, answer);
    if (!answer->unit)
        answer->unit = reading.unit;
    if (!answer->unit && is_percentage(counter))
        answer->unit = "%";
    if (isnan(reading.value))
        explain_missing_reading(reading, counter, why);
    if (counter->is_attribute)
        answer_attribute(ledger, counter, reading, predicted, answer, why);
    else if (isnan(reading.value))
        answer_with_prediction(predicted, counter, answer, why);
    else
        answer_with_reading(ledger, counter, reading, predicted, answer, why);
}
