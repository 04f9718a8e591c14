/* Listing and drawing are one walk. It takes the parameters in turn, those that conditions name
 * first, and halves the range of each until one value is left. After each halving it tests the
 * conditions on the ranges that remain, and a failed test rules all of those out. A walk has a
 * limit on its work. */
#include "agent/tune/space.h"

#include <math.h>

#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

/* A space with at most this many configurations before restrictions is always listed. */
enum { ALWAYS_LISTED = 30000 };
/* Work is counted in the nodes of the conditions that are tested. Listing may take about two
 * seconds. */
enum { MOST_LISTING_WORK = 300000000, DRAWING_WORK_A_NODE = 256 };
/* A draw that fails this often takes one of the configurations that were found before. */
enum { MOST_FAILED_DRAWS = 4 };

typedef struct {
    Space *space;
    Configuration configuration;
    Interval ranges[MAX_TUNED_PARAMETERS];
    Random *random; /* NULL to take the values in order, and list each configuration */
    double work_left;
    size_t most_listed;
} Walk;

size_t random_below(Random *random, size_t count) {
    return (size_t)(random_bits(random->seed, random->drawn++) % count);
}

double space_product(const TunedParameters *parameters) {
    double product = 1;
    for (size_t i = 0; i < parameters->count; i++)
        product *= (double)parameters->items[i].searched_count;
    return product;
}

size_t space_add(Space *space, const Configuration *configuration) {
    ConfigurationKey key = configuration_key(space->parameters, configuration);
    size_t position;
    if (!name_index_find(&space->positions, key.text, &position)) {
        position = space->listed_count;
        name_index_set(&space->positions, key.text, position);
        *PUSH(space->listed, space->listed_count) = *configuration;
    }
    return position;
}

/* The values from `first` up to, but not including, `end` in a parameter's sorted list. */
typedef struct {
    size_t first, end;
} Span;

static Span whole_span(const Space *space, size_t parameter) {
    return (Span){0, space->parameters->items[parameter].searched_count};
}

static void set_range(Walk *walk, size_t parameter, Span span) {
    const SortedValue *sorted = walk->space->sorted[parameter];
    walk->ranges[parameter] = (Interval){sorted[span.first].number, sorted[span.end - 1].number};
}

static bool may_pass(Walk *walk, size_t parameter) {
    const Space *space = walk->space;
    walk->work_left--;
    for (const Condition *condition = space->conditions;
         condition < space->conditions + space->condition_count; condition++) {
        if (!condition->uses[parameter])
            continue;
        walk->work_left -= (double)condition->node_count;
        if (!condition_may_hold(condition, walk->ranges))
            return false;
    }
    return true;
}

typedef enum { WALK_GOES_ON, WALK_FOUND, WALK_GAVE_UP } WalkEnd;

static WalkEnd walk_from(Walk *walk, size_t depth);

/* A draw takes each half first as often as its share of the values. */
static WalkEnd walk_span(Walk *walk, size_t depth, Span span) {
    size_t parameter = walk->space->order[depth], count = span.end - span.first;
    if (walk->work_left <= 0)
        return WALK_GAVE_UP;
    set_range(walk, parameter, span);
    if (!may_pass(walk, parameter))
        return WALK_GOES_ON;
    if (count == 1) {
        walk->configuration.choices[parameter] = walk->space->sorted[parameter][span.first].choice;
        return walk_from(walk, depth + 1);
    }
    Span halves[] = {{span.first, span.first + count / 2}, {span.first + count / 2, span.end}};
    size_t first = walk->random && random_below(walk->random, count) >= count / 2;
    WalkEnd end = walk_span(walk, depth, halves[first]);
    return end == WALK_GOES_ON ? walk_span(walk, depth, halves[1 - first]) : end;
}

static WalkEnd walk_from(Walk *walk, size_t depth) {
    Space *space = walk->space;
    if (depth == space->parameters->count) {
        if (!walk->random)
            space_add(space, &walk->configuration);
        return walk->random || space->listed_count > walk->most_listed ? WALK_FOUND : WALK_GOES_ON;
    }
    size_t parameter = space->order[depth];
    WalkEnd end = walk_span(walk, depth, whole_span(space, parameter));
    set_range(walk, parameter, whole_span(space, parameter));
    return end;
}

static WalkEnd walk_space(Walk *walk) {
    const Space *space = walk->space;
    for (size_t i = 0; i < space->parameters->count; i++)
        set_range(walk, i, whole_span(space, i));
    for (size_t i = 0; i < space->condition_count; i++)
        if (!condition_may_hold(&space->conditions[i], walk->ranges))
            return WALK_GOES_ON;
    return walk_from(walk, 0);
}

