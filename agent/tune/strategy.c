/* The first configurations are spread over the space. After them a Gaussian process models the
 * logarithm of each score's rank, with failures last. The next try is the candidate with the lowest
 * prediction less some deviations. The candidates are random draws, and neighbours of the best
 * tries and of the best candidate, so that the space is never listed for this. */
#include "agent/tune/strategy.h"

#include <math.h>
#include <string.h>

#include "agent/tune/surrogate.h"
#include "runtime/base/memory.h"

/* The model is used once this many scores are known. */
enum { FIRST_SCORES = 10 };
/* Each of the first configurations is the one of this many draws that is farthest from the others.
 */
enum { SPREADING_DRAWS = 16 };
enum { RANDOM_CANDIDATES = 100, LEADERS = 3, DOUBLE_CHANGES = 30, CLIMBS = 2 };
/* The tries take turns to explore, and to stay near what is known to be good. */
static const double DEVIATIONS[] = {2, 6};
/* A parameter with more values than this gets only its two adjacent ones, and some at random. */
enum { MOST_NEIGHBOURS = 32 };
/* When the whole space is tried, the model only finds an early leader for the others to lose to. */
enum { MOST_MODELLED_OF_ALL = 40 };
/* The model sees the best tries, an even choice of the others, and the newest pending ones. */
enum { MOST_PENDING_SAMPLES = 48, MOST_SCORED_SAMPLES = MAX_SAMPLES - MOST_PENDING_SAMPLES };
enum { BEST_SAMPLES = MOST_SCORED_SAMPLES / 2 };
enum { MOST_REPEATED_DRAWS = 2000 };
/* Beyond this many scores, each new one replaces one that is not among the best. */
enum { MOST_KEPT_SCORES = 2048 };

struct Strategy {
    Space *space;
    Surrogate *surrogate;
    Random random;
    bool tries_all;
    NameIndex taken;
    Sample *scored; /* best first */
    Configuration *pending;
    size_t scored_count, pending_count, told_count;
    size_t learned_count; /* the scores that were known when the model last learned */
    size_t listed_taken;  /* the space's list has nothing free before this position */
};

typedef struct {
    Strategy *strategy;
    Configuration best;
    double bound; /* of the best candidate; INFINITY while there is none */
} Choice;

Strategy *strategy_create(Space *space, uint64_t seed, bool tries_all) {
    Strategy *strategy = NEW(Strategy);
    *strategy = (Strategy){.space = space,
                           .surrogate = surrogate_create(space->parameters),
                           .random = {seed, 0},
                           .tries_all = tries_all};
    return strategy;
}

static ConfigurationKey key_of(const Strategy *strategy, const Configuration *configuration) {
    return configuration_key(strategy->space->parameters, configuration);
}

static bool is_taken(const Strategy *strategy, const Configuration *configuration) {
    return name_index_find(&strategy->taken, key_of(strategy, configuration).text, &(size_t){0});
}

void strategy_reserve(Strategy *strategy, const Configuration *configuration) {
    name_index_set(&strategy->taken, key_of(strategy, configuration).text, 0);
    *PUSH(strategy->pending, strategy->pending_count) = *configuration;
}

void strategy_tell(Strategy *strategy, const Configuration *configuration, double score) {
    ConfigurationKey key = key_of(strategy, configuration);
    name_index_set(&strategy->taken, key.text, 0);
    size_t kept = 0;
    for (size_t i = 0; i < strategy->pending_count; i++)
        if (!strings_equal(key_of(strategy, &strategy->pending[i]).text, key.text))
            strategy->pending[kept++] = strategy->pending[i];
    strategy->pending_count = kept;
    strategy->told_count++;
    if (strategy->scored_count == MOST_KEPT_SCORES) {
        size_t dropped =
            BEST_SAMPLES + random_below(&strategy->random, MOST_KEPT_SCORES - BEST_SAMPLES);
        memmove(&strategy->scored[dropped], &strategy->scored[dropped + 1],
                (--strategy->scored_count - dropped) * sizeof *strategy->scored);
    }
    Sample *place = PUSH(strategy->scored, strategy->scored_count);
    for (; place > strategy->scored && place[-1].value > score; place--)
        *place = place[-1];
    *place = (Sample){*configuration, score};
}

/* Equal scores, such as those of failures, share the middle of their ranks. */
static double rank_of(const Strategy *strategy, size_t position) {
    const Sample *scored = strategy->scored;
    size_t first = position, last = position;
    while (first > 0 && scored[first - 1].value == scored[position].value)
        first--;
    while (last + 1 < strategy->scored_count && scored[last + 1].value == scored[position].value)
        last++;
    return 1 + (double)(first + last) / 2;
}

static void fit_model(Strategy *strategy) {
    Sample *samples = allocate(MAX_SAMPLES, sizeof *samples);
    size_t all = strategy->scored_count, count = 0, pending = 0;
    for (; count < all && count < MOST_SCORED_SAMPLES; count++) {
        size_t position = count;
        if (all > MOST_SCORED_SAMPLES && count > BEST_SAMPLES)
            position = BEST_SAMPLES + (count - BEST_SAMPLES) * (all - BEST_SAMPLES) /
                                          (MOST_SCORED_SAMPLES - BEST_SAMPLES);
        samples[count] =
            (Sample){strategy->scored[position].configuration, log(rank_of(strategy, position))};
    }
    for (; pending < strategy->pending_count && pending < MOST_PENDING_SAMPLES; pending++)
        samples[count++].configuration = strategy->pending[strategy->pending_count - 1 - pending];
    /* Each further score says less, so the model learns more rarely. */
    bool learns = strategy->told_count > strategy->learned_count + strategy->told_count / 32;
    if (learns)
        strategy->learned_count = strategy->told_count;
    surrogate_fit(strategy->surrogate, samples, count, pending, learns);
    free(samples);
}

