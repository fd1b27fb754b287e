#include "bake/lightmap.h"

#include "base/parallel.h"
#include "image/denoise.h"
#include "image/gutters.h"
#include "image/seams.h"
#include "image/walls.h"

typedef struct workspace {
    pl_tile tile;
    pl_gather gather;
    pl_direct direct;
} workspace;

typedef struct baking {
    pl_job *job;
    const pl_solver *solver;
    pl_arena arena;
    pl_texels texels;
    pl_texel_links *links;
    rgba *gathered, *direct; /* for each texel, as pl_denoise wants them */
    float *back_shares;
    float *nearness; /* see pl_denoise_def */
    workspace *workspaces;
    atomic_uint_least64_t rays;
} baking;

/* Returns the share of the texel that has open surface. */
static float set_spots(const baking *self, const pl_texel *texel, uint32_t pattern, uint32_t receiver,
                       pl_tile *tile)
{
    const pl_scene *scene = &self->solver->scene;
    pl_place places[PL_TEXEL_PLACES];
    /* Beside a wall, only the first pattern's places are known to be open. */
    uint32_t open =
        pl_texel_places(&self->texels, texel, tile->spot_count, texel->is_by_wall ? 0 : pattern, places) &
        texel->open;
    uint32_t count = 0;
    for (uint32_t i = 0; i < tile->spot_count; i++)
        if (open >> i & 1)
            places[count++] = places[i];
    if (!count)
        places[count++] = texel->place;
    uint32_t sides = pl_lit_sides(scene, texel->place.triangle);
    for (uint32_t s = 0, i = 0; s < tile->spot_count; s++, i = i + 1 < count ? i + 1 : 0) {
        pl_spot spot =
            pl_spot_at(scene, places[i], sides == PL_LIT_ON_BACK || (sides & PL_LIT_ON_BACK && s & 2));
        spot.position = v3_step(spot.position, spot.facing, texel->raise);
        spot.bulge = pl_min(spot.bulge, 0.5f * texel->headroom);
        pl_tile_set(tile, receiver, s, spot);
    }
    return (float)count / (float)tile->spot_count;
}

static void fill_tile(const baking *self, pl_run run, pl_tracer *tracer, pl_tile *tile)
{
    const pl_placed *members = self->texels.order + run.first;
    pl_place first = self->texels.texels[members->item].place;
    tracer->view = *pl_view_of(tracer->scene, first.triangle);
    tile->count = run.count;
    tile->spot_count = self->solver->quality.texel_spots;
    tile->seed = pl_place_seed(first);
    tile->coverage = 0;
    for (uint32_t r = 0; r < run.count; r++)
        tile->coverage +=
            set_spots(self, &self->texels.texels[members[r].item], 0, r, tile) / (float)run.count;
}

static rgba with_noise(rgba first, rgba second)
{
    rgba mean = rgba_scale(rgba_add(first, second), 0.5f);
    mean.a = 0.5f * rgba_brightness(rgba_sub(first, second));
    return mean;
}

/* Sunlight may be a hundred times the shade's light, and then a sliver of a texel counts. So packets on
 * an edge are lit again from other spots. `work->direct` holds the first pass. */
static void average_direct_passes(const baking *self, pl_run run, pl_tracer *tracer, float ambient,
                                  workspace *work)
{
    const pl_solver *solver = self->solver;
    const pl_placed *members = self->texels.order + run.first;
    uint32_t unsettled = work->direct.unsettled;
    uint32_t last_pass = unsettled ? solver->quality.edge_passes : 0;
    for (uint32_t pass = 0; pass <= last_pass && pl_running(self->job); pass++) {
        uint32_t packets = pass ? unsettled : UINT32_MAX;
        if (pass) {
            for (uint32_t r = 0; r < run.count; r++)
                if (packets >> (r / PL_LANES) & 1)
                    set_spots(self, &self->texels.texels[members[r].item], pass, r, &work->tile);
            work->tile.seed = pl_hash(work->tile.seed);
            pl_light_directly(tracer, &solver->sources.baked, &solver->quality.direct, &work->tile, packets,
                              ambient, &work->direct);
        }
        for (uint32_t r = 0; r < run.count; r++) {
            rgba light = with_noise(rgba_from(pl_direct_half(&work->direct, 0, r)),
                                    rgba_from(pl_direct_half(&work->direct, 1, r)));
            rgba *mean = &self->direct[members[r].item];
            if (packets >> (r / PL_LANES) & 1)
                *mean = rgba_step(*mean, rgba_sub(light, *mean), 1 / (float)(pass + 1));
        }
    }
}

