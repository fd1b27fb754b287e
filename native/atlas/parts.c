#include "atlas/parts.h"

void pl_move_piece(const pl_piece *piece, const pl_item *item, uint32_t padding, vec2 *uvs)
{
    vec2 shift = {(float)item->corner[0], (float)item->corner[1]};
    for (uint32_t i = 0; i < piece->count; i++)
        for (uint32_t corner = 3 * piece->triangles[i]; corner < 3 * piece->triangles[i] + 3; corner++)
            uvs[corner] = v2_add(pl_turn_in_stamp(&piece->stamp, item->turns, padding, uvs[corner]), shift);
}

void pl_finish_piece(const pl_piece *piece, const uint32_t bin_size[2], uint32_t part,
                     const pl_arrangement *out)
{
    for (uint32_t i = 0; i < piece->count; i++) {
        out->parts[piece->triangles[i]] = part;
        for (vec2 *uv = &out->uvs[(size_t)3 * piece->triangles[i]], *end = uv + 3; uv < end; uv++)
            *uv = (vec2){(uv->x + 0.5f) / (float)bin_size[0], (uv->y + 0.5f) / (float)bin_size[1]};
    }
}

typedef struct packing {
    const pl_arrange_def *def;
    const pl_piece *pieces;
    pl_keyed *order; /* for each item: its piece */
    pl_item *items;
    uint32_t *triangles; /* scratch for those of one part */
    uint32_t padding;
    const pl_arrangement *out;
} packing;

static pl_part make_part(pl_scratch *scratch, pl_arena *memory, const packing *self, const uint32_t *members,
                         uint32_t count)
{
    uint32_t size[2] = {0, 0}, triangle_count = 0;
    pl_box box = pl_box_empty();
    for (uint32_t i = 0; i < count; i++) {
        const pl_item *item = &self->items[members[i]];
        const pl_piece *piece = &self->pieces[self->order[members[i]].item];
        for (uint32_t axis = 0; axis < 2; axis++)
            size[axis] = pl_max_u32(size[axis], pl_item_end(item, axis) + 1 - self->padding);
        box = pl_box_grow(box, self->def->charts[piece->chart].centre);
        pl_move_piece(piece, item, self->padding, self->out->uvs);
        memcpy(self->triangles + triangle_count, piece->triangles, piece->count * sizeof *self->triangles);
        triangle_count += piece->count;
    }
    pl_stamp stamp = pl_make_stamp(scratch, memory, self->out->uvs, self->triangles, triangle_count, size, 1);
    for (uint32_t i = 0; i < count; i++)
        pl_finish_piece(&self->pieces[self->order[members[i]].item], size, self->items[members[i]].bin,
                        self->out);
    return (pl_part){stamp, pl_box_centre(box)};
}

uint32_t pl_make_parts(pl_scratch *scratch, pl_arena *memory, const pl_arrange_def *def, pl_mesh_rules rules,
                       const pl_piece *pieces, uint32_t count, pl_part *parts, const pl_arrangement *out)
{
    uint32_t mesh = def->charts[pieces[0].chart].mesh;
    packing self = {.def = def, .pieces = pieces, .padding = rules.padding, .out = out};
    self.order = PL_TAKE(scratch, pl_keyed, count);
    self.items = PL_TAKE(scratch, pl_item, count);
    self.triangles = PL_TAKE(scratch, uint32_t, def->triangle_starts[mesh + 1] - def->triangle_starts[mesh]);
    uint32_t *bins = PL_TAKE(scratch, uint32_t, count);
    if (!pl_running(scratch->job))
        return 0;
    pl_box bounds = pl_box_empty();
    for (uint32_t i = 0; i < count; i++)
        bounds = pl_box_grow(bounds, def->charts[pieces[i].chart].centre);
    for (uint32_t i = 0; i < count; i++)
        self.order[i] = (pl_keyed){pl_key_of_place(def->charts[pieces[i].chart].centre, bounds), i};
    pl_sort(scratch->job, self.order, count);
    for (uint32_t i = 0; i < count; i++)
        self.items[i] = (pl_item){.stamp = &pieces[self.order[i].item].stamp,
                                  .may_turn = !def->is_kept[mesh],
                                  .family = PL_NO_INDEX};

    uint32_t part_count = pl_fill_bins(scratch, self.items, count, rules.limit, 1);
    if (!pl_running(scratch->job))
        return 0;
    for (uint32_t i = 0; i < count; i++)
        bins[i] = self.items[i].bin;
    pl_groups groups = pl_group(scratch, bins, count, part_count);
    for (uint32_t part = 0; part < groups.count; part++)
        parts[part] =
            make_part(scratch, memory, &self, pl_group_members(&groups, part), pl_group_size(&groups, part));
    return groups.count;
}
