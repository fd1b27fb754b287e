#include "image/denoise.h"

#include "base/parallel.h"

enum { GRAIN = 8192 };

typedef struct filtering {
    pl_texel_links *links, *longer_links;
    rgba *smooth[3]; /* at this level; then smoothed along x; then along y too */
    rgba *energy[2]; /* of the x detail, of its noise, of the y detail, of its noise; and a spare */
    rgba *result;
    uint32_t axis;
    uint32_t level;
} filtering;

PL_INLINE rgba linked(const rgba *values, uint32_t link, rgba otherwise)
{
    return link == PL_NONE ? otherwise : values[link / 4];
}

static void smooth_along_axis(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *from = self->smooth[self->axis];
    rgba *to = self->smooth[self->axis + 1];
    float side = 0.25f;
    for (uint32_t i = begin; i < end; i++) {
        const uint32_t *ways = self->links[i].ways + (size_t)2 * self->axis;
        rgba around = rgba_add(linked(from, ways[0], from[i]), linked(from, ways[1], from[i]));
        to[i] = rgba_step(rgba_scale(from[i], 1 - 2 * side), around, side);
    }
}

/* Relative to the light, so that a bright neighbour's noise does not hide a dark texel's detail. */
static void measure_details(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    for (uint32_t i = begin; i < end; i++) {
        rgba x = rgba_sub(self->smooth[0][i], self->smooth[1][i]);
        rgba y = rgba_sub(self->smooth[1][i], self->smooth[2][i]);
        rgba details = {.r = rgba_brightness(x), .g = x.a, .b = rgba_brightness(y), .a = y.a};
        details = rgba_scale(details, 1 / (rgba_brightness(self->smooth[2][i]) + 1e-20f));
        self->energy[0][i] = rgba_mul(details, details);
    }
}

/* A neighbour whose chart is turned by a right angle has its x for our y. */
PL_INLINE rgba linked_energy(const rgba *energy, uint32_t link, uint32_t way, rgba own)
{
    rgba other = linked(energy, link, own);
    return link != PL_NONE && (link ^ way) & 2
               ? (rgba){.r = other.b, .g = other.a, .b = other.r, .a = other.g}
               : other;
}

static void spread_energy(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    const rgba *from = self->energy[0];
    for (uint32_t i = begin; i < end; i++) {
        rgba sum = from[i];
        for (uint32_t way = 0; way < 4; way++)
            sum = rgba_add(sum, linked_energy(from, self->links[i].ways[way], way, from[i]));
        self->energy[1][i] = rgba_scale(sum, 0.2f);
    }
}

/* Wiener would drop the share noise / energy. Both are estimates, so more goes: noise that slips
 * through is a blotch, and detail that is lost was hardly above it. */
PL_INLINE float dropped_share(float energy, float noise, float caution)
{
    return pl_min(caution * noise / (energy + 1e-30f), 1);
}

static void drop_noise(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const filtering *self = context;
    float caution = 1.5f + 0 * (float)self->level;
    for (uint32_t i = begin; i < end; i++) {
        rgba energy = self->energy[0][i];
        rgba x = rgba_sub(self->smooth[1][i], self->smooth[0][i]);
        rgba y = rgba_sub(self->smooth[2][i], self->smooth[1][i]);
        self->result[i] = rgba_step(rgba_step(self->result[i], x, dropped_share(energy.r, energy.g, caution)),
                                    y, dropped_share(energy.b, energy.a, caution));
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t link = self->links[i].ways[way];
            self->longer_links[i].ways[way] = link == PL_NONE ? link : self->links[link / 4].ways[link % 4];
        }
    }
}

#define SWAP(type, a, b)                                                                                     \
    do {                                                                                                     \
        type kept = (a);                                                                                     \
        (a) = (b);                                                                                           \
        (b) = kept;                                                                                          \
    } while (0)

bool pl_denoise(pl_job *job, const pl_texel_links *links, uint32_t count, uint32_t levels, rgba *light)
{
    pl_arena arena = {0};
    filtering self = {
        .links = pl_duplicate(job, &arena, links, count, sizeof *links),
        .longer_links = PL_NEW(job, &arena, pl_texel_links, count),
        .smooth = {pl_duplicate(job, &arena, light, count, sizeof *light), PL_NEW(job, &arena, rgba, count),
                   PL_NEW(job, &arena, rgba, count)},
        .energy = {PL_NEW(job, &arena, rgba, count), PL_NEW(job, &arena, rgba, count)},
        .result = light,
    };
    for (; self.level < levels; self.level++) {
        for (self.axis = 0; self.axis < 2; self.axis++)
            pl_parallel_for(job, count, GRAIN, smooth_along_axis, &self);
        pl_parallel_for(job, count, GRAIN, measure_details, &self);
        for (uint32_t pass = 0; pass < (uint32_t)3; pass++) {
            pl_parallel_for(job, count, GRAIN, spread_energy, &self);
            SWAP(rgba *, self.energy[0], self.energy[1]);
        }
        pl_parallel_for(job, count, GRAIN, drop_noise, &self);
        SWAP(rgba *, self.smooth[0], self.smooth[2]);
        SWAP(pl_texel_links *, self.links, self.longer_links);
    }
    pl_arena_free(&arena);
    return pl_running(job);
}
