#include "bake/lightmap.h"

#include "base/parallel.h"

typedef struct baking {
    pl_job *job;
    pl_arena arena;
    pl_texels texels;
    pl_page_light light;
    pl_receivers *workspaces;
    atomic_uint_least64_t rays;
} baking;

static void trace_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    baking *self = context;
    pl_tracer tracer = {.scene = self->texels.scene};
    for (uint32_t t = begin; t < end; t++)
        pl_page_light_trace(self->job, &self->light, self->texels.tiles.runs[t], &tracer,
                            &self->workspaces[worker]);
    atomic_fetch_add(&self->rays, tracer.rays);
}

static bool find_texels(baking *self, uint64_t *rays)
{
    pl_job *job = self->job;
    if (!pl_texels_find(job, &self->arena, PL_TILE_SIZE, &self->texels))
        return false;
    pl_texel_links *links = PL_NEW(job, &self->arena, pl_texel_links, self->texels.count);
    self->light.links = links;
    return pl_texels_link(job, &self->texels, self->light.solver->quality.texel_spots, links, rays);
}

static bool trace(baking *self)
{
    pl_job *job = self->job;
    self->workspaces = PL_NEW(job, &self->arena, pl_receivers, job->threads);
    pl_job_span(job, 0.97f);
    return pl_page_light_create(job, &self->arena, &self->light) &&
           pl_parallel_for(job, self->texels.tiles.count, 1, trace_tiles, self);
}

static bool timed(bool succeeded, double *clock, double *seconds)
{
    *seconds = pl_clock() - *clock;
    *clock += *seconds;
    return succeeded;
}

bool pl_bake_page(pl_job *job, const pl_solver *solver, const pl_wish *wish, pl_atlas atlas,
                  const pl_image *pages, uint32_t page, pl_page_report *report)
{
    *report = (pl_page_report){0};
    if (!solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "a page needs the light on the patches");
    baking self = {
        .job = job,
        .light = {.solver = solver, .wish = *wish, .texels = &self.texels},
        .texels = {&solver->scene, atlas, page, .width = pages[page].width, .height = pages[page].height}};
    double clock = pl_clock();
    double *seconds = report->seconds;
    bool is_done = timed(find_texels(&self, &report->rays), &clock, &seconds[PL_STAGE_TEXELS]) &&
                   timed(trace(&self), &clock, &seconds[PL_STAGE_TRACE]) &&
                   timed(pl_page_light_denoise(job, &self.light), &clock, &seconds[PL_STAGE_DENOISE]) &&
                   timed(pl_page_light_paint(job, &self.light, pages), &clock, &seconds[PL_STAGE_SEAMS]);
    report->rays += self.rays;
    report->texels = self.texels.count;
    pl_arena_free(&self.arena);
    return is_done;
}
