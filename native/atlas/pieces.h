/* Charts at their density: cut where no page would hold them, and snapped to the texel grid. */
#pragma once

#include "atlas/arrange.h"
#include "atlas/stamp.h"

typedef struct pl_piece {
    uint32_t chart;
    uint32_t count;
    const uint32_t *triangles;
    pl_stamp stamp;
    float density_share; /* below 1 for a face that is larger than a page */
    pl_arena memory;     /* of the stamp */
} pl_piece;

/* What the copies of a mesh ask of its charts. */
typedef struct pl_mesh_rules {
    uint32_t limit; /* in texels, on either side of a part */
    uint32_t padding;
} pl_mesh_rules;

typedef struct pl_pieces {
    uint32_t count;
    pl_piece *pieces; /* in the order of their charts */
} pl_pieces;

/* Writes `uvs` in texels of each piece's stamp. Free each piece's memory, also after a failure. */
bool pl_make_pieces(pl_scratch *memory, const pl_arrange_def *def, const pl_mesh_rules *rules, vec2 *uvs,
                    pl_pieces *pieces);
