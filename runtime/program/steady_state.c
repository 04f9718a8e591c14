/* The steady state is a sequence of launches that repeats until the program ends, or nearly. It is
 * found with the Z algorithm on the launches in reverse, which gives for every period at once how
 * far back the repetition goes. What comes before is left out only if it runs the steady state's
 * costliest kernel too, as warm-up and autotuning do, and an earlier phase of other work does not.
 */
#include "runtime/program/steady_state.h"

#include <math.h>

#include "runtime/base/memory.h"

enum { FEWEST_STEADY_LAUNCHES = 6, FEWEST_FOR_IDLE = 20, RARE_GAPS = 3 };
/* The launches after the steady state may take at most this fraction of its time. */
static const double MOST_EPILOGUE = 0.1;

typedef struct {
    TimedLaunch *first;
    size_t count;
} Span;

static double time_of_span(Span span) {
    double ns = 0;
    for (size_t i = 0; i < span.count; i++)
        ns += span.first[i].ns;
    return ns;
}

/* Entry P is the number of the span's last launches that are each like the one P before it. */
static size_t *matches_by_period(Span span) {
    size_t *matches = allocate(span.count, sizeof *matches);
    const TimedLaunch *last = &span.first[span.count - 1];
    for (size_t period = 1, from = 0, to = 0; period < span.count; period++) {
        size_t known = 0;
        if (period < to)
            known = matches[period - from] < to - period ? matches[period - from] : to - period;
        while (period + known < span.count &&
               launches_are_alike(last - known, last - period - known))
            known++;
        matches[period] = known;
        if (period + known > to) {
            from = period;
            to = period + known;
        }
    }
    return matches;
}

/* Returns the longest end of the span that is two or more whole repeats of one sequence. */
static Span repeating_end(Span span) {
    size_t *matches = matches_by_period(span), longest = 0;
    for (size_t period = 1; period < span.count; period++) {
        size_t length = (1 + matches[period] / period) * period;
        if (length > period && length > longest)
            longest = length;
    }
    free(matches);
    return (Span){span.first + span.count - longest, longest};
}

static size_t costliest_kernel(const LaunchList *list, Span span) {
    double *totals = allocate(list->kernel_count, sizeof *totals);
    size_t costliest = span.first->kernel;
    for (const TimedLaunch *launch = span.first; launch < span.first + span.count; launch++) {
        totals[launch->kernel] += launch->ns;
        if (totals[launch->kernel] > totals[costliest])
            costliest = launch->kernel;
    }
    free(totals);
    return costliest;
}

static bool is_rehearsed(const LaunchList *list, Span process, Span steady) {
    size_t costliest = costliest_kernel(list, steady);
    for (const TimedLaunch *launch = process.first; launch < steady.first; launch++)
        if (launch->kernel == costliest)
            return true;
    return false;
}

/* Warm-up and autotuning spend their time in the steady state's own kernels, and perhaps in one
 * that empties the caches, which is always launched alike. Other work is the program's own. */
static bool follows_other_work(const LaunchList *list, Span process, Span steady) {
    typedef struct {
        const TimedLaunch *first;
        double ns;
        bool varies, is_steady;
    } Use;
    Use *uses = allocate(list->kernel_count, sizeof *uses);
    for (const TimedLaunch *launch = process.first; launch < steady.first + steady.count;
         launch++) {
        Use *use = &uses[launch->kernel];
        use->first = use->first ? use->first : launch;
        use->ns += launch->ns;
        use->varies = use->varies || !launches_are_alike(use->first, launch);
        use->is_steady = launch >= steady.first;
    }
    double own_ns = 0, other_ns = 0, flush_ns = 0;
    for (const Use *use = uses; use < uses + list->kernel_count; use++) {
        *(use->is_steady ? &own_ns : &other_ns) += use->ns;
        if (!use->is_steady && !use->varies)
            flush_ns = fmax(flush_ns, use->ns);
    }
    free(uses);
    return other_ns - flush_ns > own_ns;
}

/* Tries longer and longer epilogues, while they are cheap, and keeps the repetition with the most
 * launches. So a few like launches at the very end do not pass for the steady state. Returns the
 * whole process if it has no warm-up to leave out. */
