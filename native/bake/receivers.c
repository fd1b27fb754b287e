#include "bake/receivers.h"

#include "image/image.h"
#include "light/occlusion.h"

/* The sun's visibility is wanted however bright the rest is, so that counts for at most this share of it. */
#define MOST_AMBIENT_BESIDE_SUN 0.2f

/* What one kind of direct light gives the receivers. */
typedef struct lamp_light {
    pl_shade shades[PL_TILE_SIZE];
    float unshadowed[PL_TILE_SIZE]; /* brightness */
} lamp_light;

static rgba with_noise(rgba first, rgba second)
{
    rgba mean = rgba_scale(rgba_add(first, second), 0.5f);
    mean.a = 0.5f * rgba_brightness(rgba_sub(first, second));
    return mean;
}

static rgba toward(rgba mean, rgba value, float share)
{
    return rgba_step(mean, rgba_sub(value, mean), share);
}

static void average_pass(const pl_receivers *self, uint32_t packets, uint32_t pass, lamp_light *light)
{
    const pl_direct *direct = &self->direct;
    float share = 1 / (float)(pass + 1);
    for (uint32_t r = 0; r < self->tile.count; r++) {
        if (!(packets >> (r / PL_LANES) & 1))
            continue;
        pl_shade *mean = &light->shades[r];
        rgba flat =
            with_noise(rgba_from(pl_direct_half(direct, 0, r)), rgba_from(pl_direct_half(direct, 1, r)));
        mean->flat = toward(mean->flat, flat, share);
        for (uint32_t i = 0; i < PL_BASIS && self->tile.has_frames; i++)
            mean->basis[i] = toward(mean->basis[i], rgba_from(pl_direct_basis(direct, i, r)), share);
        light->unshadowed[r] += share * (direct->unshadowed[r] - light->unshadowed[r]);
    }
}

/* Sunlight may be a hundred times the shade's light, and then a sliver of a texel counts. So packets on
 * an edge are lit again from other spots. `self->direct` holds the first pass. */
static void settle_edges(pl_job *job, const pl_solver *solver, const pl_lamp_tree *lamps, float ambient,
                         pl_tracer *tracer, pl_receivers *self, lamp_light *light)
{
    *light = (lamp_light){0};
    average_pass(self, UINT32_MAX, 0, light);
    uint32_t unsettled = self->respot ? self->direct.unsettled : 0;
    for (uint32_t pass = 1; unsettled && pass <= solver->quality.edge_passes && pl_running(job); pass++) {
        for (uint32_t r = 0; r < self->tile.count; r++)
            if (unsettled >> (r / PL_LANES) & 1)
                self->respot(self->context, r, pass, &self->tile);
        self->tile.seed = pl_hash(self->tile.seed);
        pl_light_directly(tracer, lamps, &solver->quality.direct, &self->tile, unsettled, ambient,
                          &self->direct);
        average_pass(self, unsettled, pass, light);
    }
}

/* One number cannot hold a shadow's colour. So the visibility is that of the darkest channel, and what
 * the others have more is baked. */
static void split_sunlight(vec3 colour, const pl_shade *light, float unshadowed, pl_received *received)
{
    if (!(unshadowed > 0))
        return;
    vec3 open = v3_scale(colour, unshadowed / v3_brightness(colour));
    vec3 found = {light->flat.r, light->flat.g, light->flat.b};
    float visibility = pl_min(open.x > 0 ? found.x / open.x : 1,
                              pl_min(open.y > 0 ? found.y / open.y : 1, open.z > 0 ? found.z / open.z : 1));
    received->sun_visibility = rgba_grey(visibility);
    received->sun_visibility.a = light->flat.a / unshadowed;
    received->sunlight = visibility * unshadowed;
    rgba kept = {.r = 1 - visibility * open.x / pl_max(found.x, 1e-30f),
                 .g = 1 - visibility * open.y / pl_max(found.y, 1e-30f),
                 .b = 1 - visibility * open.z / pl_max(found.z, 1e-30f)};
    /* Less than this is rounding. */
    if (pl_max(kept.r, pl_max(kept.g, kept.b)) < 1e-3f)
        return;
    pl_shade *direct = &received->direct;
    direct->flat = rgba_add(direct->flat, rgba_mul(kept, light->flat));
    for (uint32_t i = 0; i < PL_BASIS; i++)
        direct->basis[i] = rgba_add(direct->basis[i], rgba_mul(kept, light->basis[i]));
}

