/* Reads the GPU's identity from the transcript's "device" event. */
#include "agent/environment/gpu_identity.h"

#include <math.h>

#include "agent/ledger/claims.h"

const char *gpu_model_name(const Ledger *ledger) {
    const char *name = claimed_text(ledger, SOURCE_NVML, "name");
    return name ? name : claimed_text(ledger, SOURCE_DRIVER, "name");
}

/* The PCI domain and bus, or null if either is unknown (NaN) or out of range. */
static json_t *pci_address(const Ledger *ledger) {
    double domain = claimed_number(ledger, SOURCE_DRIVER, "pci_domain");
    double bus = claimed_number(ledger, SOURCE_DRIVER, "pci_bus");
    if (domain >= 0 && domain <= UINT32_MAX && bus >= 0 && bus <= UINT8_MAX)
        return json_sprintf("%04x:%02x", (unsigned)domain, (unsigned)bus);
    return json_null();
}

static json_t *peer_identity(const Ledger *ledger) {
    json_t *json = json_object();
    put_number(json, "index", claimed_number(ledger, SOURCE_DRIVER, "peer_index"));
    put_string(json, "model", claimed_text(ledger, SOURCE_DRIVER, "peer_name"));
    put_string(json, "uuid", claimed_text(ledger, SOURCE_DRIVER, "peer_uuid"));
    return json;
}

json_t *gpu_identity_to_json(const Ledger *ledger, const Environment *environment) {
    const DeviceInfo *device = &ledger->device;
    json_t *health = device->health.json;
    json_t *throttle_reasons = member(ledger_sensors(ledger), "restraints");
    json_t *json = json_object();
    put_string(json, "host", device->host);
    put_number(json, "index", device->event ? device->index : (double)NAN);
    put_string(json, "model", gpu_model_name(ledger));
    put_string(json, "uuid", claimed_text(ledger, SOURCE_DRIVER, "uuid"));
    json_object_set_new(json, "pci", pci_address(ledger));
    if (!isnan(claimed_number(ledger, SOURCE_DRIVER, "peer_index")))
        json_object_set_new(json, "peer", peer_identity(ledger));
    put_number(json, "together", ledger->start.together);
    json_object_set(json, "health", health ? health : json_null());
    json_object_set(json, "throttle_reasons", throttle_reasons ? throttle_reasons : json_null());
    json_object_set_new(json, "alerts", environment_alerts_to_json(environment));
    return json;
}
