#include "light/patch_light.h"

#include "base/parallel.h"

#include <string.h>

/* A key lamp is uneven where its deviation exceeds this share of the patch's light. */
#define UNEVEN 0.3f

typedef struct patch_terms {
    rgba direct, albedo, translucency;
    float unevenness; /* of the key lamp's brightness */
} patch_terms;

typedef struct solving {
    const pl_scene *scene;
    const pl_direct_effort *effort;
    pl_patch_light *light;
    patch_terms *terms;
    rgba *collected;
    rgba *irradiance; /* over pi */
    pl_tile *tiles;   /* for each worker */
    uint32_t pass;
    atomic_uint_least64_t rays;
} solving;

/* The mean colours, as rays that stop on the patch find them. */
static void read_colours(const solving *self, uint32_t patch)
{
    pl_place places[PL_SPOTS];
    uint32_t count = pl_patch_places(&self->light->network->patches, patch, places);
    patch_terms *terms = &self->terms[patch];
    float total = 0;
    for (uint32_t i = 0; i < count; i++) {
        const pl_material *material = pl_material_of(self->scene, places[i].triangle);
        float stops =
            pl_max(1 - v3_largest(pl_colour_at(self->scene, &material->transmit, places[i])), 1e-4f);
        terms->albedo = rgba_step(terms->albedo,
                                  rgba_from(pl_colour_at(self->scene, &material->albedo, places[i])), stops);
        terms->translucency =
            rgba_step(terms->translucency,
                      rgba_from(pl_colour_at(self->scene, &material->translucency, places[i])), stops);
        total += stops;
    }
    terms->albedo = rgba_scale(terms->albedo, 1 / total);
    terms->translucency = rgba_scale(terms->translucency, 1 / total);
}

static void light_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    solving *self = context;
    const pl_network *network = self->light->network;
    pl_tile *tile = &self->tiles[worker];
    pl_tracer tracer = {.scene = self->scene};
    for (const pl_run *run = network->tiles.runs + begin; run < network->tiles.runs + end; run++) {
        pl_direct direct;
        pl_network_fill_tile(network, *run, &tracer, tile);
        /* Patches that are little seen have few links, and need as few shadow rays. */
        pl_direct_effort effort = *self->effort;
        uint32_t links = network->links[network->order[run->first].item].count;
        effort.most_refined = pl_min_u32(effort.most_refined, links / 2);
        effort.most_samples = pl_min_u32(effort.most_samples, effort.most_refined);
        pl_light_directly(&tracer, &self->light->sources->bounced, &effort, tile, UINT32_MAX, 0, &direct);
        for (uint32_t r = 0; r < run->count; r++) {
            uint32_t patch = network->order[run->first + r].item;
            vec3 all = pl_direct_mean(&direct, r);
            vec3 others =
                v3_max(v3_sub(all, v3_lane(&direct.key_light[r / PL_LANES], r % PL_LANES)), (vec3){0});
            self->light->lamps[patch] = (pl_patch_lamps){others, direct.key_lamps[r]};
            self->terms[patch].unevenness = direct.key_spreads[r];
            self->terms[patch].direct = rgba_from(all);
            read_colours(self, patch);
        }
    }
    atomic_fetch_add(&self->rays, tracer.rays);
}

static void collect(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const solving *self = context;
    const pl_network *network = self->light->network;
    for (const pl_placed *each = network->order + begin; each < network->order + end; each++)
        self->collected[each->item] =
            pl_network_collect(network, each->item, self->light->radiance[self->pass - 1]);
}

static void add_up(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const solving *self = context;
    for (uint32_t p = begin; p < end; p++) {
        rgba linked = pl_network_pool(self->light->network, p, self->collected);
        self->light->linked[self->pass - 1][p] = linked;
        self->irradiance[p] = rgba_add(self->terms[p].direct, linked);
        self->light->is_uneven[p] = self->terms[p].unevenness > UNEVEN * rgba_brightness(self->irradiance[p]);
    }
}

static void reflect(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const solving *self = context;
    for (uint32_t p = begin; p < end; p++) {
        uint32_t twin = self->light->network->patches.patches[p].twin;
        rgba radiance = rgba_mul(self->terms[p].albedo, self->irradiance[p]);
        if (twin != PL_NONE)
            radiance = rgba_add(radiance, rgba_mul(self->terms[p].translucency, self->irradiance[twin]));
        radiance.a = rgba_brightness(radiance);
        self->light->radiance[self->pass][PL_FIRST_PATCH + p] = radiance;
    }
}

