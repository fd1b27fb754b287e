/* The transport network: which patches and which parts of the sky each patch sees. It holds geometry
 * and opacity, never light or albedo, so other lamps and colours can reuse it. */
#pragma once

#include "light/patches.h"
#include "light/sky.h"

/* Sources of radiance are numbered: the sky's cells, then the patches. */
enum { PL_FIRST_PATCH = PL_SKY_CELLS };

typedef struct pl_link {
    uint32_t source;
    uint32_t tint; /* 10 bits a channel */
} pl_link;

typedef struct pl_patch_links {
    pl_link *links;
    uint32_t count;
    /* The patches that continue it in the next cells, in plain sight, or PL_NONE. A few dozen links are
     * too few to find a sunlit spot, so neighbours pool theirs. */
    uint32_t neighbours[4];
} pl_patch_links;

typedef struct pl_network {
    pl_arena arena;
    pl_patches patches;
    pl_patch_links *links; /* for each patch */
    pl_placed *order;      /* the patches, in tiles */
    pl_clusters tiles;
    uint64_t rays;
} pl_network;

/* A whole patch gets `links`, a smaller one fewer. See pl_sheets_find for the widths.
 * Free the arena either way. */
bool pl_network_build(pl_job *job, const pl_scene *scene, const float *widths, float usual_width,
                      uint32_t links, pl_network *network);

/* Puts a run of `order` in the tile, and gives the tracer its view. */
void pl_network_fill_tile(const pl_network *network, pl_run run, pl_tracer *tracer, pl_tile *tile);

/* The mean radiance along the patch's links, which is its irradiance / pi from the sources. */
rgba pl_network_collect(const pl_network *network, uint32_t patch, const rgba *radiance);

/* The mean of what the patch and its neighbours have collected. */
rgba pl_network_pool(const pl_network *network, uint32_t patch, const rgba *collected);
