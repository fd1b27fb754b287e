/* The lamp tree is cut into groups, finely where lamps matter to the tile. A few scouts find which
 * groups reach it at all. Each packet of receivers then samples each group in proportion to what it
 * may add, and samples again where its first rays disagree. */
#include "light/direct.h"

#include "base/random.h"

#include <string.h>

/* A soft lamp in full view may take so many times the samples, since they cost no rays. */
enum { SCOUTS = 4, RAYLESS_SAMPLES = 8 };

/* The share of its rays that a group keeps when no scout saw it. */
#define UNSEEN 0.06f
/* A lamp is never judged against less than this share of the light, or it would ask for rays without end. */
#define LEAST_OTHER_LIGHT 0.05f
/* The noise of one sample on an edge, as a share of the step in light across it. */
#define EDGE_NOISE 0.15f
/* Samples without rays are cheap, so they go on to this share of the tolerance. */
#define RAYLESS_TOLERANCE 0.3f

typedef struct group {
    uint32_t node;
    float importance;
    float scouted; /* the mean brightness that the scouts got */
} group;

typedef struct lighting {
    pl_tracer *tracer;
    const pl_lamp_tree *tree;
    const pl_direct_effort *effort;
    const pl_tile *tile;
    pl_region regions[PL_TILE_PACKETS];
    pl_region whole;
    group groups[PL_MOST_GROUPS];
    uint32_t group_count;
} lighting;

/* What one group gives one packet. */
typedef struct tally {
    vec3x8 sums[2];
    vec3x8 *basis;              /* three sums over both halves, or NULL */
    float unshadowed[PL_LANES]; /* brightness, summed over both halves */
    float squares[PL_LANES];    /* of the samples' brightness, likewise */
    uint32_t samples;           /* in each half */
    float noise;                /* see noise_of */
    bool is_in_full_view;       /* so more samples need no rays */
} tally;

static pl_region region_of(pl_box places, pl_box normals)
{
    return (pl_region){pl_box_centre(places), 0.5f * v3_length(pl_box_size(places)), pl_box_centre(normals),
                       0.5f * v3_length(pl_box_size(normals))};
}

typedef struct wide_box {
    vec3x8 low, high;
} wide_box;

PL_INLINE void grow_lanes(wide_box *box, const vec3x8 *points)
{
    FOR_LANES (lane) {
        v3_set_lane(&box->low, lane, v3_min(v3_lane(&box->low, lane), v3_lane(points, lane)));
        v3_set_lane(&box->high, lane, v3_max(v3_lane(&box->high, lane), v3_lane(points, lane)));
    }
}

PL_INLINE pl_box join_lanes(const wide_box *box)
{
    pl_box joined = pl_box_empty();
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        joined = pl_box_join(joined, (pl_box){v3_lane(&box->low, lane), v3_lane(&box->high, lane)});
    return joined;
}

PL_KERNEL void bound_tile(lighting *self)
{
    const pl_tile *tile = self->tile;
    pl_box all_places = pl_box_empty();
    pl_box all_normals = pl_box_empty();
    for (uint32_t p = 0; p < pl_packets_of(tile); p++) {
        wide_box places = {tile->spots[0][p].position, tile->spots[0][p].position};
        wide_box normals = {tile->spots[0][p].normal, tile->spots[0][p].normal};
        for (uint32_t s = 1; s < tile->spot_count; s++) {
            grow_lanes(&places, &tile->spots[s][p].position);
            grow_lanes(&normals, &tile->spots[s][p].normal);
        }
        pl_box place_bounds = join_lanes(&places);
        pl_box normal_bounds = join_lanes(&normals);
        self->regions[p] = region_of(place_bounds, normal_bounds);
        all_places = pl_box_join(all_places, place_bounds);
        all_normals = pl_box_join(all_normals, normal_bounds);
    }
    self->whole = region_of(all_places, all_normals);
}

static void add_group(lighting *self, uint32_t node)
{
    float importance = pl_lamp_importance(self->tree, node, &self->whole);
    if (importance > 0)
        self->groups[self->group_count++] = (group){node, importance, 0};
}

