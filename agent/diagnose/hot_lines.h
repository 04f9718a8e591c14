/* Ranks a launch's source lines: by where its warps stall, and by their part in one finding. Both
 * rankings are empty if the report has no source page. */
#ifndef SONDE_HOT_LINES_H
#define SONDE_HOT_LINES_H

#include "agent/diagnose/facts.h"

/* A line that a finding is about. */
typedef struct {
    const SourceLine *source;
    double share_pct; /* its part of whatever the rule blames, such as the excess sectors */
} BlamedLine;

typedef struct {
    BlamedLine *items; /* the largest share first; the owner of the list frees this */
    size_t count;
} BlamedLines;

typedef struct {
    const SourceLine *source;
    double sampled_pct; /* of the launch's stall samples, those that ncu took on this line */
    double caused_pct;  /* the same, after waits in a queue are moved to the lines that fill it */
    StringList finding_ids; /* the findings that blame this line */
} HotLine;

typedef struct {
    HotLine *items; /* the highest `caused_pct` first */
    size_t count;
} HotLines;

BlamedLines blamed_lines_of(const Facts *facts, const RuleCase *rule_case);
/* `leading` is the case of the launch's first finding, or NULL if it has none. */
HotLines hot_lines_of(const Facts *facts, const RuleCase *leading);
/* Adds the id to each hot line that is among the blamed ones. */
void hot_lines_mark(HotLines *hot, BlamedLines blamed, const char *finding_id);
void hot_lines_free(HotLines *hot);

json_t *blamed_lines_to_json(BlamedLines lines);
json_t *hot_lines_to_json(HotLines lines);

#endif
