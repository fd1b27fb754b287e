/* Deals items out to as many bins as they need, and makes each bin as small as it can. */
#pragma once

#include "atlas/canvas.h"
#include "atlas/groups.h"

static inline uint32_t pl_round_up(uint32_t size, uint32_t step)
{
    return (size + step - 1) / step * step;
}

/* Bins are at most `limit` square, which no stamp exceeds, and their widths are tried in multiples of `step`.
 * Items that are near in the list come to share bins. Returns the number of bins. */
uint32_t pl_fill_bins(const pl_scratch *outer, pl_item *items, uint32_t count, uint32_t limit, uint32_t step);

/* A key that is near for places that are near within `bounds`. */
uint64_t pl_key_of_place(vec3 place, pl_box bounds);