static void find_sun(pl_job *job, const pl_solver *solver, float ambient, pl_tracer *tracer,
                     pl_receivers *self)
{
    const pl_lamp_tree *sun = &solver->sources.sun;
    vec3 colour = sun->lamps[sun->nodes->lamp].intensity;
    ambient = pl_min(ambient, MOST_AMBIENT_BESIDE_SUN * v3_brightness(colour));
    pl_light_directly(tracer, sun, &solver->quality.direct, &self->tile, UINT32_MAX, ambient, &self->direct);
    lamp_light light;
    settle_edges(job, solver, sun, ambient, tracer, self, &light);
    for (uint32_t r = 0; r < self->tile.count; r++)
        split_sunlight(colour, &light.shades[r], light.unshadowed[r], &self->received[r]);
}

static void find_openness(const pl_solver *solver, float radius, pl_tracer *tracer, pl_receivers *self)
{
    float halves[2][PL_TILE_SIZE];
    pl_find_occlusion(tracer, &self->tile, radius, solver->quality.occlusion_rays, halves);
    for (uint32_t r = 0; r < self->tile.count; r++)
        self->received[r].openness = with_noise(rgba_grey(halves[0][r]), rgba_grey(halves[1][r]));
}

void pl_light_receivers(pl_job *job, const pl_solver *solver, const pl_wish *wish, pl_tracer *tracer,
                        pl_receivers *self)
{
    pl_tile *tile = &self->tile;
    pl_gather *gather = &self->gather;
    bool is_sun_apart = wish->flags & PL_WISH_SUN_APART;
    const pl_lamp_tree *lamps = is_sun_apart ? &solver->sources.sunless : &solver->sources.baked;
    tile->has_frames = wish->flags & PL_WISH_BASIS;
    float ambient = pl_gather_begin(gather, tracer, &solver->patch_light, &solver->quality.gather, tile);
    for (uint32_t r = 0; r < tile->count; r++)
        self->received[r] = (pl_received){.openness = {.r = 1, .g = 1, .b = 1, .a = 0},
                                          .back_share = pl_gather_back_share(gather, r)};
    pl_light_directly(tracer, lamps, &solver->quality.direct, tile, UINT32_MAX, ambient, &self->direct);
    pl_gather_finish(gather, &self->direct);
    lamp_light light;
    settle_edges(job, solver, lamps, ambient, tracer, self, &light);
    for (uint32_t r = 0; r < tile->count; r++) {
        pl_received *received = &self->received[r];
        received->gathered.flat = with_noise(pl_gather_half(gather, 0, r), pl_gather_half(gather, 1, r));
        if (tile->has_frames)
            pl_gather_basis(gather, r, received->gathered.basis);
        received->nearness = pl_gather_nearness(gather, r);
        received->surroundings = pl_gather_surroundings(gather, r);
        received->direct = light.shades[r];
    }
    if (is_sun_apart && solver->sources.sun.lamp_count)
        find_sun(job, solver, ambient, tracer, self);
    if (wish->occlusion_radius > 0)
        find_openness(solver, wish->occlusion_radius, tracer, self);
}

pl_shade pl_finish_shade(const pl_wish *wish, const pl_shade *gathered, const pl_shade *direct,
                         float openness)
{
    float lack =
        wish->least_ambient > 0 ? pl_max(wish->least_ambient - rgba_brightness(gathered->flat), 0) : 0;
    float kept = 1 - wish->occlusion_strength * (1 - pl_clamp(openness, 0, 1));
    pl_shade sum = {0};
    sum.flat =
        rgba_clamp(rgba_step(direct->flat, rgba_add(gathered->flat, rgba_grey(lack)), kept), 0, PL_BRIGHTEST);
    sum.flat.a = 0;
    if (wish->flags & PL_WISH_BASIS) {
        for (uint32_t i = 0; i < PL_BASIS; i++)
            sum.basis[i] = rgba_step(direct->basis[i],
                                     rgba_add(gathered->basis[i], rgba_grey(PL_EVEN_BASIS * lack)), kept);
        pl_fit_basis(sum.flat, sum.basis);
    }
    return sum;
}
