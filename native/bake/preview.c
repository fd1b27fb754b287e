#include "bake/preview.h"

#include "base/parallel.h"

enum { BLUR_PASSES = 6, SAMPLED_TEXELS = 32, TILES_AT_ONCE = 8 };

/* In texel widths. */
#define SIGHT_LIFT 0.3f

typedef struct previewing previewing;
typedef void tile_step(const previewing *self, uint32_t tile, pl_sketching *workspace);

struct previewing {
    const pl_lightmap *page;
    tile_step *step;
    const uint32_t *tiles; /* or NULL, for all */
    pl_sketching *workspaces;
    const pl_sketch *sketch;
    const pl_wish *wish;
    const pl_viewer *viewer;
    const rgba *shown;
    rgba *picture;
    pl_tile_sight *sights;
    pl_tile_brightness *brightness;
};

static void step_tiles(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    const previewing *self = context;
    for (uint32_t i = begin; i < end; i++)
        self->step(self, self->tiles ? self->tiles[i] : i, &self->workspaces[worker]);
}

static bool for_tiles(pl_job *job, uint32_t count, previewing work)
{
    pl_arena scratch = {0};
    work.workspaces = PL_NEW(job, &scratch, pl_sketching, job->threads);
    pl_parallel_for(job, count, TILES_AT_ONCE, step_tiles, &work);
    pl_arena_free(&scratch);
    return pl_running(job);
}

/* The `index`-th of `count` texels that are spread over the tile. */
static const pl_texel *texel_of(const previewing *self, uint32_t tile, uint32_t index, uint32_t count)
{
    const pl_texels *texels = &self->page->texels;
    pl_run run = texels->tiles.runs[tile];
    return &texels->texels[texels->order[run.first + (2 * index + 1) * run.count / (2 * count)].item];
}

static void sketch_texels(const previewing *self, uint32_t tile, uint32_t most, pl_sketching *workspace)
{
    workspace->count = pl_min_u32(self->page->texels.tiles.runs[tile].count, most);
    for (uint32_t i = 0; i < workspace->count; i++)
        workspace->places[i] = texel_of(self, tile, i, workspace->count)->place;
    pl_sketch_places(self->page->light.solver, self->sketch, self->wish, workspace);
}

static void sketch_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    sketch_texels(self, tile, PL_TILE_SIZE, workspace);
    for (uint32_t i = 0; i < workspace->count; i++)
        self->picture[texel_of(self, tile, i, workspace->count)->pixel] = workspace->light[i];
}

bool pl_preview_sketch(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const pl_wish *wish,
                       pl_tile_list list, rgba *picture)
{
    return for_tiles(
        job, list.count,
        (previewing){page, sketch_tile, list.tiles, .sketch = sketch, .wish = wish, .picture = picture});
}

static void measure_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    sketch_texels(self, tile, SAMPLED_TEXELS, workspace);
    pl_tile_brightness mean = {0};
    for (uint32_t i = 0; i < workspace->count; i++) {
        rgba shown = self->shown[texel_of(self, tile, i, workspace->count)->pixel];
        mean.sketched += rgba_brightness(workspace->light[i]) / (float)workspace->count;
        mean.shown += rgba_brightness(shown) / (float)workspace->count;
    }
    self->brightness[tile] = mean;
}

bool pl_preview_brightness(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const rgba *picture,
                           pl_tile_brightness *brightness)
{
    return for_tiles(job, page->texels.tiles.count,
                     (previewing){page, measure_tile, .sketch = sketch, .wish = &(pl_wish){0},
                                  .shown = picture, .brightness = brightness});
}

/* For each texel of the tile and each way, the member that it is linked to; itself where there is none. */
static void find_neighbours(const pl_page_light *light, pl_run run, uint8_t neighbours[PL_TILE_SIZE][4])
{
    enum { SLOTS = 4 * PL_TILE_SIZE };
    const pl_placed *members = light->texels->order + run.first;
    uint16_t slots[SLOTS] = {0}; /* a hash table of members, counted from 1 */
    for (uint32_t r = 0; r < run.count; r++) {
        uint32_t at = pl_hash(members[r].item) % SLOTS;
        while (slots[at])
            at = (at + 1) % SLOTS;
        slots[at] = (uint16_t)(r + 1);
    }
    for (uint32_t r = 0; r < run.count; r++)
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t linked = light->links[members[r].item].ways[way] / 4;
            uint32_t at = pl_hash(linked) % SLOTS;
            while (slots[at] && members[slots[at] - 1].item != linked)
                at = (at + 1) % SLOTS;
            neighbours[r][way] = (uint8_t)(slots[at] ? slots[at] - 1u : r);
        }
}

