/* Each round cuts the new cells, lights the probes at their corners, and checks them against more probes at
 * points within. A probe's light is remembered by its position: a check at a cell's centre becomes a corner.
 */
#include "probes/place.h"

#include "atlas/groups.h"
#include "probes/buried.h"
#include "probes/regions.h"

enum { MOST_CHECKS = 3 };

/* Halving a small cell costs as many probes as halving a large one, and mends less space. */
#define TOLERANCE_PER_HALVING 2.5f
/* Characters keep to floors and walls, so errors count for more in cells that hold a surface. */
#define TOLERANCE_AT_SURFACES 0.7f
/* Regions smaller than this share of their cell are not checked. */
#define LEAST_CHECKED_VOLUME 0.06f
/* Parts smaller than this are cracks. */
#define LEAST_PART_VOLUME 0.004f
/* Errors are judged against the light plus this share of the scene's dim brightness. */
#define DARK 0.1f
/* A probe that sees more backs than this is behind the scenery, where nobody goes. */
#define BACKSTAGE 0.35f

typedef struct placing {
    const pl_solver *solver;
    pl_probe_effort effort;
    pl_cells cells;
    pl_placed_field *field;
    pl_arena known_arena, batches;
    pl_keyed *known; /* sorted by the key of a position; the item is in `known_light` */
    const pl_probe **known_light;
    uint32_t known_count;
} placing;

static uint64_t key_of(vec3 position)
{
    uint64_t key = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        key = (key ^ pl_key_of_float(v3_at(position, axis))) * 0x9e3779b97f4a7c15u;
        key ^= key >> 29;
    }
    return key;
}

/* Lights the positions that are new, and copies out the light of all. */
static bool light_once(placing *self, const vec3 *positions, uint32_t count, pl_probe *light)
{
    pl_job *job = self->cells.job;
    pl_arena arena = {0};
    uint32_t old = self->known_count;
    pl_keyed *all = PL_NEW(job, &arena, pl_keyed, (size_t)old + count);
    const pl_probe **lights = PL_NEW(job, &arena, const pl_probe *, (size_t)old + count);
    uint32_t *firsts = PL_NEW(job, &arena, uint32_t, count);
    vec3 *fresh = PL_NEW(job, &arena, vec3, count);
    for (uint32_t i = 0; i < old + count && pl_running(job); i++) {
        all[i] = (pl_keyed){i < old ? self->known[i].key : key_of(positions[i - old]), i};
        lights[i] = i < old ? self->known_light[self->known[i].item] : NULL;
    }
    pl_arena_free(&self->known_arena);
    self->known_arena = arena;
    if (!pl_running(job) || !pl_sort(job, all, old + count))
        return false;
    self->known = all;
    self->known_light = lights;
    self->known_count = 0;
    for (uint32_t i = 0; i < old + count; i++) {
        pl_keyed each = all[i];
        if (!i || each.key != all[self->known_count - 1].key)
            all[self->known_count++] = each;
        if (each.item >= old)
            firsts[each.item - old] = all[self->known_count - 1].item;
    }
    uint32_t fresh_count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (firsts[i] == old + i)
            fresh[fresh_count++] = positions[i];
    pl_probe *batch = PL_NEW(job, &self->batches, pl_probe, fresh_count);
    pl_span_of_rest(job, 0.3f);
    if (!batch ||
        !pl_light_probes(job, self->solver, self->effort, fresh, fresh_count, batch, &self->field->rays))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        lights[old + i] = firsts[i] == old + i ? batch++ : lights[firsts[i]];
        light[i] = *lights[old + i];
    }
    return true;
}

/* Cuts the cells as they are, and gives them lit probes. */
static bool build(placing *self)
{
    pl_placed_field *field = self->field;
    pl_field_probes *probes = &field->probes;
    pl_scratch_end(&field->memory);
    if (!pl_cells_cut(&self->cells) || !pl_find_corner_probes(&self->cells, &field->memory, probes))
        return false;
    field->light = PL_TAKE(&field->memory, pl_probe, probes->count);
    return field->light && light_once(self, probes->positions, probes->traced_count, field->light) &&
           pl_blend_probes(self->cells.job, probes->parents, probes->count - probes->traced_count,
                           probes->traced_count, field->light);
}

