#include "atlas/weld.h"

#include "atlas/surface.h"
#include "base/random.h"

static const float CELLS_ACROSS = 16384;
static const float SHARE_OF_EDGE = 0.01f;

typedef struct cell {
    uint32_t x, y, z;
} cell;

/* For each point, the first point in the same cell. */
static void find_firsts(const cell *cells, uint32_t count, uint32_t *table, size_t table_size,
                        uint32_t *firsts)
{
    memset(table, 0xff, table_size * sizeof *table);
    for (uint32_t i = 0; i < count; i++) {
        size_t at = pl_hash2(pl_hash2(pl_hash(cells[i].x), cells[i].y), cells[i].z) & (table_size - 1);
        while (table[at] != PL_NO_INDEX && memcmp(&cells[table[at]], &cells[i], sizeof(cell)) != 0)
            at = (at + 1) & (table_size - 1);
        if (table[at] == PL_NO_INDEX)
            table[at] = i;
        firsts[i] = table[at];
    }
}

static void exact_cells(const vec3 *points, uint32_t count, cell *cells)
{
    for (uint32_t i = 0; i < count; i++) {
        vec3 p = v3_add(points[i], (vec3){0, 0, 0}); /* turns -0 into 0 */
        memcpy(&cells[i], &p, sizeof p);
    }
}

static void coarse_cells(const vec3 *points, uint32_t count, cell *cells)
{
    pl_box box = pl_box_empty();
    for (uint32_t i = 0; i < count; i++)
        if (v3_finite(points[i]))
            box = pl_box_grow(box, points[i]);
    float scale = CELLS_ACROSS / v3_largest(pl_box_size(box));
    /* Modellers like round numbers, so the cells' walls keep away from those. */
    const vec3 shift = {0.381966f, 0.414214f, 0.577216f};
    for (uint32_t i = 0; i < count; i++) {
        vec3 p = v3_step(shift, v3_sub(points[i], box.low), scale);
        cells[i] = (cell){(uint32_t)pl_clamp(p.x, 0, CELLS_ACROSS), (uint32_t)pl_clamp(p.y, 0, CELLS_ACROSS),
                          (uint32_t)pl_clamp(p.z, 0, CELLS_ACROSS)};
    }
}

static void find_shortest_edges(const vec3 *points, uint32_t point_count, const uint32_t *corners,
                                uint32_t corner_count, float *squared_lengths)
{
    for (uint32_t i = 0; i < point_count; i++)
        squared_lengths[i] = INFINITY;
    for (uint32_t corner = 0; corner < corner_count; corner++) {
        uint32_t a = corners[corner], b = corners[pl_next_corner(corner)];
        if (a == b)
            continue;
        vec3 edge = v3_sub(points[a], points[b]);
        squared_lengths[a] = pl_min(v3_dot(edge, edge), squared_lengths[a]);
        squared_lengths[b] = pl_min(v3_dot(edge, edge), squared_lengths[b]);
    }
}

bool pl_weld(const pl_scratch *outer, const vec3 *points, uint32_t point_count, uint32_t *corners,
             uint32_t corner_count)
{
    size_t table_size = 8;
    while (table_size < 2 * (size_t)point_count)
        table_size *= 2;
    pl_scratch scratch = pl_scratch_within(outer);
    uint32_t *table = PL_TAKE(&scratch, uint32_t, table_size);
    uint32_t *firsts = PL_TAKE(&scratch, uint32_t, point_count);
    float *shortest = PL_TAKE(&scratch, float, point_count);
    cell *cells = PL_TAKE(&scratch, cell, point_count);
    if (pl_running(scratch.job)) {
        exact_cells(points, point_count, cells);
        find_firsts(cells, point_count, table, table_size, firsts);
        for (uint32_t corner = 0; corner < corner_count; corner++)
            corners[corner] = firsts[corners[corner]];

        find_shortest_edges(points, point_count, corners, corner_count, shortest);
        coarse_cells(points, point_count, cells);
        find_firsts(cells, point_count, table, table_size, firsts);
        for (uint32_t corner = 0; corner < corner_count; corner++) {
            uint32_t own = corners[corner], first = firsts[own];
            vec3 step = v3_sub(points[own], points[first]);
            if (v3_dot(step, step) < pl_square(SHARE_OF_EDGE) * pl_min(shortest[own], shortest[first]))
                corners[corner] = first;
        }
    }
    pl_scratch_end(&scratch);
    return pl_running(outer->job);
}
