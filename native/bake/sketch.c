#include "bake/sketch.h"

#include "base/parallel.h"

/* The network has about so many whole patches, unless they would be wider than so many texels. */
#define WHOLE_PATCHES 4000.0
#define MOST_PATCH_TEXELS 32.0f
enum { PATCH_LINKS = 96 };

static const pl_direct_effort PATCH_EFFORT = {
    .groups = 8, .samples = 8, .most_samples = 4, .most_refined = 4, .tolerance = INFINITY};
static const pl_direct_effort FEW_EFFORT = {
    .groups = PL_FEW_LAMPS, .samples = 100, .most_samples = 1, .most_refined = 1, .tolerance = INFINITY};
static const pl_direct_effort MANY_EFFORT = {
    .groups = 8, .samples = 3, .most_samples = 1, .most_refined = 1, .tolerance = INFINITY};

static bool build_network(pl_job *job, const pl_solver *solver, pl_network *network)
{
    const pl_scene *scene = &solver->scene;
    double patches = 0;
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        if (scene->surfaces[t].area > 0)
            patches += scene->surfaces[t].area / pl_square(solver->patch_widths[t]);
    float growth =
        pl_clamp((float)sqrt(patches / WHOLE_PATCHES), 1, MOST_PATCH_TEXELS / solver->quality.patch_texels);
    pl_arena scratch = {0};
    float *widths = PL_NEW(job, &scratch, float, scene->triangle_count);
    for (uint32_t t = 0; widths && t < scene->triangle_count; t++)
        widths[t] = growth * solver->patch_widths[t];
    if (widths)
        pl_network_build(job, scene, widths, growth * solver->usual_patch_width, PATCH_LINKS, network);
    pl_arena_free(&scratch);
    return pl_running(job);
}

static const pl_sheet_places *sheet_of(const pl_network *network, uint32_t patch)
{
    return &network->patches.sheets[network->patches.patches[patch].sheet];
}

static bool is_shut(const pl_scene *scene, const pl_network *network, uint32_t patch)
{
    return pl_side_is_shut(scene, sheet_of(network, patch)->places[0].triangle,
                           network->patches.patches[patch].on_back);
}

/* By area. A patch that sees the insides of solids is buried, and would darken the open ones around it. */
static float weight_of(const pl_scene *scene, const pl_network *network, uint32_t patch)
{
    pl_patch_links own = network->links[patch];
    uint32_t open = 0;
    for (const pl_link *link = own.links; link < own.links + own.count; link++)
        open += link->source < PL_FIRST_PATCH || !is_shut(scene, network, link->source - PL_FIRST_PATCH);
    pl_place places[PL_SPOTS];
    const pl_sheet_places *sheet = sheet_of(network, patch);
    float area = sheet->area * (float)pl_patch_places(&network->patches, patch, places) / (float)sheet->count;
    return is_shut(scene, network, patch) ? 0 : area * (1e-3f + pl_square((float)open / (float)own.count));
}

/* A cell holds the patches of all six ways. */
static uint32_t grid_of(const pl_sketch *sketch, uint32_t triangle)
{
    return sketch->cells.kinds[triangle] >> PL_KIND_GRID_SHIFT << PL_KIND_GRID_SHIFT;
}

static uint64_t key_of(const pl_sketch *sketch, const pl_placed *patch)
{
    uint32_t triangle = sheet_of(&sketch->network, patch->item)->places[0].triangle;
    return pl_sheet_key_at(&sketch->cells, grid_of(sketch, triangle), patch->position);
}

static bool link_cubes(pl_job *job, const pl_solver *solver, pl_sketch *sketch)
{
    pl_network *network = &sketch->network;
    pl_sketch_destroy(sketch);
    if (!build_network(job, solver, network))
        return false;
    uint32_t count = network->patches.count;
    sketch->cells = network->patches.table;
    sketch->weights = PL_NEW(job, &network->arena, float, count);
    if (!pl_sheet_table_create(job, &network->arena, &sketch->cells, count) || !pl_running(job))
        return false;
    for (const pl_placed *patch = network->order; patch < network->order + count; patch++) {
        sketch->weights[patch->item] = weight_of(&solver->scene, network, patch->item);
        uint64_t key = key_of(sketch, patch);
        pl_sheet_slot *slot = pl_sheet_slot_of(&sketch->cells, key);
        if (!slot->key)
            *slot = (pl_sheet_slot){.key = key, .first = ++sketch->cube_count};
    }
    /* The first cube stays empty, for the cells that have none. */
    sketch->cubes = PL_NEW(job, &network->arena, pl_ambient_cube, ++sketch->cube_count);
    return sketch->cubes != NULL;
}

PL_INLINE uint32_t way_of(vec3 normal, uint32_t axis)
{
    return 2 * axis + (v3_at(normal, axis) < 0);
}