static Span steady_state_of(const LaunchList *list, Span process) {
    Span best = {process.first, 0};
    for (size_t epilogue = 0; epilogue <= process.count / 2; epilogue = 2 * epilogue + 1) {
        Span before = {process.first, process.count - epilogue};
        Span found = repeating_end(before), after = {process.first + before.count, epilogue};
        if (found.count < FEWEST_STEADY_LAUNCHES ||
            time_of_span(after) > MOST_EPILOGUE * time_of_span(found))
            continue;
        /* An earlier repetition that is separate from the best may be an autotuner's trials. */
        bool is_separate = best.count && found.first + found.count <= best.first;
        if (is_separate && costliest_kernel(list, found) == costliest_kernel(list, best))
            break;
        if (found.count > best.count)
            best = found;
    }
    bool has_warm_up =
        best.count && is_rehearsed(list, process, best) && !follows_other_work(list, process, best);
    return has_warm_up ? best : process;
}

static Span process_from(const LaunchList *list, size_t first) {
    Span span = {&list->launches[first], 1};
    while (first + span.count < list->launch_count &&
           span.first[span.count].process == span.first->process)
        span.count++;
    return span;
}

static size_t count_steady_states(LaunchList *list) {
    size_t counted = 0;
    for (size_t first = 0; first < list->launch_count;) {
        Span process = process_from(list, first), steady = steady_state_of(list, process);
        for (size_t i = 0; i < steady.count; i++)
            steady.first[i].is_counted = true;
        counted += steady.count;
        first += process.count;
    }
    return counted;
}

static size_t count_chosen(LaunchList *list, bool only_in_range, size_t skip) {
    size_t seen = 0, counted = 0;
    for (size_t i = 0; i < list->launch_count; i++) {
        TimedLaunch *launch = &list->launches[i];
        launch->is_counted = (!only_in_range || launch->is_in_range) && seen++ >= skip;
        counted += launch->is_counted;
    }
    return counted;
}

size_t choose_launches(LaunchList *list, LaunchChoice choice, Text *note) {
    size_t all = list->launch_count;
    if (choice.range || choice.has_skip)
        return count_chosen(list, choice.range != NULL, choice.skip);
    size_t counted = count_chosen(list, true, 0);
    const char *which = "between cudaProfilerStart and cudaProfilerStop";
    if (!counted) {
        counted = count_steady_states(list);
        which = "of its steady state, without warm-up and autotuning";
    }
    if (counted < all)
        text_join(note, "\n",
                  "Of the program's %zu launches, the profile covers the %zu %s. --skip 0 covers "
                  "them all.",
                  all, counted, which);
    return counted;
}

static int by_start(const void *left, const void *right) {
    const TimedLaunch *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* `longest` has the longest gaps so far, in descending order. */
static void note_gap(double longest[RARE_GAPS + 1], double gap_ns) {
    for (size_t i = 0; i <= RARE_GAPS; i++) {
        double shorter = fmin(longest[i], gap_ns);
        longest[i] = fmax(longest[i], gap_ns);
        gap_ns = shorter;
    }
}

/* A gap counts only between launches with no uncounted one between them, so the time between two
 * uses of a range is not idle time. The few longest, in which a program may load or compile
 * something, count only as much as the next. */
double idle_pct(const LaunchList *list) {
    double busy_ns = 0, idle_ns = 0, longest[RARE_GAPS + 1] = {0};
    size_t counted = 0;
    for (size_t first = 0; first < list->launch_count && !isnan(list->launches->start_ns);) {
        Span process = process_from(list, first);
        TimedLaunch *sorted = allocate(process.count, sizeof *sorted);
        for (size_t i = 0; i < process.count; i++)
            sorted[i] = process.first[i];
        qsort(sorted, process.count, sizeof *sorted, by_start);
        double until = -HUGE_VAL;
        for (size_t i = 0; i < process.count; i++) {
            if (!sorted[i].is_counted)
                continue;
            double start = sorted[i].start_ns, end = start + sorted[i].ns;
            if (i && sorted[i - 1].is_counted && start > until) {
                idle_ns += start - until;
                note_gap(longest, start - until);
            }
            busy_ns += fmax(0, end - fmax(start, until));
            until = fmax(until, end);
            counted++;
        }
        free(sorted);
        first += process.count;
    }
    for (size_t i = 0; i < RARE_GAPS; i++)
        idle_ns -= longest[i] - longest[RARE_GAPS];
    return counted >= FEWEST_FOR_IDLE ? 100 * idle_ns / (idle_ns + busy_ns) : (double)NAN;
}
