/* Simulates another process that takes time slices on the GPU. As on an H100, work that starts on
 * an idle queue gets a whole slice, and each switch between processes empties the caches. With the
 * probability `slip`, work starts in the middle of a slice instead. */
#include <math.h>

#include "test/sim/sim.h"

static double used_ns; /* of sonde's current slice */
static bool emptied;

static bool other_process_runs(double now_ns) {
    return now_ns >= 1e9 * profile()->shared_after_s && now_ns < 1e9 * profile()->shared_until_s;
}

double mps_slowdown_at(double now_ns) {
    return other_process_runs(now_ns) ? profile()->crowding : 1;
}

double slices_gap_ns(double now_ns) {
    if (!other_process_runs(now_ns))
        return 0;
    return 1e3 * profile()->slice_us * (1 / profile()->time_share - 1);
}

double slices_left_ns(void) { return 1e3 * profile()->slice_us - used_ns; }

void slices_yield(double now_ns) {
    bool shared = slices_gap_ns(now_ns) > 0;
    emptied = shared; /* once the other process has left, the caches fill again */
    bool slips = shared && uniform() < profile()->slip;
    used_ns = slips ? uniform() * 1e3 * profile()->slice_us : 0;
}

double slices_stretch(double now_ns, double work_ns) {
    double slice_ns = 1e3 * profile()->slice_us, gaps = floor((used_ns + work_ns) / slice_ns);
    used_ns = fmod(used_ns + work_ns, slice_ns);
    emptied = emptied || gaps * slices_gap_ns(now_ns) > 0;
    return work_ns + gaps * slices_gap_ns(now_ns);
}

bool slices_emptied_caches(void) { return emptied; }

void slices_note_warming(void) { emptied = false; }