/* A sliver of sun may slip between one patch's places, and be found by the next patch. Left so, sampling
 * the key lamp at hits would lose the light of the first. */
static void share_key_lamps(const solving *self)
{
    const pl_network *network = self->light->network;
    pl_patch_lamps *lamps = self->light->lamps;
    for (uint32_t p = 0; p < network->patches.count; p++)
        for (uint32_t way = 0; way < 4 && lamps[p].key_lamp == PL_NONE; way++) {
            uint32_t next = network->links[p].neighbours[way];
            if (next != PL_NONE && self->light->is_uneven[next] && self->terms[next].unevenness > 0) {
                lamps[p].key_lamp = lamps[next].key_lamp;
                self->light->is_uneven[p] = true;
            }
        }
}

/* The lower quartile to within a factor of two, by links as a stand-in for area. Patches a ten-thousandth as
 * bright as the mean count as unlit. */
static void find_brightnesses(const solving *self)
{
    enum { OCTAVES = 64, BELOW_MEAN = 13 };
    const pl_network *network = self->light->network;
    double sum = 0;
    double links = 1;
    for (uint32_t p = 0; p < network->patches.count; p++) {
        sum += (double)rgba_brightness(self->irradiance[p]) * network->links[p].count;
        links += network->links[p].count;
    }
    float darkest = ldexpf((float)(sum / links), -BELOW_MEAN);
    uint64_t counts[OCTAVES] = {0};
    uint64_t lit = 0;
    for (uint32_t p = 0; p < network->patches.count; p++) {
        float ratio = rgba_brightness(self->irradiance[p]) / darkest;
        if (ratio > 1) {
            counts[pl_min_u32((uint32_t)ilogbf(ratio), OCTAVES - 1)] += network->links[p].count;
            lit += network->links[p].count;
        }
    }
    int octave = 0;
    for (uint64_t below = counts[0]; 4 * below < lit; below += counts[octave])
        octave++;
    self->light->dim_brightness = ldexpf(darkest, octave);
    octave = OCTAVES - 1;
    for (uint64_t above = counts[octave]; octave && 100 * (double)above < links; above += counts[octave])
        octave--;
    self->light->high_brightness = ldexpf(darkest, octave);
}

bool pl_patch_light_solve(pl_job *job, const pl_scene *scene, const pl_network *network,
                          const pl_sources *sources, const pl_direct_effort *effort, uint32_t bounces,
                          pl_patch_light *light)
{
    *light = (pl_patch_light){.network = network, .sources = sources, .bounces = bounces};
    uint32_t count = network->patches.count;
    pl_arena scratch = {0};
    light->lamps = PL_NEW(job, &light->arena, pl_patch_lamps, count);
    light->is_uneven = PL_NEW(job, &light->arena, bool, count);
    for (uint32_t n = 0; n <= bounces; n++) {
        light->radiance[n] = PL_NEW(job, &light->arena, rgba, (size_t)PL_FIRST_PATCH + count);
        if (n < bounces)
            light->linked[n] = PL_NEW(job, &light->arena, rgba, count);
        if (light->radiance[n])
            memcpy(light->radiance[n], sources->sky->radiance, sizeof sources->sky->radiance);
    }
    solving self = {scene,
                    effort,
                    light,
                    PL_NEW(job, &scratch, patch_terms, count),
                    PL_NEW(job, &scratch, rgba, count),
                    PL_NEW(job, &scratch, rgba, count),
                    .tiles = PL_NEW(job, &scratch, pl_tile, job->threads)};
    pl_job_span(job, 0.9f);
    pl_parallel_for(job, network->tiles.count, 4, light_tiles, &self);
    for (self.pass = 1; self.pass <= bounces; self.pass++) {
        pl_parallel_for(job, count, 1024, collect, &self);
        pl_parallel_for(job, count, 16384, add_up, &self);
        pl_parallel_for(job, count, 16384, reflect, &self);
    }
    if (pl_running(job)) {
        share_key_lamps(&self);
        find_brightnesses(&self);
    }
    light->rays = self.rays;
    pl_arena_free(&scratch);
    return pl_running(job);
}
