/* One run of ncu that writes a report, and what can go wrong in it. */
#ifndef SONDE_INVOCATION_H
#define SONDE_INVOCATION_H

#include "runtime/base/string_list.h"
#include "runtime/ncu/capture.h"

typedef struct {
    char *ncu, *report, *log;
    StringList words; /* the command so far; the caller adds its own options, and the program */
} Pass;

/* Like ncu_find, and tells the capture if there is none. */
char *pass_find_ncu(Capture *capture);
/* Its files are NAME.ncu-rep and NAME.log. Free the pass even if this finds no ncu. */
bool pass_open(Pass *pass, const char *directory, const char *name, Capture *capture);
void pass_ask_for_everything(Pass *pass);
/* Records the command, once it is whole. */
void pass_note(const Pass *pass, Capture *capture);
/* Gives ncu's log, and tells the capture if ncu itself failed. `output` is the program's. */
Text pass_judge(const Pass *pass, const char *output, Capture *capture);
bool pass_has_report(const Pass *pass);
/* Adds the report's first `count` launches to the capture, and gives how many there were. */
size_t pass_import(const Pass *pass, size_t count, Capture *capture);
void pass_free(Pass *pass);

#endif
