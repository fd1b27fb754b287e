/* The texels that a chart claims: all that a bilinear look-up anywhere on it can read. */
#pragma once

#include "atlas/plane.h"
#include "base/scratch.h"

typedef struct pl_run {
    uint16_t row, start, length;
} pl_run;

/* For the stamp upright [0], and turned a quarter anticlockwise [1]. */
typedef struct pl_stamp {
    uint32_t size[2];
    uint32_t texels;
    uint32_t run_counts[2]; /* 0 if the stamp is a solid rectangle */
    pl_run *runs[2];        /* the longest first, the rest in an order that jumps about */
} pl_stamp;

static inline pl_stamp pl_solid_stamp(uint32_t width, uint32_t height)
{
    return (pl_stamp){.size = {width, height}, .texels = width * height};
}

/* `uvs` count texels, with their centres at whole numbers, from 0 to size - padding. Stamps that share no
 * texel keep their charts at least `padding` texels apart. The runs come from `memory`. */
pl_stamp pl_make_stamp(const pl_scratch *outer, pl_arena *memory, const vec2 *uvs, const uint32_t *triangles,
                       uint32_t count, const uint32_t size[2], uint32_t padding);

/* These three are for the stamp after some quarter turns anticlockwise, 0 to 3. */
static inline uint32_t pl_run_count(const pl_stamp *stamp, uint32_t turns)
{
    return stamp->run_counts[turns & 1] ? stamp->run_counts[turns & 1] : stamp->size[~turns & 1];
}

PL_INLINE pl_run pl_stamp_run(const pl_stamp *stamp, uint32_t turns, uint32_t index)
{
    uint32_t width = stamp->size[turns & 1], height = stamp->size[~turns & 1];
    if (!stamp->run_counts[0])
        return (pl_run){(uint16_t)(index & 1 ? height - 1 - index / 2 : index / 2), 0, (uint16_t)width};
    pl_run run = stamp->runs[turns & 1][index];
    if (turns < 2)
        return run;
    return (pl_run){(uint16_t)(height - 1 - run.row), (uint16_t)(width - run.start - run.length), run.length};
}

/* Where a point of its chart goes. The extra padding stays on the high sides. */
PL_INLINE vec2 pl_turn_in_stamp(const pl_stamp *stamp, uint32_t turns, uint32_t padding, vec2 uv)
{
    vec2 mirrored = {(float)(stamp->size[0] - padding) - uv.x, (float)(stamp->size[1] - padding) - uv.y};
    return turns == 0   ? uv
           : turns == 1 ? (vec2){mirrored.y, uv.x}
           : turns == 2 ? mirrored
                        : (vec2){uv.y, mirrored.x};
}
