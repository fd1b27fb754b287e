/* Rounds of rays, each guided by all before it. A round's weight is fixed before its rays fly, so the
 * guide brings no bias. */
#include "light/gather.h"

#include <string.h>

/* Round 0 is a first look, of so many rays for each half, and round 1 has the pilot rays. */
enum { FIRST_LOOK = 2, FIRST_GUIDED_ROUND = 2 };

/* Rays that no guide has aimed are noisier, and count for less. */
#define UNGUIDED_WEIGHT 0.4f
#define BARELY_GUIDED_WEIGHT 0.7f

/* Where one ray's noise is below this share of the light, the pilot rays would add nothing. */
#define CALM 0.15f

/* Nor does a light group get them where its share of rays is below this. */
#define FAINT 0.3f

/* Below this share of the scene's dim brightness, noise is judged against it and not the light. */
#define DARK 0.03f
/* And below this share of that, light counts as none. */
#define BLACK 1e-3f

PL_KERNEL void gather_packet(pl_gather *self, uint32_t packet, pl_stratum stratum, float weight)
{
    pl_guided guided;
    pl_packet *rays = &guided.packet;
    pl_candidates candidates[PL_LANES];
    uint32_t seed = pl_hash2(stratum.seed + stratum.half, ~stratum.index);
    const pl_spots *spots =
        pl_spots_for(self->tile, packet, stratum.half, stratum.index + (stratum.seed >> 8));
    pl_guide_aim(&self->guide, spots, packet, stratum, &guided);
    pl_findings found;
    vec3x8 ratios = {0};
    if (self->tile->has_frames)
        pl_find_basis_ratios(spots, &rays->direction, &ratios);
    pl_trace_bounces(self->tracer, rays);
    pl_find_candidates(self->light, rays, candidates);
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        uint32_t receiver = packet * PL_LANES + lane;
        rgba radiance = rgba_grey(0);
        /* A ray into its own triangle hits it at once. */
        found.closeness[lane] = rays->distance[lane] < 0 ? 1 : 0;
        if (rays->triangle[lane] != PL_NONE) {
            self->back_hits[receiver] += candidates[lane].is_shut;
            self->nearness[receiver] += 1 / (1 + candidates[lane].widths);
            found.closeness[lane] =
                self->effort->close_widths / (self->effort->close_widths + candidates[lane].widths);
            radiance = pl_hit_radiance(self->tracer, self->light, &self->effort->path, rays, lane,
                                       candidates[lane], self->levels[receiver], pl_hash2(seed, receiver));
        } else if (rays->distance[lane] >= 0) {
            radiance = self->light->radiance[0][pl_sky_cell(v3_lane(&rays->direction, lane))];
        }
        radiance = rgba_mul(radiance, rgba_from(v3_lane(&rays->tint, lane)));
        pl_guide_learn(&self->guide, guided.bins[lane], rgba_brightness(radiance));
        radiance.a = 1;
        radiance = rgba_scale(radiance, weight * self->guide.weights[guided.bins[lane]]);
        self->sums[stratum.half][receiver] = rgba_add(self->sums[stratum.half][receiver], radiance);
        found.weight[lane] = radiance.a;
        found.brightness[lane] = rgba_brightness(radiance);
        if (self->tile->has_frames) {
            rgba *sums = self->basis_sums[receiver];
            sums[0] = rgba_step(sums[0], radiance, ratios.x[lane]);
            sums[1] = rgba_step(sums[1], radiance, ratios.y[lane]);
            sums[2] = rgba_step(sums[2], radiance, ratios.z[lane]);
        }
    }
    pl_note_surroundings(&self->surroundings[packet], &spots->normal, &rays->direction, &found);
}

static float brightness_of(const pl_gather *self, uint32_t receiver)
{
    return 0.5f *
           rgba_brightness(rgba_add(pl_gather_half(self, 0, receiver), pl_gather_half(self, 1, receiver)));
}

static void shoot_round(pl_gather *self, uint32_t round, uint32_t count, float weight)
{
    uint32_t packets = pl_packets_of(self->tile);
    for (uint32_t index = 0; index < count; index++)
        for (uint32_t half = 0; half < 2; half++)
            for (uint32_t packet = 0; packet < packets; packet++)
                if (self->live >> packet & 1)
                    gather_packet(self, packet,
                                  (pl_stratum){pl_hash2(self->tile->seed + self->light->group, round), index,
                                               count, half},
                                  weight);
    for (uint32_t packet = 0; packet < packets; packet++)
        if (self->live >> packet & 1) {
            self->weights[packet] += weight * (float)count;
            self->rays[packet] += count;
        }
    for (uint32_t r = 0; r < packets * PL_LANES; r++)
        self->levels[r] = brightness_of(self, r);
}

/* Once light has bounced twice it is on every patch that it can reach, so a packet whose rays all
 * found black is sealed away. */
static void drop_sealed_packets(pl_gather *self)
{
    float black = BLACK * DARK * self->light->dim_brightness;
    for (uint32_t packet = 0; packet < pl_packets_of(self->tile) && self->light->bounces >= 2; packet++) {
        float sum = 0;
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            sum += brightness_of(self, packet * PL_LANES + lane);
        bool sees_only_backs = true;
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            sees_only_backs = sees_only_backs && self->back_hits[packet * PL_LANES + lane];
        if (sum <= PL_LANES * black && (sees_only_backs || self->rays[packet] > FIRST_LOOK))
            self->live &= ~(1u << packet);
    }
}

