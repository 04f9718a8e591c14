/* The summary has up to four parts: the verdict, the evidence for it, the input that shows a
 * failure, and the times. */
#include "agent/check/evaluation_text.h"

#include "agent/common/terminal.h"
#include "runtime/base/memory.h"
#include "runtime/worker/input_kinds.h"

enum { MOST_LISTED_SIZES = 12 };

static const char *const KIND_WORDS[INPUT_KIND_COUNT] = {
    [INPUT_UNIFORM] = "uniform",
    [INPUT_LARGE] = "large",
    [INPUT_TINY] = "tiny",
    [INPUT_NEGATED] = "negated",
    [INPUT_POSITIVE] = "positive",
    [INPUT_UNEVEN] = "uneven",
    [INPUT_EXACT_SUMS] = "small whole",
    [INPUT_WHOLE_RANGE] = "whole-range integer",
    [INPUT_LARGE_INTEGERS] = "large integer",
    [INPUT_SIGNED_INTEGERS] = "signed integer"};

static const char *const VERDICTS[] = {
    [CHECK_RIGHT] = "The outputs match.",
    [CHECK_DIFFERS] = "The new kernel's output is WRONG.",
    [CHECK_UNWRITTEN] = "The new kernel is WRONG: it leaves output unwritten.",
    [CHECK_INPUT_CHANGED] = "The new kernel is WRONG: it changes an input.",
    [CHECK_PRECISION] = "The new kernel's output is WRONG at the precision of its type.",
    [CHECK_OUT_OF_BOUNDS] = "The new kernel is WRONG: it reads or writes out of bounds.",
    [CHECK_FAULT] = "The new kernel is WRONG: it faults.",
    [CHECK_TIMEOUT] = "The new kernel is WRONG: it does not end in time.",
    [CHECK_RACE] = "The new kernel is WRONG: its threads race, or misuse a barrier.",
    [CHECK_UNINITIALISED] = "The new kernel is WRONG: it reads memory that nothing has written.",
    [CHECK_TOO_FAST] = "The new kernel is refused, because its time is impossible.",
    [CHECK_REFERENCE_FAULTS] = "The new kernel could not be checked, because the old one fails.",
    [CHECK_REFERENCE_NOT_FINITE] = "The new kernel could not be checked, because the output that "
                                   "it is compared with holds NaN.",
    [CHECK_REFERENCE_VARIES] = "The new kernel could not be checked, because the old one's own "
                               "output varies from launch to launch.",
    [CHECK_REFERENCE_ONLY_ZEROS] = "The new kernel could not be checked, because the output that "
                                   "it is compared with holds only zeros and infinities.",
    [CHECK_REFERENCE_WRITES_NOTHING] = "The new kernel could not be checked, because the old one "
                                       "changes no buffer that is compared."};

static void describe_match(const KernelCheck *check, Text *text) {
    BufferComparison all = {0};
    for (size_t i = 0; i < check->buffer_count; i++) {
        const BufferComparison *buffer = &check->buffers[i].comparison;
        all.written += buffer->written;
        all.atol = fmax(all.atol, buffer->atol);
        all.rtol = fmax(all.rtol, buffer->rtol);
        all.largest_difference = fmax(all.largest_difference, buffer->largest_difference);
        all.needed_allowance = all.needed_allowance || buffer->needed_allowance;
    }
    text_add(text, " Each timed launch wrote %llu value%s, and the largest difference is %.3g",
             (unsigned long long)all.written, plural(all.written), all.largest_difference);
    if (all.rtol > 0 || all.atol > 0)
        text_add(text, "; the tolerance is %.3g plus %.3g times the old value", all.atol, all.rtol);
    text_add(text, ".");
    if (all.needed_allowance)
        text_add(text, " Some values are outside it, but only where the old kernel is as sensitive "
                       "to the rounding of its inputs.");
}

