/* The greedy system of loops of Erickson and Whittlesey (2005), with the outline as its base point: find each
 * node's shortest way to the outline, and join the triangles across all other edges, those on the longest
 * loops first. An edge that joins nothing new is a bridge: a cut runs along it, and both ways out from it. */
#include "atlas/cut.h"

/* A cut closes again if its sides unfold nearer to each other than this share of the sheet's mean width. */
static const float NEGLIGIBLE_GAP = 0.25f;

typedef struct cutter {
    pl_sheet *sheet;
    uint32_t *twins; /* these three as they were before any cut */
    uint32_t *nodes;
    pl_groups corners_of_node;
    bool *is_on_outline; /* for each node */
    float *distances;    /* for each node, to the outline */
    uint32_t *ways_out;  /* for each node: the edge where its shortest path to the outline starts */
    pl_keyed *items;
    uint32_t item_count;
} cutter;

/* Within a face, and so never cut. */
static bool is_inner(const cutter *self, uint32_t edge)
{
    return self->twins[edge] != PL_NO_INDEX &&
           self->sheet->heads[edge] == self->sheet->heads[pl_next_corner(self->twins[edge])];
}

static void push(cutter *self, float distance, uint32_t node)
{
    pl_keyed item = {pl_key_of_float(distance), node};
    uint32_t at = self->item_count++;
    for (; at && self->items[(at - 1) / 2].key > item.key; at = (at - 1) / 2)
        self->items[at] = self->items[(at - 1) / 2];
    self->items[at] = item;
}

static pl_keyed pop(cutter *self)
{
    pl_keyed least = self->items[0], last = self->items[--self->item_count];
    uint32_t at = 0;
    for (uint32_t child = 1; child < self->item_count; at = child, child = 2 * at + 1) {
        child += child + 1 < self->item_count && self->items[child + 1].key < self->items[child].key;
        if (last.key <= self->items[child].key)
            break;
        self->items[at] = self->items[child];
    }
    self->items[at] = last;
    return least;
}

static void find_ways_out(cutter *self)
{
    for (uint32_t node = 0; node < self->corners_of_node.count; node++) {
        self->distances[node] = self->is_on_outline[node] ? 0 : INFINITY;
        self->ways_out[node] = PL_NO_INDEX;
        if (self->is_on_outline[node])
            push(self, 0, node);
    }
    while (self->item_count) {
        pl_keyed nearest = pop(self);
        uint32_t node = nearest.item;
        if (nearest.key != pl_key_of_float(self->distances[node]))
            continue;
        for (uint32_t i = 0; i < pl_group_size(&self->corners_of_node, node); i++) {
            uint32_t edge = pl_group_members(&self->corners_of_node, node)[i];
            uint32_t other = self->nodes[pl_next_corner(edge)];
            float distance = self->distances[node] + v2_length(pl_sheet_edge(self->sheet, edge));
            if (distance < self->distances[other] && !is_inner(self, edge)) {
                self->distances[other] = distance;
                self->ways_out[other] = self->twins[edge];
                push(self, distance, other);
            }
        }
    }
}

static bool is_way_out(const cutter *self, uint32_t edge)
{
    return self->ways_out[self->nodes[edge]] == edge ||
           self->ways_out[self->nodes[self->twins[edge]]] == self->twins[edge];
}

