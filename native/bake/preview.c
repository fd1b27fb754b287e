#include "bake/preview.h"

#include "base/parallel.h"

enum { TILES_AT_ONCE = 8 };
/* Over PL_TILE_SIZE, so that it visits every texel of any tile. */
enum { PRIME_STRIDE = 613 };
/* In rounds of `blur`. */
enum { GATHERED_BLUR = 5, MANY_LAMPS_BLUR = 6 };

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

/* For each of a tile's texels and each way, the one beside it on the page; itself where there is none. A tile
 * is compact in the world, so these are near each other there too. */
static void find_neighbours(const uint32_t *pixels, uint32_t count, uint32_t width, uint8_t neighbours[][4])
{
    enum { SLOTS = 4 * PL_TILE_SIZE };
    uint16_t slots[SLOTS] = {0}; /* a hash table of texels, counted from 1 */
    for (uint32_t i = 0; i < count; i++) {
        uint32_t at = pl_hash(pixels[i]) % SLOTS;
        while (slots[at])
            at = (at + 1) % SLOTS;
        slots[at] = (uint16_t)(i + 1);
    }
    const uint32_t steps[4] = {1, UINT32_MAX, width, 0 - width};
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t way = 0; way < 4; way++) {
            uint32_t beside = pixels[i] + steps[way];
            uint32_t at = pl_hash(beside) % SLOTS;
            while (slots[at] && pixels[slots[at] - 1] != beside)
                at = (at + 1) % SLOTS;
            neighbours[i][way] = (uint8_t)(slots[at] ? slots[at] - 1u : i);
        }
}

static void blur(const uint32_t *pixels, uint32_t count, uint32_t width, uint32_t rounds, rgba *light)
{
    if (!rounds)
        return;
    uint8_t neighbours[PL_TILE_SIZE][4];
    rgba between[PL_TILE_SIZE];
    find_neighbours(pixels, count, width, neighbours);
    for (uint32_t pass = 0; pass < 2 * rounds; pass++) {
        const rgba *from = pass % 2 ? between : light;
        for (uint32_t i = 0; i < count; i++) {
            rgba sum = from[i];
            for (uint32_t way = 0; way < 4; way++)
                sum = rgba_add(sum, from[neighbours[i][way]]);
            (pass % 2 ? light : between)[i] = rgba_scale(sum, 0.2f);
        }
    }
}

/* Among many lamps, places that follow each other share their luck. So they are then taken in scattered
 * order, which leaves a fine grain that a blur removes. */
static void sketch_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    const pl_solver *solver = self->page->light.solver;
    const pl_lamp_tree *lamps = &solver->sources.sunless;
    uint32_t count = workspace->count = self->page->texels.tiles.runs[tile].count;
    uint32_t stride = lamps->lamp_count <= PL_FEW_LAMPS ? 1 : PRIME_STRIDE;
    uint32_t pixels[PL_TILE_SIZE];
    for (uint32_t i = 0; i < count; i++) {
        const pl_texel *texel = texel_of(self, tile, i * stride % count, count);
        workspace->places[i] = texel->place;
        pixels[i] = texel->pixel;
    }
    pl_sketch_places(solver, self->sketch, self->wish, workspace);
    bool has_near_lamps = lamps->lamp_count && lamps->nodes->near_intensity > 0;
    blur(pixels, count, self->page->texels.width, stride > 1 ? MANY_LAMPS_BLUR : has_near_lamps,
         workspace->light);
    for (uint32_t i = 0; i < count; i++)
        self->picture[pixels[i]] = pl_sketched(workspace, i);
}

bool pl_preview_sketch(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const pl_wish *wish,
                       pl_tile_list list, rgba *picture)
{
    return for_tiles(
        job, list.count,
        (previewing){page, sketch_tile, list.tiles, .sketch = sketch, .wish = wish, .picture = picture});
}

/* Every texel is looked at, since the edge of a beam may cut no more than a corner of the tile. */
static void measure_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    uint32_t count = workspace->count = self->page->texels.tiles.runs[tile].count;
    pl_tile_brightness found = {0};
    for (uint32_t i = 0; i < count; i++) {
        const pl_texel *texel = texel_of(self, tile, i, count);
        workspace->places[i] = texel->place;
        found.shown += rgba_brightness(self->shown[texel->pixel]) / (float)count;
    }
    pl_sketch_places(self->page->light.solver, self->sketch, self->wish, workspace);
    for (uint32_t first = 0; first < count; first += PL_LANES) {
        float sum = 0;
        for (uint32_t i = first; i < pl_min_u32(first + PL_LANES, count); i++)
            sum += rgba_brightness(pl_sketched(workspace, i));
        found.sketched = pl_max(found.sketched, sum / (float)pl_min_u32(PL_LANES, count));
    }
    self->brightness[tile] = found;
}

bool pl_preview_brightness(pl_job *job, const pl_lightmap *page, const pl_sketch *sketch, const rgba *picture,
                           pl_tile_brightness *brightness)
{
    return for_tiles(job, page->texels.tiles.count,
                     (previewing){page, measure_tile, .sketch = sketch, .wish = &(pl_wish){0},
                                  .shown = picture, .brightness = brightness});
}

static vec3 sun_colour(const pl_solver *solver)
{
    const pl_lamp_tree *sun = &solver->sources.sun;
    vec3 intensity = sun->lamp_count ? sun->lamps[sun->nodes->lamp].intensity : (vec3){0};
    return v3_scale(intensity, 1 / pl_max(v3_brightness(intensity), 1e-30f));
}

static void show_tile(const previewing *self, uint32_t tile, pl_sketching *workspace)
{
    const pl_page_light *light = &self->page->light;
    pl_run run = light->texels->tiles.runs[tile];
    const pl_placed *members = light->texels->order + run.first;
    uint32_t pixels[PL_TILE_SIZE];
    rgba *gathered = workspace->light;
    for (uint32_t r = 0; r < run.count; r++) {
        pixels[r] = light->texels->texels[members[r].item].pixel;
        gathered[r] = light->gathered.flat[members[r].item];
    }
    blur(pixels, run.count, light->texels->width, GATHERED_BLUR, gathered);
    pl_wish flat = light->wish;
    flat.flags = 0;
    rgba sun = rgba_from(sun_colour(light->solver));
    for (uint32_t r = 0; r < run.count; r++) {
        uint32_t texel = members[r].item;
        pl_shade direct = {
            .flat = rgba_step(light->direct.flat[texel], sun, light->sunlight ? light->sunlight[texel] : 0)};
        rgba *pixel = &self->picture[pixels[r]];
        *pixel = pl_finish_shade(&flat, &(pl_shade){.flat = gathered[r]}, &direct,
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
