/* Recognises the names of Nsight Compute's metrics, by the rules in templates/names/metrics.json.
 * The rules know how users misspell a metric, what other architectures call it, and which workload
 * it is read on. */
#ifndef SONDE_METRICS_H
#define SONDE_METRICS_H

#include "runtime/base/json.h"

typedef struct MetricRules MetricRules;

MetricRules *metric_rules_load(Error *error);
void metric_rules_free(MetricRules *rules);
/* The proper name of the metric that `name` means, or NULL; the caller frees it. `is_sure` is set
 * to false if the name only looks like a metric, so that other readings of it should be tried
 * first. */
char *metric_named(const MetricRules *rules, const char *name, bool *is_sure);
/* A new object that says how to answer the metric, in the form that counter_read takes. Its keys
 * "same_as" and "unit" may name a quantity that the metric equals. */
json_t *metric_plan(const MetricRules *rules, const char *metric);
/* A new object in that form for a question about a whole program, such as "bottleneck_diagnosis".
 * NULL if the name is no such question. */
json_t *topic_named(const MetricRules *rules, const char *name);

#endif
