/* Packs the pieces of a mesh into parts, which its copies share. */
#pragma once

#include "atlas/bins.h"
#include "atlas/pieces.h"

typedef struct pl_part {
    pl_stamp stamp;
    vec3 centre; /* in the mesh's own space */
} pl_part;

/* `parts` has room for one a piece. Leaves the UVs from 0 to 1 within each part, and sets each triangle's
 * part. Returns the number of parts, whose stamps come from `memory`. */
uint32_t pl_make_parts(pl_scratch *scratch, pl_arena *memory, const pl_arrange_def *def, pl_mesh_rules rules,
                       const pl_piece *pieces, uint32_t count, pl_part *parts, const pl_arrangement *out);

/* Moves a piece's UVs to where its item went, still in texels. */
void pl_move_piece(const pl_piece *piece, const pl_item *item, uint32_t padding, vec2 *uvs);

/* Scales a piece's UVs from texels to shares of its bin, and names that bin's part. */
void pl_finish_piece(const pl_piece *piece, const uint32_t bin_size[2], uint32_t part,
                     const pl_arrangement *out);
