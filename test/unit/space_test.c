/* Tests a tuner's lists of values, and its spaces against a count by brute force. */
#include "agent/common/formula.h"
#include "agent/tune/strategy.h"
#include "agent/tune/value_list.h"
#include "test/unit/check.h"

TEST(a_list_of_values_is_read_in_each_form) {
    static const struct {
        const char *text, *values;
    } cases[] = {
        {"64, 128,256,", "[64,128,256]"},
        {"float,unsigned int,Pair<int,int>", "[\"float\",\"unsigned int\",\"Pair<int,int>\"]"},
        {"1<<4,1<<5", "[\"1<<4\",\"1<<5\"]"},
        {"0.50,1.0,1.0f,true", "[0.5,1.0,\"1.0f\",true]"},
        {"[1, 2 * 3, 'a,b', True, 1,]", "[1,6,\"a,b\",true]"},
        {"range(3)", "[0,1,2]"},
        {"[1] + list(range(32, 96 + 1, 32)) + list(range(4, 2, -1))", "[1,32,64,96,4,3]"},
        {"[2**i for i in range(1, 6) if i != 3]", "[2,4,16,32]"},
        {"[32 * i for i in [1, 3]]", "[32,96]"},
        {"range(0)", NULL},
        {"range(1, 9, 0)", NULL},
        {"range(4097)", NULL},
        {"[1] * 3", NULL},
        {"[j for i in range(3)]", NULL},
        {"[1, 2", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *tune = json_pack("{ss}", "X", cases[i].text);
        TunedParameters parameters;
        assert_int_equal(parameters_read(tune, &parameters, &(Error){0}), cases[i].values != NULL);
        json_t *read = parameters_to_json(&parameters);
        Text text = {0};
        text_add_json(&text, member(read, "X"));
        if (cases[i].values)
            assert_string_equal(text_string(&text), cases[i].values);
        text_free(&text);
        json_decref(read);
        json_decref(tune);
        parameters_free(&parameters);
    }
}

/* The parameters are named A, B and so on, and have the values from 0 to 9. */
static TunedParameters digits(size_t count) {
    json_t *tune = json_object();
    for (size_t i = 0; i < count; i++)
        put_string(tune, (char[]){(char)('A' + i), '\0'}, "range(10)");
    TunedParameters parameters;
    assert_true(parameters_read(tune, &parameters, &(Error){0}));
    json_decref(tune);
    return parameters;
}

static bool meets(const StringList *conditions, const Configuration *configuration, size_t count) {
    Values scope = {0};
    for (size_t i = 0; i < count; i++)
        values_set(&scope, (char[]){(char)('A' + i), '\0'}, configuration->choices[i]);
    bool holds = true;
    for (size_t i = 0; i < conditions->count; i++)
        holds = holds && condition_holds(conditions->items[i], &scope);
    values_free(&scope);
    return holds;
}

/* Takes up to `most` configurations, a few at a time, and returns how many there were. */
static size_t take_distinct(Space *space, const StringList *conditions, size_t most) {
    Strategy *strategy = strategy_create(space, most, false);
    NameIndex seen = {0};
    Configuration pending[3];
    size_t count = 0;
    for (; count < most && strategy_next(strategy, &pending[count % 3]); count++) {
        const Configuration *next = &pending[count % 3];
        ConfigurationKey key = configuration_key(space->parameters, next);
        assert_true(meets(conditions, next, space->parameters->count));
        assert_false(name_index_find(&seen, key.text, &(size_t){0}));
        name_index_set(&seen, key.text, 0);
        const Configuration *done = &pending[(count + 1) % 3];
        if (count >= 2)
            strategy_tell(strategy, done, done->choices[0] ? done->choices[1] : (double)INFINITY);
    }
    name_index_free(&seen);
    strategy_free(strategy);
    return count;
}

TEST(a_search_gives_each_configuration_of_a_random_space_once) {
    static const char *const forms[] = {"x + y == 9", "x > y + 3", "x % y == 1",
                                        "x * y in [0, 12]"};
    TunedParameters parameters = digits(3);
    Random random = {1, 0};
    for (int round = 0; round < 20; round++) {
        StringList conditions = {0};
        for (int i = 0; i < 2; i++) {
            string_list_add(&conditions, forms[random_below(&random, COUNT_OF(forms))]);
            for (char *at = conditions.items[i]; (at = strpbrk(at, "xy"));)
                *at = (char)('A' + random_below(&random, 3));
        }
        size_t expected = 0;
        for (uint16_t i = 0; i < 1000; i++)
            expected += meets(&conditions, &(Configuration){{i % 10, i / 10 % 10, i / 100}}, 3);
        Space space = {.parameters = &parameters};
        assert_int_equal(space_restrict(&space, &conditions, 10, &(Error){0}), expected > 0);
        if (expected)
            assert_int_equal(take_distinct(&space, &conditions, 1000), expected);
        space_free(&space);
        string_list_free(&conditions);
    }
    parameters_free(&parameters);
}

TEST(a_huge_space_is_listed_only_if_little_of_it_is_left) {
    TunedParameters parameters = digits(12);
    StringList conditions = {0};
    STRING_LIST_ADD(&conditions, "L == A + 8", "K == L");
    Space space = {.parameters = &parameters};
    assert_true(space_restrict(&space, &conditions, 40, &(Error){0}));
    assert_false(space.is_complete);
    assert_true(space.listed_count <= 41);
    assert_int_equal(take_distinct(&space, &conditions, 40), 40);
    space_free(&space);

    STRING_LIST_ADD(&conditions, "B == C == D == K", "E + F + G == 1", "H == I", "J == I", "J < 5");
    space = (Space){.parameters = &parameters};
    assert_true(space_restrict(&space, &conditions, 40, &(Error){0}));
    assert_true(space.is_complete);
    assert_int_equal(take_distinct(&space, &conditions, 40), 2 * 3 * 5);
    space_free(&space);
    string_list_free(&conditions);
    parameters_free(&parameters);
}

RUN_TESTS(CASE(a_list_of_values_is_read_in_each_form),
          CASE(a_search_gives_each_configuration_of_a_random_space_once),
          CASE(a_huge_space_is_listed_only_if_little_of_it_is_left))
