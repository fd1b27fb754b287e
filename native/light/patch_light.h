/* The light on the patches: direct light, then a pass over the network for each bounce, with no rays. */
#pragma once

#include "light/direct.h"
#include "light/network.h"
#include "light/sources.h"

enum { PL_MOST_BOUNCES = 32 };

/* A patch's direct light, in two parts: its brightest lamp can be sampled anew at an exact point. */
typedef struct pl_patch_lamps {
    vec3 others;       /* irradiance / pi */
    uint32_t key_lamp; /* or PL_NONE */
} pl_patch_lamps;

typedef struct pl_patch_light {
    pl_arena arena;
    const pl_network *network;
    const pl_sources *sources;
    uint32_t bounces;
    /* [n]: the radiance of each of the network's sources, over paths of at most n reflections.
     * A patch has its brightness in alpha. */
    rgba *radiance[PL_MOST_BOUNCES + 1];
    /* [n]: each patch's irradiance / pi from those. */
    rgba *linked[PL_MOST_BOUNCES];
    pl_patch_lamps *lamps;
    bool *is_uneven;       /* the key lamp's light varies over the patch by much of all its light */
    float dim_brightness;  /* the lower quartile over lit patches */
    float high_brightness; /* that a hundredth of all patches reach */
    /* Set by the caller if this is light group `group` (from 1) of `group_count`, each gathered apart. */
    uint32_t group, group_count;
    uint64_t rays;
} pl_patch_light;

/* Keeps the pointers to the network and the sources. Free the arena either way. */
bool pl_patch_light_solve(pl_job *job, const pl_scene *scene, const pl_network *network,
                          const pl_sources *sources, const pl_direct_effort *effort, uint32_t bounces,
                          pl_patch_light *light);
