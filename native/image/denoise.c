#include "image/denoise.h"

#include "base/parallel.h"
#include "image/learnt_flows.h"

enum { GRAIN = 8192, SHARP_LEVELS = 3 };

/* The share of its difference that a neighbour can pass on in the first step. Later steps average
 * texels that are already alike, so they pass less, and stop sooner. */
#define FIRST_FLOW 0.3f
#define FADING 0.8f

/* Halves the flow between normals 12 degrees apart. */
#define BEND_COST 20.0f

/* From this relative variance to twice as much, a texel's light comes to rest on a few rays. */
#define SPARSE 0.2f

/* Of each pair, a pass along x goes from the first to the second, and one along y back. */
typedef struct filtering {
    rgba *light[2];
    rgba (*basis[2])[PL_BASIS];
    pl_surroundings *surroundings[2];
    pl_noisy *noisy[2];
    pl_texel_links *links, *longer_links; /* a texel with no neighbour links to itself */
    pl_texel_turns *turns, *longer_turns;
    pl_flows *flows;
    const pl_texels *texels;
    const pl_texel_links *first_links;
    float tolerance, flow;
    uint32_t level, axis;
} filtering;

typedef struct turning {
    const pl_texels *texels;
    const pl_texel_links *links;
    pl_frame *frames;
    pl_texel_turns *turns;
} turning;

static void find_frames(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const turning *self = context;
    for (uint32_t i = begin; i < end; i++) {
        const pl_texel *texel = &self->texels->texels[i];
        self->frames[i] = pl_frame_at(self->texels->scene, texel->place, texel->normal);
    }
}

static void compare_frames(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const turning *self = context;
    for (uint32_t i = begin; i < end; i++)
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t link = self->links[i].ways[way];
            if (link != PL_NONE)
                self->turns[i].ways[way] = (uint8_t)pl_turn_between(self->frames[i], self->frames[link / 4]);
        }
}

pl_texel_turns *pl_find_turns(pl_job *job, pl_arena *arena, const pl_texels *texels,
                              const pl_texel_links *links)
{
    pl_arena scratch = {0};
    turning self = {texels, links, PL_NEW(job, &scratch, pl_frame, texels->count),
                    PL_NEW(job, arena, pl_texel_turns, texels->count)};
    pl_parallel_for(job, texels->count, GRAIN, find_frames, &self);
    pl_parallel_for(job, texels->count, GRAIN, compare_frames, &self);
    pl_arena_free(&scratch);
    return pl_running(job) ? self.turns : NULL;
}

static void begin_filter(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    for (uint32_t i = begin; i < end; i++)
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t link = self->first_links[i].ways[way];
            self->links[i].ways[way] = link == PL_NONE ? 4 * i + way : link;
        }
}

static void measure_noise(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *light = self->light[0];
    for (uint32_t i = begin; i < end; i++) {
        const uint32_t *ways = self->links[i].ways;
        rgba sum = rgba_add(rgba_add(light[ways[0] / 4], light[ways[1] / 4]),
                            rgba_add(light[ways[2] / 4], light[ways[3] / 4]));
        float around = pl_max(0.2f * rgba_brightness(rgba_add(sum, light[i])), 0) + 1e-18f;
        self->noisy[0][i] = (pl_noisy){self->surroundings[0] ? around : rgba_brightness(light[i]),
                                       pl_min(pl_square(light[i].a / around), 1)};
    }
}

/* One difference of two halves says little about the noise; a dozen together do. */
static void spread_noise(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const pl_noisy *from = self->noisy[self->axis];
    for (uint32_t i = begin; i < end; i++) {
        float sum = from[i].noise;
        for (uint32_t way = 0; way < 4; way++)
            sum += from[self->links[i].ways[way] / 4].noise;
        self->noisy[!self->axis][i] = (pl_noisy){from[i].guide, 0.2f * sum};
    }
}

/* Light flows in the measure that noise could explain the difference, and what one gives the other gets. */
PL_INLINE float sharp_flow(const filtering *self, uint32_t i, uint32_t j)
{
    pl_noisy own = self->noisy[0][i];
    pl_noisy other = self->noisy[0][j];
    /* The edge of a shadow is noisy, but the shade beside it is not, and must stay dark. */
    float variance = pl_min(own.noise * own.guide * own.guide, other.noise * other.guide * other.guide);
    if (variance == 0)
        return 0;
    vec3 bend = v3_sub(self->texels->texels[i].normal, self->texels->texels[j].normal);
    float allowed = 2 * self->tolerance * variance;
    float ease = allowed /
                 (allowed * (1 + 0.5f * BEND_COST * v3_dot(bend, bend)) + pl_square(own.guide - other.guide));
    return self->flow * ease * ease;
}

static void find_flows(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    if (self->surroundings[0]) {
        pl_filter_level level = {self->texels->texels, self->links,           self->light[0],
                                 self->noisy[0],       self->surroundings[0], self->level};
        pl_learnt_flows(&level, begin, end, self->flows);
        return;
    }
    for (uint32_t i = begin; i < end; i++)
        for (uint32_t way = 0; way < 4; way++)
            self->flows[i].shares[way] = sharp_flow(self, i, self->links[i].ways[way] / 4);
}

/* The texel's flows along the axis. Learnt ones shed more of a lone bright ray than its neighbours take,
 * which would lose light that few rays find. So there, both ends agree on one flow. */
