#include "light/guide.h"

#include "base/random.h"
#include "light/sampling.h"
#include "scene/trace.h"

#include <string.h>

/* Of the 8 steps that a bin has on average, it always keeps so many: that bounds a ray's weight. */
#define KEPT_STEPS 3

/* The mean around a bin counts for so many of its own rays. */
#define BORROWED_RAYS 6.0f

/* The bin at a distance along the Hilbert curve. */
static uint32_t hilbert_bin(uint32_t distance)
{
    uint32_t x = 0;
    uint32_t y = 0;
    for (uint32_t side = 1; side < PL_GUIDE_SIDE; side *= 2, distance /= 4) {
        uint32_t right = distance >> 1 & 1;
        uint32_t up = (distance ^ right) & 1;
        uint32_t turned_x = up ? x : right ? side - 1 - y : y;
        uint32_t turned_y = up ? y : right ? side - 1 - x : x;
        x = turned_x + side * right;
        y = turned_y + side * up;
    }
    return y * PL_GUIDE_SIDE + x;
}

/* Deals the steps out in proportion to `worth`. */
static void deal_steps(pl_guide *guide, const float worth[PL_GUIDE_BINS])
{
    float total = 0;
    for (uint32_t bin = 0; bin < PL_GUIDE_BINS; bin++)
        total += worth[bin];
    uint32_t free_steps = PL_GUIDE_STEPS - KEPT_STEPS * PL_GUIDE_BINS;
    uint32_t step = 0;
    float passed = 0;
    for (uint32_t i = 0; i < PL_GUIDE_BINS; i++) {
        uint32_t bin = hilbert_bin(i);
        passed += worth[bin];
        float share = i + 1 == PL_GUIDE_BINS ? 1 : pl_clamp(passed / total, 0, 1);
        uint32_t end = KEPT_STEPS * (i + 1) + (uint32_t)lrintf(share * (float)free_steps);
        memset(guide->bin_at_step + step, (int)bin, end - step);
        guide->weights[bin] = (float)PL_GUIDE_STEPS / (float)(PL_GUIDE_BINS * (end - step));
        guide->first_steps[bin] = (float)step;
        step = end;
    }
}

void pl_guide_begin(pl_guide *guide, const pl_tile *tile)
{
    v3_frame(v3_lane(&tile->spots[0][pl_packets_of(tile) / 2].normal, 0), &guide->tangent, &guide->bitangent);
    float even[PL_GUIDE_BINS];
    for (uint32_t bin = 0; bin < PL_GUIDE_BINS; bin++) {
        even[bin] = 1;
        guide->squares[bin] = guide->counts[bin] = 0;
    }
    deal_steps(guide, even);
}

/* The density of least variance is the root of the mean square. A bin borrows from its neighbours:
 * what its few rays missed, theirs may have found. */
void pl_guide_update(pl_guide *guide)
{
    float means[PL_GUIDE_BINS];
    float largest = 0;
    for (uint32_t bin = 0; bin < PL_GUIDE_BINS; bin++) {
        means[bin] = guide->squares[bin] / pl_max(guide->counts[bin], 1);
        largest = pl_max(means[bin], largest);
    }
    if (!(largest > 0 && largest < INFINITY))
        return;
    float worth[PL_GUIDE_BINS];
    for (uint32_t bin = 0; bin < PL_GUIDE_BINS; bin++) {
        uint32_t x = bin % PL_GUIDE_SIDE;
        uint32_t y = bin / PL_GUIDE_SIDE;
        float around = 0;
        float neighbours = 0;
        for (uint32_t j = y - (y > 0); j <= y + (y + 1 < PL_GUIDE_SIDE); j++)
            for (uint32_t i = x - (x > 0); i <= x + (x + 1 < PL_GUIDE_SIDE); i++) {
                around += means[j * PL_GUIDE_SIDE + i];
                neighbours++;
            }
        worth[bin] = sqrtf((guide->squares[bin] + BORROWED_RAYS * around / neighbours) /
                           (guide->counts[bin] + BORROWED_RAYS));
    }
    deal_steps(guide, worth);
}

/* Every other bit of the low ten, packed. */
PL_INLINE float even_bits(uint32_t x)
{
    x = (x & 0x111u) | (x >> 1 & 0x22u);
    return (float)(int32_t)((x & 3u) | (x >> 2 & 12u) | (x >> 4 & 16u));
}

/* The place in a bin that lies `along` its Z curve, so that strata stay compact below a bin's size. */
PL_INLINE vec2 within_bin(float along, vec2 jitter)
{
    uint32_t cell = (uint32_t)(int32_t)pl_clamp(1024 * along, 0, 1023);
    return v2_scale(v2_add((vec2){even_bits(cell), even_bits(cell >> 1)}, jitter), 1 / 32.0f);
}

PL_KERNEL void aim_lanes(const pl_guide *guide, const pl_spots *spots, uint32_t packet, pl_stratum stratum,
                         pl_guided *rays)
{
    uint32_t seed = pl_hash2(stratum.seed, stratum.index);
    float steps[PL_LANES];
    float along[PL_LANES];
    FOR_LANES (lane) {
        /* Reversed bits spread each compact run of receivers evenly over the stratum. Which half goes
         * first is left to chance, so that the halves differ by noise alone. */
        uint32_t receiver = packet * PL_LANES + lane;
        uint32_t half = stratum.half ^ (pl_hash(seed + receiver) & 1);
        float within = pl_unit_float(pl_reverse_bits(2 * receiver + half) ^ seed);
        float step = ((float)(int32_t)stratum.index + within) *
                     ((float)PL_GUIDE_STEPS / (float)(int32_t)stratum.count);
        steps[lane] = pl_min(step, PL_GUIDE_STEPS - 0.001f);
    }
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        uint32_t bin = guide->bin_at_step[(uint32_t)steps[lane]];
        rays->bins[lane] = bin;
        along[lane] =
            (steps[lane] - guide->first_steps[bin]) * guide->weights[bin] * PL_GUIDE_BINS / PL_GUIDE_STEPS;
    }
    FOR_LANES (lane) {
        vec2 corner = {(float)(int32_t)(rays->bins[lane] % PL_GUIDE_SIDE),
                       (float)(int32_t)(rays->bins[lane] / PL_GUIDE_SIDE)};
        vec2 within = within_bin(along[lane], pl_even2(~seed, packet * PL_LANES + lane));
        vec2 disc = pl_sample_disc(v2_scale(v2_add(corner, within), 1.0f / PL_GUIDE_SIDE));
        pl_spot spot = pl_get_spot(spots, lane);
        vec3 tangent = v3_cross(guide->bitangent, spot.normal);
        tangent = v3_unit(v3_select(v3_dot(tangent, tangent) > 1e-6f, tangent, guide->tangent));
        vec3 direction =
            pl_from_frame(tangent, v3_cross(spot.normal, tangent), spot.normal, disc, pl_height_over(disc));
        pl_aim_lane(&rays->packet, lane, spot.position, direction,
                    v3_dot(direction, spot.facing) > 0 ? INFINITY : -1);
    }
}

void pl_guide_aim(const pl_guide *guide, const pl_spots *spots, uint32_t packet, pl_stratum stratum,
                  pl_guided *rays)
{
    aim_lanes(guide, spots, packet, stratum, rays);
}