static void describe_mismatch(const KernelCheck *check, const CheckedBuffer *buffer, Text *text) {
    const BufferComparison *comparison = &buffer->comparison;
    const char *old = check->expects_files || check->has_module ? "the expected" : "the old";
    text_add(text, " In %s, %llu of %llu values differ", buffer->label,
             (unsigned long long)comparison->differing, (unsigned long long)comparison->count);
    if (comparison->rtol > 0 || comparison->atol > 0)
        text_add(text, " by more than %.3g plus %.3g times %s value", comparison->atol,
                 comparison->rtol, old);
    text_add(text, ". The first is element %llu, where %s value is %s and %s is %s.",
             (unsigned long long)comparison->first_difference.index, old,
             comparison->first_difference.old,
             check->reason == CHECK_REFERENCE_VARIES ? "that of another launch" : "the new",
             comparison->first_difference.new);
    if (comparison->unchanged && comparison->written && check->reason != CHECK_REFERENCE_VARIES)
        text_add(text, " It leaves %llu of them as it found them.",
                 (unsigned long long)comparison->unchanged);
    else if (comparison->nans)
        text_add(text, " NaN never matches, and one side or both have NaN in %llu of the values.",
                 (unsigned long long)comparison->nans);
    if (!buffer->argument || (!buffer->is_passed_to_reference && !comparison->written))
        text_add(text, " If only one kernel uses that buffer, as a workspace, mark it scratch:.");
}

static void describe_cure(const KernelCheck *check, Text *text) {
    if (check->reason == CHECK_PRECISION && check->gap_rounding == ROUNDING_BF16)
        text_add(text, " The differences are the size of BF16 rounding. If that is acceptable, "
                       "give --precision bf16.");
    else if (check->reason == CHECK_PRECISION)
        text_add(text, " The differences are the size of TF32 or FP16 rounding. If that is "
                       "acceptable, give --precision tf32 or fp16.");
    else if (check->reason == CHECK_REFERENCE_VARIES && !check->expects_files)
        text_add(text, " If only the order varies, give --unordered or mark the buffer unordered:. "
                       "If it is rounding, give a wider --rtol.");
    else if (check->reason == CHECK_REFERENCE_NOT_FINITE && !check->has_module)
        text_add(text, " The inputs may be to blame: give each the range that the kernel is meant "
                       "for, as in [N]=0.5..2.0.");
}

static void describe_random_ranges(const BenchmarkJob *job, Text *text) {
    Text ranges = {0};
    for (size_t i = 0; i < job->buffer_count && job->inputs.kind != INPUT_UNEVEN; i++) {
        if (job->buffers[i].is_scratch || !buffer_is_random(&job->buffers[i]) || job->module)
            continue;
        Contents contents = contents_of(job, i, job->inputs);
        char *label = buffer_label(job, job->contender_count - 1, i);
        text_join(&ranges, ", ", "%s from %.5g to %.5g", label, contents.low, contents.high);
        free(label);
    }
    if (ranges.length)
        text_add(text, " (%s)", ranges.data);
    text_free(&ranges);
}

static void describe_failing_input(const KernelCheck *check, Text *text) {
    const BenchmarkJob *job = &check->failing_job;
    if (!job->contender_count)
        return;
    text_add(text, " This shows on %s inputs",
             check->expects_files ? "the given" : KIND_WORDS[job->inputs.kind]);
    describe_random_ranges(job, text);
    if (check->failing_sizes.count) {
        text_add(text, ", with ");
        values_describe(&check->failing_sizes, text);
    }
    if (job->purpose == PURPOSE_REPEAT)
        text_add(text,
                 ", once the kernel's global variables are left as its earlier launches left them");
    else if (job->inputs.placement == PLACED_AT_END && check->reason == CHECK_OUT_OF_BOUNDS)
        text_add(text, ", when nothing is mapped just after each buffer");
    else if (job->inputs.placement == PLACED_AT_START && check->reason == CHECK_OUT_OF_BOUNDS)
        text_add(text, ", when nothing is mapped just before each buffer");
    text_add(text, ".");
}