static float halvings_of(const placing *self, const pl_field_cell *cell)
{
    return floorf(log2f(1.001f * cell->spacing / pl_cube_of(&self->cells, cell).width));
}

static bool may_halve(const placing *self, const pl_field_cell *cell)
{
    return halvings_of(self, cell) < (float)self->effort.halvings;
}

/* Whether a wall between light and dark is too intricate for the cell's planes to follow. */
static bool is_wall_unclear(const placing *self, const pl_field_cell *cell)
{
    float volumes[PL_MOST_WALLS + 1] = {0};
    for (uint32_t n = 0; cell->cut.is_crowded && n < cell->cut.node_count; n++)
        if (cell->cut.nodes[n].volume > 0)
            volumes[cell->cut.nodes[n].part] += cell->cut.nodes[n].volume;
    vec2 range = {INFINITY, 0};
    for (uint32_t part = 0; part < cell->cut.part_count; part++) {
        float level = 0;
        for (uint32_t k = 0; k < 8; k++)
            level += v3_brightness(
                self->field->light[self->field->probes.corners[cell->first_part + part].of[k]].channels[0]);
        range = volumes[part] > LEAST_PART_VOLUME ? (vec2){pl_min(level, range.x), pl_max(level, range.y)}
                                                  : range;
    }
    return range.y > 2 * range.x;
}

typedef struct check {
    pl_field_cell *cell;
    const pl_cut_node *region;
} check;

/* Lists the cell's largest regions. */
static uint32_t add_checks(pl_field_cell *cell, check *checks)
{
    uint32_t count = 0;
    for (float below = INFINITY; count < MOST_CHECKS; below = checks[count++].region->volume) {
        const pl_cut_node *largest = NULL;
        for (const pl_cut_node *node = cell->cut.nodes; node < cell->cut.nodes + cell->cut.node_count; node++)
            if (node->volume < below && node->volume > (largest ? largest->volume : LEAST_CHECKED_VOLUME))
                largest = node;
        if (!largest)
            break;
        checks[count] = (check){cell, largest};
    }
    return count;
}

static bool fails(const placing *self, check checked, const pl_probe *truth)
{
    const pl_field_cell *cell = checked.cell;
    const pl_corners *corners = &self->field->probes.corners[cell->first_part + checked.region->part];
    float error = 0;
    float level = 6 * DARK * self->solver->patch_light.dim_brightness + 1e-30f;
    float sun_error = truth->sun_visibility;
    for (uint32_t face = PL_FIRST_FACE; face < PL_CHANNELS; face++) {
        vec3 difference = truth->channels[face];
        for (uint32_t k = 0; k < 8; k++)
            difference = v3_step(difference, self->field->light[corners->of[k]].channels[face],
                                 -pl_corner_weight(k, checked.region->anchor));
        error += v3_brightness(v3_abs(difference));
        level += v3_brightness(truth->channels[face]);
    }
    for (uint32_t k = 0; k < 8; k++)
        sun_error -=
            self->field->light[corners->of[k]].sun_visibility * pl_corner_weight(k, checked.region->anchor);
    float tolerance = self->effort.tolerance * powf(TOLERANCE_PER_HALVING, halvings_of(self, cell)) *
                      (cell->cut.has_surfaces ? TOLERANCE_AT_SURFACES : 1);
    /* Only a shadow that falls on something is worth more probes. */
    float miss = pl_max(error / level, cell->cut.has_surfaces ? fabsf(sun_error) / 3 : 0);
    return truth->back_share < BACKSTAGE && miss > tolerance;
}

