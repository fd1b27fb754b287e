/* Gives each part of each cell its eight probes. Parts that meet in the air share the probes of their common
 * side, so light runs on without a jump; parts that a wall separates share none. */
#pragma once

#include "probes/cells.h"

typedef struct pl_field_probes {
    pl_corners *corners; /* for each part */
    vec3 *positions;
    uint8_t *states;
    pl_parents *parents; /* of those after the traced ones */
    uint32_t count, traced_count;
} pl_field_probes;

/* Takes its arrays from `scratch`, with room for eight more probes for each buried leaf. The corners of
 * those leaves are not set. */
bool pl_find_corner_probes(pl_cells *cells, pl_scratch *scratch, pl_field_probes *probes);
