#include "bake/samples.h"

#include "base/parallel.h"

/* In sample widths: the distance that parts a tile as much as normals one unit apart do. */
#define TILE_REACH 32.0f

/* Shares of a sample's rays that hit back faces. Under a ground plane, a wall has a half. */
#define MANY_BACKS 0.3f
#define ONLY_BACKS 0.9f
/* See pl_gather_nearness. Under a rug, all that rays hit is this near. */
#define UNDER_A_LID 0.65f
/* A sample has few rays to count back faces with, so it borrows those of so many around it. */
enum { NEIGHBOURS = 16 };
/* A share of the light on the open surface nearby. */
#define DARK 0.5f

typedef struct lighting {
    pl_job *job;
    const pl_solver *solver;
    const pl_wish *wish;
    const pl_samples *samples;
    pl_placed *order;
    pl_clusters tiles;
    pl_receivers *workspaces;
    pl_received *received;
    atomic_uint_least64_t rays;
} lighting;

static uint32_t sides_of(const pl_scene *scene, uint32_t triangle)
{
    bool is_translucent = v3_largest(pl_material_of(scene, triangle)->translucency.factor) > 0;
    return is_translucent ? PL_LIT_ON_FRONT | PL_LIT_ON_BACK : pl_lit_sides(scene, triangle);
}

static void set_spots(const lighting *self, uint32_t sample, uint32_t receiver, pl_tile *tile)
{
    const pl_scene *scene = &self->solver->scene;
    pl_place places[PL_SPOTS];
    self->samples->spread(self->samples->context, sample, tile->spot_count, places);
    for (uint32_t s = 0; s < tile->spot_count; s++) {
        uint32_t sides = sides_of(scene, places[s].triangle);
        /* Front, back, back, front: the first pair has both sides, and so has each half. */
        bool on_back = sides == PL_LIT_ON_BACK || (sides & PL_LIT_ON_BACK && (s + 1) & 2);
        pl_spot spot = pl_spot_at(scene, places[s], on_back);
        pl_tile_set(tile, receiver, s, spot);
        if (self->wish->flags & PL_WISH_BASIS)
            pl_tile_set_frame(tile, receiver, s, pl_frame_at(scene, places[s], spot.normal));
    }
}

static void share_back_faces(pl_received *received, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += NEIGHBOURS) {
        uint32_t end = pl_min_u32(first + NEIGHBOURS, count);
        float sum = 0;
        for (uint32_t r = first; r < end; r++)
            sum += received[r].back_share;
        for (uint32_t r = first; r < end; r++)
            received[r].back_share =
                pl_max(received[r].back_share, pl_min(sum / (float)(end - first), MANY_BACKS));
    }
}

static void light_tile(const lighting *self, pl_run run, pl_tracer *tracer, pl_receivers *work)
{
    pl_placed *members = self->order + run.first;
    pl_order_compactly(members, run.count);
    pl_place first = self->samples->samples[members->item].middle;
    tracer->view = *pl_view_of(tracer->scene, first.triangle);
    pl_tile *tile = &work->tile;
    tile->count = run.count;
    tile->spot_count = self->solver->quality.texel_spots;
    tile->seed = pl_place_seed(first);
    tile->coverage = 0;
    for (uint32_t r = 0; r < run.count; r++) {
        tile->coverage += self->samples->samples[members[r].item].effort / (float)run.count;
        set_spots(self, members[r].item, r, tile);
    }
    pl_light_receivers(self->job, self->solver, self->wish, tracer, work);
    share_back_faces(work->received, run.count);
    for (uint32_t r = 0; r < run.count; r++)
        self->received[members[r].item] = work->received[r];
}

static void light_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    lighting *self = context;
    pl_tracer tracer = {.scene = &self->solver->scene};
    for (uint32_t t = begin; t < end; t++)
        light_tile(self, self->tiles.runs[t], &tracer, &self->workspaces[worker]);
    atomic_fetch_add(&self->rays, tracer.rays);
}

bool pl_light_samples(pl_job *job, const pl_solver *solver, const pl_wish *wish, const pl_samples *samples,
                      pl_received *received, uint64_t *rays)
{
    if (!solver->is_lit)
        return pl_fail(job, PL_BAD_INPUT, "vertex light needs the light on the patches");
    const pl_scene *scene = &solver->scene;
    pl_arena arena = {0};
    lighting self = {job, solver, wish, samples, .received = received};
    self.order = PL_NEW(job, &arena, pl_placed, samples->count);
    self.workspaces = PL_NEW(job, &arena, pl_receivers, job->threads);
    uint32_t *views = PL_NEW(job, &arena, uint32_t, samples->count);
    for (uint32_t i = 0; i < samples->count && pl_running(job); i++) {
        pl_sample sample = samples->samples[i];
        pl_spot spot = pl_lit_spot(scene, sample.middle);
        self.order[i] = (pl_placed){.position = spot.position,
                                    .item = i,
                                    .normal = spot.normal,
                                    .normal_weight = TILE_REACH * sample.width};
        views[i] = scene->copies[scene->surfaces[sample.middle.triangle].copy].view;
    }
    if (pl_running(job) &&
        pl_cluster(job, &arena, self.order, samples->count, views, PL_TILE_SIZE, &self.tiles)) {
        pl_job_span(job, 0.93f);
        pl_parallel_for(job, self.tiles.count, 1, light_tiles, &self);
    }
    *rays += self.rays;
    pl_arena_free(&arena);
    return pl_running(job);
}

bool pl_may_be_buried(const pl_received *received)
{
    return received->back_share >= MANY_BACKS || received->nearness >= UNDER_A_LID;
}

bool pl_is_buried(const pl_received *received, float around)
{
    return received->back_share >= ONLY_BACKS ||
           (pl_may_be_buried(received) && pl_received_brightness(received) <= DARK * around);
}
