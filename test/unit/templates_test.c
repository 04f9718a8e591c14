/* Tests that a probe's parameters are checked and substituted as documented. */
#include "runtime/base/memory.h"
#include "test/unit/built_in.h"

static Error error_for(const Probe *probe, const char *name, double value, double *rendered) {
    Values chosen = {0}, parameters = {0};
    Error error = {0};
    values_set(&chosen, name, value);
    Job job;
    render_on_made_up_gpu(probe, &chosen, &parameters, &job, &error);
    *rendered = values_get(&parameters, name);
    values_free(&chosen);
    values_free(&parameters);
    return error;
}

TEST(parameters_are_rounded_and_range_checked) {
    Catalogue catalogue = built_in();
    const Probe *chase = catalogue_probe(&catalogue, "l2_list"),
                *bandwidth_test = catalogue_probe(&catalogue, "read_vector");
    double value;
    assert_string_equal(error_for(chase, "hops", 300, &value).message, "");
    assert_near(value, 256, 0);
    /* Each message names the parameter, and the limit or the values that were not kept to. */
    const struct {
        const Probe *probe;
        const char *name;
        double value;
        const char *named;
    } refusals[] = {{chase, "hops", 1e6, "12288"},
                    {chase, "bytes", -1, "65536"},
                    {chase, "depth", 1, "l2_list"},
                    {bandwidth_test, "threads", 300, "128, 256"}};
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        Error error = error_for(refusals[i].probe, refusals[i].name, refusals[i].value, &value);
        assert_mentions(error.message, refusals[i].name);
        assert_mentions(error.message, refusals[i].named);
    }
    catalogue_free(&catalogue);
}

TEST(only_parameters_are_placeholders) {
    char source[] = "int a[1][1] = {{{{n}}}}, b[1][1] = {{m}}; {{n} {{";
    Values parameters = {0};
    values_set(&parameters, "n", 4294967296);
    char *rendered = render_source(&(Probe){.source = source}, &parameters);
    assert_string_equal(rendered, "int a[1][1] = {{4294967296}}, b[1][1] = {{m}}; {{n} {{");
    free(rendered);
    values_free(&parameters);
}

RUN_TESTS(CASE(parameters_are_rounded_and_range_checked), CASE(only_parameters_are_placeholders))
