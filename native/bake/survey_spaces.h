/* Groups the survey's nodes into spaces: what a door joins is one space, and what a crack joins is two. */
#pragma once

#include "atlas/groups.h"
#include "base/vector.h"

/* Two nodes that see each other. */
typedef struct pl_sightline {
    uint32_t ends[2];
} pl_sightline;

/* Returns disjoint sets of the nodes, or NULL. The last node is the sky. `back_shares` has, for each node,
 * the share of its glances that met a back; it is overwritten. */
uint32_t *pl_find_spaces(pl_scratch *memory, const pl_sightline *lines, uint32_t line_count,
                         float *back_shares, uint32_t node_count);
