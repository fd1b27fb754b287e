#include "atlas/arrange.h"

#include "atlas/pages.h"
#include "atlas/parts.h"

/* A mesh with more texels than this share of a page is dealt out chart by chart, by place. */
static const double LARGEST_FAMILY = 0.9;
enum { SMALLEST_PART_LIMIT = 8 };

typedef struct arranger {
    const pl_arrange_def *def;
    pl_arrangement *out;
    uint32_t limit;
    pl_pieces pieces;
    /* For each mesh: */
    pl_mesh_rules *rules;
    uint32_t *piece_starts; /* and one more */
    pl_arena *part_memories;
    pl_part *parts; /* those of a mesh start where its pieces do */
    /* For each piece of a lone mesh, and each part of each copy of any other: */
    uint32_t item_count;
    pl_item *items;
    vec3 *places;
    pl_stamp *scaled_stamps;
} arranger;

static bool check_charts(pl_job *job, const pl_arrange_def *def)
{
    for (uint32_t chart = 0; chart < def->chart_count; chart++) {
        uint32_t mesh = def->charts[chart].mesh;
        if (mesh >= def->mesh_count || (chart && mesh < def->charts[chart - 1].mesh))
            return pl_fail(job, PL_BAD_INPUT, "chart %u has a missing mesh, or is out of order", chart);
        if (!(def->densities[chart] > 0 && isfinite(def->densities[chart])))
            return pl_fail(job, PL_BAD_INPUT, "chart %u has no usable density", chart);
    }
    for (uint32_t mesh = 0; mesh < def->mesh_count; mesh++)
        for (uint32_t t = def->triangle_starts[mesh]; t < def->triangle_starts[mesh + 1]; t++) {
            uint32_t chart = def->chart_of_triangles[t];
            if (chart >= def->chart_count || def->charts[chart].mesh != mesh)
                return pl_fail(job, PL_BAD_INPUT, "triangle %u is in no chart of its mesh", t);
        }
    for (uint32_t corner = 0; corner < 3 * def->triangle_count; corner++)
        if (!(fabsf(def->uvs[corner].x) < 1e18f && fabsf(def->uvs[corner].y) < 1e18f))
            return pl_fail(job, PL_BAD_INPUT, "triangle %u has a UV that is not finite", corner / 3);
    return true;
}

static bool check(pl_job *job, const pl_arrange_def *def)
{
    if (def->page_size < PL_SMALLEST_PAGE || def->page_size > PL_LARGEST_PAGE)
        return pl_fail(job, PL_BAD_INPUT, "the page size must be %d to %d", PL_SMALLEST_PAGE,
                       PL_LARGEST_PAGE);
    if (!def->mesh_count || def->triangle_count > PL_MAX_TRIANGLES)
        return pl_fail(job, PL_BAD_INPUT, "there must be 1 to %d triangles", PL_MAX_TRIANGLES);
    for (uint32_t copy = 0; copy < def->copy_count; copy++)
        if (!(def->copies[copy].scale >= 1))
            return pl_fail(job, PL_BAD_INPUT, "copy %u has a scale below 1", copy);
    return pl_check_starts(job, "triangle_starts", def->triangle_starts, def->mesh_count,
                           def->triangle_count) &&
           pl_check_starts(job, "copy_starts", def->copy_starts, def->mesh_count, def->copy_count) &&
           check_charts(job, def);
}

static bool is_lone(const pl_arrange_def *def, uint32_t mesh)
{
    uint32_t first = def->copy_starts[mesh];
    return def->copy_starts[mesh + 1] == first + 1 && def->copies[first].scale == 1 && !def->is_kept[mesh];
}

/* Charts one texel apart keep the rule only while they stay on the grid. Two texels apart, they keep it
 * anywhere, and a scale of 2 or more makes one into two. Hand-made gaps are two texels wide already. */
static pl_mesh_rules rules_of(const arranger *self, uint32_t mesh)
{
    const pl_arrange_def *def = self->def;
    float largest = 1;
    bool leaves_grid = false;
    for (uint32_t copy = def->copy_starts[mesh]; copy < def->copy_starts[mesh + 1]; copy++) {
        largest = pl_max(def->copies[copy].scale, largest);
        leaves_grid |= def->copies[copy].scale > 1 && def->copies[copy].scale < 2;
    }
    if (def->is_kept[mesh])
        return (pl_mesh_rules){self->limit, 1};
    return (pl_mesh_rules){pl_max_u32((uint32_t)((float)self->limit / largest), SMALLEST_PART_LIMIT),
                           1u + leaves_grid};
}

