#include "probes/cells.h"

#include "probes/probe.h"

/* A look-up moves to a volume's very edge, and must find a cell there whatever the rounding. */
#define LATTICE_SLACK 2.0f

static bool overlaps(pl_cube cube, float slack, const pl_field_volume *volume)
{
    float half = cube.width / 2 + slack;
    vec3 apart = v3_sub(pl_from_cube(cube, (vec3){0.5f, 0.5f, 0.5f}), volume->centre);
    for (uint32_t k = 0; k < 6; k++) {
        vec3 axis = k < 3 ? pl_corner_place(1u << k) : volume->axes[k - 3];
        float reach = half * v3_dot(v3_abs(axis), (vec3){1, 1, 1});
        for (uint32_t j = 0; j < 3; j++)
            reach += v3_at(volume->halves, j) * fabsf(v3_dot(volume->axes[j], axis));
        if (fabsf(v3_dot(apart, axis)) > reach)
            return false;
    }
    return true;
}

static void find_spacing(pl_cells *self, pl_field_cell *cell)
{
    cell->spacing = INFINITY;
    for (const pl_field_volume *volume = self->volumes; volume < self->volumes + self->volume_count; volume++)
        if (overlaps(pl_cube_of(self, cell), LATTICE_SLACK * self->cube.width / PL_LATTICE, volume))
            cell->spacing = pl_min(volume->spacing, cell->spacing);
    self->count += !pl_cell_is_outside(cell);
}

pl_field_cell *pl_cell_beyond(pl_cells *cells, const pl_field_cell *cell, uint32_t side)
{
    uint32_t at[3] = {cell->at[0], cell->at[1], cell->at[2]};
    at[side / 2] += side % 2 ? 0 - cell->width : cell->width;
    if (at[side / 2] >= PL_LATTICE)
        return NULL;
    pl_field_cell *found = &cells->root;
    while (found->children && found->width > cell->width) {
        uint32_t half = found->width / 2;
        found = &found->children[(at[0] & half ? 4 : 0) + (at[1] & half ? 2 : 0) + (at[2] & half ? 1 : 0)];
    }
    return found;
}

void pl_cells_halve(pl_cells *cells, pl_field_cell *cell)
{
    if (cell->children || cell->width < 2)
        return;
    for (uint32_t side = 0; side < 6; side++) {
        pl_field_cell *beyond = pl_cell_beyond(cells, cell, side);
        if (beyond && beyond->width > cell->width && !pl_cell_is_outside(beyond))
            pl_cells_halve(cells, beyond);
    }
    cell->children = PL_NEW(cells->job, &cells->arena, pl_field_cell, 8);
    for (uint32_t k = 0; cell->children && k < 8; k++) {
        pl_field_cell *child = &cell->children[k];
        child->width = cell->width / 2;
        for (uint32_t axis = 0; axis < 3; axis++)
            child->at[axis] = cell->at[axis] + (k >> (2 - axis) & 1) * child->width;
        find_spacing(cells, child);
    }
    cells->count -= cell->children != NULL;
}

static void halve_to_spacing(pl_cells *self, pl_field_cell *cell)
{
    if (self->count > self->most)
        pl_fail(self->job, PL_BAD_INPUT, "the light field needs more than %u cells", self->most);
    if (pl_running(self->job) && pl_cube_of(self, cell).width > 1.001f * cell->spacing)
        pl_cells_halve(self, cell);
    for (uint32_t k = 0; cell->children && k < 8; k++)
        halve_to_spacing(self, &cell->children[k]);
}

/* A bit for each eighth of the cube that the triangle may touch. */
static uint8_t eighths_touched(const pl_scene *scene, uint32_t triangle, pl_cube cube)
{
    const vec3 *corners = scene->corners[triangle];
    vec3 centre = pl_from_cube(cube, (vec3){0.5f, 0.5f, 0.5f});
    vec3 low = v3_sub(v3_min(corners[0], v3_min(corners[1], corners[2])), centre);
    vec3 high = v3_sub(v3_max(corners[0], v3_max(corners[1], corners[2])), centre);
    uint32_t bits = ((low.x <= 0 ? 0x0f : 0) | (high.x >= 0 ? 0xf0 : 0)) &
                    ((low.y <= 0 ? 0x33 : 0) | (high.y >= 0 ? 0xcc : 0)) &
                    ((low.z <= 0 ? 0x55 : 0) | (high.z >= 0 ? 0xaa : 0));
    if (!(bits & (bits - 1)))
        return (uint8_t)bits;
    vec3 facing = scene->surfaces[triangle].facing;
    float reach = 0.251f * cube.width * v3_dot(v3_abs(facing), (vec3){1, 1, 1});
    for (uint32_t k = 0; k < 8; k++) {
        vec3 middle = pl_from_cube(cube, v3_step((vec3){0.25f, 0.25f, 0.25f}, pl_corner_place(k), 0.5f));
        bits &= fabsf(v3_dot(facing, v3_sub(middle, corners[0]))) > reach ? ~(1u << k) : ~0u;
    }
    return (uint8_t)bits;
}

