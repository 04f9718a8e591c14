/* Two values of a parameter can differ in three ways: in size, in whether each is a power of two,
 * and in simply not being the same. The squared distance between two configurations is a weighted
 * sum of those differences, and their covariance is a Matern 3/2 function of it. The weights start
 * at a prior, and follow the gradient of the samples' likelihood from there. */
#include "agent/tune/surrogate.h"

#include <math.h>

#include "runtime/base/memory.h"

typedef enum { BY_SIZE, BY_POWER_OF_TWO, BY_IDENTITY, DIFFERENCE_COUNT } Difference;

/* The prior weight of each kind of difference, which the parameters share among them. */
static const double PRIOR_WEIGHTS[DIFFERENCE_COUNT] = {2, 0.3, 0.2};
/* These two are in the logarithm of a weight. */
static const double PRIOR_DEVIATION = 0.8, LEARNING_STEP = 0.2;
static const double NOISE_VARIANCE = 0.05;

typedef struct {
    double size; /* from 0 to 1; the same for all values unless they are all numbers */
    bool is_power_of_two;
} ValueFeatures;

/* A parameter that has more than one value. */
typedef struct {
    size_t parameter;
    ValueFeatures *values;
    double weights[DIFFERENCE_COUNT];
} Dimension;

struct Surrogate {
    Dimension dimensions[MAX_TUNED_PARAMETERS];
    size_t dimension_count;
    double priors[DIFFERENCE_COUNT];
    Configuration points[MAX_SAMPLES];
    size_t count, known;                     /* the points, and those of them that have values */
    double factor[MAX_SAMPLES][MAX_SAMPLES]; /* the Cholesky factor of their covariances */
    double coefficients[MAX_SAMPLES]; /* the inverse of those, times the standardised values */
};

static bool is_power_of_two(double number) {
    int exponent;
    return number == 0 || frexp(number, &exponent) == 0.5;
}

/* Sizes are spaced by rank, which suits both a list that doubles and one that counts. */
static ValueFeatures *features_of(const TunedParameter *parameter) {
    ValueFeatures *features = allocate(parameter->value_count, sizeof *features);
    for (size_t i = 0; i < parameter->value_count; i++)
        if (isnan(parameter->values[i].number))
            return features;
    for (size_t i = 0; i < parameter->value_count; i++) {
        double number = parameter->values[i].number, smaller = 0;
        for (size_t other = 0; other < parameter->value_count; other++)
            smaller += parameter->values[other].number < number;
        double rank = smaller / (double)(parameter->value_count - 1);
        features[i] = (ValueFeatures){rank, is_power_of_two(number)};
    }
    return features;
}

Surrogate *surrogate_create(const TunedParameters *parameters) {
    Surrogate *surrogate = NEW(Surrogate);
    for (size_t i = 0; i < parameters->count; i++)
        if (parameters->items[i].searched_count > 1)
            surrogate->dimensions[surrogate->dimension_count++] =
                (Dimension){.parameter = i, .values = features_of(&parameters->items[i])};
    for (Difference kind = 0; kind < DIFFERENCE_COUNT; kind++) {
        surrogate->priors[kind] = PRIOR_WEIGHTS[kind] / fmax(1, (double)surrogate->dimension_count);
        for (size_t i = 0; i < surrogate->dimension_count; i++)
            surrogate->dimensions[i].weights[kind] = surrogate->priors[kind];
    }
    return surrogate;
}

static void differences_in(const Dimension *dimension, const Configuration *a,
                           const Configuration *b, double differences[DIFFERENCE_COUNT]) {
    const ValueFeatures *first = &dimension->values[a->choices[dimension->parameter]];
    const ValueFeatures *second = &dimension->values[b->choices[dimension->parameter]];
    differences[BY_SIZE] = (first->size - second->size) * (first->size - second->size);
    differences[BY_POWER_OF_TWO] = first->is_power_of_two != second->is_power_of_two;
    differences[BY_IDENTITY] = first != second;
}

double surrogate_distance(const Surrogate *surrogate, const Configuration *a,
                          const Configuration *b) {
    double sum = 0, differences[DIFFERENCE_COUNT];
    for (size_t i = 0; i < surrogate->dimension_count; i++) {
        const Dimension *dimension = &surrogate->dimensions[i];
        differences_in(dimension, a, b, differences);
        sum += dimension->weights[BY_SIZE] * differences[BY_SIZE] +
               dimension->weights[BY_POWER_OF_TWO] * differences[BY_POWER_OF_TWO] +
               dimension->weights[BY_IDENTITY] * differences[BY_IDENTITY];
    }
    return sqrt(3 * sum);
}

static double covariance_at(double distance) { return (1 + distance) * exp(-distance); }