/* Leaves in `items` the edges that join nothing new: each closes a loop that no disc has. */
static bool find_bridges(pl_job *job, cutter *self, uint32_t *sets)
{
    uint32_t count = 0;
    for (uint32_t edge = 0; edge < 3 * self->sheet->count; edge++) {
        uint32_t twin = self->twins[edge];
        if (twin == PL_NO_INDEX || twin < edge || is_way_out(self, edge))
            continue;
        float loop = self->distances[self->nodes[edge]] + self->distances[self->nodes[twin]] +
                     v2_length(pl_sheet_edge(self->sheet, edge));
        self->items[count++] = (pl_keyed){is_inner(self, edge) ? 0 : ~pl_key_of_float(loop) >> 8, edge};
    }
    if (!pl_sort(job, self->items, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!pl_unite(sets, self->items[i].item / 3, self->twins[self->items[i].item] / 3))
            self->items[self->item_count++] = self->items[i];
    return true;
}

static void cut_edge(const cutter *self, uint32_t edge)
{
    self->sheet->twins[edge] = self->sheet->twins[self->twins[edge]] = PL_NO_INDEX;
}

/* Cuts each bridge, and on from both its ends to the outline. Nothing else is cut. */
static void cut_bridges(const cutter *self)
{
    pl_sheet *sheet = self->sheet;
    memcpy(sheet->twins, self->twins, (size_t)3 * sheet->count * sizeof *sheet->twins);
    for (uint32_t i = 0; i < self->item_count; i++) {
        uint32_t bridge = self->items[i].item;
        cut_edge(self, bridge);
        for (uint32_t side = 0; side < 2; side++) {
            uint32_t edge = self->ways_out[self->nodes[side ? bridge : self->twins[bridge]]];
            while (edge != PL_NO_INDEX && sheet->twins[edge] != PL_NO_INDEX) {
                cut_edge(self, edge);
                edge = self->ways_out[self->nodes[pl_next_corner(edge)]];
            }
        }
    }
    pl_find_nodes(sheet);
}

/* Drops the bridges whose sides meet again in the plane. Returns whether there were any. */
static bool drop_needless_bridges(cutter *self, const vec2 *places)
{
    const pl_sheet *sheet = self->sheet;
    float outline = 0;
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++)
        if (sheet->twins[edge] == PL_NO_INDEX)
            outline += v2_length(pl_sheet_edge(sheet, edge));
    uint32_t count = self->item_count;
    self->item_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t edge = self->items[i].item, twin = self->twins[edge];
        float gap = v2_length(v2_sub(places[edge], places[pl_next_corner(twin)]));
        if (gap > NEGLIGIBLE_GAP * 2 * sheet->area / outline)
            self->items[self->item_count++] = self->items[i];
    }
    return self->item_count < count;
}

static bool cut_open(pl_scratch *scratch, pl_sheet *sheet, vec2 *places)
{
    uint32_t corner_count = 3 * sheet->count;
    cutter self = {.sheet = sheet};
    self.twins = PL_TAKE(scratch, uint32_t, corner_count);
    self.nodes = PL_TAKE(scratch, uint32_t, corner_count);
    self.corners_of_node = pl_group(scratch, sheet->nodes, corner_count, sheet->node_count);
    self.is_on_outline = PL_TAKE(scratch, bool, sheet->node_count);
    self.distances = PL_TAKE(scratch, float, sheet->node_count);
    self.ways_out = PL_TAKE(scratch, uint32_t, sheet->node_count);
    self.items = PL_TAKE(scratch, pl_keyed, corner_count + sheet->node_count);
    uint32_t *sets = pl_new_sets(scratch, sheet->count);
    if (!pl_running(scratch->job))
        return false;
    memcpy(self.twins, sheet->twins, corner_count * sizeof *self.twins);
    memcpy(self.nodes, sheet->nodes, corner_count * sizeof *self.nodes);
    for (uint32_t edge = 0; edge < corner_count; edge++)
        if (self.twins[edge] == PL_NO_INDEX)
            self.is_on_outline[self.nodes[edge]] = self.is_on_outline[self.nodes[pl_next_corner(edge)]] =
                true;

    find_ways_out(&self);
    if (!find_bridges(scratch->job, &self, sets))
        return false;
    cut_bridges(&self);
    if (!pl_unfold(scratch, sheet, places))
        return false;
    if (!drop_needless_bridges(&self, places))
        return true;
    cut_bridges(&self);
    return pl_unfold(scratch, sheet, places);
}

static uint32_t count_open_edges(const pl_sheet *sheet)
{
    uint32_t count = 0;
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++)
        count += sheet->twins[edge] == PL_NO_INDEX;
    return count;
}

bool pl_is_disc(const pl_sheet *sheet)
{
    /* Euler: nodes - edges + triangles is 1. */
    return 2 * sheet->node_count == 2 + sheet->count + count_open_edges(sheet);
}

bool pl_cut_and_unfold(const pl_scratch *outer, pl_sheet *sheet)
{
    pl_scratch scratch = pl_scratch_within(outer);
    vec2 *places = PL_TAKE(&scratch, vec2, (size_t)3 * sheet->count);
    bool is_flat =
        places && count_open_edges(sheet) &&
        (pl_is_disc(sheet) ? pl_unfold(&scratch, sheet, places) : cut_open(&scratch, sheet, places));
    pl_scratch_end(&scratch);
    return is_flat;
}