static void trace_tile(baking *self, pl_run run, pl_tracer *tracer, workspace *work)
{
    const pl_solver *solver = self->solver;
    const pl_placed *members = self->texels.order + run.first;
    pl_gather *gather = &work->gather;
    fill_tile(self, run, tracer, &work->tile);
    float ambient =
        pl_gather_begin(gather, tracer, &solver->patch_light, &solver->quality.gather, &work->tile);
    for (uint32_t r = 0; r < run.count; r++)
        self->back_shares[members[r].item] = pl_gather_back_share(gather, r);
    pl_light_directly(tracer, &solver->sources.baked, &solver->quality.direct, &work->tile, UINT32_MAX,
                      ambient, &work->direct);
    pl_gather_finish(gather, &work->direct);
    for (uint32_t r = 0; r < run.count; r++)
        self->gathered[members[r].item] =
            with_noise(pl_gather_half(gather, 0, r), pl_gather_half(gather, 1, r));
    for (uint32_t r = 0; r < run.count; r++)
        self->nearness[members[r].item] = pl_gather_nearness(gather, r) / solver->quality.patch_texels;
    average_direct_passes(self, run, tracer, ambient, work);
}

static void trace_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    baking *self = context;
    pl_tracer tracer = {.scene = &self->solver->scene};
    for (uint32_t t = begin; t < end; t++)
        trace_tile(self, self->texels.tiles.runs[t], &tracer, &self->workspaces[worker]);
    atomic_fetch_add(&self->rays, tracer.rays);
}

static bool find_texels(baking *self, uint64_t *rays)
{
    pl_job *job = self->job;
    if (!pl_texels_find(job, &self->arena, PL_TILE_SIZE, &self->texels))
        return false;
    self->links = PL_NEW(job, &self->arena, pl_texel_links, self->texels.count);
    return pl_texels_link(job, &self->texels, self->solver->quality.texel_spots, self->links, rays);
}

static bool trace(baking *self)
{
    pl_job *job = self->job;
    self->gathered = PL_NEW(job, &self->arena, rgba, self->texels.count);
    self->direct = PL_NEW(job, &self->arena, rgba, self->texels.count);
    self->back_shares = PL_NEW(job, &self->arena, float, self->texels.count);
    self->nearness = PL_NEW(job, &self->arena, float, self->texels.count);
    self->workspaces = PL_NEW(job, &self->arena, workspace, job->threads);
    pl_job_span(job, 0.97f);
    return pl_parallel_for(job, self->texels.tiles.count, 1, trace_tiles, self);
}

/* Filters the two kinds of light apart, so that sharp shadows and smooth bounces each get their due.
 * Leaves the sum in `gathered`. */
static bool denoise(baking *self)
{
    pl_job *job = self->job;
    pl_denoise_def smooth = {
        .levels = 5, .tolerance = self->solver->quality.noise_tolerance, .nearness = self->nearness};
    pl_denoise_def sharp = {.levels = 3, .tolerance = 4, .is_sharp = true};
    if (!pl_denoise(job, &self->texels, self->links, smooth, self->gathered) ||
        !pl_denoise(job, &self->texels, self->links, sharp, self->direct))
        return false;
    for (uint32_t i = 0; i < self->texels.count; i++)
        self->gathered[i] = rgba_clamp(rgba_add(self->gathered[i], self->direct[i]), 0, PL_BRIGHTEST);
    return true;
}

static bool paint(const baking *self, const pl_image *pages)
{
    pl_job *job = self->job;
    pl_image image = pages[self->texels.page];
    return pl_paint_texels(job, &self->texels, self->gathered, self->back_shares, image) &&
           pl_fill_gutters(job, &self->texels, image) &&
           pl_stitch_seams(job, &self->texels, pages, self->solver->quality.seam_sweeps);
}

static bool timed(bool succeeded, double *clock, double *seconds)
{
    *seconds = pl_clock() - *clock;
    *clock += *seconds;
    return succeeded;
}

bool pl_bake_page(pl_job *job, const pl_solver *solver, pl_atlas atlas, const pl_image *pages, uint32_t page,
                  pl_page_report *report)
{
    *report = (pl_page_report){0};
    if (!solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "a page needs the light on the patches");
    baking self = {
        .job = job,
        .solver = solver,
        .texels = {&solver->scene, atlas, page, .width = pages[page].width, .height = pages[page].height}};
    double clock = pl_clock();
    double *seconds = report->seconds;
    bool is_done = timed(find_texels(&self, &report->rays), &clock, &seconds[PL_STAGE_TEXELS]) &&
                   timed(trace(&self), &clock, &seconds[PL_STAGE_TRACE]) &&
                   timed(denoise(&self), &clock, &seconds[PL_STAGE_DENOISE]) &&
                   timed(paint(&self, pages), &clock, &seconds[PL_STAGE_SEAMS]);
    report->rays += self.rays;
    report->texels = self.texels.count;
    pl_arena_free(&self.arena);
    return is_done;
}
