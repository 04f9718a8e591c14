/* facts.json works out the floors of DRAM and of arithmetic, as shares of the launch's time. This
 * picks the higher, and puts it into words. */
#include "agent/diagnose/floor.h"

#include <math.h>

#include "agent/common/stats.h"
#include "agent/common/terminal.h"

static Floor higher_floor(double dram_pct, double arithmetic_pct, double duration_ns) {
    double share_pct = fmax(dram_pct, arithmetic_pct);
    if (at_most_or_unknown(share_pct, 0))
        return (Floor){.ns = NAN, .share_pct = NAN};
    return (Floor){.bound = share_pct == dram_pct ? BOUND_BY_MEMORY : BOUND_BY_COMPUTE,
                   .ns = duration_ns * fmin(share_pct, 100) / 100,
                   .share_pct = fmin(share_pct, 100),
                   .counts_both = !isnan(dram_pct) && !isnan(arithmetic_pct)};
}

Floor floor_of(const Facts *facts) {
    return higher_floor(fact(facts, "dram_floor"), fact(facts, "arithmetic_floor"),
                        fact(facts, "duration"));
}

Floor floor_of_roofline(const Roofline *roofline, double duration_ns) {
    if (!roofline->precision)
        return higher_floor(NAN, NAN, duration_ns);
    return higher_floor(100 * roofline->dram_bytes / roofline->memory.value,
                        100 * roofline->flops / roofline->compute.value, duration_ns);
}

void floor_describe(Floor floor, double duration_ns, Text *text) {
    if (isnan(floor.ns))
        return;
    bool is_dram = floor.bound == BOUND_BY_MEMORY;
    text_join(text, " ", "It takes %s; %s allows %s", time_of(duration_ns).text,
              is_dram ? "DRAM" : "its arithmetic", time_of(round_significant(floor.ns, 3)).text);
    if (!floor.counts_both)
        text_add(text, ", but its %s not counted", is_dram ? "arithmetic is" : "bytes are");
    text_add(text, ".");
}

json_t *floor_to_json(Floor floor) {
    if (floor.bound == BOUND_UNKNOWN)
        return json_null();
    json_t *json = json_object();
    put_number(json, "ns", round(floor.ns));
    put_number(json, "share_pct", round_significant(floor.share_pct, 3));
    put_string(json, "bound", floor.bound == BOUND_BY_MEMORY ? "memory" : "compute");
    json_object_set_new(json, "counts_both", json_boolean(floor.counts_both));
    return json;
}
