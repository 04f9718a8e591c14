/* Lets a spec name a figure of the table as a target, such as ptx_popc_b32_latency_cycles. Its
 * quantity and probe are made when it is named, so they stay out of --all and of a model's prompt.
 */
#ifndef SONDE_FORM_TARGETS_H
#define SONDE_FORM_TARGETS_H

#include "agent/catalogue/catalogue.h"

/* Does what catalogue_load does, and adds the templates of those targets that name a form. */
bool catalogue_load_for(Catalogue *catalogue, const StringList *targets,
                        const StringList *directories, Reporter *reporter, Error *error);
/* Does the same for the question of 'sonde ask', which may also name a figure in words. */
bool catalogue_load_for_question(Catalogue *catalogue, const char *question,
                                 const StringList *directories, Reporter *reporter, Error *error);

#endif