/* Splits the most important group, again and again. */
static void cut_tree(lighting *self, float ambient)
{
    add_group(self, 0);
    while (self->group_count < self->effort->groups) {
        group largest = {.importance = ambient / (4 * self->effort->samples)};
        uint32_t at = PL_NONE;
        for (uint32_t g = 0; g < self->group_count; g++)
            if (self->groups[g].importance > largest.importance &&
                self->tree->nodes[self->groups[g].node].children) {
                largest = self->groups[g];
                at = g;
            }
        if (at == PL_NONE)
            return;
        self->groups[at] = self->groups[--self->group_count];
        add_group(self, self->tree->nodes[largest.node].children);
        add_group(self, self->tree->nodes[largest.node].children + 1);
    }
}

PL_INLINE void add_to_basis(const pl_spots *spots, const pl_lamp_sample *sample, float weight, vec3x8 *basis)
{
    vec3x8 ratios;
    pl_find_basis_ratios(spots, &sample->shadow.direction, &ratios);
    const float *each[PL_BASIS] = {ratios.x, ratios.y, ratios.z};
    for (uint32_t i = 0; i < PL_BASIS; i++)
        FOR_LANES (lane) {
            vec3 light = v3_multiply(v3_lane(&sample->unshadowed, lane), v3_lane(&sample->shadow.tint, lane));
            v3_set_lane(&basis[i], lane, v3_step(v3_lane(&basis[i], lane), light, weight * each[i][lane]));
        }
}

/* Adds one sample of a lamp under `node` to one half of the tally. */
PL_KERNEL void sample_group(const lighting *self, uint32_t node, const pl_spots *spots,
                            const pl_region *region, uint32_t packet, uint32_t half, uint32_t index,
                            tally *total)
{
    uint32_t seed = pl_hash2(self->tile->seed, 2 * node + half);
    float chance;
    float u = pl_unit_float(pl_hash(seed) + pl_reverse_bits(index) + packet * 0x9e3779b9u);
    const pl_lamp *lamp = pl_lamp_pick(self->tree, node, region, u, &chance);
    if (!lamp)
        return;
    pl_lamp_sample sample;
    uint32_t sobol_y = pl_reverse_bits(pl_sobol_y(index));
    FOR_LANES (lane) {
        uint32_t own = pl_hash(seed + packet * PL_LANES + lane);
        sample.u[lane] = pl_scrambled(index, own);
        sample.v[lane] = pl_scrambled(sobol_y, pl_hash(own));
    }
    pl_lamp_aim(self->tracer, lamp, spots, &sample);
    if (lamp->flags & PL_LAMP_SHADOWLESS || total->is_in_full_view) {
        FOR_LANES (lane)
            v3_set_lane(&sample.shadow.tint, lane, (vec3){1, 1, 1});
    } else {
        pl_trace_shadows(self->tracer, &sample.shadow, lamp->shadow_link);
    }
    vec3x8 *sum = &total->sums[half];
    FOR_LANES (lane) {
        vec3 light = v3_scale(v3_lane(&sample.unshadowed, lane), 1 / chance);
        total->unshadowed[lane] += v3_brightness(light);
        light = v3_multiply(light, v3_lane(&sample.shadow.tint, lane));
        total->squares[lane] += pl_square(v3_brightness(light));
        v3_set_lane(sum, lane, v3_add(v3_lane(sum, lane), light));
    }
    if (total->basis)
        add_to_basis(spots, &sample, 1 / chance, total->basis);
}

/* Returns the mean brightness from all lamps. */
static float scout(lighting *self)
{
    const pl_tile *tile = self->tile;
    uint32_t count = pl_min_u32(SCOUTS, (pl_packets_of(tile) + 1) / 2);
    pl_spots scouts[SCOUTS];
    for (uint32_t i = 0; i < count * PL_LANES; i++) {
        uint32_t receiver = (2 * i + 1) * tile->count / (2 * count * PL_LANES);
        pl_spot spot = pl_get_spot(pl_spots_for(tile, receiver / PL_LANES, 0, i), receiver % PL_LANES);
        pl_set_spot(&scouts[i / PL_LANES], i % PL_LANES, spot);
    }
    float all = 0;
    for (group *each = self->groups; each < self->groups + self->group_count; each++) {
        tally total = {0};
        for (uint32_t s = 0; s < count; s++)
            sample_group(self, each->node, &scouts[s], &self->whole, PL_TILE_PACKETS + s, 0, 0, &total);
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            each->scouted += v3_brightness(v3_lane(&total.sums[0], lane)) / (float)(count * PL_LANES);
        all += each->scouted;
    }
    return all;
}

