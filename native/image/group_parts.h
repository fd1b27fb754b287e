/* An array of colours as the sum of the parts that light groups give it, in blocks of 4 x 4.
 *
 * A block holds a few layers of colours, and for each group that reaches it a share of one layer. Groups
 * whose light has the same shape there pool it in one layer. */
#pragma once

#include "base/job.h"
#include "base/vector.h"

enum { PL_BLOCK_SIDE = 4, PL_BLOCK = 16, PL_MOST_PARTS = 256 };

/* The upper half of a float: its whole range, to one part in 256. */
typedef uint16_t pl_short_float;

typedef struct pl_layer {
    pl_short_float channels[3][PL_BLOCK];
} pl_layer;

typedef struct pl_share {
    uint8_t part;
    uint8_t layer; /* counted from the block's first */
    pl_short_float factors[3];
} pl_share;

typedef struct pl_block_start {
    uint32_t share, layer;
} pl_block_start;

/* `count` colours in lines of `width`, of which the last may be short. Only RGB is read or written. */
typedef struct pl_colours {
    float *values;
    uint32_t count, width, channels;
} pl_colours;

typedef struct pl_pooled {
    pl_block_start *starts; /* for each block, and one more */
    pl_share *shares;
    pl_layer *layers;
    uint32_t block_count, share_count, layer_count;
} pl_pooled;

uint32_t pl_block_count(pl_colours colours);

/* Fills a layer for each block. */
bool pl_cut_into_blocks(pl_job *job, pl_colours colours, pl_layer *layers);

typedef struct pl_pooling {
    const pl_layer *layers; /* by block, then by part; part 0 is the one that no gain changes */
    const float *whites;    /* for each part: the light that a picture of it alone would show as white */
    uint32_t part_count;
    float tolerance; /* of a part, as a share of the geometric mean of its light and its white */
} pl_pooling;

/* `parts` has its `block_count`, and room for a share and a layer for each part of each block. */
bool pl_pool_parts(pl_job *job, const pl_pooling *def, pl_pooled *parts);

/* Rewrites the blocks that a changed part reaches. Gains and flags are by part, for all PL_MOST_PARTS. */
bool pl_mix_parts(pl_job *job, const pl_pooled *parts, const vec3 *gains, const uint8_t *is_changed,
                  pl_colours colours);
