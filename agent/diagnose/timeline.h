/* Shows how busy the GPU is from the start of a launch to its end, from ncu's PM sampling. It also
 * finds a tail: a last stretch of the launch in which most SMs have run out of work. */
#ifndef SONDE_TIMELINE_H
#define SONDE_TIMELINE_H

#include "agent/diagnose/facts.h"

enum { TIMELINE_COLUMNS = 60 };

typedef struct {
    const Track *track;
    const char *metric;
    double pct[TIMELINE_COLUMNS]; /* the mean utilisation in each equal part of the launch */
} TimelineRow;

typedef struct {
    double share_pct;          /* of the launch's duration */
    double active_pct;         /* the mean activity during the tail */
    const DiagnosisRule *rule; /* the finding that explains the tail, or NULL */
} Tail;

/* It has no rows if the report lacks enough samples of the SMs' activity. */
typedef struct {
    TimelineRow *rows;
    size_t row_count;
    bool has_tail;
    Tail tail;
    char *summary;
} Timeline;

/* `tail_rule` is the launch's first finding that can cause a tail, or NULL. */
Timeline timeline_of(const Facts *facts, const DiagnosisRule *tail_rule);
/* Returns JSON's null for a timeline with no rows. */
json_t *timeline_to_json(const Timeline *timeline);
void timeline_free(Timeline *timeline);

#endif