static void fill_cubes(pl_sketch *sketch, const pl_patch_light *light)
{
    const pl_network *network = &sketch->network;
    for (uint32_t i = 0; i < sketch->cube_count; i++)
        sketch->cubes[i] = (pl_ambient_cube){0};
    for (const pl_placed *patch = network->order; patch < network->order + network->patches.count; patch++) {
        rgba linked = light->linked[light->bounces - 1][patch->item];
        linked.a = 1;
        rgba *ways = sketch->cubes[pl_sheet_slot_of(&sketch->cells, key_of(sketch, patch))->first].ways;
        for (uint32_t axis = 0; axis < 3; axis++) {
            rgba *sum = &ways[way_of(patch->normal, axis)];
            *sum =
                rgba_step(*sum, linked, sketch->weights[patch->item] * pl_square(v3_at(patch->normal, axis)));
        }
    }
}

bool pl_sketch_light(pl_job *job, const pl_solver *solver, uint32_t bounces, pl_sketch *sketch)
{
    sketch->is_lit = false;
    if (!solver->patch_widths || !solver->has_sources || bounces > PL_MOST_BOUNCES)
        return pl_fail(job, PL_BAD_INPUT, "a sketch needs the layout, the lamps, and at most %d bounces",
                       PL_MOST_BOUNCES);
    if (!sketch->cubes && !link_cubes(job, solver, sketch))
        return false;
    /* The patches stand in for the receivers, so they need one pass more than they do for a gather. */
    pl_patch_light light;
    sketch->is_lit = pl_patch_light_solve(job, &solver->scene, &sketch->network, &solver->sources,
                                          &PATCH_EFFORT, pl_min_u32(bounces + 1, PL_MOST_BOUNCES), &light);
    if (sketch->is_lit)
        fill_cubes(sketch, &light);
    pl_arena_free(&light.arena);
    return sketch->is_lit;
}

/* The cubes around the last point, which the next will probably share. */
typedef struct surroundings {
    pl_cell first;
    uint32_t grid;
    const pl_ambient_cube *cubes[8];
} surroundings;

PL_INLINE rgba ambient_at(const pl_sketch *sketch, uint32_t grid, pl_spot spot, surroundings *around)
{
    /* A cube stands for the middle of its cell. */
    vec3 at =
        v3_sub(pl_in_grid(spot.position, pl_cells_per_unit(&sketch->cells, grid)), (vec3){0.5f, 0.5f, 0.5f});
    pl_cell first = pl_cell_at(at);
    if (!around->cubes[0] || grid != around->grid || first.x != around->first.x ||
        first.y != around->first.y || first.z != around->first.z) {
        *around = (surroundings){.first = first, .grid = grid};
        for (int32_t i = 0; i < 8; i++) {
            pl_cell cell = {first.x + i % 2, first.y + i / 2 % 2, first.z + i / 4};
            around->cubes[i] =
                &sketch->cubes[pl_sheet_slot_of(&sketch->cells, pl_sheet_key(cell, grid))->first];
        }
    }
    vec3 far_shares = v3_sub(at, (vec3){(float)first.x, (float)first.y, (float)first.z});
    const vec3 shares[2] = {v3_sub((vec3){1, 1, 1}, far_shares), far_shares};
    vec3 squares = v3_multiply(spot.normal, spot.normal);
    uint32_t ways[3] = {way_of(spot.normal, 0), way_of(spot.normal, 1), way_of(spot.normal, 2)};
    rgba sum = {0};
    for (uint32_t i = 0; i < 8; i++) {
        const rgba *cube = around->cubes[i]->ways;
        rgba facing = rgba_step(rgba_step(rgba_scale(cube[ways[0]], squares.x), cube[ways[1]], squares.y),
                                cube[ways[2]], squares.z);
        sum = rgba_step(sum, facing, shares[i % 2].x * shares[i / 2 % 2].y * shares[i / 4].z);
    }
    return sum.a > 1e-20f ? rgba_scale(sum, 1 / sum.a) : rgba_grey(0);
}

/* One for each lit side of each place. The two halves of a receiver are two of these, so each gets one ray
 * where it would get two. */
typedef struct spot_list {
    pl_spot spots[2 * PL_TILE_SIZE];
    uint32_t owners[2 * PL_TILE_SIZE];
    float shares[2 * PL_TILE_SIZE];
    uint32_t count;
} spot_list;

