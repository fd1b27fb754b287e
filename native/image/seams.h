/* Makes the bilinear values agree on both sides of every seam: at the cuts of an unwrap, between
 * objects, and between pages. */
#pragma once

#include "atlas/texel_links.h"
#include "image/image.h"

/* The four pixels of a bilinear look-up: the lower left one, and the weights of the column and the row after.
 */
typedef struct pl_stitch_side {
    uint32_t pixel;
    float x, y;
} pl_stitch_side;

/* One spot of a seam. Mirrored by core/joining.py. */
typedef struct pl_stitch {
    pl_stitch_side sides[2];
    uint32_t other_page; /* of the second side: the stitch's own page, or an earlier one */
    uint16_t turn;       /* a pl_turn */
    uint16_t gutters;    /* a bit for each of the eight pixels that is on its own page, and no texel */
} pl_stitch;

typedef struct pl_stitches {
    const pl_stitch *each;
    uint32_t count, page;
} pl_stitches;

/* Reads no light, and of the other pages only their `sizes`. */
bool pl_find_stitches(pl_job *job, pl_arena *arena, const pl_texels *texels, const pl_page_size *sizes,
                      pl_stitches *out);

/* Changes `image`, whose gutters are filled, and needs no scene. `beyond` is two pixels wide and has the same
 * maps. It is only read: two rows from the earlier page, for each stitch that leads to one. */
bool pl_close_stitches(pl_job *job, pl_stitches stitches, pl_image image, pl_image beyond, uint32_t sweeps);
