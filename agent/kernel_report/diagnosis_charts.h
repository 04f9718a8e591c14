/* The charts of one launch: its roofline, its timeline, and the reasons why its warps stall. The
 * terminal and the written reports share them. */
#ifndef SONDE_DIAGNOSIS_CHARTS_H
#define SONDE_DIAGNOSIS_CHARTS_H

#include "agent/diagnose/diagnosis.h"
#include "agent/display/chart_svg.h"
#include "agent/display/chart_text.h"

/* Each chart is empty if the diagnosis lacks what it shows. */
Chart kernel_roofline_chart(const Roofline *roofline);
Chart kernel_timeline_chart(const Diagnosis *diagnosis);
/* Draws the timeline in characters, as a strip of bars for each row. */
void draw_timeline_bars(Text *text, const Diagnosis *diagnosis, Glyphs glyphs);
/* Returns a bar for each reason that takes 1% or more of the warps' cycles, the largest first. The
 * caller frees the array. */
Bar *stall_bars(const Facts *facts, size_t *count);

#endif