/* Hands the cell's triangles down to its leaves. */
static void hand_down(pl_cells *self, pl_field_cell *cell)
{
    if (!cell->children)
        return;
    uint8_t *touched = PL_NEW(self->job, &cell->arena, uint8_t, cell->triangle_count);
    for (uint32_t i = 0; touched && i < cell->triangle_count; i++)
        touched[i] = eighths_touched(self->scene, cell->triangles[i], pl_cube_of(self, cell));
    for (uint32_t k = 0; k < 8 && pl_running(self->job); k++) {
        pl_field_cell *child = &cell->children[k];
        uint32_t count = 0;
        for (uint32_t i = 0; i < cell->triangle_count; i++)
            count += touched[i] >> k & 1;
        if (!count || pl_cell_is_outside(child))
            continue;
        child->triangles = PL_NEW(self->job, &child->arena, uint32_t, count + 1);
        for (uint32_t i = 0; child->triangles && i < cell->triangle_count; i++) {
            child->triangles[child->triangle_count] = cell->triangles[i];
            child->triangle_count += touched[i] >> k & 1;
        }
        hand_down(self, child);
    }
    pl_arena_free(&cell->arena);
}

bool pl_cells_begin(pl_cells *cells)
{
    const pl_scene *scene = cells->scene;
    pl_field_cell *root = &cells->root;
    root->width = PL_LATTICE;
    find_spacing(cells, root);
    halve_to_spacing(cells, root);
    root->triangles = PL_NEW(cells->job, &root->arena, uint32_t, scene->triangle_count);
    uint32_t walls = (PL_STOPS_BOUNCE | PL_STOPS_SHADOW) * (PL_TIER_PLAIN | PL_TIER_FINEST);
    for (uint32_t t = 0; root->triangles && t < scene->triangle_count; t++)
        if (scene->surfaces[t].mask & walls)
            root->triangles[root->triangle_count++] = t;
    hand_down(cells, root);
    return pl_running(cells->job);
}

static void list_leaves(pl_cells *self, pl_field_cell *cell)
{
    if (!cell->children && !pl_cell_is_outside(cell))
        self->leaves[self->leaf_count++] = cell;
    for (uint32_t k = 0; cell->children && k < 8; k++)
        list_leaves(self, &cell->children[k]);
}

static void hand_down_leaf(void *context, pl_scratch *scratch, uint32_t index)
{
    (void)scratch;
    pl_cells *self = context;
    hand_down(self, self->leaves[index]);
}

static void cut_leaf(void *context, pl_scratch *scratch, uint32_t index)
{
    pl_cells *self = context;
    pl_field_cell *cell = self->leaves[index];
    if (cell->cut.nodes)
        return;
    pl_tracer tracer = pl_probe_tracer(self->scene);
    pl_cut_cube(&tracer, scratch, pl_cube_of(self, cell), cell->triangles, cell->triangle_count, &cell->arena,
                &cell->cut);
    atomic_fetch_add(&self->rays, tracer.rays);
}

bool pl_cells_cut(pl_cells *cells)
{
    if (!pl_for_each(cells->job, cells->leaf_count, hand_down_leaf, cells))
        return false;
    pl_arena_free(&cells->list_arena);
    cells->leaf_count = cells->part_count = 0;
    cells->leaves = PL_NEW(cells->job, &cells->list_arena, pl_field_cell *, cells->count);
    if (!cells->leaves)
        return false;
    list_leaves(cells, &cells->root);
    pl_for_each(cells->job, cells->leaf_count, cut_leaf, cells);
    for (uint32_t i = 0; i < cells->leaf_count; i++) {
        cells->leaves[i]->first_part = cells->part_count;
        cells->part_count += pl_max_u32(cells->leaves[i]->cut.part_count, 1);
    }
    return pl_running(cells->job);
}

static void free_cell(pl_field_cell *cell)
{
    pl_arena_free(&cell->arena);
    for (uint32_t k = 0; cell->children && k < 8; k++)
        free_cell(&cell->children[k]);
}

void pl_cells_destroy(pl_cells *cells)
{
    free_cell(&cells->root);
    pl_arena_free(&cells->list_arena);
    pl_arena_free(&cells->arena);
}