static bool try_to_draw(Space *space, Random *random, double most_work, Configuration *drawn) {
    double nodes = (double)space->parameters->count;
    for (size_t i = 0; i < space->condition_count; i++)
        nodes += (double)space->conditions[i].node_count;
    double work = DRAWING_WORK_A_NODE * nodes;
    for (int i = 0; i < MOST_FAILED_DRAWS || i * work < most_work; i++) {
        Walk walk = {.space = space, .random = random, .work_left = work};
        if (walk_space(&walk) == WALK_FOUND) {
            *drawn = walk.configuration;
            return true;
        }
    }
    return false;
}

Configuration space_draw(Space *space, Random *random) {
    Configuration drawn;
    if (!space->is_complete && try_to_draw(space, random, 0, &drawn))
        return drawn;
    return space->listed[random_below(random, space->listed_count)];
}

bool space_allows(const Space *space, const Configuration *configuration) {
    Interval values[MAX_TUNED_PARAMETERS];
    for (size_t i = 0; i < space->parameters->count; i++) {
        double number =
            condition_number(&space->parameters->items[i].values[configuration->choices[i]]);
        values[i] = (Interval){number, number};
    }
    for (size_t i = 0; i < space->condition_count; i++)
        if (!condition_may_hold(&space->conditions[i], values))
            return false;
    return true;
}

bool space_holds(const Space *space, const Configuration *configuration) {
    if (space->is_complete)
        return name_index_find(&space->positions,
                               configuration_key(space->parameters, configuration).text,
                               &(size_t){0});
    return configuration_is_searched(space->parameters, configuration) &&
           space_allows(space, configuration);
}

static int by_number(const void *a, const void *b) {
    const SortedValue *first = a, *second = b;
    if (first->number != second->number)
        return first->number < second->number ? -1 : 1;
    return first->choice - second->choice;
}

static SortedValue *sort_values(const TunedParameter *parameter) {
    SortedValue *sorted = allocate(parameter->searched_count, sizeof *sorted);
    for (size_t i = 0; i < parameter->searched_count; i++)
        sorted[i] = (SortedValue){condition_number(&parameter->values[i]), (uint16_t)i};
    qsort(sorted, parameter->searched_count, sizeof *sorted, by_number);
    return sorted;
}

/* The pass after the last condition takes the parameters that none names. */
static void choose_order(Space *space) {
    bool is_ordered[MAX_TUNED_PARAMETERS] = {false};
    size_t count = 0;
    for (size_t pass = 0; pass <= space->condition_count; pass++) {
        for (size_t i = 0; i < space->parameters->count; i++) {
            if (is_ordered[i] ||
                (pass < space->condition_count && !space->conditions[pass].uses[i]))
                continue;
            is_ordered[i] = true;
            space->order[count++] = i;
        }
    }
}

bool space_restrict(Space *space, const StringList *conditions, size_t budget, Error *error) {
    for (size_t i = 0; i < conditions->count; i++)
        if (!condition_compile(conditions->items[i], space->parameters,
                               PUSH(space->conditions, space->condition_count), error))
            return false;
    for (size_t i = 0; i < space->parameters->count; i++)
        space->sorted[i] = sort_values(&space->parameters->items[i]);
    choose_order(space);
    bool is_small = space_product(space->parameters) <= ALWAYS_LISTED;
    Walk walk = {.space = space,
                 .work_left = MOST_LISTING_WORK,
                 .most_listed = is_small ? SIZE_MAX : budget};
    space->is_complete = walk_space(&walk) == WALK_GOES_ON;
    Configuration drawn;
    if (!space->is_complete && !space->listed_count &&
        try_to_draw(space, &(Random){0}, MOST_LISTING_WORK, &drawn))
        space_add(space, &drawn);
    if (space->listed_count)
        return true;
    if (space->is_complete)
        return FAIL(error, "no configuration meets all of its conditions");
    return FAIL(error, "no configuration that meets all of its conditions was found in millions of "
                       "tests; leave out the values that can never meet them");
}

void space_free(Space *space) {
    for (size_t i = 0; i < space->condition_count; i++)
        condition_free(&space->conditions[i]);
    free(space->conditions);
    for (size_t i = 0; i < MAX_TUNED_PARAMETERS; i++)
        free(space->sorted[i]);
    free(space->listed);
    name_index_free(&space->positions);
    *space = (Space){0};
}
