/* Which cells of a light field to halve. */
#pragma once

#include "probes/corners.h"
#include "probes/probe.h"

enum { PL_CHECKED_REGIONS = 2, PL_MOST_CHECKS = PL_CHECKED_REGIONS + PL_DOUBTS };

typedef struct pl_judge {
    const pl_cells *cells;
    const pl_field_probes *probes;
    const pl_probe *light;
    pl_probe_effort effort;
    float dim_brightness; /* of the scene */
} pl_judge;

typedef enum pl_verdict { PL_KEEP, PL_CHECK, PL_HALVE } pl_verdict;

/* By how unlike the light at its corners is, and whether a wall in it is too intricate for its planes. */
pl_verdict pl_judge_corners(const pl_judge *judge, const pl_field_cell *cell);

/* Corners cannot tell of a lamp or a shadow between them. A cell in doubt, as is any of the full spacing, is
 * checked against a probe at the anchor of each of its largest regions, and at the doubts of its cut. */
typedef struct pl_check {
    pl_field_cell *cell;
    vec3 place;
    uint8_t part;
    bool is_doubt;
} pl_check;

uint32_t pl_list_checks(pl_field_cell *cell, pl_check checks[PL_MOST_CHECKS]);
bool pl_check_fails(const pl_judge *judge, pl_check check, const pl_probe *truth);
