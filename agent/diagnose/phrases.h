/* Short phrases about a diagnosis that the terminal, the written reports and results.json share.
 * The caller frees each string that is returned. */
#ifndef SONDE_PHRASES_H
#define SONDE_PHRASES_H

#include "agent/diagnose/kernel_groups.h"

/* Returns "FILE:LINE", with the file's name but not its directory. */
char *source_location(const SourceLine *line);
/* Returns the finding's id and what a fix could save, as in "barrier: could save about 40%". */
char *finding_title(const Finding *finding);
/* Returns the group's launches, time and category. `typical` is its typical launch's diagnosis. */
char *group_cost_phrase(const KernelGroups *kernels, const KernelGroup *group,
                        const Diagnosis *typical);
/* Returns the ids with commas between them. */
char *id_list(const StringList *ids);
/* Returns the ids of the rules that could not be checked, with commas between them. */
char *unchecked_id_list(const Diagnosis *diagnosis);

#endif
