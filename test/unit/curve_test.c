/* Tests how steps, plateaus and knees are found in latency curves, on measured and made-up points,
 * and the statistics that this builds on. A curve's points are pairs of MiB and cycles. */
#include <stdlib.h>

#include "agent/analysis/curve.h"
#include "test/unit/check.h"

static const double MIB = 1 << 20;

static Curve analysed_for(const double (*points)[2], size_t count, double resolution,
                          StepChoice choice) {
    Curve curve = {0};
    for (size_t i = count; i-- > 0;)
        curve_add(&curve, (CurvePoint){.bytes = points[i][0] * MIB, .latency = points[i][1]});
    curve_analyse(&curve, resolution, choice);
    return curve;
}

static Curve analysed(const double (*points)[2], size_t count) {
    return analysed_for(points, count, 0.015, (StepChoice){.height = 1.0 / 3, .least_step = 0.08});
}

/* Measured on an H100, whose L2 is 50 MiB: the midpoint of this step would be 3.3% too high. */
TEST(the_last_of_two_steps_is_found) {
    static const double points[][2] = {{1, 275},  {16, 276}, {22, 276},   {26, 357},   {32, 522},
                                       {40, 521}, {50, 519}, {50.7, 557}, {51.4, 593}, {52, 618},
                                       {54, 651}, {56, 684}, {64, 683},   {128, 679}};
    Curve curve = analysed(points, COUNT_OF(points));
    assert_int_equal(curve.plateau_count, 3);
    assert_int_equal(curve.state, CURVE_RESOLVED);
    assert_near(curve.step_bytes / MIB, 51, 0.1);
    curve_free(&curve);
}

static double averaged_mib(const double (*points)[2], size_t count) {
    StepChoice choice = {.height = 1.0 / 3, .is_averaged = true, .least_step = 0.08};
    Curve curve = analysed_for(points, count, 0.015, choice);
    double mib = curve.step_bytes / MIB;
    curve_free(&curve);
    return mib;
}

/* Two runs on one H100. A third of the way up, the uneven step is 3% past the 50 MiB of L2. */
TEST(an_uneven_step_has_nearly_the_mean_of_an_even_one) {
    static const double even[][2] = {{32, 380},   {44, 387},   {50, 383},   {50.4, 417},
                                     {50.7, 460}, {51.1, 492}, {51.5, 526}, {52.9, 619},
                                     {54.5, 671}, {56, 681},   {62.5, 680}};
    static const double uneven[][2] = {
        {32, 378},   {45.3, 377}, {46.8, 380}, {48.3, 401}, {49.7, 426}, {51.1, 447}, {51.5, 484},
        {51.9, 519}, {52.2, 544}, {52.6, 586}, {54.1, 665}, {60.4, 677}, {67.7, 672}};
    assert_near(averaged_mib(even, COUNT_OF(even)), 51, 0.1);
    assert_near(averaged_mib(uneven, COUNT_OF(uneven)), 50.9, 0.1);
}

TEST(a_long_shoulder_hardly_moves_the_mean) {
    static const double points[][2] = {{8, 300},  {16, 300},   {24, 315}, {32, 330}, {40, 345},
                                       {50, 360}, {50.5, 480}, {52, 600}, {64, 600}};
    assert_near(averaged_mib(points, COUNT_OF(points)), 50, 1);
}

TEST(a_coarse_curve_asks_for_the_gaps_that_could_hide_a_plateau) {
    static const double points[][2] = {{4, 276},  {8, 276},  {16, 276},
                                       {32, 520}, {64, 680}, {128, 680}};
    Curve curve = analysed(points, COUNT_OF(points));
    assert_int_equal(curve.state, CURVE_COARSE);
    assert_int_equal(curve.gap_count, 2);
    assert_near(curve.points[curve.gaps[0]].bytes / MIB, 16, 0);
    assert_near(curve.points[curve.gaps[1]].bytes / MIB, 32, 0);
    curve_free(&curve);
}

TEST(a_curve_that_still_climbs_has_no_last_step) {
    static const double points[][2] = {{1, 200}, {2, 200}, {4, 400}, {8, 400}, {16, 600}};
    Curve curve = analysed(points, COUNT_OF(points));
    assert_int_equal(curve.state, CURVE_FLAT);
    assert_true(isnan(curve.step_bytes));
    curve_free(&curve);
}

TEST(a_spike_or_a_slow_drift_is_no_step) {
    static const double points[][2] = {{1, 600},  {2, 600},  {4, 900}, {8, 605},
                                       {16, 610}, {32, 630}, {64, 632}};
    Curve curve = analysed(points, COUNT_OF(points));
    assert_int_equal(curve.state, CURVE_FLAT);
    curve_free(&curve);
}

TEST(one_outlier_moves_neither_median_nor_spread) {
    double items[] = {100, 101, 99, 5000, 100};
    Series series = {items, COUNT_OF(items)};
    assert_near(series_median(series), 100, 0);
    assert_near(series_spread(series), 0.01, 1e-12);
    assert_true(isnan(series_median((Series){0})));
}

TEST(a_slope_cancels_a_fixed_cost) {
    double x[] = {1, 2, 4}, y[] = {53, 56, 62}, alike[] = {0.1, 0.1, 0.1};
    assert_near(series_slope((Series){x, 3}, (Series){y, 3}), 3, 1e-12);
    assert_true(isnan(series_slope((Series){alike, 3}, (Series){y, 3})));
}