static void make_parts(void *context, pl_scratch *scratch, uint32_t mesh)
{
    const arranger *self = context;
    uint32_t begin = self->piece_starts[mesh], count = self->piece_starts[mesh + 1] - begin;
    if (!is_lone(self->def, mesh))
        self->out->part_counts[mesh] =
            pl_make_parts(scratch, &self->part_memories[mesh], self->def, self->rules[mesh],
                          self->pieces.pieces + begin, count, self->parts + begin, self->out);
}

static vec3 in_world(const pl_copy_place *copy, vec3 point)
{
    const vec3 *rows = copy->turn.rows;
    return v3_add(copy->shift,
                  (vec3){v3_dot(rows[0], point), v3_dot(rows[1], point), v3_dot(rows[2], point)});
}

static void add_pieces(arranger *self, uint32_t mesh)
{
    const pl_copy_place *copy = &self->def->copies[self->def->copy_starts[mesh]];
    const pl_piece *begin = self->pieces.pieces + self->piece_starts[mesh];
    const pl_piece *end = self->pieces.pieces + self->piece_starts[mesh + 1];
    double texels = 0;
    pl_box box = pl_box_empty();
    for (const pl_piece *piece = begin; piece < end; piece++) {
        texels += piece->stamp.texels;
        box = pl_box_grow(box, self->def->charts[piece->chart].centre);
    }
    bool is_family = texels <= LARGEST_FAMILY * self->limit * self->limit;
    for (const pl_piece *piece = begin; piece < end; piece++) {
        vec3 centre = is_family ? pl_box_centre(box) : self->def->charts[piece->chart].centre;
        self->places[self->item_count] = in_world(copy, centre);
        self->items[self->item_count++] =
            (pl_item){.stamp = &piece->stamp, .may_turn = true, .family = is_family ? mesh : PL_NO_INDEX};
    }
}

static void add_parts(arranger *self, uint32_t mesh, const pl_copy_place *copy)
{
    for (uint32_t i = 0; i < self->out->part_counts[mesh]; i++) {
        const pl_part *part = &self->parts[self->piece_starts[mesh] + i];
        const pl_stamp *stamp = &part->stamp;
        if (copy->scale > 1) {
            float limit = (float)self->limit;
            self->scaled_stamps[self->item_count] =
                pl_solid_stamp((uint32_t)pl_min(ceilf(copy->scale * (float)stamp->size[0]), limit),
                               (uint32_t)pl_min(ceilf(copy->scale * (float)stamp->size[1]), limit));
            stamp = &self->scaled_stamps[self->item_count];
        }
        self->places[self->item_count] = in_world(copy, part->centre);
        self->items[self->item_count++] = (pl_item){.stamp = stamp, .family = PL_NO_INDEX};
    }
}

static bool list_items(pl_scratch *memory, arranger *self)
{
    const pl_arrange_def *def = self->def;
    uint64_t count = 0;
    for (uint32_t mesh = 0; mesh < def->mesh_count; mesh++)
        count += is_lone(def, mesh) ? self->piece_starts[mesh + 1] - self->piece_starts[mesh]
                                    : (uint64_t)self->out->part_counts[mesh] *
                                          (def->copy_starts[mesh + 1] - def->copy_starts[mesh]);
    if (count > INT32_MAX)
        return pl_fail(memory->job, PL_NO_MEMORY, "the copies have too many parts");
    self->items = PL_TAKE(memory, pl_item, count);
    self->places = PL_TAKE(memory, vec3, count);
    self->scaled_stamps = PL_TAKE(memory, pl_stamp, count);
    self->out->placements = PL_NEW(memory->job, &self->out->memory, pl_placement, count);
    if (!pl_running(memory->job))
        return false;
    for (uint32_t mesh = 0; mesh < def->mesh_count; mesh++) {
        if (is_lone(def, mesh))
            add_pieces(self, mesh);
        else
            for (uint32_t copy = def->copy_starts[mesh]; copy < def->copy_starts[mesh + 1]; copy++)
                add_parts(self, mesh, &def->copies[copy]);
    }
    return true;
}