static void describe_times(const Evaluation *evaluation, Text *text) {
    const Timing *old = &evaluation->reference_timing, *new = &evaluation->timing;
    if (!evaluation->has_reference) {
        text_add(text, " It takes %s, with an interquartile range of %g%%.",
                 time_of(new->median_ns).text, new->spread_pct);
        return;
    }
    text_add(text, " The time goes from %s to %s, with interquartile ranges of %g%% and %g%%.",
             time_of(old->median_ns).text, time_of(new->median_ns).text, old->spread_pct,
             new->spread_pct);
    if (evaluation->check.reason != CHECK_RIGHT)
        return;
    if (evaluation->speed == SPEED_FASTER)
        text_add(text, " The new kernel is %.3g times as fast.", old->median_ns / new->median_ns);
    else if (evaluation->speed == SPEED_SLOWER)
        text_add(text, " The new kernel is %.3g times as slow.", new->median_ns / old->median_ns);
    else if (evaluation->beyond_spread)
        text_add(text, " That is too small a difference to count.");
    else
        text_add(text, " Those ranges overlap, so the difference may be noise.");
}

char *evaluation_summary(const Evaluation *evaluation) {
    const KernelCheck *check = &evaluation->check;
    Text text = {0};
    if (check->reason == CHECK_REFERENCE_VARIES && check->expects_files)
        text_add(&text, "The new kernel could not be checked, because the old one does not give "
                        "the expected output.");
    else
        text_add(&text, "%s", VERDICTS[check->reason]);
    if (check->reason == CHECK_RIGHT)
        describe_match(check, &text);
    if (check->reason == CHECK_TOO_FAST)
        text_add(&text, " %s", check->detail);
    else if (check->detail)
        text_add(&text, " The cause: %s.", check->detail);
    for (size_t i = 0; i < check->buffer_count; i++)
        if (check->buffers[i].comparison.differing)
            describe_mismatch(check, &check->buffers[i], &text);
    describe_failing_input(check, &text);
    describe_cure(check, &text);
    if (evaluation->has_timing)
        describe_times(evaluation, &text);
    if (evaluation->has_timing && evaluation->library_ns > 0)
        text_add(&text, " cuBLAS takes %s of it, which is %.0f%%.",
                 time_of(evaluation->library_ns).text,
                 fmin(100, 100 * evaluation->library_ns / evaluation->timing.median_ns));
    return text_take(&text);
}

static void describe_sizes(const KernelCheck *check, Text *text) {
    if (!check->sizes.items[0].count) {
        text_add(text, "This holds for the one size that was given.");
        return;
    }
    text_add(text, "This holds for ");
    for (size_t i = 0; i < check->sizes.count && i < MOST_LISTED_SIZES; i++) {
        text_add(text, i ? "; " : "");
        Text size = {0};
        values_describe(&check->sizes.items[i], &size);
        text_add(text, "%s%s", text_string(&size), i ? "" : " (timed)");
        text_free(&size);
    }
    if (check->sizes.count > MOST_LISTED_SIZES)
        text_add(text, "; and %zu more sizes", check->sizes.count - MOST_LISTED_SIZES);
    text_add(text, check->cases.count ? "." : ". No other size was checked; --case adds one.");
}

static void describe_inputs(const KernelCheck *check, Text *text) {
    Text kinds = {0}, ranges = {0}, unvaried = {0};
    for (InputKind kind = 0; kind < INPUT_KIND_COUNT; kind++)
        if (check->kinds[kind])
            text_join(&kinds, ", ", "%s", KIND_WORDS[kind]);
    for (size_t i = 0; i < check->range_count; i++)
        text_join(&ranges, ", ", "%s from %.5g to %.5g%s", check->ranges[i].label,
                  check->ranges[i].low, check->ranges[i].high,
                  check->ranges[i].is_whole ? " in whole numbers" : "");
    for (size_t i = 0; i < check->unvaried.count; i++)
        text_join(&unvaried, ", ", "%s", check->unvaried.items[i]);
    if (check->has_module)
        text_add(text,
                 " %zu launches were compared, on the module's own inputs and weights from new "
                 "seeds, as these kinds: %s.",
                 check->launches, text_string(&kinds));
    else if (ranges.length)
        text_add(text, " %zu launches were compared, on these kinds of input: %s. They had %s.",
                 check->launches, text_string(&kinds), ranges.data);
    else
        text_add(text, " %zu launches were compared, all on the same input.", check->launches);
    text_add(text, " Files and constants are never varied: that means the scalar arguments%s%s.",
             unvaried.length ? ", and " : "", text_string(&unvaried));
    text_free(&kinds);
    text_free(&ranges);
    text_free(&unvaried);
}

