/* Both listing and drawing give the parameters their values one at a time, and test each condition
 * as soon as its names have values. A failed test so rules out a whole branch. The parameters that
 * conditions name go first. Each walk has a limit on its steps. */
#include "agent/tune/space.h"

#include <math.h>

#include "agent/common/formula.h"
#include "runtime/base/memory.h"
#include "templates/harness/contents.h"

/* A space with at most this many configurations before restrictions is always listed. */
enum { ALWAYS_LISTED = 30000 };
/* A step gives a parameter a value, or tests a condition. */
enum { MOST_LISTING_STEPS = 2000000, MOST_DRAWING_STEPS = 400, MOST_FIRST_DRAWS = 10000 };
/* A draw that fails this often takes one of the configurations that were found before. */
enum { MOST_FAILED_DRAWS = 4 };

typedef struct {
    Space *space;
    Configuration configuration;
    Random *random; /* NULL to take the values in order, and list each configuration */
    size_t steps_left, most_listed;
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

static void bind(Space *space, size_t parameter, size_t choice) {
    const TunedValue *value = &space->parameters->items[parameter].values[choice];
    space->scope.items[parameter].value =
        isnan(value->number) ? formula_word(value->text) : value->number;
}

static bool passes_at(Walk *walk, size_t depth) {
    const Space *space = walk->space;
    for (size_t i = 0; i < space->condition_count; i++) {
        if (space->conditions[i].depth != depth)
            continue;
        walk->steps_left -= walk->steps_left > 0;
        if (!condition_holds(space->conditions[i].text, &space->scope))
            return false;
    }
    return true;
}

typedef enum { WALK_GOES_ON, WALK_FOUND, WALK_GAVE_UP } WalkEnd;

static WalkEnd walk_from(Walk *walk, size_t depth) {
    Space *space = walk->space;
    if (!walk->steps_left)
        return WALK_GAVE_UP;
    walk->steps_left--;
    if (!passes_at(walk, depth))
        return WALK_GOES_ON;
    if (depth == space->parameters->count) {
        if (!walk->random)
            space_add(space, &walk->configuration);
        return walk->random || space->listed_count > walk->most_listed ? WALK_FOUND : WALK_GOES_ON;
    }
    size_t parameter = space->order[depth];
    size_t count = space->parameters->items[parameter].searched_count;
    size_t first = walk->random ? random_below(walk->random, count) : 0;
    bool goes_down = walk->random && random_below(walk->random, 2);
    WalkEnd end = WALK_GOES_ON;
    for (size_t i = 0; i < count && end == WALK_GOES_ON; i++) {
        size_t choice = (goes_down ? first + count - i : first + i) % count;
        walk->configuration.choices[parameter] = (uint16_t)choice;
        bind(space, parameter, choice);
        end = walk_from(walk, depth + 1);
    }
    return end;
}

static bool try_to_draw(Space *space, Random *random, size_t tries, Configuration *drawn) {
    for (size_t i = 0; i < tries; i++) {
        Walk walk = {.space = space,
                     .random = random,
                     .steps_left = MOST_DRAWING_STEPS + 2 * space->condition_count};
        if (walk_from(&walk, 0) == WALK_FOUND) {
            *drawn = walk.configuration;
            return true;
        }
    }
    return false;
}

Configuration space_draw(Space *space, Random *random) {
    Configuration drawn;
    if (!space->is_complete && try_to_draw(space, random, MOST_FAILED_DRAWS, &drawn))
        return drawn;
    return space->listed[random_below(random, space->listed_count)];
}

bool space_holds(Space *space, const Configuration *configuration) {
    if (space->is_complete)
        return name_index_find(&space->positions,
                               configuration_key(space->parameters, configuration).text,
                               &(size_t){0});
    if (!configuration_is_searched(space->parameters, configuration))
        return false;
    for (size_t i = 0; i < space->parameters->count; i++)
        bind(space, i, configuration->choices[i]);
    for (size_t i = 0; i < space->condition_count; i++)
        if (!condition_holds(space->conditions[i].text, &space->scope))
            return false;
    return true;
}

static void make_scope(Space *space) {
    static const Binding truths[] = {{"true", 1}, {"True", 1}, {"false", 0}, {"False", 0}};
    const TunedParameters *parameters = space->parameters;
    for (size_t i = 0; i < parameters->count; i++)
        values_set(&space->scope, parameters->items[i].name, 0);
    for (size_t i = 0; i < COUNT_OF(truths); i++)
        if (!values_have(&space->scope, truths[i].name))
            values_set(&space->scope, truths[i].name, truths[i].value);
    for (size_t i = 0; i < parameters->count; i++) {
        for (size_t choice = 0; choice < parameters->items[i].value_count; choice++) {
            const char *word = parameters->items[i].values[choice].text;
            if (is_identifier(word) && !values_have(&space->scope, word))
                values_set(&space->scope, word, formula_word(word));
        }
    }
}

/* Puts the parameters that the names include, or all if they are NULL, next in the order. Returns
 * the depth at which all of them have values. */
static size_t put_in_order(Space *space, const Values *names, size_t *ordered) {
    size_t depth = 0;
    for (size_t i = 0; i < space->parameters->count; i++) {
        if (names && !values_have(names, space->parameters->items[i].name))
            continue;
        size_t place = 0;
        while (place < *ordered && space->order[place] != i)
            place++;
        if (place == *ordered)
            space->order[(*ordered)++] = i;
        if (place >= depth)
            depth = place + 1;
    }
    return depth;
}

static bool add_condition(Space *space, const char *text, size_t *ordered, Error *error) {
    Values names = {0};
    bool ok = condition_read(text, &names, error);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = values_have(&space->scope, names.items[i].name) ||
             FAIL(error, "in \"%.200s\": %s is not a name from \"tune\", \"let\" or \"define\"",
                  text, names.items[i].name);
    if (ok)
        *PUSH(space->conditions, space->condition_count) =
            (Condition){copy_string(text), put_in_order(space, &names, ordered)};
    values_free(&names);
    return ok;
}

bool space_restrict(Space *space, const StringList *conditions, size_t budget, Error *error) {
    make_scope(space);
    size_t ordered = 0;
    for (size_t i = 0; i < conditions->count; i++)
        if (!add_condition(space, conditions->items[i], &ordered, error))
            return false;
    put_in_order(space, NULL, &ordered);
    bool is_small = space_product(space->parameters) <= ALWAYS_LISTED;
    Walk walk = {.space = space,
                 .steps_left = is_small ? SIZE_MAX : MOST_LISTING_STEPS,
                 .most_listed = is_small ? SIZE_MAX : budget};
    space->is_complete = walk_from(&walk, 0) == WALK_GOES_ON;
    Configuration drawn;
    if (!space->is_complete && !space->listed_count &&
        try_to_draw(space, &(Random){0}, MOST_FIRST_DRAWS, &drawn))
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
        free(space->conditions[i].text);
    free(space->conditions);
    values_free(&space->scope);
    free(space->listed);
    name_index_free(&space->positions);
    *space = (Space){0};
}
