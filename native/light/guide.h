/* Where a tile's rays go. They start out cosine-weighted, and learn which directions bring light.
 *
 * The guide is a density over the square that cosine sampling maps to the hemisphere, in each
 * receiver's own frame. So no ray points into its surface, and an even sky stays free of noise. */
#pragma once

#include "light/tile.h"

enum {
    PL_GUIDE_SIDE = 16,
    PL_GUIDE_BINS = PL_GUIDE_SIDE * PL_GUIDE_SIDE,
    PL_GUIDE_STEPS = 8 * PL_GUIDE_BINS
};

typedef struct pl_guide {
    vec3 tangent, bitangent; /* of the tile */
    /* The inverse of the distribution, along a Hilbert curve: a stratum of it is compact. */
    uint8_t bin_at_step[PL_GUIDE_STEPS];
    float first_steps[PL_GUIDE_BINS];
    float weights[PL_GUIDE_BINS]; /* 1 / density */
    float squares[PL_GUIDE_BINS]; /* of the brightness that rays found */
    float counts[PL_GUIDE_BINS];
} pl_guide;

/* Which ray of a round: the receivers of a tile all take the same stratum, and no two of them the same
 * direction. So packets stay coherent, and noise averages out between neighbours. */
typedef struct pl_stratum {
    uint32_t seed; /* of the round */
    uint32_t index, count;
    uint32_t half; /* a receiver's two halves share out the stratum between them */
} pl_stratum;

typedef struct pl_guided {
    pl_packet packet; /* idle where the shading normal points a ray into its own triangle */
    uint32_t bins[PL_LANES];
} pl_guided;

void pl_guide_begin(pl_guide *guide, const pl_tile *tile);

/* Sets the density from what was found so far. */
void pl_guide_update(pl_guide *guide);

/* A ray's radiance times the weight of its bin estimates irradiance / pi. */
void pl_guide_aim(const pl_guide *guide, const pl_spots *spots, uint32_t packet, pl_stratum stratum,
                  pl_guided *rays);

PL_INLINE void pl_guide_learn(pl_guide *guide, uint32_t bin, float brightness)
{
    guide->squares[bin] += brightness * brightness;
    guide->counts[bin] += 1;
}
