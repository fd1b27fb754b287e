/* The unit of work: receivers that lie near each other. A texel, a patch and a vertex differ only in
 * the spots that they put here. */
#pragma once

#include "scene/basis.h"

enum { PL_TILE_SIZE = 256, PL_TILE_PACKETS = PL_TILE_SIZE / PL_LANES, PL_SPOTS = 16 };

/* One spot each of eight receivers. */
typedef struct pl_spots {
    alignas(32) vec3x8 position;
    vec3x8 normal;
    vec3x8 facing;
    float bulge[PL_LANES];
    vec3x8 tangent; /* these two only if the tile has frames */
    float handedness[PL_LANES];
} pl_spots;

/* Light comes in two halves from independent rays. Their mean is the result, and their difference
 * shows its noise. Even spots serve the first half. */
typedef struct pl_tile {
    pl_spots spots[PL_SPOTS][PL_TILE_PACKETS];
    uint32_t count;      /* receivers; the last one is repeated to fill its packet */
    uint32_t spot_count; /* of each receiver: a power of two, 2 or more */
    uint32_t seed;
    float coverage;  /* how much of its receivers, 0 to 1, there is surface for */
    bool has_frames; /* and so gets light along the basis too */
} pl_tile;

PL_INLINE uint32_t pl_packets_of(const pl_tile *tile)
{
    return (tile->count + PL_LANES - 1) / PL_LANES;
}

PL_INLINE void pl_set_spot(pl_spots *spots, uint32_t lane, pl_spot spot)
{
    v3_set_lane(&spots->position, lane, spot.position);
    v3_set_lane(&spots->normal, lane, spot.normal);
    v3_set_lane(&spots->facing, lane, spot.facing);
    spots->bulge[lane] = spot.bulge;
}

PL_INLINE pl_spot pl_get_spot(const pl_spots *spots, uint32_t lane)
{
    return (pl_spot){v3_lane(&spots->position, lane), v3_lane(&spots->normal, lane),
                     v3_lane(&spots->facing, lane), spots->bulge[lane]};
}

/* Fill receivers in order, after setting `count`. */
PL_INLINE void pl_tile_set(pl_tile *tile, uint32_t receiver, uint32_t index, pl_spot spot)
{
    pl_spots *spots = &tile->spots[index][receiver / PL_LANES];
    pl_set_spot(spots, receiver % PL_LANES, spot);
    for (uint32_t lane = receiver % PL_LANES + 1; receiver + 1 == tile->count && lane < PL_LANES; lane++)
        pl_set_spot(spots, lane, spot);
}

PL_INLINE void pl_tile_set_frame(pl_tile *tile, uint32_t receiver, uint32_t index, pl_frame frame)
{
    pl_spots *spots = &tile->spots[index][receiver / PL_LANES];
    uint32_t end = receiver + 1 == tile->count ? PL_LANES : receiver % PL_LANES + 1;
    for (uint32_t lane = receiver % PL_LANES; lane < end; lane++) {
        v3_set_lane(&spots->tangent, lane, frame.tangent);
        spots->handedness[lane] = frame.handedness;
    }
}

/* See pl_basis_ratios. */
PL_INLINE void pl_find_basis_ratios(const pl_spots *spots, const vec3x8 *directions, vec3x8 *ratios)
{
    FOR_LANES (lane) {
        pl_frame frame = {v3_lane(&spots->tangent, lane), spots->handedness[lane]};
        v3_set_lane(ratios, lane,
                    pl_basis_ratios(v3_lane(&spots->normal, lane), frame, v3_lane(directions, lane)));
    }
}

PL_INLINE const pl_spots *pl_spots_for(const pl_tile *tile, uint32_t packet, uint32_t half, uint32_t sample)
{
    return &tile->spots[(2 * sample + half) & (tile->spot_count - 1)][packet];
}
