/* The sphere is cut into strata of equal area. A pilot round samples them evenly, and each later round goes
 * where the light varies. A round's weight is fixed before its rays fly, so that brings no bias. A stratum's
 * mean radiance then meets the mean of each channel's kernel over it: an even sky comes out exact. */
#include "probes/probe.h"

#include "base/parallel.h"
#include "light/sampling.h"

#include <string.h>

enum { SIDE = 8, STRATA = 2 * SIDE * SIDE, PILOT_RAYS = 2, KERNEL_STEPS = 12, SUN_PACKETS = 2 };

/* Rays that nothing has guided are noisier, and count for less. */
#define PILOT_WEIGHT 0.5f
/* The share of a round's rays that is spread evenly, for what the rounds before it missed. */
#define EVEN_SHARE 0.4f

typedef struct lighting {
    const pl_solver *solver;
    pl_probe_effort effort;
    const vec3 *positions;
    pl_probe *probes;
    float kernels[STRATA][PL_CHANNELS];
    _Atomic uint64_t rays;
} lighting;

typedef struct stratum {
    rgba mean; /* radiance, summed over the rounds by their weights */
    float sum; /* of its rays' brightness */
    float squares;
    uint32_t shot, wanted;
} stratum;

typedef struct gathering {
    pl_tracer tracer;
    const pl_patch_light *light;
    vec3 position;
    uint32_t seed;
    stratum strata[STRATA];
    float weight; /* of the rounds so far */
    float level;  /* the mean brightness so far */
    uint32_t shot, back_hits;
} gathering;

pl_probe_effort pl_probe_effort_of(uint32_t quality)
{
    const pl_probe_effort efforts[PL_QUALITIES] = {
        {.rays = 0, .lamp_samples = 16, .halvings = 2, .tolerance = 0.2f},
        {.rays = 680, .lamp_samples = 128, .halvings = 3, .tolerance = 0.085f},
        {.rays = 4000, .lamp_samples = 256, .halvings = 3, .tolerance = 0.04f},
    };
    return efforts[pl_min_u32(quality, PL_QUALITIES - 1)];
}

/* What each channel gets from a unit of radiance times solid angle. */
static void kernels_towards(vec3 d, float kernels[PL_CHANNELS])
{
    pl_harmonics_towards(d, kernels);
    /* The cosine lobe over pi scales the bands by 1, 2/3 and 1/4 (Ramamoorthi and Hanrahan). */
    for (uint32_t i = 1; i < PL_HARMONICS; i++)
        kernels[i] *= i < 4 ? 2 / 3.0f : 0.25f;
    uint32_t octant = 4 * (d.x > 0) + 2 * (d.y > 0) + (d.z > 0);
    for (uint32_t i = 0; i < 8; i++)
        kernels[PL_FIRST_OCTANT + i] = i == octant ? 2 / PL_PI : 0;
    for (uint32_t i = 0; i < 6; i++)
        kernels[PL_FIRST_FACE + i] = pl_max(v3_at(d, i / 2) * (i % 2 ? -1 : 1), 0) / PL_PI;
}

PL_INLINE vec3 direction_in(uint32_t index, vec2 u)
{
    vec2 disc = pl_sample_disc((vec2){((float)(int32_t)(index % SIDE) + u.x) / SIDE,
                                      ((float)(int32_t)(index / SIDE % SIDE) + u.y) / SIDE});
    float versine = v2_dot(disc, disc);
    float stretch = sqrtf(2 - versine);
    return (vec3){disc.x * stretch, disc.y * stretch, index < SIDE * SIDE ? 1 - versine : versine - 1};
}

static void integrate_kernels(lighting *self)
{
    for (uint32_t s = 0; s < STRATA; s++)
        for (uint32_t row = 0; row < KERNEL_STEPS; row++)
            for (uint32_t column = 0; column < KERNEL_STEPS; column++) {
                float kernels[PL_CHANNELS];
                vec2 u = v2_scale((vec2){(float)column + 0.5f, (float)row + 0.5f}, 1.0f / KERNEL_STEPS);
                kernels_towards(direction_in(s, u), kernels);
                for (uint32_t c = 0; c < PL_CHANNELS; c++)
                    self->kernels[s][c] += kernels[c] * (4 * PL_PI / (STRATA * KERNEL_STEPS * KERNEL_STEPS));
            }
}

