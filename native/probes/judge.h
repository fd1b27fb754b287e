/* Which cells of a light field to halve. */
#pragma once

#include "probes/corners.h"
#include "probes/probe.h"

enum { PL_MOST_CHECKS = 2 };

typedef struct pl_judge {
    const pl_cells *cells;
    const pl_field_probes *probes;
    const pl_probe *light;
    pl_probe_effort effort;
    float dim_brightness; /* of the scene */
} pl_judge;

/* Whether the light at its corners is too unlike, or a wall in it too intricate, to leave it whole. */
bool pl_corners_differ(const pl_judge *judge, const pl_field_cell *cell);

/* Corners cannot tell of a lamp or a shadow between them, so a cell of the full spacing is also checked
 * against a probe at the anchor of each of its largest regions. */
typedef struct pl_check {
    pl_field_cell *cell;
    const pl_cut_node *region;
} pl_check;

uint32_t pl_list_checks(const pl_judge *judge, pl_field_cell *cell, pl_check checks[PL_MOST_CHECKS]);
bool pl_check_fails(const pl_judge *judge, pl_check check, const pl_probe *truth);