static void sample_packet(const lighting *self, uint32_t node, uint32_t packet, uint32_t samples,
                          tally *total)
{
    for (; total->samples < samples; total->samples++)
        for (uint32_t half = 0; half < 2; half++)
            sample_group(self, node, pl_spots_for(self->tile, packet, half, total->samples),
                         &self->regions[packet], packet, half, total->samples, total);
}

/* The tally's noise, as a share of the light there. The halves show it; but an edge that passes
 * between two receivers shows only in that one of them is lit and the other is not. */
static float noise_of(const tally *total, float others)
{
    float squares = 0;
    float stake = 0;
    vec2 lit_share = {1, 0};
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        float first = v3_brightness(v3_lane(&total->sums[0], lane));
        float second = v3_brightness(v3_lane(&total->sums[1], lane));
        float level = first + second + 2 * (float)total->samples * others;
        squares += pl_square((first - second) / level);
        if (total->unshadowed[lane] > 0) {
            float share = (first + second) / total->unshadowed[lane];
            lit_share = (vec2){pl_min(lit_share.x, share), pl_max(lit_share.y, share)};
            stake = pl_max(stake, total->unshadowed[lane] / level);
        }
    }
    float edge = pl_max(lit_share.y - lit_share.x, 0) * pl_min(stake, 4) * EDGE_NOISE / (float)total->samples;
    return pl_max(sqrtf(squares / PL_LANES), edge);
}

/* The halves of a narrow penumbra may agree by chance, but the spread of its samples cannot hide. Stratified,
 * their mean converges as the count to the power of 3/4. */
static float worst_noise_of(const tally *total, float others)
{
    float count = 2 * (float)total->samples;
    float worst = 0;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        float sum = v3_brightness(v3_add(v3_lane(&total->sums[0], lane), v3_lane(&total->sums[1], lane)));
        float variance = (count * total->squares[lane] - sum * sum) / pl_square(sum + count * others);
        worst = sum < 0.9999f * total->unshadowed[lane] ? pl_max(variance, worst) : worst;
    }
    return sqrtf(worst / (count * sqrtf(count)));
}

static bool met_nothing(const tally *total)
{
    bool all = true;
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        all = all && v3_brightness(v3_add(v3_lane(&total->sums[0], lane), v3_lane(&total->sums[1], lane))) >=
                         0.9999f * total->unshadowed[lane];
    return all;
}

static uint32_t power_of_two_from(float count, uint32_t most)
{
    uint32_t power = 1;
    while ((float)power < count && power < most)
        power *= 2;
    return power;
}

/* Fills a blank tally. Returns the weight that turns its sums into means; 0 if there is nothing in it. */
static float light_packet(const lighting *self, const group *lamps, uint32_t packet, float level,
                          tally *total)
{
    const pl_direct_effort *effort = self->effort;
    float others = pl_max(level - lamps->scouted, LEAST_OTHER_LIGHT * level);
    float wanted =
        effort->samples * pl_lamp_importance(self->tree, lamps->node, &self->regions[packet]) / others;
    wanted *= lamps->scouted > 0 ? 1 : UNSEEN;
    if (wanted < 1) {
        /* Russian roulette, for each half on its own so that they still show the noise. */
        uint32_t seed = pl_hash2(~self->tile->seed, lamps->node);
        vec2 luck = pl_even2(seed, packet);
        if (pl_min(luck.x, luck.y) >= wanted)
            return 0;
        total->samples = 1;
        for (uint32_t half = 0; half < 2; half++)
            if ((half ? luck.y : luck.x) < wanted)
                sample_group(self, lamps->node, pl_spots_for(self->tile, packet, half, 0),
                             &self->regions[packet], packet, half, 0, total);
        return 1 / wanted;
    }
    sample_packet(self, lamps->node, packet, power_of_two_from(0.5f * sqrtf(wanted), effort->most_samples),
                  total);
    total->noise = noise_of(total, others);
    while (total->noise > effort->tolerance * (total->is_in_full_view ? RAYLESS_TOLERANCE : 1)) {
        total->is_in_full_view = !self->tree->nodes[lamps->node].children &&
                                 2 * total->samples >= effort->most_refined && met_nothing(total);
        if (total->samples >= effort->most_refined * (total->is_in_full_view ? RAYLESS_SAMPLES : 1))
            break;
        sample_packet(self, lamps->node, packet, 2 * total->samples, total);
        total->noise = noise_of(total, others);
    }
    if (total->samples >= effort->most_samples)
        total->noise = pl_max(total->noise, worst_noise_of(total, others));
    return 1 / (float)total->samples;
}

