/* Combines a quantity's own tolerance with the rules of templates/fleet.json. */
#include "agent/compare/criteria.h"

#include <math.h>

#include "agent/common/embedded.h"

static const json_t *fleet_rules(void) { return embedded_table("fleet.json"); }

Criteria criteria_for_custom(const char *id, const Unit *unit, double tolerance) {
    Criteria criteria = {
        .unit = unit,
        .tolerance = tolerance,
        .allowance = json_number_value(member(member(fleet_rules(), "allowances"), id)),
        .lower_is_better = strings_contain(member(fleet_rules(), "lower_is_better"), unit->family)};
    snprintf(criteria.id, sizeof criteria.id, "%s", id);
    return criteria;
}

/* A derived quantity is not judged, since it would only repeat the outliers of its parts. */
static double tolerance_across_gpus(const Quantity *quantity) {
    if (quantity->origin == ORIGIN_MEASURED)
        return quantity->tolerance;
    if (quantity->origin == ORIGIN_REPORTED &&
        !strings_contain(member(fleet_rules(), "reported_but_not_judged"), quantity->unit->family))
        return number_in(fleet_rules(), "reported_tolerance_pct") / 100;
    return NAN;
}

Criteria criteria_for_built_in(const Quantity *quantity) {
    return criteria_for_custom(quantity->id, quantity->unit, tolerance_across_gpus(quantity));
}