/* A lone mesh has a part for each page that it lies on, and that part is the whole page. */
static const pl_item *place_pieces(const arranger *self, uint32_t mesh, const pl_item *item,
                                   uint32_t *placement_of_pages)
{
    pl_arrangement *out = self->out;
    uint32_t first = out->placement_count;
    for (uint32_t i = self->piece_starts[mesh]; i < self->piece_starts[mesh + 1]; i++, item++) {
        uint32_t *placement = &placement_of_pages[item->bin]; /* counted from 1 */
        if (*placement <= first) {
            out->placements[out->placement_count++] = (pl_placement){item->bin, {1, 1}, {0, 0}};
            *placement = out->placement_count;
        }
        pl_move_piece(&self->pieces.pieces[i], item, 1, out->uvs);
        pl_finish_piece(&self->pieces.pieces[i], out->page_sizes[item->bin], *placement - 1 - first, out);
    }
    out->part_counts[mesh] = out->placement_count - first;
    return item;
}

static const pl_item *place_parts(const arranger *self, uint32_t mesh, const pl_item *item)
{
    pl_arrangement *out = self->out;
    uint32_t copy_count = self->def->copy_starts[mesh + 1] - self->def->copy_starts[mesh];
    for (uint32_t left = copy_count * out->part_counts[mesh]; left--; item++) {
        pl_placement *placement = &out->placements[out->placement_count++];
        placement->page = item->bin;
        for (uint32_t axis = 0; axis < 2; axis++) {
            placement->scale[axis] = (double)item->stamp->size[axis] / out->page_sizes[item->bin][axis];
            placement->offset[axis] = (double)item->corner[axis] / out->page_sizes[item->bin][axis];
        }
    }
    return item;
}

static bool arrange(pl_scratch *memory, arranger *self)
{
    const pl_arrange_def *def = self->def;
    pl_arrangement *out = self->out;
    for (uint32_t mesh = 0; mesh < def->mesh_count; mesh++)
        self->rules[mesh] = rules_of(self, mesh);
    if (!pl_make_pieces(memory, def, self->rules, out->uvs, &self->pieces))
        return false;
    for (uint32_t chart = 0; chart < def->chart_count; chart++)
        out->density_shares[chart] = 1;
    for (uint32_t i = 0; i < self->pieces.count; i++) {
        const pl_piece *piece = &self->pieces.pieces[i];
        self->piece_starts[def->charts[piece->chart].mesh + 1] = i + 1;
        out->density_shares[piece->chart] = pl_min(out->density_shares[piece->chart], piece->density_share);
    }
    self->parts = PL_TAKE(memory, pl_part, self->pieces.count);
    if (!pl_for_each(memory->job, def->mesh_count, make_parts, self) || !list_items(memory, self) ||
        !pl_fill_pages(memory, self->items, self->places, self->item_count, self->limit, out))
        return false;

    uint32_t *placement_of_pages = PL_TAKE(memory, uint32_t, out->page_count);
    const pl_item *item = self->items;
    for (uint32_t mesh = 0; placement_of_pages && mesh < def->mesh_count; mesh++)
        item = is_lone(def, mesh) ? place_pieces(self, mesh, item, placement_of_pages)
                                  : place_parts(self, mesh, item);
    return placement_of_pages != NULL;
}

bool pl_arrange(pl_job *job, const pl_arrange_def *def, pl_arrangement *out)
{
    out->placement_count = out->page_count = 0;
    if (!check(job, def))
        return false;
    pl_scratch memory = {.job = job};
    arranger self = {.def = def, .out = out, .limit = def->page_size - def->page_size % PL_PAGE_STEP};
    self.rules = PL_TAKE(&memory, pl_mesh_rules, def->mesh_count);
    self.piece_starts = PL_TAKE(&memory, uint32_t, def->mesh_count + 1);
    self.part_memories = PL_TAKE(&memory, pl_arena, def->mesh_count);
    bool is_done = pl_running(job) && arrange(&memory, &self);
    for (uint32_t i = 0; i < self.pieces.count; i++)
        pl_arena_free(&self.pieces.pieces[i].memory);
    for (uint32_t mesh = 0; self.part_memories && mesh < def->mesh_count; mesh++)
        pl_arena_free(&self.part_memories[mesh]);
    pl_scratch_end(&memory);
    return is_done;
}