/* Whether any cell was halved. */
static bool refine(placing *self)
{
    pl_cells *cells = &self->cells;
    pl_scratch *memory = &self->field->memory;
    check *checks = PL_TAKE(memory, check, (size_t)MOST_CHECKS * cells->leaf_count);
    uint32_t count = 0;
    for (uint32_t i = 0; checks && i < cells->leaf_count; i++) {
        pl_field_cell *cell = cells->leaves[i];
        if (may_halve(self, cell) && cells->count < cells->most)
            count += add_checks(cell, checks + count);
    }
    vec3 *positions = PL_TAKE(memory, vec3, count);
    pl_probe *truths = PL_TAKE(memory, pl_probe, count);
    for (uint32_t i = 0; positions && i < count; i++)
        positions[i] = pl_cell_point(cells, checks[i].cell, checks[i].region->anchor);
    if (!pl_running(cells->job) || !light_once(self, positions, count, truths))
        return false;
    uint32_t before = cells->count;
    for (uint32_t i = 0; i < cells->leaf_count && cells->count < cells->most; i++)
        if (may_halve(self, cells->leaves[i]) && is_wall_unclear(self, cells->leaves[i]))
            pl_cells_halve(cells, cells->leaves[i]);
    for (uint32_t i = 0; i < count && cells->count < cells->most; i++)
        if (fails(self, checks[i], &truths[i]))
            pl_cells_halve(cells, checks[i].cell);
    return cells->count > before;
}

/* These two only count where the arrays are NULL. */
static void write_region(pl_placed_field *field, const pl_field_cell *cell, uint32_t region, uint32_t node)
{
    const pl_cut_node *own = &cell->cut.nodes[region];
    pl_field_node written = {PL_LEAF, (int32_t)(cell->first_part + (cell->cut.part_count ? own->part : 0))};
    if (own->part == PL_MIXED_PARTS) {
        written = (pl_field_node){(int32_t)field->wall_count++, (int32_t)field->node_count};
        field->node_count += 2;
        if (field->walls)
            field->walls[written.kind] = own->wall;
        for (uint32_t k = 0; k < 2; k++)
            write_region(field, cell, own->children + k, (uint32_t)written.index + k);
    }
    if (field->nodes)
        field->nodes[node] = written;
}

static void write_cell(pl_placed_field *field, const pl_field_cell *cell, uint32_t node)
{
    if (!cell->children && !pl_cell_is_outside(cell)) {
        write_region(field, cell, 0, node);
        return;
    }
    pl_field_node written = {PL_OUTSIDE, 0};
    if (cell->children) {
        written = (pl_field_node){PL_EIGHTHS, (int32_t)field->node_count};
        field->node_count += 8;
        for (uint32_t k = 0; k < 8; k++)
            write_cell(field, &cell->children[k], (uint32_t)written.index + k);
    }
    if (field->nodes)
        field->nodes[node] = written;
}

static bool finish(placing *self)
{
    pl_placed_field *field = self->field;
    const pl_cells *cells = &self->cells;
    field->node_count = 1;
    write_cell(field, &cells->root, 0);
    field->nodes = PL_TAKE(&field->memory, pl_field_node, field->node_count);
    field->walls = PL_TAKE(&field->memory, pl_plane, field->wall_count);
    field->cells = PL_TAKE(&field->memory, pl_cube, cells->leaf_count);
    if (!pl_running(cells->job) || !pl_fill_buried_cells(cells, &field->memory, &field->probes))
        return false;
    field->node_count = 1;
    field->wall_count = 0;
    write_cell(field, &cells->root, 0);
    for (; field->cell_count < cells->leaf_count; field->cell_count++)
        field->cells[field->cell_count] = pl_cube_of(cells, cells->leaves[field->cell_count]);
    field->part_count = cells->part_count;
    return true;
}

bool pl_place_field(pl_job *job, const pl_solver *solver, const pl_field_def *def, pl_placed_field *field)
{
    *field = (pl_placed_field){.memory.job = job};
    placing self = {.solver = solver,
                    .effort = def->effort,
                    .cells = {.job = job,
                              .scene = &solver->scene,
                              .cube = def->root,
                              .volumes = def->volumes,
                              .volume_count = def->volume_count,
                              .most = def->most_cells},
                    .field = field};
    bool is_built = pl_cells_begin(&self.cells) && build(&self);
    for (uint32_t round = 0; is_built && round < def->effort.halvings && refine(&self); round++)
        is_built = build(&self);
    if (pl_running(job) && field->probes.traced_count)
        finish(&self);
    field->rays += self.cells.rays;
    pl_cells_destroy(&self.cells);
    pl_arena_free(&self.known_arena);
    pl_arena_free(&self.batches);
    return pl_running(job);
}