/* The noise of one ray as a share of the light, from how the halves differ. `direct` may be NULL. */
static float noise_of_one_ray(const pl_gather *self, const pl_direct *direct)
{
    float tile_mean = 0;
    float live = 0;
    for (uint32_t r = 0; r < self->tile->count; r++)
        if (self->live >> (r / PL_LANES) & 1) {
            tile_mean += brightness_of(self, r);
            live++;
        }
    float floor = 0.5f * tile_mean / live + DARK * self->light->dim_brightness + 1e-30f;
    float squares = 0;
    for (uint32_t packet = 0; packet < pl_packets_of(self->tile); packet++) {
        float packet_mean = 0;
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            packet_mean += brightness_of(self, packet * PL_LANES + lane) / PL_LANES;
        for (uint32_t r = packet * PL_LANES;
             r < (packet + 1) * PL_LANES && r < self->tile->count && self->live >> packet & 1; r++) {
            float difference =
                rgba_brightness(rgba_sub(pl_gather_half(self, 0, r), pl_gather_half(self, 1, r)));
            float level =
                floor + 0.5f * packet_mean + (direct ? v3_brightness(pl_direct_mean(direct, r)) : 0);
            squares += 0.5f * (float)self->rays[packet] * pl_square(difference / level);
        }
    }
    return sqrtf(squares / live);
}

/* The share of the usual rays that the tile gets. The eye sees noise against the square root of the light, so
 * a light group needs few where it is faint. All groups together never have fewer than one bake has. */
static float share_of_rays(const pl_gather *self, const pl_direct *direct)
{
    const pl_patch_light *light = self->light;
    if (!light->group)
        return 1;
    float sum = 0;
    for (uint32_t r = 0; r < self->tile->count; r++)
        sum += brightness_of(self, r) + (direct ? v3_brightness(pl_direct_mean(direct, r)) : 0);
    float share = cbrtf(sum / ((float)self->tile->count * light->high_brightness + 1e-30f));
    return pl_clamp(share, 1 / (float)light->group_count, 1);
}

float pl_gather_begin(pl_gather *self, pl_tracer *tracer, const pl_patch_light *light,
                      const pl_gather_effort *effort, const pl_tile *tile)
{
    memset(self, 0, sizeof *self);
    self->tracer = tracer;
    self->light = light;
    self->effort = effort;
    self->tile = tile;
    self->live = UINT32_MAX >> (PL_TILE_PACKETS - pl_packets_of(tile));
    pl_guide_begin(&self->guide, tile);
    shoot_round(self, 0, FIRST_LOOK, UNGUIDED_WEIGHT / 2);
    drop_sealed_packets(self);
    /* Under an open sky, the first look is nearly all that it takes. */
    if (self->live && noise_of_one_ray(self, NULL) > CALM && share_of_rays(self, NULL) > FAINT) {
        shoot_round(self, 1, effort->pilot_rays, UNGUIDED_WEIGHT);
        drop_sealed_packets(self);
    }
    float sum = 0;
    for (uint32_t r = 0; r < tile->count; r++)
        sum += brightness_of(self, r);
    return sum / (float)tile->count;
}

void pl_gather_finish(pl_gather *self, const pl_direct *direct)
{
    const pl_gather_effort *effort = self->effort;
    uint32_t shot = 0;
    for (uint32_t round = FIRST_GUIDED_ROUND; self->live; round++) {
        /* For the least mean error at a given cost, rays go with the noise to the power of 2/3.
         * A texel that is half empty shows half as much. */
        float noise = noise_of_one_ray(self, direct);
        float wanted = effort->rays * cbrtf(noise * noise) * self->tile->coverage;
        float left =
            share_of_rays(self, direct) * pl_clamp(wanted, 0, (float)effort->most_rays) - (float)shot;
        /* Too few more to show. */
        if (left < 0.25f * (float)shot + 2)
            return;
        /* Long rounds are better stratified, short ones learn sooner. */
        float longest = 2 * (float)(shot + effort->pilot_rays);
        uint32_t count = (uint32_t)(left > 2 * longest ? longest : left);
        pl_guide_update(&self->guide);
        shoot_round(self, round, count, round == FIRST_GUIDED_ROUND ? BARELY_GUIDED_WEIGHT : 1);
        shot += count;
        if (left <= 2 * longest)
            return;
    }
}

/* A grazing ray weighs much along the basis, so even an even sky would be noisy. But its true value is known:
 * the same rays' error on a sky as bright as the packet's mean light is taken off (a control variate). */
void pl_gather_basis(const pl_gather *gather, uint32_t receiver, rgba basis[PL_BASIS])
{
    uint32_t packet = receiver / PL_LANES;
    float weight = 0.5f / gather->weights[packet];
    rgba even = {0};
    for (uint32_t r = packet * PL_LANES; r < (packet + 1) * PL_LANES; r++)
        even = rgba_step(even, rgba_add(gather->sums[0][r], gather->sums[1][r]), weight / PL_LANES);
    /* Beside a wall, the packet may be far brighter than this receiver. */
    float own = brightness_of(gather, receiver);
    even = rgba_scale(even, pl_min(2 * own / (rgba_brightness(even) + 1e-30f), 1));
    for (uint32_t i = 0; i < PL_BASIS; i++) {
        rgba found = rgba_scale(gather->basis_sums[receiver][i], weight);
        basis[i] = rgba_step(found, even, PL_EVEN_BASIS - found.a);
    }
}

pl_surroundings pl_gather_surroundings(const pl_gather *gather, uint32_t receiver)
{
    rgba sum = rgba_add(gather->sums[0][receiver], gather->sums[1][receiver]);
    return pl_surroundings_of(&gather->surroundings[receiver / PL_LANES], receiver % PL_LANES,
                              rgba_brightness(sum), sum.a);
}