PL_INLINE pl_flows flows_of(const filtering *self, uint32_t i)
{
    const pl_surroundings *seen = self->surroundings[self->axis];
    pl_flows flows = self->flows[i];
    for (uint32_t way = 2 * self->axis; seen && way < 2 * self->axis + 2; way++) {
        uint32_t j = self->links[i].ways[way] / 4;
        uint32_t back = self->links[i].ways[way] % 4 ^ 1;
        float sparseness = pl_min(pl_max(seen[i].variance, seen[j].variance) / SPARSE - 1, 1);
        if (sparseness > 0 && self->links[j].ways[back] / 4 == i) {
            flows.shares[way] += 0.5f * sparseness * (self->flows[j].shares[back] - flows.shares[way]);
            flows.changes[way] -= 0.5f * sparseness * (self->flows[j].changes[back] + flows.changes[way]);
        }
    }
    return flows;
}

/* What flows to a texel that has `own` from a neighbour that has `other`. */
PL_INLINE rgba flowed(rgba sum, rgba own, rgba other, const pl_flows *flows, uint32_t way)
{
    rgba unexplained = rgba_step(rgba_sub(other, own), rgba_add(other, own), -0.5f * flows->changes[way]);
    return rgba_step(sum, unexplained, flows->shares[way]);
}

PL_INLINE void diffuse_basis(const filtering *self, uint32_t i, const pl_flows *flows)
{
    rgba(*from)[PL_BASIS] = self->basis[self->axis];
    rgba *to = self->basis[!self->axis][i];
    for (uint32_t k = 0; k < PL_BASIS; k++)
        to[k] = from[i][k];
    for (uint32_t way = 2 * self->axis; way < 2 * self->axis + 2; way++) {
        uint32_t link = self->links[i].ways[way];
        pl_turn turn = self->turns[i].ways[way];
        for (uint32_t k = 0; k < PL_BASIS && turn != PL_UNRELATED; k++)
            to[k] = flowed(to[k], from[i][k], from[link / 4][pl_turned(turn, k)], flows, way);
        bool ends = self->longer_links[i].ways[way] / 4 == i;
        self->longer_turns[i].ways[way] =
            (uint8_t)(ends ? PL_SAME_FRAME : pl_turn_after(turn, self->turns[link / 4].ways[link % 4]));
    }
}

PL_INLINE void diffuse_surroundings(const filtering *self, uint32_t i, const pl_flows *flows)
{
    const pl_surroundings *from = self->surroundings[self->axis];
    const uint32_t *ways = &self->links[i].ways[(size_t)2 * self->axis];
    const float *shares = &flows->shares[(size_t)2 * self->axis];
    self->surroundings[!self->axis][i] =
        pl_blend_surroundings(&from[i], &from[ways[0] / 4], &from[ways[1] / 4], shares[0], shares[1]);
}

static void diffuse(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *from = self->light[self->axis];
    for (uint32_t i = begin; i < end; i++) {
        rgba light = from[i];
        pl_flows flows = flows_of(self, i);
        for (uint32_t way = 2 * self->axis; way < 2 * self->axis + 2; way++) {
            uint32_t link = self->links[i].ways[way];
            light = flowed(light, from[i], from[link / 4], &flows, way);
            uint32_t onward = self->links[link / 4].ways[link % 4];
            self->longer_links[i].ways[way] = onward / 4 == link / 4 ? 4 * i + way : onward;
        }
        self->light[!self->axis][i] = light;
        if (self->turns)
            diffuse_basis(self, i, &flows);
        if (self->surroundings[0] && self->level + 1 < PL_LEARNT_LEVELS)
            diffuse_surroundings(self, i, &flows);
    }
}

static void along_both_axes(pl_job *job, filtering *self, pl_task *task)
{
    for (self->axis = 0; self->axis < 2; self->axis++)
        pl_parallel_for(job, self->texels->count, GRAIN, task, self);
}

static void filter_level(pl_job *job, filtering *self)
{
    pl_parallel_for(job, self->texels->count, GRAIN, measure_noise, self);
    along_both_axes(job, self, spread_noise);
    pl_parallel_for(job, self->texels->count, GRAIN, find_flows, self);
    along_both_axes(job, self, diffuse);
    pl_texel_links *shorter = self->links;
    self->links = self->longer_links;
    self->longer_links = shorter;
    pl_texel_turns *shorter_turns = self->turns;
    self->turns = self->longer_turns;
    self->longer_turns = shorter_turns;
    self->flow *= FADING;
    self->tolerance *= FADING;
}

bool pl_denoise(pl_job *job, const pl_texels *texels, const pl_texel_links *links, pl_denoise_def def)
{
    uint32_t count = texels->count;
    pl_arena arena = {0};
    filtering self = {
        .light = {def.light, PL_NEW(job, &arena, rgba, count)},
        .basis = {def.basis},
        .surroundings = {def.surroundings,
                         def.surroundings ? PL_NEW(job, &arena, pl_surroundings, count) : NULL},
        .noisy = {PL_NEW(job, &arena, pl_noisy, count), PL_NEW(job, &arena, pl_noisy, count)},
        .links = PL_NEW(job, &arena, pl_texel_links, count),
        .longer_links = PL_NEW(job, &arena, pl_texel_links, count),
        .flows = PL_NEW(job, &arena, pl_flows, count),
        .texels = texels,
        .first_links = links,
        .tolerance = def.tolerance,
        .flow = FIRST_FLOW,
    };
    if (def.basis) {
        self.basis[1] = pl_allocate(job, &arena, count, sizeof *def.basis);
        self.turns = pl_duplicate(job, &arena, def.turns, count, sizeof *def.turns);
        self.longer_turns = PL_NEW(job, &arena, pl_texel_turns, count);
    }
    pl_parallel_for(job, count, GRAIN, begin_filter, &self);
    for (; self.level < (def.surroundings ? (uint32_t)PL_LEARNT_LEVELS : SHARP_LEVELS); self.level++)
        filter_level(job, &self);
    pl_arena_free(&arena);
    return pl_running(job);
}