static void add_lamps(pl_tracer *tracer, const pl_lamp_tree *lamps, float ambient, const spot_list *list,
                      pl_sketching *self, rgba *light)
{
    if (!lamps->lamp_count)
        return;
    pl_light_directly(tracer, lamps, lamps->lamp_count <= PL_FEW_LAMPS ? &FEW_EFFORT : &MANY_EFFORT,
                      &self->tile, UINT32_MAX, ambient, &self->direct);
    for (uint32_t s = 0; s < list->count; s++)
        light[list->owners[s]] = rgba_step(
            light[list->owners[s]], rgba_from(pl_direct_half(&self->direct, s % 2, s / 2)), list->shares[s]);
}

PL_KERNEL void sketch_places(const pl_solver *solver, const pl_sketch *sketch, const pl_wish *wish,
                             pl_sketching *self)
{
    const pl_scene *scene = &solver->scene;
    spot_list list;
    uint32_t count = 0;
    surroundings around = {0};
    float ambient = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        pl_place place = self->places[i];
        uint32_t sides = pl_lit_sides(scene, place.triangle);
        uint32_t side_count = sides == (PL_LIT_ON_FRONT | PL_LIT_ON_BACK) ? 2 : 1;
        self->light[i] = rgba_grey(0);
        for (uint32_t side = 0; side < side_count; side++, count++) {
            list.spots[count] = pl_spot_at(scene, place, side || sides == PL_LIT_ON_BACK);
            list.owners[count] = i;
            list.shares[count] = 1 / (float)side_count;
            rgba light = ambient_at(sketch, grid_of(sketch, place.triangle), list.spots[count], &around);
            self->light[i] = rgba_step(self->light[i], light, list.shares[count]);
        }
        ambient += rgba_brightness(self->light[i]) / (float)self->count;
    }
    list.count = count;
    pl_tile *tile = &self->tile;
    tile->count = (count + 1) / 2;
    tile->spot_count = 2;
    tile->seed = pl_place_seed(self->places[0]);
    for (uint32_t s = 0; s < 2 * tile->count; s++)
        pl_tile_set(tile, s / 2, s % 2, list.spots[pl_min_u32(s, count - 1)]);
    pl_tracer tracer = {.scene = scene, .view = *pl_view_of(scene, self->places[0].triangle)};
    const pl_sources *sources = &solver->sources;
    for (uint32_t i = 0; i < self->count; i++) {
        self->light[i] = pl_finish_shade(&(pl_wish){.least_ambient = wish->least_ambient},
                                         &(pl_shade){.flat = self->light[i]}, &(pl_shade){0}, 1)
                             .flat;
        self->sunlight[i] = rgba_grey(0);
    }
    add_lamps(&tracer, &sources->sunless, ambient, &list, self, self->light);
    if (sources->baked.lamp_count > sources->sunless.lamp_count)
        add_lamps(&tracer, &sources->sun, ambient, &list, self, self->sunlight);
}

void pl_sketch_places(const pl_solver *solver, const pl_sketch *sketch, const pl_wish *wish,
                      pl_sketching *self)
{
    sketch_places(solver, sketch, wish, self);
}

typedef struct many {
    const pl_solver *solver;
    const pl_sketch *sketch;
    const pl_wish *wish;
    const pl_place *places;
    rgba *light;
    pl_sketching *workspaces;
} many;

static void sketch_run(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    const many *self = context;
    const pl_scene *scene = &self->solver->scene;
    pl_sketching *work = &self->workspaces[worker];
    while (begin < end) {
        uint32_t owners[PL_TILE_SIZE] = {0};
        const pl_view *view = pl_view_of(scene, self->places[begin].triangle);
        for (work->count = 0; begin < end && pl_view_of(scene, self->places[begin].triangle) == view;
             begin++) {
            self->light[begin] = rgba_grey(0);
            owners[work->count] = begin;
            work->places[work->count] = self->places[begin];
            work->count += scene->surfaces[self->places[begin].triangle].area > 0;
        }
        uint32_t count = work->count;
        if (count)
            sketch_places(self->solver, self->sketch, self->wish, work);
        for (uint32_t i = 0; i < count; i++)
            self->light[owners[i]] = pl_sketched(work, i);
    }
}

bool pl_sketch_many(pl_job *job, const pl_solver *solver, const pl_sketch *sketch, const pl_wish *wish,
                    const pl_place *places, uint32_t count, rgba *light)
{
    for (uint32_t i = 0; i < count; i++)
        if (places[i].triangle >= solver->scene.triangle_count)
            return pl_fail(job, PL_BAD_INPUT, "place %u is on a missing triangle", i);
    pl_arena scratch = {0};
    many work = {solver, sketch, wish, places, light, PL_NEW(job, &scratch, pl_sketching, job->threads)};
    pl_parallel_for(job, count, PL_TILE_SIZE, sketch_run, &work);
    pl_arena_free(&scratch);
    return pl_running(job);
}

void pl_sketch_destroy(pl_sketch *sketch)
{
    pl_arena_free(&sketch->network.arena);
    *sketch = (pl_sketch){0};
}
