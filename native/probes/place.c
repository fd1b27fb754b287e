/* Each round cuts the new cells, lights the probes at their corners, and halves the cells that will not do.
 * A probe's light is remembered by its position, so no point is traced twice. */
#include "probes/place.h"

#include "atlas/groups.h"
#include "probes/buried.h"
#include "probes/judge.h"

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

/* Whether any cell was halved. */
static bool refine(placing *self)
{
    pl_cells *cells = &self->cells;
    pl_scratch *memory = &self->field->memory;
    pl_judge judge = {cells, &self->field->probes, self->field->light, self->effort,
                      self->solver->patch_light.dim_brightness};
    pl_check *checks = PL_TAKE(memory, pl_check, (size_t)PL_MOST_CHECKS * cells->leaf_count);
    uint32_t count = 0;
    uint32_t before = cells->count;
    for (uint32_t i = 0; checks && i < cells->leaf_count && cells->count < cells->most; i++) {
        pl_field_cell *cell = cells->leaves[i];
        pl_verdict verdict = cell->children ? PL_KEEP : pl_judge_corners(&judge, cell);
        if (verdict == PL_HALVE)
            pl_cells_halve(cells, cell);
        count += verdict == PL_CHECK ? pl_list_checks(cell, checks + count) : 0;
    }
    vec3 *positions = PL_TAKE(memory, vec3, count);
    pl_probe *truths = PL_TAKE(memory, pl_probe, count);
    for (uint32_t i = 0; positions && i < count; i++)
        positions[i] = pl_cell_point(cells, checks[i].cell, checks[i].place);
    if (!pl_running(cells->job) || !light_once(self, positions, count, truths))
        return false;
    for (uint32_t i = 0; i < count && cells->count < cells->most; i++)
        if (pl_check_fails(&judge, checks[i], &truths[i]))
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
