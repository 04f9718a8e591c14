#include "agent/environment/card.h"

#include "agent/ledger/claims.h"
#include "runtime/base/memory.h"

const char *card_model(const Ledger *ledger) {
    const char *name = claimed_text(ledger, SOURCE_NVML, "name");
    return name ? name : claimed_text(ledger, SOURCE_DRIVER, "name");
}

static void alert(json_t *alerts, const char *id, json_t *summary) {
    json_array_append_new(alerts, json_pack("{ss so}", "id", id, "summary", summary));
}

/* Corrected errors, rows that are remapped already, and a power cap are all part of normal life. */
static json_t *alerts_of(json_t *health, json_t *restraints) {
    static const char *const harsh[] = {"hardware", "temperature", "power_brake"};
    json_t *alerts = json_array();
    if (number_in(health, "ecc_uncorrected") > 0)
        alert(
            alerts, "ecc_errors",
            json_sprintf("NVML counts %.0f uncorrected memory errors since the driver was loaded.",
                         number_in(health, "ecc_uncorrected")));
    if (json_is_true(member(health, "remap_failed")) ||
        json_is_true(member(health, "remap_pending")))
        alert(alerts, "row_remap",
              json_string(json_is_true(member(health, "remap_failed"))
                              ? "A bad row of memory could not be remapped."
                              : "A bad row of memory waits to be remapped at the next reset."));
    if (number_in(health, "link_width") < number_in(health, "max_link_width"))
        alert(alerts, "narrow_link",
              json_sprintf("Its PCIe link has %.0f lanes of %.0f.", number_in(health, "link_width"),
                           number_in(health, "max_link_width")));
    for (size_t i = 0; i < COUNT_OF(harsh); i++)
        if (strings_contain(restraints, harsh[i]))
            alert(alerts, "throttled",
                  json_sprintf("Under load, NVML gives \"%s\" as a reason to hold its clock back.",
                               harsh[i]));
    return alerts;
}

json_t *card_to_json(const Ledger *ledger) {
    json_t *health = member(ledger->device.event, "health"),
           *restraints = member(ledger_sensors(ledger), "restraints");
    double domain = claimed_number(ledger, SOURCE_DRIVER, "pci_domain"),
           bus = claimed_number(ledger, SOURCE_DRIVER, "pci_bus");
    bool has_address = domain >= 0 && domain <= UINT32_MAX && bus >= 0 && bus <= UINT8_MAX;
    return json_pack(
        "{ss? so ss? ss? so? so sO? sO? so}", "host", string_in(ledger->device.event, "host"),
        "index", make_number(number_in(ledger->device.event, "index")), "model", card_model(ledger),
        "uuid", claimed_text(ledger, SOURCE_DRIVER, "uuid"), "pci",
        has_address ? json_sprintf("%04x:%02x", (unsigned)domain, (unsigned)bus) : NULL, "together",
        make_number(number_in(ledger->start, "together")), "health", health, "throttle_reasons",
        restraints, "alerts", alerts_of(health, restraints));
}