static double dot(const double a[], const double b[], size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Replaces the first `count` entries of the vector with the factor's inverse times them. */
static void solve_lower(const Surrogate *surrogate, double vector[], size_t count) {
    for (size_t i = 0; i < count; i++)
        vector[i] = (vector[i] - dot(surrogate->factor[i], vector, i)) / surrogate->factor[i][i];
}

/* Does the same with the inverse of the known points' covariances. */
static void solve(const Surrogate *surrogate, double vector[]) {
    solve_lower(surrogate, vector, surrogate->known);
    for (size_t i = surrogate->known; i-- > 0;) {
        vector[i] /= surrogate->factor[i][i];
        for (size_t j = 0; j < i; j++)
            vector[j] -= surrogate->factor[i][j] * vector[i];
    }
}

static void covariances_with(const Surrogate *surrogate, const Configuration *configuration,
                             size_t count, double covariances[]) {
    for (size_t i = 0; i < count; i++)
        covariances[i] =
            covariance_at(surrogate_distance(surrogate, configuration, &surrogate->points[i]));
}

static void factorise(Surrogate *surrogate, const double values[]) {
    for (size_t i = 0; i < surrogate->count; i++) {
        double *row = surrogate->factor[i];
        covariances_with(surrogate, &surrogate->points[i], i, row);
        solve_lower(surrogate, row, i);
        row[i] = sqrt(fmax(NOISE_VARIANCE, 1 + NOISE_VARIANCE - dot(row, row, i)));
    }
    for (size_t i = 0; i < surrogate->known; i++)
        surrogate->coefficients[i] = values[i];
    solve(surrogate, surrogate->coefficients);
}

/* Adds the pairs of point `index` to the likelihood's gradient in each weight. `variance` is the
 * likeliest scale of the covariances. */
static void add_gradient(const Surrogate *surrogate, size_t index, double variance,
                         double gradient[][DIFFERENCE_COUNT]) {
    double inverse[MAX_SAMPLES] = {0}, differences[DIFFERENCE_COUNT];
    inverse[index] = 1;
    solve(surrogate, inverse);
    const Configuration *point = &surrogate->points[index];
    for (size_t other = 0; other < index; other++) {
        double product = surrogate->coefficients[index] * surrogate->coefficients[other] / variance;
        double slope = -1.5 * exp(-surrogate_distance(surrogate, point, &surrogate->points[other]));
        for (size_t i = 0; i < surrogate->dimension_count; i++) {
            differences_in(&surrogate->dimensions[i], point, &surrogate->points[other],
                           differences);
            for (Difference kind = 0; kind < DIFFERENCE_COUNT; kind++)
                gradient[i][kind] += (product - inverse[other]) * slope * differences[kind];
        }
    }
}

/* Takes one step of limited length in the logarithm of each weight. */
static void learn_weights(Surrogate *surrogate, const double values[]) {
    double gradient[MAX_TUNED_PARAMETERS][DIFFERENCE_COUNT] = {{0}};
    double variance =
        dot(values, surrogate->coefficients, surrogate->known) / (double)surrogate->known;
    for (size_t i = 0; variance > 0 && i < surrogate->known; i++)
        add_gradient(surrogate, i, variance, gradient);
    for (size_t i = 0; i < surrogate->dimension_count; i++) {
        for (Difference kind = 0; kind < DIFFERENCE_COUNT; kind++) {
            double *weight = &surrogate->dimensions[i].weights[kind];
            double pull =
                log(*weight / surrogate->priors[kind]) / (PRIOR_DEVIATION * PRIOR_DEVIATION);
            *weight *= exp(LEARNING_STEP * tanh(*weight * gradient[i][kind] - pull));
        }
    }
}

static void standardise(const Sample samples[], size_t count, double values[]) {
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += samples[i].value / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] = samples[i].value - mean;
    double deviation = sqrt(dot(values, values, count) / (double)count);
    for (size_t i = 0; deviation > 0 && i < count; i++)
        values[i] /= deviation;
}

void surrogate_fit(Surrogate *surrogate, const Sample samples[], size_t count, size_t pending,
                   bool learns) {
    double values[MAX_SAMPLES] = {0};
    surrogate->count = count;
    surrogate->known = count - pending;
    for (size_t i = 0; i < count; i++)
        surrogate->points[i] = samples[i].configuration;
    standardise(samples, surrogate->known, values);
    factorise(surrogate, values);
    if (learns) {
        learn_weights(surrogate, values);
        factorise(surrogate, values);
    }
}

double surrogate_bound(const Surrogate *surrogate, const Configuration *configuration,
                       double deviations, double cutoff) {
    double covariances[MAX_SAMPLES] = {0}, nearest = 0;
    covariances_with(surrogate, configuration, surrogate->count, covariances);
    double mean = dot(covariances, surrogate->coefficients, surrogate->known);
    /* The nearest point alone limits the variance, and the others can only lower it. */
    for (size_t i = 0; i < surrogate->count; i++)
        nearest = covariances[i] > nearest ? covariances[i] : nearest;
    double lowest = mean - deviations * sqrt(1 - nearest * nearest / (1 + NOISE_VARIANCE));
    if (lowest >= cutoff)
        return lowest;
    solve_lower(surrogate, covariances, surrogate->count);
    return mean - deviations * sqrt(fmax(0, 1 - dot(covariances, covariances, surrogate->count)));
}

void surrogate_free(Surrogate *surrogate) {
    for (size_t i = 0; surrogate && i < surrogate->dimension_count; i++)
        free(surrogate->dimensions[i].values);
    free(surrogate);
}
