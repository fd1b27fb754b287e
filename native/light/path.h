/* The radiance along a ray that has hit a surface. Most read a patch. A ray goes on as an ordinary path
 * where it hit so close by that a patch would show as a block, or on a point that belongs to none. */
#pragma once

#include "light/patch_light.h"

typedef struct pl_path_def {
    float near_widths;  /* within so many widths of its patch, a hit goes on as a path... */
    uint32_t near_hits; /* ...for so many hits of a path */
    bool is_sharp;      /* where a patch's key lamp is uneven, it is sampled at the hit itself */
} pl_path_def;

/* `ray` has been traced, and is used up. `level` is the brightness that its receiver is known to get. */
rgba pl_path_radiance(pl_tracer *tracer, const pl_patch_light *light, const pl_path_def *def, pl_ray *ray,
                      float level, uint32_t seed);

/* What the candidates probably send: the brightest, since the others are mostly buried. A ray to an
 * anchor costs as much as a whole sample, so the guess is checked only by chance, and a correction
 * counts for 1 / chance: no bias. The chance is the doubt over the receiver's own level, and so a dark
 * room checks every guess that could bring it light. */
typedef struct pl_guess {
    rgba radiance;
    float chance;
} pl_guess;

/* The variance of a guess with no rival, over its square: the hit may belong to no patch at all. */
#define PL_LEAST_DOUBT 0.02f
/* The chance of a check where the doubt's deviation equals the receiver's level. */
#define PL_CHECKS_PER_DOUBT 0.5f

PL_INLINE pl_guess pl_guess_radiance(pl_candidates candidates, const rgba *radiance, float level)
{
    const rgba *first = radiance + PL_FIRST_PATCH + candidates.first;
    if (candidates.is_certain || !candidates.count)
        return (pl_guess){candidates.count ? *first : rgba_grey(0), candidates.count ? 0 : 1};
    const rgba *brightest = first;
    for (uint32_t i = 1; i < candidates.count; i++)
        brightest = first[i].a > brightest->a ? first + i : brightest;
    float variance = PL_LEAST_DOUBT * pl_square(brightest->a);
    for (uint32_t i = 0; i < candidates.count; i++)
        variance += first[i].a / (brightest->a + 1e-30f) * pl_square(brightest->a - first[i].a);
    return (pl_guess){*brightest, pl_min(PL_CHECKS_PER_DOUBT * sqrtf(variance) / (level + 1e-30f), 1)};
}

/* Whether a patch may stand for the bounced light at this hit, so that the path need not go on. */
PL_INLINE bool pl_path_may_end(const pl_path_def *def, pl_candidates candidates, uint32_t depth)
{
    return depth >= def->near_hits || candidates.widths >= def->near_widths;
}

/* Whether the candidates' mean light is good enough for this hit. */
PL_INLINE bool pl_patch_will_do(const pl_patch_light *light, const pl_path_def *def, pl_candidates candidates,
                                uint32_t depth)
{
    bool is_even = pl_path_may_end(def, candidates, depth);
    for (uint32_t i = 0; i < candidates.count && def->is_sharp; i++)
        is_even = is_even && !light->is_uneven[candidates.first + i];
    return is_even;
}

/* The one chance by which a hit's guess is checked. */
PL_INLINE bool pl_is_checked(pl_guess guess, uint32_t seed)
{
    return pl_unit_float(seed) < guess.chance;
}

/* Look-ups go in a loop of their own, so that the processor waits for their memory all at once. */
PL_INLINE void pl_find_candidates(const pl_patch_light *light, const pl_packet *packet,
                                  pl_candidates candidates[PL_LANES])
{
    const pl_patches *patches = &light->network->patches;
    uint32_t kinds[PL_LANES];
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        kinds[lane] = patches->table.kinds[packet->triangle[lane] == PL_NONE ? 0 : packet->triangle[lane]];
    uint64_t keys[PL_LANES];
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec3 position = v3_step(v3_lane(&packet->origin, lane), v3_lane(&packet->direction, lane),
                                packet->distance[lane]);
        keys[lane] = pl_sheet_key_at(&patches->table, kinds[lane], position);
        PL_PREFETCH(&patches->table.slots[keys[lane] >> patches->table.slot_shift]);
    }
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        bool against_winding = v3_dot(v3_lane(&packet->winding, lane), v3_lane(&packet->direction, lane)) > 0;
        candidates[lane] =
            pl_patches_at(patches, kinds[lane], keys[lane], against_winding, packet->distance[lane]);
        PL_PREFETCH(&light->radiance[light->bounces][PL_FIRST_PATCH + candidates[lane].first]);
    }
}

/* pl_path_radiance for one lane, with the commonest case inline. */
PL_INLINE rgba pl_hit_radiance(pl_tracer *tracer, const pl_patch_light *light, const pl_path_def *def,
                               const pl_packet *packet, uint32_t lane, pl_candidates candidates, float level,
                               uint32_t seed)
{
    if (pl_patch_will_do(light, def, candidates, 0)) {
        pl_guess guess = pl_guess_radiance(candidates, light->radiance[light->bounces], level);
        if (!pl_is_checked(guess, seed))
            return guess.radiance;
    }
    pl_ray ray;
    pl_lane_to_ray(packet, lane, &ray);
    return pl_path_radiance(tracer, light, def, &ray, level, seed);
}
