/* Tests which quantity a question means, and which names a model may not map onto a quantity. */
#include "agent/names/name_conflict.h"
#include "agent/names/question.h"
#include "agent/names/rewording.h"
#include "runtime/base/file.h"
#include "test/unit/check.h"

static Catalogue catalogue;

static Resolver *open_built_in(void) {
    assert_true(catalogue_load_built_in(&catalogue, &(Error){0}));
    return resolver_open(&catalogue, &(Error){0});
}

static void close_built_in(Resolver *resolver) {
    resolver_close(resolver);
    catalogue_free(&catalogue);
}

/* Returns the question's row as it should be in the fixture. The caller frees it. */
static char *row_for(const Resolver *resolver, const char *question) {
    QuestionMeaning result = resolve_question(resolver, question);
    const Meaning *meaning = &result.meaning;
    Text row = {0};
    if (meaning->quantity)
        text_add(&row, "%s\t%s", question, meaning->quantity->id);
    else
        text_add(&row, "%s\t%s", question, result.is_ambiguous ? "ambiguous" : "other");
    if (meaning->unit)
        text_add(&row, "\t%s", meaning->unit->name);
    assert_true(meaning->reason.length > 0);
    meaning_free(&result.meaning);
    return text_take(&row);
}

TEST(each_question_of_the_fixture_has_its_meaning) {
    Resolver *resolver = open_built_in();
    Text table = {0};
    assert_true(file_read("test/fixtures/questions.tsv", 1 << 20, &table, &(Error){0}));
    size_t rows = 0, wrong = 0;
    char *rest;
    strtok_r(table.data, "\n", &rest); /* the headings */
    for (char *line; (line = strtok_r(NULL, "\n", &rest)); rows++) {
        char *question = format_string("%.*s", (int)strcspn(line, "\t"), line);
        char *row = row_for(resolver, question), *words = reword(question);
        if (!strings_equal(row, line)) {
            print_error("wanted: %s\n   got: %s (as \"%s\")\n", line, row, words);
            wrong++;
        }
        free(question);
        free(row);
        free(words);
    }
    assert_true(rows > 100);
    assert_int_equal(wrong, 0);
    text_free(&table);
    close_built_in(resolver);
}

TEST(each_quantity_is_found_by_its_id_and_by_its_definition) {
    Resolver *resolver = open_built_in();
    for (size_t i = 0; i < catalogue.quantity_count; i++) {
        const Quantity *quantity = catalogue.quantities[i];
        assert_ptr_equal(resolve_in_unit(resolver, quantity->id, quantity->unit), quantity);
        assert_ptr_equal(resolve_in_unit(resolver, quantity->definition, quantity->unit), quantity);
    }
    assert_null(resolve_in_unit(resolver, "L2 latency", unit_named("GB/s")));
    close_built_in(resolver);
}

TEST(a_name_conflicts_only_through_a_word_that_sonde_knows) {
    static const struct {
        const char *name, *quantity;
        const char *word; /* at fault, or NULL if there is no conflict */
    } cases[] = {
        {"popc_latency_cycles", "fp32_latency_cycles", "popc"},
        {"lea_cycles", "int32_latency_cycles", "lea"},
        {"How long does a warp vote take?", "warp_shuffle_latency_cycles", "vote"},
        {"fp32_add_latency", "fp32_latency_cycles", "add"},
        {"fp64_horner_step", "fp32_latency_cycles", "fp64"},
        {"64-bit integer latency", "int32_latency_cycles", "64bit"},
        {"smem latency, 3-way", "shmem_latency_cycles", "3way"},
        {"smem_store_delay", "shmem_latency_cycles", "write"},
        {"L2 hit rate", "l2_read_bandwidth_gbps", "hit rate"},
        {"cold_l2_latency", "l2_latency_cycles", "cold"},
        {"l3_latency", "l2_latency_cycles", "l3"},
        {"max_warps_per_sm", "max_threads_per_sm", "warp"},
        {"cuda_core_count", "sm_count", "core"},
        {"pad_gbps", "shmem_latency_cycles", "GB/s"},
        {"texture_cache_size", "l1_cache_size_kb", "texture"},
        {"instruction_cache_size", "l1_cache_size_kb", "icache"},
        {"sparse_fp8_tflops", "peak_tensor_fp8_tflops", "sparse"},
        {"sparse_fp8_tflops", "peak_tensor_sparse_fp16_tflops", "fp8"},
        {"same_address_atomic_latency", "global_atomic_latency_cycles", "one_address"},
        {"pad_ns", "shmem_latency_cycles", NULL},
        {"how many engines", "sm_count", NULL},
        {"metric_7", "l2_cache_size_kb", NULL},
        {"scratchpad_response_cycles", "shmem_latency_cycles", NULL},
        {"horner_step_ffma_cycles", "fp32_latency_cycles", NULL},
        {"round trip to the big DRAM", "dram_latency_cycles", NULL},
    };
    Resolver *resolver = open_built_in();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error why = {0};
        bool conflicts = name_conflicts(resolver_lexicon(resolver), cases[i].name,
                                        catalogue_quantity(&catalogue, cases[i].quantity), &why);
        if (conflicts != (cases[i].word != NULL))
            fail_msg("%s: \"%s\"", cases[i].name, why.message);
        if (cases[i].word)
            assert_mentions(why.message, cases[i].word);
    }
    close_built_in(resolver);
}

TEST(questions_are_the_same_apart_from_case_spacing_and_punctuation) {
    assert_true(prose_is_same("What's a warp-vote's cost?", " whats a WARP vote’s  cost"));
    assert_false(prose_is_same("how long does a+b take", "how long does a*b take"));
    assert_false(prose_is_same("a stride of 1.5", "a stride of 15"));
    assert_false(prose_is_same(NULL, ""));
}

RUN_TESTS(CASE(each_question_of_the_fixture_has_its_meaning),
          CASE(each_quantity_is_found_by_its_id_and_by_its_definition),
          CASE(a_name_conflicts_only_through_a_word_that_sonde_knows),
          CASE(questions_are_the_same_apart_from_case_spacing_and_punctuation))
