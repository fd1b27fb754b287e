#include "image/denoise.h"

#include "base/parallel.h"

enum { GRAIN = 8192 };

/* The share of its difference that a neighbour can pass on in the first step. Later steps average
 * texels that are already alike, so they pass less, and stop sooner. */
#define FIRST_FLOW 0.3f
#define FADING 0.8f

/* Halves the flow between normals 12 degrees apart. */
#define BEND_COST 20.0f

/* Halves the tolerance for a step of a tenth of the distance to the surroundings. */
#define NEARNESS_COST 10.0f

typedef struct filtering {
    pl_texel_links *links, *longer_links; /* a texel with no neighbour links to itself */
    rgba *light[2];
    rgba (*basis[2])[PL_BASIS];
    pl_texel_turns *turns, *longer_turns;
    rgba *guides;        /* the normal, and the brightness that is compared */
    float *variances[2]; /* of that brightness, over its square */
    const pl_texels *texels;
    const pl_texel_links *first_links;
    pl_denoise_def def;
    float flow;
    float step; /* in texels */
    uint32_t axis;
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
    for (uint32_t i = begin; i < end; i++) {
        self->guides[i] = rgba_from(self->texels->texels[i].normal);
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t link = self->first_links[i].ways[way];
            self->links[i].ways[way] = link == PL_NONE ? 4 * i + way : link;
        }
    }
}

static void measure_noise(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *light = self->light[0];
    for (uint32_t i = begin; i < end; i++) {
        const uint32_t *ways = self->links[i].ways;
        rgba around = rgba_add(rgba_add(light[ways[0] / 4], light[ways[1] / 4]),
                               rgba_add(light[ways[2] / 4], light[ways[3] / 4]));
        around = rgba_scale(rgba_add(around, light[i]), 0.2f);
        rgba compared = self->def.is_sharp ? light[i] : around;
        self->guides[i].a = rgba_brightness(compared);
        self->variances[0][i] = pl_min(pl_square(compared.a / (rgba_brightness(around) + 1e-20f)), 1);
        if (self->def.nearness)
            self->variances[0][i] /= 1 + pl_square(NEARNESS_COST * self->step * self->def.nearness[i]);
    }
}

/* One difference of two halves says little about the noise; a few dozen together do. */
static void spread_variance(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const float *from = self->variances[self->axis];
    float *to = self->variances[!self->axis];
    for (uint32_t i = begin; i < end; i++) {
        const uint32_t *ways = self->links[i].ways;
        to[i] =
            0.2f * (from[i] + from[ways[0] / 4] + from[ways[1] / 4] + from[ways[2] / 4] + from[ways[3] / 4]);
    }
}

PL_INLINE float flow_between(const filtering *self, uint32_t i, uint32_t j)
{
    rgba own = self->guides[i];
    rgba other = self->guides[j];
    rgba squares = rgba_mul(rgba_sub(own, other), rgba_sub(own, other));
    float first = self->variances[0][i] * own.a * own.a;
    float second = self->variances[0][j] * other.a * other.a;
    /* The edge of a shadow is noisy, but the shade beside it is not, and must stay dark. */
    float allowed =
        self->def.tolerance * (self->def.is_sharp ? 2 * pl_min(first, second) : first + second) + 1e-37f;
    float ease =
        allowed / (allowed * (1 + 0.5f * BEND_COST * (squares.r + squares.g + squares.b)) + squares.a);
    return self->flow * ease * ease;
}

PL_INLINE void diffuse_basis(const filtering *self, uint32_t i, const float flows[2])
{
    rgba(*from)[PL_BASIS] = self->basis[self->axis];
    rgba *to = self->basis[!self->axis][i];
    for (uint32_t k = 0; k < PL_BASIS; k++)
        to[k] = from[i][k];
    for (uint32_t way = 2 * self->axis; way < 2 * self->axis + 2; way++) {
        uint32_t link = self->links[i].ways[way];
        pl_turn turn = self->turns[i].ways[way];
        for (uint32_t k = 0; k < PL_BASIS && turn != PL_UNRELATED; k++)
            to[k] =
                rgba_step(to[k], rgba_sub(from[link / 4][pl_turned(turn, k)], from[i][k]), flows[way % 2]);
        bool ends = self->longer_links[i].ways[way] / 4 == i;
        self->longer_turns[i].ways[way] =
            (uint8_t)(ends ? PL_SAME_FRAME : pl_turn_after(turn, self->turns[link / 4].ways[link % 4]));
    }
}

static void diffuse(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *from = self->light[self->axis];
    rgba *to = self->light[!self->axis];
    for (uint32_t i = begin; i < end; i++) {
        rgba light = from[i];
        float flows[2] = {0};
        for (uint32_t way = 2 * self->axis; way < 2 * self->axis + 2; way++) {
            uint32_t link = self->links[i].ways[way];
            uint32_t j = link / 4;
            flows[way % 2] = flow_between(self, i, j);
            light = rgba_step(light, rgba_sub(from[j], from[i]), flows[way % 2]);
            uint32_t onward = self->links[j].ways[link % 4];
            self->longer_links[i].ways[way] = onward / 4 == j ? 4 * i + way : onward;
        }
        to[i] = light;
        if (self->turns)
            diffuse_basis(self, i, flows);
    }
}

static void along_both_axes(pl_job *job, filtering *self, pl_task *task)
{
    for (self->axis = 0; self->axis < 2; self->axis++)
        pl_parallel_for(job, self->texels->count, GRAIN, task, self);
}

bool pl_denoise(pl_job *job, const pl_texels *texels, const pl_texel_links *links, pl_denoise_def def,
                rgba *light, rgba (*basis)[PL_BASIS], const pl_texel_turns *turns)
{
    uint32_t count = texels->count;
    pl_arena arena = {0};
    filtering self = {
        .links = PL_NEW(job, &arena, pl_texel_links, count),
        .longer_links = PL_NEW(job, &arena, pl_texel_links, count),
        .light = {light, PL_NEW(job, &arena, rgba, count)},
        .guides = PL_NEW(job, &arena, rgba, count),
        .variances = {PL_NEW(job, &arena, float, count), PL_NEW(job, &arena, float, count)},
        .texels = texels,
        .first_links = links,
        .def = def,
        .flow = FIRST_FLOW,
        .step = 1,
    };
    if (basis) {
        self.basis[0] = basis;
        self.basis[1] = pl_allocate(job, &arena, count, sizeof *basis);
        self.turns = pl_duplicate(job, &arena, turns, count, sizeof *turns);
        self.longer_turns = PL_NEW(job, &arena, pl_texel_turns, count);
    }
    pl_parallel_for(job, count, GRAIN, begin_filter, &self);
    for (uint32_t level = 0; level < def.levels; level++) {
        pl_parallel_for(job, count, GRAIN, measure_noise, &self);
        along_both_axes(job, &self, spread_variance);
        along_both_axes(job, &self, diffuse);
        pl_texel_links *shorter = self.links;
        self.links = self.longer_links;
        self.longer_links = shorter;
        pl_texel_turns *shorter_turns = self.turns;
        self.turns = self.longer_turns;
        self.longer_turns = shorter_turns;
        self.flow *= FADING;
        self.step *= 2;
        self.def.tolerance *= FADING;
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
