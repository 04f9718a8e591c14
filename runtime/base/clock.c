/* Reads CLOCK_MONOTONIC. A sleep is split into short pauses, so that an interrupt is noticed soon
 * even when its signal is delivered to another thread. */
#include "runtime/base/clock.h"

#include <math.h>
#include <time.h>

#include "runtime/base/interrupt.h"

static const double LONGEST_PAUSE_S = 0.1;

double now_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void sleep_until(double deadline) {
    double left = deadline - now_seconds();
    while (left > 0 && !interrupted()) {
        struct timespec pause = {.tv_nsec = (long)(fmin(left, LONGEST_PAUSE_S) * 1e9)};
        nanosleep(&pause, NULL);
        left = deadline - now_seconds();
    }
}
