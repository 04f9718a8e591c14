/* A Gaussian process that predicts how well a configuration will rank, from those that were tried.
 */
#ifndef SONDE_SURROGATE_H
#define SONDE_SURROGATE_H

#include "agent/tune/parameter.h"

/* Fitting takes time with the cube of the number of samples, so a caller picks at most these. */
enum { MAX_SAMPLES = 192 };

typedef struct Surrogate Surrogate;

typedef struct {
    Configuration configuration;
    double value; /* lower is better */
} Sample;

Surrogate *surrogate_create(const TunedParameters *parameters);
/* The last `pending` samples have no value yet. They are taken to turn out as predicted, so that
 * they lower the deviation near them and nothing else. With `learns`, the model also adjusts how
 * much each parameter matters. */
void surrogate_fit(Surrogate *surrogate, const Sample samples[], size_t count, size_t pending,
                   bool learns);
/* Returns the predicted value less `deviations` times its deviation. If that cannot be below
 * `cutoff`, it returns a number that is not below it either, in less time. */
double surrogate_bound(const Surrogate *surrogate, const Configuration *configuration,
                       double deviations, double cutoff);
/* Returns how unlike two configurations are. */
double surrogate_distance(const Surrogate *surrogate, const Configuration *a,
                          const Configuration *b);
void surrogate_free(Surrogate *surrogate);

#endif
