/* A slot is one corner of one part. Slots that must hold the same light form a set, and a set is a probe. */
#include "probes/corners.h"

#include "atlas/groups.h"
#include "probes/probe.h"

enum { MOST_LINKS = 64, SLIDES = 3 };

/* How far a moved probe keeps from the wall, in widths of its cell. */
#define STAND_OFF 0.04f
/* And how near another it may be, and still be a probe of its own. */
#define WELD_REACH 0.4f

/* The air joins a part to one in a cell that is no smaller. */
typedef struct link {
    const pl_field_cell *beyond;
    uint8_t part, beyond_part, side;
} link;

typedef struct links {
    link *all;
    uint32_t count;
    pl_arena arena;
} links;

/* A slot on the side of a larger cell, and the slots there that it must follow. */
typedef struct hanger {
    uint32_t slot;
    pl_parents parents;
    uint32_t width; /* of the larger cell */
} hanger;

/* Where a probe sets out from, to come as near as it can to its corner. */
typedef struct start {
    vec3 anchor, corner;
    float width;
    float rank; /* the lowest is best; 0 until there is one */
    bool is_welded;
} start;

typedef struct sharing {
    pl_cells *cells;
    pl_scratch *scratch;
    links *links; /* for each leaf */
    uint32_t *sets;
    hanger *hangers;
    uint32_t slot_count, hanger_count;
    uint32_t *hanger_of; /* for the root of each set: one more than its number, or 0 */
    start *starts;
    pl_field_probes *probes;
} sharing;

static bool is_known(const link *found, uint32_t count, link new_link)
{
    for (const link *each = found; each < found + count; each++)
        if (each->side == new_link.side && each->part == new_link.part &&
            each->beyond_part == new_link.beyond_part)
            return true;
    return false;
}

static void link_leaf(void *context, pl_scratch *scratch, uint32_t index)
{
    sharing *self = context;
    const pl_field_cell *cell = self->cells->leaves[index];
    const pl_field_cell *neighbours[6];
    for (uint32_t side = 0; side < 6; side++)
        neighbours[side] = pl_cell_beyond(self->cells, cell, side);
    pl_cube cube = pl_cube_of(self->cells, cell);
    pl_tracer tracer = pl_probe_tracer(self->cells->scene);
    link found[MOST_LINKS];
    uint32_t count = 0;
    for (const pl_door *door = cell->cut.doors; door < cell->cut.doors + cell->cut.door_count; door++) {
        const pl_field_cell *beyond = neighbours[door->side];
        if (!beyond || beyond->children || !beyond->cut.part_count)
            continue;
        pl_cube other = pl_cube_of(self->cells, beyond);
        const pl_cut_node *from = &cell->cut.nodes[door->region];
        for (uint32_t k = 0; k < PL_DOOR_POINTS && count < MOST_LINKS; k++) {
            vec3 point = pl_from_cube(cube, door->points[k]);
            const pl_cut_node *to =
                pl_region_at(beyond->cut.nodes, v3_scale(v3_sub(point, other.low), 1 / other.width));
            found[count] = (link){beyond, from->part, to->part, door->side};
            count += to->volume > 0 && !is_known(found, count, found[count]) &&
                     pl_air_joins(&tracer, pl_from_cube(cube, from->anchor), point,
                                  pl_from_cube(other, to->anchor), cube.width);
        }
    }
    links *own = &self->links[index];
    own->all = pl_duplicate(scratch->job, &own->arena, found, count, sizeof *found);
    own->count = own->all ? count : 0;
    atomic_fetch_add(&self->cells->rays, tracer.rays);
}

static uint32_t lattice_at(const pl_field_cell *cell, uint32_t corner, uint32_t axis)
{
    return cell->at[axis] + (corner >> (2 - axis) & 1) * cell->width;
}

static void share_corner(sharing *self, const pl_field_cell *cell, link joined, uint32_t corner)
{
    const pl_field_cell *beyond = joined.beyond;
    uint32_t first = 8 * (beyond->first_part + joined.beyond_part);
    hanger hung = {
        8 * (cell->first_part + joined.part) + corner, {{first, first, first, first}}, beyond->width};
    uint32_t halfway = 0;
    for (uint32_t axis = 0; axis < 3; axis++) {
        uint32_t along = lattice_at(cell, corner, axis) - beyond->at[axis];
        bool is_halfway = along && along < beyond->width;
        for (uint32_t k = 0; k < 4; k++)
            hung.parents.of[k] += (is_halfway ? k >> halfway & 1 : along > 0) << (2 - axis);
        halfway += is_halfway;
    }
    if (halfway)
        self->hangers[self->hanger_count++] = hung;
    else
        pl_unite(self->sets, hung.slot, hung.parents.of[0]);
}

