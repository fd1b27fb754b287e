#include "probes/buried.h"

#include "atlas/groups.h"

/* A point of the lattice that is a corner of some cell. */
typedef struct point {
    vec3 position;
    float distance;  /* squared, to its source; infinite while it has none */
    uint32_t source; /* a traced probe */
    uint32_t filled; /* its own probe, or 0 */
} point;

static bool offer(const pl_field_probes *probes, point *own, uint32_t source)
{
    vec3 way = v3_sub(probes->positions[source], own->position);
    bool is_nearer = v3_dot(way, way) < own->distance;
    own->distance = is_nearer ? v3_dot(way, way) : own->distance;
    own->source = is_nearer ? source : own->source;
    return is_nearer;
}

/* Sets the point at each corner of each leaf, and starts the points off from the probes of their cells. */
static point *find_points(const pl_cells *cells, pl_scratch *scratch, const pl_field_probes *probes,
                          pl_corners *points_of)
{
    uint32_t count = 8 * cells->leaf_count;
    pl_keyed *keyed = PL_TAKE(scratch, pl_keyed, count);
    for (uint32_t i = 0; keyed && i < count; i++) {
        const pl_field_cell *cell = cells->leaves[i / 8];
        keyed[i].item = i;
        for (uint32_t axis = 0; axis < 3; axis++)
            keyed[i].key = keyed[i].key << 21 | (cell->at[axis] + (i >> (2 - axis) & 1) * cell->width);
    }
    if (!keyed || !pl_sort(cells->job, keyed, count))
        return NULL;
    uint32_t point_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        point_count += !i || keyed[i].key != keyed[i - 1].key;
        points_of[keyed[i].item / 8].of[keyed[i].item % 8] = point_count - 1;
    }
    point *points = PL_TAKE(scratch, point, point_count);
    for (uint32_t i = 0; points && i < count; i++)
        points[points_of[i / 8].of[i % 8]] =
            (point){pl_cell_point(cells, cells->leaves[i / 8], pl_corner_place(i % 8)), INFINITY, 0, 0};
    for (uint32_t i = 0; points && i < count; i++) {
        const pl_field_cell *cell = cells->leaves[i / 8];
        for (uint32_t part = cell->first_part; part < cell->first_part + cell->cut.part_count; part++) {
            uint32_t probe = probes->corners[part].of[i % 8];
            while (probe >= probes->traced_count)
                probe = probes->parents[probe - probes->traced_count].of[0];
            offer(probes, &points[points_of[i / 8].of[i % 8]], probe);
        }
    }
    return points;
}

/* Passes sources on between the corners of the buried leaves, forwards and backwards in turn. */
static void spread_sources(const pl_cells *cells, const pl_field_probes *probes, const pl_corners *points_of,
                           point *points)
{
    bool any_is_new = true;
    for (uint32_t sweep = 0; any_is_new && pl_running(cells->job); sweep++) {
        any_is_new = false;
        for (uint32_t n = 0; n < cells->leaf_count; n++) {
            uint32_t leaf = sweep % 2 ? cells->leaf_count - 1 - n : n;
            for (uint32_t pair = 0; pair < 64 && !cells->leaves[leaf]->cut.part_count; pair++) {
                const point *from = &points[points_of[leaf].of[pair / 8]];
                if (from->distance < INFINITY)
                    any_is_new |= offer(probes, &points[points_of[leaf].of[pair % 8]], from->source);
            }
        }
    }
}

bool pl_fill_buried_cells(const pl_cells *cells, pl_scratch *scratch, pl_field_probes *probes)
{
    pl_corners *points_of = PL_TAKE(scratch, pl_corners, cells->leaf_count);
    point *points = points_of ? find_points(cells, scratch, probes, points_of) : NULL;
    if (!points)
        return false;
    spread_sources(cells, probes, points_of, points);
    for (uint32_t i = 0; i < 8 * cells->leaf_count; i++) {
        const pl_field_cell *cell = cells->leaves[i / 8];
        point *own = &points[points_of[i / 8].of[i % 8]];
        if (cell->cut.part_count)
            continue;
        if (!own->filled) {
            own->filled = probes->count++;
            probes->positions[own->filled] = own->position;
            probes->states[own->filled] = PL_FILLED;
            probes->parents[own->filled - probes->traced_count] =
                (pl_parents){{own->source, own->source, own->source, own->source}};
        }
        probes->corners[cell->first_part].of[i % 8] = own->filled;
    }
    return pl_running(cells->job);
}