/* `samples` numbers each ray within its stratum. Lanes from `count` on are idle. */
PL_KERNEL void shoot_packet(gathering *self, const uint32_t strata[PL_LANES],
                            const uint32_t samples[PL_LANES], uint32_t count, float weight)
{
    static const pl_path_def PATCHES_ONLY = {0};
    const pl_patch_light *light = self->light;
    pl_packet packet;
    FOR_LANES (lane) {
        vec2 u = pl_even2(pl_hash2(self->seed, strata[lane]), samples[lane]);
        pl_aim_lane(&packet, lane, self->position, direction_in(strata[lane], u),
                    lane < count ? INFINITY : -1);
    }
    pl_trace_bounces(&self->tracer, &packet);
    pl_candidates candidates[PL_LANES];
    pl_find_candidates(light, &packet, candidates);
    for (uint32_t lane = 0; lane < count; lane++) {
        rgba radiance = light->radiance[0][pl_sky_cell(v3_lane(&packet.direction, lane))];
        if (packet.triangle[lane] != PL_NONE) {
            self->back_hits += candidates[lane].is_shut;
            radiance = pl_hit_radiance(&self->tracer, light, &PATCHES_ONLY, &packet, lane, candidates[lane],
                                       self->level, pl_hash2(~self->seed, self->shot + lane));
        }
        radiance = rgba_mul(radiance, rgba_from(v3_lane(&packet.tint, lane)));
        stratum *own = &self->strata[strata[lane]];
        own->mean = rgba_step(own->mean, radiance, weight / (float)own->wanted);
        own->sum += rgba_brightness(radiance);
        own->squares += pl_square(rgba_brightness(radiance));
    }
    self->shot += count;
}

/* Shoots the rays that the strata want, of those whose number has the remainder `first` by `step`. */
static void shoot(gathering *self, uint32_t first, uint32_t step, float weight)
{
    uint32_t strata[PL_LANES] = {0};
    uint32_t samples[PL_LANES] = {0};
    uint32_t count = 0;
    for (uint32_t s = first; s < STRATA; s += step)
        for (uint32_t k = 0; k < self->strata[s].wanted; k++) {
            strata[count] = s;
            samples[count++] = self->strata[s].shot++;
            if (count == PL_LANES)
                shoot_packet(self, strata, samples, count, weight);
            count %= PL_LANES;
        }
    if (count)
        shoot_packet(self, strata, samples, count, weight);
}

static void update_level(gathering *self)
{
    float sum = 0;
    uint32_t count = 0;
    for (const stratum *each = self->strata; each < self->strata + STRATA; each++)
        if (each->shot) {
            sum += each->sum / (float)each->shot;
            count++;
        }
    self->level = pl_max(sum / (float)count, 0);
}

/* How much each stratum's light may vary: by its own rays, and by the steps to its neighbours.
 * Returns the mean. */
static float find_spreads(const gathering *self, float spreads[STRATA])
{
    float means[STRATA];
    for (uint32_t s = 0; s < STRATA; s++)
        means[s] = self->strata[s].sum / (float)self->strata[s].shot;
    float sum = 0;
    for (uint32_t s = 0; s < STRATA; s++) {
        /* Over the square's edge lies the other hemisphere. */
        uint32_t across = (s + STRATA / 2) % STRATA;
        uint32_t x = s % SIDE;
        uint32_t y = s / SIDE % SIDE;
        uint32_t neighbours[4] = {x ? s - 1 : across, x + 1 < SIDE ? s + 1 : across, y ? s - SIDE : across,
                                  y + 1 < SIDE ? s + SIDE : across};
        float variance =
            pl_max(self->strata[s].squares / (float)self->strata[s].shot - pl_square(means[s]), 0);
        for (uint32_t n = 0; n < 4; n++)
            variance += pl_square(means[s] - means[neighbours[n]]) / 32;
        spreads[s] = sqrtf(variance);
        sum += spreads[s];
    }
    return sum / STRATA;
}