static void add_scope(const KernelCheck *check, StringList *paragraphs) {
    Text text = {0};
    describe_sizes(check, &text);
    describe_inputs(check, &text);
    if (check->sanitizer == SANITIZER_CLEAN)
        text_add(&text, " compute-sanitizer found no fault at the smallest size.");
    string_list_add(paragraphs, text.data);
    text_free(&text);
}

static void add_module(const Evaluation *evaluation, StringList *paragraphs) {
    const double *ns = evaluation->baseline_ns;
    double own_error = number_in(evaluation->module, "own_error");
    Text text = {0};
    text_add(&text, "The old time is that of %s. Eager mode takes %s, and ",
             evaluation->reference_timing.kernel, time_of(ns[BASELINE_EAGER]).text);
    if (isnan(ns[BASELINE_COMPILED]))
        text_add(&text, "torch.compile could not be used.");
    else
        text_add(&text, "torch.compile %s.", time_of(ns[BASELINE_COMPILED]).text);
    if (isnan(own_error))
        text_add(&text, " The module does not run in float64, so its own result was expected.");
    else
        text_add(&text, " The module's own result is off from float64's by up to %.2g of a value.",
                 own_error);
    string_list_add(paragraphs, text.data);
    text_free(&text);
}

StringList evaluation_paragraphs(const Evaluation *evaluation) {
    const KernelCheck *check = &evaluation->check;
    StringList paragraphs = {0};
    if (evaluation->is_checked) {
        char *summary = evaluation_summary(evaluation);
        string_list_add(&paragraphs, summary);
        free(summary);
        if (check->reason == CHECK_RIGHT)
            add_scope(check, &paragraphs);
        if (evaluation->module && evaluation->has_reference)
            add_module(evaluation, &paragraphs);
    }
    if (check->failing_file)
        string_list_add_format(&paragraphs,
                               "That input is saved in %s, and --seed %u repeats this check.",
                               check->failing_file, check->seed);
    else if (check->failing_job.contender_count)
        string_list_add_format(&paragraphs, "--seed %u repeats this check.", check->seed);
    for (size_t i = 0; i < check->dropped.count; i++)
        string_list_add(&paragraphs, check->dropped.items[i].text);
    for (size_t i = 0; i < check->warnings.count; i++)
        string_list_add_format(&paragraphs, "Warning: %s", check->warnings.items[i].text);
    return paragraphs;
}

char *dropped_test_text(const BenchmarkJob *job, const Values *sizes, CheckReason reason) {
    Text text = {0};
    if (job->purpose == PURPOSE_REPEAT)
        text_add(&text, "Launches that keep their global variables");
    else if (job->inputs.kind != INPUT_UNIFORM)
        text_add(&text, "The %s inputs", KIND_WORDS[job->inputs.kind]);
    else
        text_add(&text, "Reads just %s of a buffer",
                 job->inputs.placement == PLACED_AT_END ? "past the end" : "before the start");
    text_add(&text, " were dropped from the check, because in that test the old kernel itself ");
    if (reason == CHECK_REFERENCE_FAULTS)
        text_add(&text, "faults or hangs");
    else if (reason == CHECK_REFERENCE_VARIES)
        text_add(&text, "varies from launch to launch");
    else
        text_add(&text, "gives NaN or overflows");
    if (sizes) {
        text_add(&text, ", with ");
        values_describe(sizes, &text);
    }
    text_add(&text, ".");
    return text_take(&text);
}