static void consider(Choice *choice, const Configuration *candidate) {
    Strategy *strategy = choice->strategy;
    if (is_taken(strategy, candidate) || !space_holds(strategy->space, candidate))
        return;
    size_t turn = (strategy->told_count + strategy->pending_count) % COUNT_OF(DEVIATIONS);
    double bound = surrogate_bound(strategy->surrogate, candidate, DEVIATIONS[turn], choice->bound);
    if (bound < choice->bound) {
        choice->best = *candidate;
        choice->bound = bound;
    }
}

static void change_at_random(Strategy *strategy, size_t parameter, Configuration *configuration) {
    size_t count = strategy->space->parameters->items[parameter].searched_count;
    configuration->choices[parameter] = (uint16_t)random_below(&strategy->random, count);
}

/* Conditions often tie two parameters together, so some neighbours differ in two. */
static void consider_neighbours(Choice *choice, Configuration centre) {
    Strategy *strategy = choice->strategy;
    const TunedParameters *parameters = strategy->space->parameters;
    size_t varied[MAX_TUNED_PARAMETERS], varied_count = 0;
    for (size_t parameter = 0; parameter < parameters->count; parameter++) {
        size_t count = parameters->items[parameter].searched_count;
        if (count > 1)
            varied[varied_count++] = parameter;
        for (size_t i = 1; i < count && i <= MOST_NEIGHBOURS; i++) {
            Configuration neighbour = centre;
            size_t step = i == MOST_NEIGHBOURS ? count - 1 : i;
            neighbour.choices[parameter] = (uint16_t)((centre.choices[parameter] + step) % count);
            if (count > MOST_NEIGHBOURS + 1 && i > 1 && i < MOST_NEIGHBOURS)
                change_at_random(strategy, parameter, &neighbour);
            consider(choice, &neighbour);
        }
    }
    for (size_t i = 0; varied_count > 1 && i < DOUBLE_CHANGES; i++) {
        Configuration neighbour = centre;
        for (int change = 0; change < 2; change++)
            change_at_random(strategy, varied[random_below(&strategy->random, varied_count)],
                             &neighbour);
        consider(choice, &neighbour);
    }
}

static void choose_by_model(Choice *choice) {
    Strategy *strategy = choice->strategy;
    fit_model(strategy);
    for (size_t i = 0; i < LEADERS && i < strategy->scored_count; i++)
        consider_neighbours(choice, strategy->scored[i].configuration);
    for (size_t i = 0; i < RANDOM_CANDIDATES; i++) {
        Configuration drawn = space_draw(strategy->space, &strategy->random);
        consider(choice, &drawn);
    }
    double before = INFINITY;
    for (size_t i = 0; i < CLIMBS && choice->bound < before; i++) {
        before = choice->bound;
        consider_neighbours(choice, choice->best);
    }
}

static double distance_to_taken(const Strategy *strategy, const Configuration *configuration) {
    double nearest = MAX_EXACT_INTEGER;
    for (size_t i = 0; i < strategy->scored_count + strategy->pending_count; i++) {
        const Configuration *other = i < strategy->scored_count
                                         ? &strategy->scored[i].configuration
                                         : &strategy->pending[i - strategy->scored_count];
        nearest = fmin(nearest, surrogate_distance(strategy->surrogate, configuration, other));
    }
    return nearest;
}

static void choose_far_from_taken(Choice *choice) {
    Strategy *strategy = choice->strategy;
    for (size_t i = 0; i < SPREADING_DRAWS; i++) {
        Configuration drawn = space_draw(strategy->space, &strategy->random);
        double bound = -distance_to_taken(strategy, &drawn);
        if (bound < choice->bound && !is_taken(strategy, &drawn))
            *choice = (Choice){strategy, drawn, bound};
    }
}

static bool choose_any(Strategy *strategy, Configuration *next) {
    Space *space = strategy->space;
    for (; strategy->listed_taken < space->listed_count; strategy->listed_taken++) {
        *next = space->listed[strategy->listed_taken];
        if (!is_taken(strategy, next))
            return true;
    }
    for (size_t i = 0; !space->is_complete && i < MOST_REPEATED_DRAWS; i++) {
        *next = space_draw(space, &strategy->random);
        if (!is_taken(strategy, next))
            return true;
    }
    return false;
}

bool strategy_next(Strategy *strategy, Configuration *next) {
    Choice choice = {.strategy = strategy, .bound = INFINITY};
    if (strategy->scored_count < FIRST_SCORES)
        choose_far_from_taken(&choice);
    else if (!strategy->tries_all || strategy->scored_count < MOST_MODELLED_OF_ALL)
        choose_by_model(&choice);
    *next = choice.best;
    if (isinf(choice.bound) && !choose_any(strategy, next))
        return false;
    strategy_reserve(strategy, next);
    return true;
}

void strategy_free(Strategy *strategy) {
    if (!strategy)
        return;
    surrogate_free(strategy->surrogate);
    name_index_free(&strategy->taken);
    free(strategy->scored);
    free(strategy->pending);
    free(strategy);
}
