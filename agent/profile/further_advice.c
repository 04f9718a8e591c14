/* Adds up, for each piece of advice, the time of the unprofiled kernels whose names call for it. So
 * many small kernels with one cause, such as those of an optimizer's step, count together. */
#include "agent/profile/further_advice.h"

#include "agent/common/stats.h"
#include "runtime/base/memory.h"

static const double LEAST_SHARE_PCT = 5;

static void add_share(FurtherAdvice *all, GroupAdvice more) {
    for (size_t i = 0; i < all->count; i++) {
        if (strings_equal(all->items[i].advice.fix.rationale, more.advice.fix.rationale)) {
            all->items[i].share_pct += more.share_pct;
            return;
        }
    }
    *PUSH(all->items, all->count) = more;
}

static int by_falling_share(const void *first, const void *second) {
    double a = ((const GroupAdvice *)first)->share_pct,
           b = ((const GroupAdvice *)second)->share_pct;
    return (a < b) - (a > b);
}

FurtherAdvice further_advice_of(const Profile *profile) {
    const Capture *capture = &profile->capture;
    FurtherAdvice all = {0};
    double all_ns = profile_total_ns(profile);
    for (size_t i = 0; i < capture->kernel_count && all_ns > 0; i++) {
        const KernelTotal *kernel = &capture->kernels[i];
        if (profile_has_counters_of(profile, kernel->name))
            continue;
        LibraryKernel known = library_kernel_of(kernel->name);
        for (size_t j = 0; j < known.advice_count; j++)
            add_share(&all, (GroupAdvice){known.advice[j], 100 * kernel->total_ns / all_ns,
                                          kernel->name});
        library_kernel_free(&known);
    }
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, by_falling_share);
    while (all.count && all.items[all.count - 1].share_pct < LEAST_SHARE_PCT)
        all.count--;
    return all;
}

json_t *further_advice_to_json(const Profile *profile) {
    FurtherAdvice all = further_advice_of(profile);
    json_t *list = json_array();
    for (size_t i = 0; i < all.count; i++) {
        json_t *json = caller_advice_to_json(&all.items[i].advice);
        put_number(json, "share_pct", round_significant(all.items[i].share_pct, 3));
        put_string(json, "kernel", all.items[i].costliest);
        json_array_append_new(list, json);
    }
    free(all.items);
    return list;
}