static vec3 sun_colour(const pl_solver *solver)
{
    const pl_lamp_tree *sun = &solver->sources.sun;
    vec3 intensity = sun->lamp_count ? sun->lamps[sun->nodes->lamp].intensity : (vec3){0};
    return v3_scale(intensity, 1 / pl_max(v3_brightness(intensity), 1e-30f));
}

static void show_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    (void)workspace;
    const pl_page_light *light = &self->page->light;
    pl_run run = light->texels->tiles.runs[tile];
    const pl_placed *members = light->texels->order + run.first;
    uint8_t neighbours[PL_TILE_SIZE][4];
    rgba blurred[2][PL_TILE_SIZE];
    find_neighbours(light, run, neighbours);
    for (uint32_t r = 0; r < run.count; r++)
        blurred[0][r] = light->gathered.flat[members[r].item];
    for (uint32_t pass = 0; pass < BLUR_PASSES; pass++)
        for (uint32_t r = 0; r < run.count; r++) {
            rgba sum = blurred[pass % 2][r];
            for (uint32_t way = 0; way < 4; way++)
                sum = rgba_add(sum, blurred[pass % 2][neighbours[r][way]]);
            blurred[1 - pass % 2][r] = rgba_scale(sum, 0.2f);
        }
    pl_wish flat = light->wish;
    flat.flags = 0;
    rgba sun = rgba_from(sun_colour(light->solver));
    for (uint32_t r = 0; r < run.count; r++) {
        uint32_t texel = members[r].item;
        pl_shade direct = {
            .flat = rgba_step(light->direct.flat[texel], sun, light->sunlight ? light->sunlight[texel] : 0)};
        rgba *pixel = &self->picture[light->texels->texels[texel].pixel];
        *pixel = pl_finish_shade(&flat, &(pl_shade){.flat = blurred[BLUR_PASSES % 2][r]}, &direct,
                                 light->openness ? light->openness[texel].r : 1)
                     .flat;
        pixel->a = 1;
    }
}

bool pl_preview_traced(pl_job *job, const pl_lightmap *page, pl_tile_list list, rgba *picture)
{
    if (!page->light.solver->has_sources)
        return pl_fail(job, PL_BAD_INPUT, "a picture needs the lamps");
    return for_tiles(job, list.count, (previewing){page, show_tile, list.tiles, .picture = picture});
}

static float clip_coordinate(const pl_viewer *viewer, uint32_t axis, vec3 point)
{
    const float *row = viewer->clip_from_world[axis];
    return v3_dot((vec3){row[0], row[1], row[2]}, point) + row[3];
}

static void sight_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    (void)workspace;
    const pl_viewer *viewer = self->viewer;
    const pl_scene *scene = self->page->texels.scene;
    pl_tile_sight sight = {.texels = self->page->texels.tiles.runs[tile].count};
    pl_packet packet;
    for (uint32_t lane = 0; lane < PL_LANES; lane++) {
        const pl_texel *texel = texel_of(self, tile, lane, PL_LANES);
        vec3 from = v3_step(texel->position, texel->normal, SIGHT_LIFT * texel->width);
        vec3 to_eye = v3_step(viewer->eye, from, -viewer->eye_weight);
        float depth = clip_coordinate(viewer, 3, from);
        bool is_in_frame = fabsf(clip_coordinate(viewer, 0, from)) < depth &&
                           fabsf(clip_coordinate(viewer, 1, from)) < depth;
        sight.distance = v3_length(to_eye);
        sight.is_in_frame |= is_in_frame;
        bool is_aimed = is_in_frame && sight.distance > 0 && sight.distance < PL_FARTHEST;
        pl_aim_lane(&packet, lane, from, is_aimed ? to_eye : texel->normal,
                    !is_aimed                ? -1
                    : viewer->eye_weight > 0 ? 1
                                             : PL_FARTHEST);
    }
    pl_tracer tracer = {.scene = scene,
                        .view = *pl_view_of(scene, texel_of(self, tile, 0, 1)->place.triangle)};
    pl_trace_walls(&tracer, &packet, false);
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        sight.is_seen |= packet.distance[lane] >= 0 && packet.triangle[lane] == PL_NONE;
    self->sights[tile] = sight;
}

bool pl_preview_sights(pl_job *job, const pl_lightmap *page, const pl_viewer *viewer, pl_tile_sight *sights)
{
    return for_tiles(job, page->texels.tiles.count,
                     (previewing){page, sight_tile, .viewer = viewer, .sights = sights});
}
