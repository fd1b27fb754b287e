/* Packs items on pages, so that each page holds one place in the world. */
#pragma once

#include "atlas/arrange.h"
#include "atlas/bins.h"

enum { PL_PAGE_STEP = 4 };

/* `places` has one for each item, equal within a family. Sets the pages of `out`, and where each item went.
 */
bool pl_fill_pages(pl_scratch *memory, pl_item *items, const vec3 *places, uint32_t count, uint32_t limit,
                   pl_arrangement *out);