TEST(the_first_step_is_read_at_its_foot) {
    static const double points[][2] = {{1, 30},  {2, 30},  {2.02, 60}, {2.1, 130},
                                       {4, 130}, {8, 400}, {16, 400}};
    Curve curve = analysed_for(points, COUNT_OF(points), 0.015,
                               (StepChoice){.is_first = true, .height = 0.15, .least_step = 0.08});
    assert_int_equal(curve.state, CURVE_RESOLVED);
    assert_near(curve.step_bytes / MIB, 2.01, 1e-9);
    curve_free(&curve);
}

/* These points were measured across the reach of an H100's first TLB. */
TEST(a_small_step_counts_only_where_one_is_sought) {
    static const double points[][2] = {{64, 283.5},  {128, 284},   {256, 283.9}, {266, 287.7},
                                       {278, 289.3}, {290, 289.8}, {304, 290.3}, {362, 291.4},
                                       {430, 293.2}, {512, 294.3}, {1024, 294.2}};
    for (int sought = 0; sought < 2; sought++) {
        Curve curve = analysed_for(
            points, COUNT_OF(points), 0.075,
            (StepChoice){.is_first = true, .height = 0.1, .least_step = sought ? 0.018 : 0.08});
        assert_int_equal(curve.state, sought ? CURVE_RESOLVED : CURVE_FLAT);
        assert_true(!sought || fabs(curve.step_bytes / MIB - 256) < 4);
        curve_free(&curve);
    }
}

/* These points are an H100's first TLB, with the pages in another order. The last step is made up.
 */
TEST(a_ramp_that_breaks_into_levels_is_one_step) {
    static const double points[][2] = {{64, 279.6},  {128, 279},    {256, 279.5}, {266, 280.4},
                                       {278, 281.7}, {290, 281.9},  {304, 282.4}, {316, 283.3},
                                       {330, 283.8}, {346, 284},    {362, 284.6}, {430, 286},
                                       {512, 289.4}, {1024, 289.4}, {2048, 320},  {4096, 320}};
    Curve curve = analysed_for(points, COUNT_OF(points), 0.075,
                               (StepChoice){.is_first = true, .height = 0.1, .least_step = 0.018});
    assert_int_equal(curve.state, CURVE_RESOLVED);
    assert_near(curve.step_bytes / MIB, 260, 8);
    curve_free(&curve);
}

/* Measured on an H200, whose TLB reaches 256 MiB. The last level of its ramp lies just a step below
 * the top. The other rounds add noise of up to half a cycle, which breaks the ramp in other ways.
 */
TEST(a_ramp_is_read_at_its_foot_however_it_breaks) {
    static const double measured[][2] = {
        {4, 280},     {8, 280.4},   {16, 279.9},  {32, 280.1},   {64, 280.4},  {128, 280.2},
        {256, 280.6}, {266, 281.9}, {278, 282.4}, {290, 282.5},  {304, 284},   {316, 284.2},
        {330, 284.6}, {346, 285.1}, {362, 285.6}, {430, 286.3},  {448, 287},   {468, 287.7},
        {490, 288.3}, {512, 290.7}, {1024, 290},  {2048, 289.2}, {4096, 290.7}};
    unsigned short seed[3] = {1, 2, 3};
    for (int round = 0; round < 2000; round++) {
        Curve curve = {0};
        for (size_t i = 0; i < COUNT_OF(measured); i++) {
            double noise = round ? erand48(seed) - 0.5 : 0;
            curve_add(&curve, (CurvePoint){.bytes = measured[i][0] * MIB,
                                           .latency = measured[i][1] + noise});
        }
        curve_analyse(&curve, 0.075,
                      (StepChoice){.is_first = true, .height = 0.1, .least_step = 0.018});
        assert_near(curve.step_bytes / MIB, 256, 0.15 * 256);
        curve_free(&curve);
    }
}

TEST(a_knee_needs_a_change_and_a_plateau_after_it) {
    static const struct {
        double settings[4], readings[4], knee;
    } cases[] = {
        {{16, 32, 64, 128}, {380, 480, 650, 684}, 64},
        {{128, 16, 64, 32}, {684, 380, 650, 480}, 64},
        {{1, 2, 4, 8}, {33, 29, 27, 27}, 4},
        {{16, 32, 64, 128}, {100, 200, 400, 800}, 0},
        {{16, 32, 64, 128}, {280, 281, 279, 280}, 0},
        {{1, 2, 4, 8}, {280, 281, 279, 280}, 1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Series settings = {0}, readings = {0};
        for (size_t j = 0; j < 4; j++) {
            series_add(&settings, cases[i].settings[j]);
            series_add(&readings, cases[i].readings[j]);
        }
        assert_near(knee_of(settings, readings, 0.1), cases[i].knee, 0);
        series_free(&settings);
        series_free(&readings);
    }
}

RUN_TESTS(CASE(the_first_step_is_read_at_its_foot),
          CASE(a_ramp_that_breaks_into_levels_is_one_step),
          CASE(a_ramp_is_read_at_its_foot_however_it_breaks),
          CASE(a_small_step_counts_only_where_one_is_sought),
          CASE(a_knee_needs_a_change_and_a_plateau_after_it), CASE(the_last_of_two_steps_is_found),
          CASE(an_uneven_step_has_nearly_the_mean_of_an_even_one),
          CASE(a_long_shoulder_hardly_moves_the_mean),
          CASE(a_coarse_curve_asks_for_the_gaps_that_could_hide_a_plateau),
          CASE(a_curve_that_still_climbs_has_no_last_step),
          CASE(a_spike_or_a_slow_drift_is_no_step),
          CASE(one_outlier_moves_neither_median_nor_spread), CASE(a_slope_cancels_a_fixed_cost))