/* A set that hangs on two parts can follow both only if they share those corners. */
static void unite_parents(sharing *self)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        memset(self->hanger_of, 0, self->slot_count * sizeof *self->hanger_of);
        for (uint32_t h = 0; h < self->hanger_count; h++) {
            uint32_t *first = &self->hanger_of[pl_root(self->sets, self->hangers[h].slot)];
            *first = *first ? *first : h + 1;
            for (uint32_t k = 0; k < 4; k++)
                has_changed |= pl_unite(self->sets, self->hangers[h].parents.of[k],
                                        self->hangers[*first - 1].parents.of[k]);
        }
    }
}

static bool find_sets(sharing *self)
{
    pl_cells *cells = self->cells;
    self->links = PL_TAKE(self->scratch, links, cells->leaf_count);
    if (!self->links)
        return false;
    pl_for_each(cells->job, cells->leaf_count, link_leaf, self);
    size_t to_larger = 0;
    for (uint32_t i = 0; i < cells->leaf_count; i++)
        for (uint32_t k = 0; k < self->links[i].count; k++)
            to_larger += self->links[i].all[k].beyond->width > cells->leaves[i]->width;
    self->sets = pl_new_sets(self->scratch, self->slot_count);
    self->hangers = PL_TAKE(self->scratch, hanger, 4 * to_larger);
    self->hanger_of = PL_TAKE(self->scratch, uint32_t, self->slot_count);
    for (uint32_t i = 0; i < cells->leaf_count; i++) {
        for (uint32_t k = 0; k < self->links[i].count && pl_running(cells->job); k++) {
            link joined = self->links[i].all[k];
            for (uint32_t corner = 0; corner < 8; corner++)
                if ((corner >> (2 - joined.side / 2) & 1) != joined.side % 2u)
                    share_corner(self, cells->leaves[i], joined, corner);
        }
        pl_arena_free(&self->links[i].arena);
    }
    if (pl_running(cells->job))
        unite_parents(self);
    return pl_running(cells->job);
}

/* Traced probes come first, then blended ones from the largest cells down: parents before children. */
static bool number_probes(sharing *self, uint32_t *numbers)
{
    pl_cells *cells = self->cells;
    pl_field_probes *probes = self->probes;
    pl_keyed *hung = PL_TAKE(self->scratch, pl_keyed, self->hanger_count);
    uint32_t hung_count = 0;
    for (uint32_t i = 0; hung && i < cells->leaf_count; i++) {
        uint32_t first = 8 * cells->leaves[i]->first_part;
        for (uint32_t slot = first; slot < first + 8 * cells->leaves[i]->cut.part_count; slot++) {
            uint32_t h = self->hanger_of[slot];
            if (h)
                hung[hung_count++] = (pl_keyed){PL_LATTICE - self->hangers[h - 1].width, slot};
            else if (pl_root(self->sets, slot) == slot)
                numbers[slot] = probes->traced_count++;
        }
    }
    /* Each buried leaf may add eight. */
    size_t most = (size_t)probes->traced_count + hung_count;
    for (uint32_t i = 0; i < cells->leaf_count; i++)
        most += cells->leaves[i]->cut.part_count ? 0 : 8;
    probes->positions = PL_TAKE(self->scratch, vec3, most);
    probes->states = PL_TAKE(self->scratch, uint8_t, most);
    probes->parents = PL_TAKE(self->scratch, pl_parents, most - probes->traced_count);
    if (!pl_running(cells->job) || !pl_sort(cells->job, hung, hung_count))
        return false;
    for (uint32_t i = 0; i < hung_count; i++) {
        numbers[hung[i].item] = probes->traced_count + i;
        probes->states[probes->traced_count + i] = PL_BLENDED;
        for (uint32_t k = 0; k < 4; k++)
            probes->parents[i].of[k] =
                numbers[pl_root(self->sets, self->hangers[self->hanger_of[hung[i].item] - 1].parents.of[k])];
    }
    probes->count = probes->traced_count + hung_count;
    for (uint32_t slot = 0; slot < self->slot_count; slot++)
        probes->corners[slot / 8].of[slot % 8] = numbers[pl_root(self->sets, slot)];
    return true;
}

