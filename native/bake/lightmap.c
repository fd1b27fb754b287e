#include "bake/lightmap.h"

#include "base/parallel.h"
#include "image/gutters.h"
#include "scene/basis.h"

enum { FINISH_GRAIN = 32768 };

bool pl_lightmap_find(pl_job *job, const pl_solver *solver, uint32_t page, uint32_t width, uint32_t height,
                      pl_lightmap *self)
{
    pl_lightmap_destroy(self);
    self->texels = (pl_texels){&solver->scene, solver->atlas, page, .width = width, .height = height};
    self->light = (pl_page_light){.solver = solver, .texels = &self->texels};
    self->is_found = pl_texels_find(job, &self->arena, PL_TILE_SIZE, &self->texels);
    return self->is_found;
}

bool pl_lightmap_link(pl_job *job, const pl_wish *wish, pl_lightmap *self, uint64_t *rays)
{
    const pl_wish before = self->light.wish;
    self->light.wish = *wish;
    if (!self->is_linked) {
        pl_texel_links *links = PL_NEW(job, &self->arena, pl_texel_links, self->texels.count);
        self->light.links = links;
        pl_texels_link(job, &self->texels, self->light.solver->quality.texel_spots, links, rays);
    } else if (wish->flags == before.flags && wish->occlusion_radius == before.occlusion_radius) {
        return true;
    }
    pl_arena_free(&self->light_arena);
    self->is_linked = pl_page_light_create(job, &self->light_arena, &self->light);
    /* Linking moves texels, so half of it can be neither resumed nor repeated. */
    if (!self->is_linked)
        pl_lightmap_destroy(self);
    return self->is_linked;
}

typedef struct tracing {
    pl_job *job;
    const pl_lightmap *page;
    const uint32_t *tiles;
    pl_receivers *workspaces;
    atomic_uint_least64_t rays;
} tracing;

static void trace_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    tracing *self = context;
    const pl_texels *texels = &self->page->texels;
    pl_tracer tracer = {.scene = texels->scene};
    for (uint32_t i = begin; i < end; i++)
        pl_page_light_trace(self->job, &self->page->light, texels->tiles.runs[self->tiles[i]], &tracer,
                            &self->workspaces[worker]);
    atomic_fetch_add(&self->rays, tracer.rays);
}

bool pl_lightmap_trace(pl_job *job, const pl_lightmap *self, pl_tile_list list, uint64_t *rays)
{
    if (!self->light.solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "a page needs the light on the patches");
    pl_arena scratch = {0};
    tracing work = {job, self, list.tiles, .workspaces = PL_NEW(job, &scratch, pl_receivers, job->threads)};
    pl_job_span(job, 1);
    pl_parallel_for(job, list.count, 1, trace_tiles, &work);
    *rays += work.rays;
    pl_arena_free(&scratch);
    return pl_running(job);
}

bool pl_lightmap_paint(pl_job *job, const pl_lightmap *self, pl_image image, bool keeps_light,
                       double *denoising_seconds)
{
    pl_arena scratch = {0};
    pl_page_light light = self->light;
    double start = pl_clock();
    if ((!keeps_light || pl_page_light_detach(job, &scratch, &light)) && pl_page_light_denoise(job, &light)) {
        *denoising_seconds = pl_clock() - start;
        pl_page_light_paint(job, &light, image);
    }
    pl_arena_free(&scratch);
    return pl_running(job);
}

/* Stitching has moved the flat light and the basis each a little. */
static void finish_pixels(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    rgba *const *maps = ((const pl_image *)context)->maps;
    for (uint32_t pixel = begin; pixel < end && maps[PL_MAP_BASIS_0]; pixel++) {
        rgba basis[PL_BASIS];
        for (uint32_t k = 0; k < PL_BASIS; k++)
            basis[k] = maps[PL_MAP_BASIS_0 + k][pixel];
        pl_fit_basis(maps[PL_MAP_LIGHT][pixel], basis);
        for (uint32_t k = 0; k < PL_BASIS; k++)
            maps[PL_MAP_BASIS_0 + k][pixel] = rgba_clamp(basis[k], 0, PL_BRIGHTEST);
    }
    for (uint32_t map = 0; map < PL_MAPS; map++)
        for (uint32_t pixel = begin; pixel < end && maps[map]; pixel++)
            maps[map][pixel].a = 1;
    for (uint32_t pixel = begin; pixel < end && maps[PL_MAP_SUN_VISIBILITY]; pixel++)
        maps[PL_MAP_LIGHT][pixel].a = pl_min(maps[PL_MAP_SUN_VISIBILITY][pixel].r, 1);
}

bool pl_lightmap_join(pl_job *job, const pl_solver *solver, pl_stitches stitches, pl_image image,
                      pl_image beyond)
{
    return pl_close_stitches(job, stitches, image, beyond, solver->quality.seam_sweeps) &&
           pl_parallel_for(job, image.width * image.height, FINISH_GRAIN, finish_pixels, &image);
}

bool pl_lightmap_footprint(pl_job *job, const pl_lightmap *self, uint8_t *is_read)
{
    const pl_texels *texels = &self->texels;
    for (uint32_t i = 0; i < texels->count; i++)
        is_read[texels->texels[i].pixel] = true;
    for (const pl_texel *texel = texels->texels; texel < texels->texels + texels->count && pl_running(job);
         texel++)
        for (uint32_t i = 0; i < 9; i++) {
            uint32_t x = texel->pixel % texels->width + i % 3 - 1;
            uint32_t y = texel->pixel / texels->width + i / 3 - 1;
            if (x < texels->width && y < texels->height && !is_read[y * texels->width + x])
                is_read[y * texels->width + x] = pl_texel_reaches(texels, texel, x, y);
        }
    return pl_running(job);
}

void pl_lightmap_destroy(pl_lightmap *self)
{
    pl_arena_free(&self->light_arena);
    pl_arena_free(&self->arena);
    *self = (pl_lightmap){0};
}