static void gather(gathering *self, float effort)
{
    for (uint32_t s = 0; s < STRATA; s++)
        self->strata[s].wanted = PILOT_RAYS;
    self->weight = PILOT_WEIGHT * PILOT_RAYS * STRATA;
    /* In thirds, because doubtful patches are checked less often once the level is known. */
    for (uint32_t third = 0; third < 3; third++) {
        shoot(self, third, 3, self->weight);
        update_level(self);
        /* Once light has bounced twice it is on every patch that it can reach. */
        if (self->level == 0 && self->light->bounces >= 2 &&
            (float)self->back_hits > PL_BACKSTAGE * (float)self->shot)
            return;
    }
    for (;;) {
        float spreads[STRATA];
        float spread = find_spreads(self, spreads);
        /* For the least mean error at a given cost, rays go with the noise to the power of 2/3. */
        float noise = spread / (self->level + 0.03f * self->light->dim_brightness + 1e-30f);
        float left = effort * cbrtf(pl_square(pl_clamp(noise, 0, 8))) - (float)self->shot;
        if (left < pl_max(STRATA, 0.3f * (float)self->shot))
            return;
        float count = pl_min(left, 3 * (float)self->shot);
        for (uint32_t s = 0; s < STRATA; s++) {
            float share = EVEN_SHARE + (1 - EVEN_SHARE) * pl_clamp(spreads[s] / spread, 0, STRATA);
            self->strata[s].wanted = pl_max_u32((uint32_t)(count / STRATA * share + 0.5f), 1);
        }
        self->weight += count;
        shoot(self, 0, 1, count);
        update_level(self);
    }
}

static void sample_lamp(gathering *self, const pl_lamp *lamp, const pl_spots *spots, uint32_t seed,
                        uint32_t index, pl_lamp_sample *sample)
{
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec2 u = pl_even2(pl_hash2(seed, lane), index);
        sample->u[lane] = u.x;
        sample->v[lane] = u.y;
    }
    pl_lamp_aim(&self->tracer, lamp, spots, sample);
    if (lamp->flags & PL_LAMP_SHADOWLESS) {
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            v3_set_lane(&sample->shadow.tint, lane, (vec3){1, 1, 1});
    } else {
        pl_trace_shadows(&self->tracer, &sample->shadow, lamp->shadow_link);
    }
}

/* Lamps light surfaces, so a probe is the six faces of a tiny cube. Their cosines add up to |x| + |y| + |z|.
 */
static void add_lamp_samples(gathering *self, const pl_lamp_tree *tree, uint32_t node, uint32_t count,
                             pl_probe *probe)
{
    pl_spots faces = {0};
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        vec3 normal = v3_scale(pl_corner_place(4 >> lane / 2 % 3), lane % 2 ? -1 : 1);
        pl_set_spot(&faces, lane, (pl_spot){.position = self->position, .normal = normal, .facing = normal});
    }
    uint32_t seed = pl_hash2(self->seed + 1, node);
    pl_region region = {.centre = self->position, .spread = 1};
    for (uint32_t index = 0; index < count; index++) {
        float chance;
        const pl_lamp *lamp = pl_lamp_pick(
            tree, node, &region, ((float)index + pl_unit_float(seed) * 0.999f) / (float)count, &chance);
        if (!lamp)
            continue;
        pl_lamp_sample sample;
        sample_lamp(self, lamp, &faces, seed, index, &sample);
        for (uint32_t lane = 0; lane < 6; lane++) {
            vec3 light = v3_multiply(v3_lane(&sample.unshadowed, lane), v3_lane(&sample.shadow.tint, lane));
            if (!(v3_largest(light) > 0))
                continue;
            vec3 direction = v3_lane(&sample.shadow.direction, lane);
            float cosines = v3_dot(v3_abs(direction), (vec3){1, 1, 1});
            float kernels[PL_CHANNELS];
            kernels_towards(direction, kernels);
            for (uint32_t c = 0; c < PL_CHANNELS; c++)
                probe->channels[c] = v3_step(probe->channels[c], light,
                                             kernels[c] * PL_PI / (cosines * chance * (float)count));
        }
    }
}

