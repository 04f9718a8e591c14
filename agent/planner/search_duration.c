/* A small launch, the pilot, gives a first rate. The real launches then get the size that lasts
 * "launch_ms" at that rate, from "least_bytes" up to the probe's default. If they turn out far
 * slower than the pilot, their size is halved until they are not. */
#include "agent/planner/search_duration.h"

#include <math.h>

#include "agent/analysis/check_run.h"
#include "agent/catalogue/render.h"

enum { PILOT_REPEATS = 2 };
/* The host's memory is so slow that a percent of a buffer in it costs more than this. The margin
 * allows for a pilot that L2 has helped. */
static const double SPILLED_RATE = 0.86;

static double highest_rate(const Observation *observation) {
    double highest = NAN;
    for (size_t i = 0; i < observation->point_count; i++) {
        const Point *point = &observation->points[i];
        for (size_t run = 0; point_is_sound(point) && run < point->result.run_count; run++)
            highest = fmax(highest, sample_reading(observation->action.probe, point, run));
    }
    return highest;
}

static const Observation *find_pilot(const SearchState *search) {
    for (size_t i = 0; i < search->history.count; i++)
        if (search->history.items[i]->action.is_pilot && highest_rate(search->history.items[i]) > 0)
            return search->history.items[i];
    return NULL;
}

static double size_of(const SearchState *search, const Observation *observation) {
    return point_fact(&observation->points[0], search->probe->size_parameter->name);
}

static double largest_size(const SearchState *search) {
    return search_bound(search, search->probe->size_parameter->fallback, INFINITY);
}

static void set_size(SearchState *search, double wanted) {
    const Parameter *size = search->probe->size_parameter;
    double rounded = parameter_round(size, fmin(wanted, largest_size(search)));
    values_set(&search->action->parameters, size->name,
               fmax(rounded, search_bound(search, size->min, 1)));
}

/* A size that the method, a model or a person has chosen is kept. */
static bool is_sized_by_time(const SearchState *search) {
    const Probe *probe = search->probe;
    const Parameter *size = probe->size_parameter;
    return search->quantity->launch_ms > 0 && size && size == probe->work_parameter &&
           !probe->by_model && !member(search->method->parameters, size->name) &&
           !member(search->method->sweep, size->name) && !member(search->method->tune, size->name);
}

static bool has_only_pilots(const SearchState *search) {
    for (size_t i = 0; i < search->history.count; i++)
        if (!search->history.items[i]->action.is_pilot)
            return false;
    return true;
}

bool duration_plan_pilot(SearchState *search) {
    if (!is_sized_by_time(search) || !has_only_pilots(search) || find_pilot(search))
        return false;
    double bytes = search_bound(search, search->quantity->pilot_bytes, NAN);
    bool has_failed_check = search->estimate.state == ESTIMATE_REFUSED;
    if (isnan(bytes) || has_failed_check)
        return false;
    if (!search->history.count)
        set_size(search, bytes / search_bytes_per_size(search));
    search->action->is_pilot = true;
    search->action->repeats = PILOT_REPEATS;
    search_explain(search, "A small launch first shows how large the buffers must be.");
    return true;
}

bool duration_was_spilled(const SearchState *search, const Observation *observation) {
    const Observation *pilot = find_pilot(search);
    return pilot && observation->point_count && !observation_is_disturbed(observation) &&
           size_of(search, observation) >= 2 * size_of(search, pilot) &&
           highest_rate(observation) < SPILLED_RATE * highest_rate(pilot);
}

void duration_choose_size(SearchState *search) {
    const Observation *pilot = find_pilot(search);
    if (!pilot)
        return;
    const Observation *last = search->history.items[search->history.count - 1];
    if (last == pilot) {
        double pilot_ms = point_fact(&pilot->points[0], "operations") / highest_rate(pilot) / 1e6;
        double wanted = size_of(search, pilot) * search->quantity->launch_ms / pilot_ms;
        double least =
            search_bound(search, search->quantity->least_bytes, 0) / search_bytes_per_size(search);
        set_size(search, fmax(fmax(wanted, least), size_of(search, pilot)));
    } else if (duration_was_spilled(search, last)) {
        set_size(search, size_of(search, last) / 2);
        search_explain(search,
                       "The last buffers were far slower than smaller ones, as they are when "
                       "part of them lies in the host's memory, so they are halved.");
    }
}