PL_KERNEL void add_tally(const tally *total, float weight, uint32_t lamp, uint32_t packet, pl_direct *direct)
{
    uint32_t *keys = &direct->key_lamps[(size_t)packet * PL_LANES];
    float *spreads = &direct->key_spreads[(size_t)packet * PL_LANES];
    float may_be_key = lamp != PL_NONE ? 1.0f : 0.0f;
    FOR_LANES (lane) {
        vec3 first = v3_scale(v3_lane(&total->sums[0], lane), weight);
        vec3 second = v3_scale(v3_lane(&total->sums[1], lane), weight);
        v3_set_lane(&direct->halves[0][packet], lane,
                    v3_add(v3_lane(&direct->halves[0][packet], lane), first));
        v3_set_lane(&direct->halves[1][packet], lane,
                    v3_add(v3_lane(&direct->halves[1][packet], lane), second));
        vec3 mean = v3_scale(v3_add(first, second), 0.5f);
        vec3 key = v3_lane(&direct->key_light[packet], lane);
        bool is_key = may_be_key * v3_brightness(mean) > v3_brightness(key);
        v3_set_lane(&direct->key_light[packet], lane, v3_select(is_key, mean, key));
        float variance = 0.5f * weight * total->squares[lane] - pl_square(v3_brightness(mean));
        spreads[lane] = is_key ? sqrtf(pl_max(variance, 0)) : spreads[lane];
        keys[lane] = is_key ? lamp : keys[lane];
        direct->unshadowed[packet * PL_LANES + lane] += 0.5f * weight * total->unshadowed[lane];
    }
    for (uint32_t i = 0; i < PL_BASIS && total->basis; i++)
        FOR_LANES (lane) {
            vec3x8 *sum = &direct->basis[i][packet];
            v3_set_lane(sum, lane,
                        v3_step(v3_lane(sum, lane), v3_lane(&total->basis[i], lane), 0.5f * weight));
        }
}

void pl_light_directly(pl_tracer *tracer, const pl_lamp_tree *tree, const pl_direct_effort *effort,
                       const pl_tile *tile, uint32_t packets, float ambient, pl_direct *direct)
{
    memset(direct, 0, sizeof *direct);
    memset(direct->key_lamps, 0xff, sizeof direct->key_lamps);
    if (!tree->lamp_count)
        return;
    lighting self = {.tracer = tracer, .tree = tree, .effort = effort, .tile = tile};
    bound_tile(&self);
    cut_tree(&self, ambient);
    float level = ambient + scout(&self);
    /* In the dark, lamps are ranked against each other. */
    float unshadowed = 1e-30f;
    for (uint32_t g = 0; g < self.group_count; g++)
        unshadowed += self.groups[g].importance;
    level = pl_max(level, LEAST_OTHER_LIGHT * unshadowed);
    for (const group *lamps = self.groups; lamps < self.groups + self.group_count; lamps++) {
        const pl_lamp_node *node = &tree->nodes[lamps->node];
        for (uint32_t packet = 0; packet < pl_packets_of(tile); packet++) {
            if (!(packets >> packet & 1))
                continue;
            vec3x8 basis[PL_BASIS];
            tally total = {.basis = tile->has_frames ? memset(basis, 0, sizeof basis) : NULL};
            float weight = light_packet(&self, lamps, packet, level, &total);
            if (weight > 0 && total.noise > 3 * effort->tolerance)
                direct->unsettled |= 1u << packet;
            if (weight > 0)
                add_tally(&total, weight, node->children ? PL_NONE : node->lamp, packet, direct);
        }
    }
}

vec3 pl_light_spot(pl_tracer *tracer, const pl_lamp *lamp, pl_spot spot, vec2 u)
{
    pl_spots spots;
    pl_lamp_sample sample;
    FOR_LANES (lane) {
        pl_set_spot(&spots, lane, spot);
        sample.u[lane] = u.x;
        sample.v[lane] = u.y;
    }
    pl_lamp_aim(tracer, lamp, &spots, &sample);
    vec3 light = v3_lane(&sample.unshadowed, 0);
    if (sample.shadow.distance[0] < 0 || lamp->flags & PL_LAMP_SHADOWLESS)
        return light;
    pl_ray ray;
    pl_aim(&ray, v3_lane(&sample.shadow.origin, 0), v3_lane(&sample.shadow.direction, 0),
           sample.shadow.distance[0]);
    return v3_multiply(light, pl_trace_shadow(tracer, &ray, lamp->shadow_link));
}