/* Shares the samples out among the lamps under the node, by what each may give. */
static void add_lamps(gathering *self, const pl_lamp_tree *tree, uint32_t node, float samples,
                      pl_probe *probe)
{
    uint32_t children = tree->nodes[node].children;
    if (!children || samples < 1) {
        const pl_lamp *lamp = children ? NULL : &tree->lamps[tree->nodes[node].lamp];
        add_lamp_samples(self, tree, node, lamp && lamp->radius > 0 ? 1 + (uint32_t)(samples / 4) : 1, probe);
        return;
    }
    pl_region region = {.centre = self->position, .spread = 1};
    float shares[2] = {pl_lamp_importance(tree, children, &region),
                       pl_lamp_importance(tree, children + 1, &region)};
    for (uint32_t k = 0; k < 2; k++)
        if (shares[k] > 0)
            add_lamps(self, tree, children + k, 0.999f * samples * shares[k] / (shares[0] + shares[1]),
                      probe);
}

static float sun_visibility(gathering *self, const pl_lamp *sun)
{
    pl_spots spots = {0};
    vec3 normal = v3_scale(sun->forward, -1);
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        pl_set_spot(&spots, lane, (pl_spot){.position = self->position, .normal = normal, .facing = normal});
    float sum = 0;
    for (uint32_t index = 0; index < SUN_PACKETS; index++) {
        pl_lamp_sample sample;
        sample_lamp(self, sun, &spots, self->seed, index, &sample);
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            sum += v3_brightness(v3_lane(&sample.shadow.tint, lane));
    }
    return pl_min(sum / (SUN_PACKETS * PL_LANES), 1);
}

static void light_run(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    lighting *all = context;
    const pl_solver *solver = all->solver;
    const pl_sources *sources = &solver->sources;
    for (uint32_t index = begin; index < end; index++) {
        uint32_t bits[3];
        memcpy(bits, &all->positions[index], sizeof bits);
        gathering self = {.tracer = pl_probe_tracer(&solver->scene),
                          .light = &solver->patch_light,
                          .position = all->positions[index],
                          .seed = pl_hash2(pl_hash2(pl_hash(bits[0]), bits[1]), bits[2])};
        gather(&self, all->effort.rays);
        pl_probe probe = {.back_share = (float)self.back_hits / (float)self.shot};
        for (uint32_t s = 0; s < STRATA; s++) {
            rgba mean = rgba_clamp(rgba_scale(self.strata[s].mean, 1 / self.weight), 0, INFINITY);
            for (uint32_t c = 0; c < PL_CHANNELS; c++)
                probe.channels[c] =
                    v3_step(probe.channels[c], (vec3){mean.r, mean.g, mean.b}, all->kernels[s][c]);
        }
        if (sources->sunless.lamp_count)
            add_lamps(&self, &sources->sunless, 0, all->effort.lamp_samples, &probe);
        if (sources->sun.lamp_count)
            probe.sun_visibility = sun_visibility(&self, &sources->sun.lamps[sources->sun.nodes[0].lamp]);
        all->probes[index] = probe;
        atomic_fetch_add(&all->rays, self.tracer.rays);
    }
}

bool pl_light_probes(pl_job *job, const pl_solver *solver, pl_probe_effort effort, const vec3 *positions,
                     uint32_t count, pl_probe *probes, uint64_t *rays)
{
    if (!solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "probes need lit patches");
    for (uint32_t i = 0; i < count; i++)
        if (!pl_is_within_reach(positions[i]))
            return pl_fail(job, PL_BAD_INPUT, "probe %u is too far away", i);
    lighting self = {.solver = solver, .effort = effort, .positions = positions, .probes = probes};
    integrate_kernels(&self);
    pl_parallel_for(job, count, 8, light_run, &self);
    *rays += self.rays;
    return pl_running(job);
}

bool pl_blend_probes(pl_job *job, const pl_parents *parents, uint32_t count, uint32_t traced,
                     pl_probe *probes)
{
    for (uint32_t i = 0; i < count; i++) {
        pl_probe mean = {0};
        for (uint32_t k = 0; k < 4; k++) {
            if (parents[i].of[k] >= traced + i)
                return pl_fail(job, PL_BAD_INPUT, "probe %u comes before its parent", traced + i);
            const pl_probe *parent = &probes[parents[i].of[k]];
            for (uint32_t c = 0; c < PL_CHANNELS; c++)
                mean.channels[c] = v3_step(mean.channels[c], parent->channels[c], 0.25f);
            mean.back_share += 0.25f * parent->back_share;
            mean.sun_visibility += 0.25f * parent->sun_visibility;
        }
        probes[traced + i] = mean;
    }
    return true;
}
