/* Places a light field: cells are halved wherever their probes fail to predict the light within them. */
#pragma once

#include "probes/corners.h"
#include "probes/probe.h"

typedef struct pl_field_def {
    pl_cube root;
    const pl_field_volume *volumes;
    uint32_t volume_count;
    uint32_t most_cells; /* the spacing must need no more; halving by light stops there */
    pl_probe_effort effort;
} pl_field_def;

typedef struct pl_placed_field {
    pl_scratch memory; /* of every array */
    pl_field_probes probes;
    pl_probe *light; /* of each traced probe, as the solver is lit now */
    pl_field_node *nodes;
    pl_plane *walls;
    pl_cube *cells;
    uint32_t node_count, wall_count, cell_count, part_count;
    uint64_t rays;
} pl_placed_field;

/* If every cell is buried, it has no probes. End `memory` either way. */
bool pl_place_field(pl_job *job, const pl_solver *solver, const pl_field_def *def, pl_placed_field *field);
