/* How much light should flow between neighbouring texels, as a small network judges it. It sees only ratios,
 * so neither brightness nor scale matters, and it can only blend neighbours: it invents no light.
 * training/ has the same in PyTorch, and the random levels that it learnt from. */
#pragma once

#include "atlas/texel_links.h"
#include "light/surroundings.h"

enum { PL_LEARNT_LEVELS = 5 };

/* For each way of a texel. */
typedef struct pl_flows {
    float shares[4];  /* of the difference to that neighbour */
    float changes[4]; /* the part of the difference that is taken for real, over the mean of the two */
} pl_flows;

/* What a texel is compared by. */
typedef struct pl_noisy {
    float guide; /* its brightness, or the mean around it */
    float noise; /* its variance, over the square of the brightness around it */
} pl_noisy;

/* The state of one level of the filter, for each texel. */
typedef struct pl_filter_level {
    const pl_texel *texels;
    const pl_texel_links *links; /* a texel with no neighbour links to itself */
    const rgba *light;
    const pl_noisy *noisy;
    const pl_surroundings *surroundings;
    uint32_t number; /* links reach over 2^number texels */
} pl_filter_level;

void pl_learnt_flows(const pl_filter_level *level, uint32_t begin, uint32_t end, pl_flows *flows);
