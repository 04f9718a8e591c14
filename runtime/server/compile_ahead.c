/* The request lists every ticket that the agent is waiting for, with its unit if that is new. A
 * worker that has been started again knows no ticket, and says so, and the agent then sends the
 * units again. */
#include "runtime/server/compile_ahead.h"

#include "runtime/base/memory.h"
#include "runtime/worker/benchmark_client.h"

static const double LONGEST_WAIT_S = 60;

json_t *compile_ahead(Device *device, Fields request) {
    json_t *wanted = field_array(request, "wanted", MAX_TICKETS);
    double wait_s = fmax(0, fmin(field_number_or(request, "wait_s", 0), LONGEST_WAIT_S));
    if (!device->helper_count)
        error_set(request.error, "the worker has no compile helpers");
    size_t count = json_array_size(wanted);
    uint64_t tickets[MAX_TICKETS];
    for (size_t i = 0; i < count && !error_is_set(request.error); i++) {
        Fields fields = fields_of(json_array_get(wanted, i), NULL, request.error);
        tickets[i] = (uint64_t)field_integer(fields, "ticket", 1, INT64_MAX);
        if (!field(fields, "unit"))
            continue;
        CompileUnit *unit = compile_unit_from_json(field(fields, "unit"), request.error);
        if (unit)
            compile_pool_submit(device->pool, tickets[i], unit, device->target);
        compile_unit_free(unit);
    }
    if (error_is_set(request.error))
        return NULL;
    TicketState states[MAX_TICKETS];
    compile_pool_await(device->pool, tickets, count, wait_s, states);
    json_t *names = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(names, json_string(TICKET_STATE_NAMES[states[i]]));
    return json_pack("{so}", "states", names);
}
