/* Reads the architectures of templates/chips.json on first use, and keeps them. */
#include "agent/common/chips.h"

#include "agent/common/embedded.h"
#include "runtime/base/memory.h"

static Chip *chips;
static size_t chip_count;

static void read_chips(void) {
    const json_t *rows = json_object_get(embedded_table("chips.json"), "architectures");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        *PUSH(chips, chip_count) = (Chip){.architecture = (int)number_in(row, "architecture"),
                                          .fp32_lanes = (int)number_in(row, "fp32_lanes"),
                                          .shared_optin_kb = (int)number_in(row, "shared_optin_kb"),
                                          .boosts = json_is_true(json_object_get(row, "boosts"))};
    }
}

const Chip *chip_for(int architecture) {
    if (!chips)
        read_chips();
    for (size_t i = 0; i < chip_count; i++)
        if (chips[i].architecture == architecture)
            return &chips[i];
    return NULL;
}