/* Each probe starts from the region that holds its corner, or else from the nearest. */
static void offer_starts(sharing *self, const pl_field_cell *cell)
{
    pl_cube cube = pl_cube_of(self->cells, cell);
    for (uint32_t corner = 0; corner < 8 && cell->cut.part_count; corner++) {
        vec3 place = pl_corner_place(corner);
        vec3 point = pl_cell_point(self->cells, cell, place);
        const pl_cut_node *holder = pl_region_at(cell->cut.nodes, place);
        for (const pl_cut_node *node = cell->cut.nodes; node < cell->cut.nodes + cell->cut.node_count;
             node++) {
            if (!(node->volume > 0))
                continue;
            uint32_t probe = self->probes->corners[cell->first_part + node->part].of[corner];
            /* A sliver is a poor place to start from: it is likely to be a crack. */
            float rank = cube.width * (v3_length(v3_sub(node->anchor, place)) + 0.01f / sqrtf(node->volume)) *
                         (node == holder ? 1e-3f : 1);
            self->probes->positions[probe] = point;
            start *own = &self->starts[probe];
            if (probe < self->probes->traced_count && (own->rank == 0 || rank < own->rank))
                *own = (start){pl_from_cube(cube, node->anchor), point, cube.width, rank, false};
        }
    }
}

/* Aims at the corner. Where a wall is in the way, aims at the nearest point in front of that wall. */
static void walk_to_corner(void *context, pl_scratch *scratch, uint32_t probe)
{
    (void)scratch;
    sharing *self = context;
    start own = self->starts[probe];
    pl_tracer tracer = pl_probe_tracer(self->cells->scene);
    float stand_off = STAND_OFF * own.width;
    vec3 target = own.corner;
    for (uint32_t slide = 0; slide <= SLIDES; slide++) {
        vec3 way = v3_sub(target, own.anchor);
        pl_ray ray;
        pl_aim(&ray, own.anchor, v3_unit(way), v3_length(way) + stand_off / 8);
        if (v3_length(way) == 0 || !pl_trace_wall(&tracer, &ray, false))
            break;
        self->probes->states[probe] = PL_MOVED;
        vec3 hit = v3_step(own.anchor, ray.direction, ray.distance);
        vec3 normal = tracer.scene->surfaces[ray.triangle].facing;
        normal = v3_scale(normal, v3_dot(normal, way) > 0 ? -1 : 1);
        float height = pl_min(stand_off, v3_dot(normal, v3_sub(own.anchor, hit)));
        target = slide < SLIDES ? v3_step(target, normal, height - v3_dot(normal, v3_sub(target, hit)))
                                : v3_step(hit, ray.direction, -pl_min(2 * stand_off, ray.distance / 2));
    }
    self->probes->positions[probe] = target;
    atomic_fetch_add(&self->cells->rays, tracer.rays);
}

/* Moved probes crowd where there is little air. One that ends up beside another takes its very position,
 * and so costs no rays. */
static void weld_part(sharing *self, pl_tracer *tracer, const pl_corners *corners, float reach)
{
    const pl_field_probes *probes = self->probes;
    for (uint32_t pair = 0; pair < 64; pair++) {
        uint32_t moved = corners->of[pair / 8];
        uint32_t other = corners->of[pair % 8];
        if (probes->states[moved] != PL_MOVED || self->starts[moved].is_welded || other == moved ||
            other >= probes->traced_count ||
            v3_length(v3_sub(probes->positions[moved], probes->positions[other])) > reach ||
            pl_wall_between(tracer, probes->positions[moved], probes->positions[other]))
            continue;
        probes->positions[moved] = probes->positions[other];
        self->starts[moved].is_welded = self->starts[other].is_welded = true;
    }
}

bool pl_find_corner_probes(pl_cells *cells, pl_scratch *scratch, pl_field_probes *probes)
{
    *probes = (pl_field_probes){.corners = PL_TAKE(scratch, pl_corners, cells->part_count)};
    sharing self = {
        .cells = cells, .scratch = scratch, .slot_count = 8 * cells->part_count, .probes = probes};
    uint32_t *numbers = PL_TAKE(scratch, uint32_t, self.slot_count);
    if (!pl_running(cells->job) || !find_sets(&self) || !number_probes(&self, numbers))
        return false;
    self.starts = PL_TAKE(scratch, start, probes->count);
    for (uint32_t i = 0; self.starts && i < cells->leaf_count; i++)
        offer_starts(&self, cells->leaves[i]);
    pl_for_each(cells->job, probes->traced_count, walk_to_corner, &self);
    pl_tracer tracer = pl_probe_tracer(cells->scene);
    for (uint32_t i = 0; i < cells->leaf_count && pl_running(cells->job); i++) {
        const pl_field_cell *cell = cells->leaves[i];
        for (uint32_t part = cell->first_part; part < cell->first_part + cell->cut.part_count; part++)
            weld_part(&self, &tracer, &probes->corners[part], WELD_REACH * pl_cube_of(cells, cell).width);
    }
    atomic_fetch_add(&cells->rays, tracer.rays);
    return pl_running(cells->job);
}
