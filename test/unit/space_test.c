/* Tests a tuner's lists of values, and its spaces against a count by brute force. */
#include "agent/tune/strategy.h"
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
        {"(64, 128)", "[64,128]"},
        {"(1),(2)", "[\"(1)\",\"(2)\"]"},
        {"[x for x in ['float']]", NULL},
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

TEST(a_condition_follows_pythons_rules) {
    static const struct {
        const char *text;
        bool holds;
    } cases[] = {
        {"3 > 2 > 1", true},
        {"32 <= notch * 8 <= 40", false},
        {"1 < 2 and 2 < notch < 7 < 8", true},
        {"not notch == 6 or 1", true},
        {"not (notch and 1)", false},
        {"zero == 0 or 8 % zero == 0", true},
        {"not 8 / zero > 1", false},
        {"(2 - notch) % 3 == 2 and -7 // 2 == -4 and -2 ** 2 == -4", true},
        {"notch & notch - 1 == 4 and notch | 1 ^ 2 == 7 and 1ull << notch >> 2 == 16", true},
        {"(zero or 5) == 5 and (2 if zero else 3) == (notch ? 3 : 1 / zero)", true},
        {"min(9, notch, 7) == max(abs(-6), int(2.9)) == ceil(5.5)", true},
        {"notch in [2, 3 + 3,] and notch in range(0, 9, 3) and notch in range(9, 0, -3)", true},
        {"notch + 1 not in (6, 7) or notch in range(6) or notch in range(1, 9, 2)", false},
        {"type == 'float4' && type != float && sizeof(type) == 4 * sizeof(int)", true},
        {"type in ['half', \"float\"] || !true", false},
    };
    json_t *tune = json_pack("{si si ss}", "notch", 6, "zero", 0, "type", "float4,float");
    TunedParameters parameters;
    assert_true(parameters_read(tune, &parameters, &(Error){0}));
    double word = condition_number(&parameters.items[2].values[0]);
    const Interval values[] = {{6, 6}, {0, 0}, {word, word}};
    Condition condition;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(condition_compile(cases[i].text, &parameters, &condition, &(Error){0}));
        if (condition_may_hold(&condition, values) != cases[i].holds)
            fail_msg("%s", cases[i].text);
        condition_free(&condition);
    }
    static const char *const mistakes[] = {
        "zero in", "zero in 3", "zero in [1",   "type == 'open", "not", "",
        "nobody",  "1 if zero", "sizeof(zero)", "sqrt(4)",       "1 2"};
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_false(condition_compile(mistakes[i], &parameters, &condition, &(Error){0}));
        condition_free(&condition);
    }
    parameters_free(&parameters);
    json_decref(tune);
}

/* Takes up to `most` configurations, a few at a time, and returns how many there were. */
static size_t take_distinct(Space *space, size_t most) {
    Strategy *strategy = strategy_create(space, most, false);
    NameIndex seen = {0};
    Configuration pending[3];
    size_t count = 0;
    for (; count < most && strategy_next(strategy, &pending[count % 3]); count++) {
        const Configuration *next = &pending[count % 3];
        ConfigurationKey key = configuration_key(space->parameters, next);
        assert_true(space_allows(space, next));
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
    static const char *const forms[] = {"x + y == 9",
                                        "x > y + 3",
                                        "x % y == 1",
                                        "x * y in [0, 12]",
                                        "(x - 4) * (3 - y) >= 2",
                                        "8 / (x - y) < -2 or x // 3 == y",
                                        "not x - 5 and y",
                                        "(x if y > 4 else -x) < 1",
                                        "abs(x - y) == 2"};
    TunedParameters parameters = digits(3);
    Random random = {1, 0};
    for (int round = 0; round < 200; round++) {
        StringList conditions = {0};
        for (int i = 0; i < 2; i++) {
            string_list_add(&conditions, forms[random_below(&random, COUNT_OF(forms))]);
            for (char *at = conditions.items[i]; (at = strpbrk(at, "xy"));)
                *at = (char)('A' + random_below(&random, 3));
        }
        Space space = {.parameters = &parameters};
        bool has_any = space_restrict(&space, &conditions, 10, &(Error){0});
        size_t expected = 0;
        for (uint16_t i = 0; i < 1000; i++)
            expected += space_allows(&space, &(Configuration){{i % 10, i / 10 % 10, i / 100}});
        assert_int_equal(space.listed_count, expected);
        assert_int_equal(has_any, expected > 0);
        if (has_any && round % 10 == 0)
            assert_int_equal(take_distinct(&space, 1000), expected);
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
    assert_int_equal(take_distinct(&space, 40), 40);
    space_free(&space);

    STRING_LIST_ADD(&conditions, "B == C == D == K", "E + F + G == 1", "H == I", "J == I", "J < 5");
    space = (Space){.parameters = &parameters};
    assert_true(space_restrict(&space, &conditions, 40, &(Error){0}));
    assert_true(space.is_complete);
    assert_int_equal(take_distinct(&space, 40), 2 * 3 * 5);
    space_free(&space);
    string_list_free(&conditions);
    parameters_free(&parameters);
}

TEST(a_sparse_space_of_a_billion_points_is_found_whole) {
    json_t *tune = json_pack("{ss ss ss}", "A", "range(1, 1025)", "B", "range(1, 1025)", "C",
                             "range(1, 1025)");
    TunedParameters parameters;
    assert_true(parameters_read(tune, &parameters, &(Error){0}));
    StringList conditions = {0};
    string_list_add(&conditions, "A * B * C == 4096");
    Space space = {.parameters = &parameters};
    assert_true(space_restrict(&space, &conditions, 200, &(Error){0}));
    assert_true(space.is_complete);
    assert_int_equal(space.listed_count, 82);
    space_free(&space);
    string_list_free(&conditions);
    parameters_free(&parameters);
    json_decref(tune);
}

RUN_TESTS(CASE(a_condition_follows_pythons_rules),
          CASE(a_sparse_space_of_a_billion_points_is_found_whole),
          CASE(a_list_of_values_is_read_in_each_form),
          CASE(a_search_gives_each_configuration_of_a_random_space_once),
          CASE(a_huge_space_is_listed_only_if_little_of_it_is_left))
