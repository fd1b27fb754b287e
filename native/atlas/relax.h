/* Measures how much a chart is stretched, and spreads that stretch thin. */
#pragma once

#include "atlas/sheet.h"

typedef struct pl_stretch {
    float mean;    /* root mean square, by area, of the relative change in length */
    bool has_ruin; /* some triangle is flipped, crushed or torn */
} pl_stretch;

/* How far rounding may move a point of the chart. */
float pl_uv_tolerance(const pl_sheet *sheet);

/* Also sets each triangle's turn to the one that is nearest to how it lies. */
pl_stretch pl_measure_stretch(pl_sheet *sheet);

/* Moves the UVs, starting from the sheet's turns. It stops early once `limit` on the mean is out of reach. */
pl_stretch pl_relax(const pl_scratch *outer, pl_sheet *sheet, float limit);
