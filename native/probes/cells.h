/* The octree of a light field while it is being placed. Cells that share a side differ by one halving at
 * most. */
#pragma once

#include "probes/cut.h"

/* Corners lie on a lattice with so many steps across the root. */
enum { PL_LATTICE = 1 << 20 };

/* A box to fill, in the solver's space. Mirrored by core/field_bake.py. */
typedef struct pl_field_volume {
    vec3 centre, halves, axes[3];
    float spacing;
} pl_field_volume;

typedef struct pl_field_cell {
    uint32_t at[3], width;          /* on the lattice */
    struct pl_field_cell *children; /* eight, or NULL */
    float spacing;                  /* the least of the volumes that it overlaps; infinite if it is outside */
    pl_arena arena;                 /* for its triangles and its cut */
    uint32_t *triangles;
    uint32_t triangle_count;
    pl_cut cut;          /* of a leaf */
    uint32_t first_part; /* counted over all leaves; a buried leaf counts for one */
} pl_field_cell;

typedef struct pl_cells {
    pl_job *job;
    const pl_scene *scene;
    pl_cube cube; /* the root's */
    const pl_field_volume *volumes;
    uint32_t volume_count;
    pl_arena arena;
    pl_field_cell root;
    uint32_t count, most; /* leaves within a volume: now, and at most */
    /* As of the last pl_cells_cut: those leaves, in Morton order. */
    pl_arena list_arena;
    pl_field_cell **leaves;
    uint32_t leaf_count, part_count;
    _Atomic uint64_t rays;
} pl_cells;

/* Given the fields down to `volume_count`, and `most`, halves cells until each is within its spacing.
 * Destroy them either way. */
bool pl_cells_begin(pl_cells *cells);

/* Halves a leaf, and any neighbours that would then be too large. Its children need pl_cells_cut. */
void pl_cells_halve(pl_cells *cells, pl_field_cell *cell);

/* Cuts every new leaf, and lists them all. */
bool pl_cells_cut(pl_cells *cells);

/* The cell of the same width beyond that side, or the larger leaf there. NULL beyond the root. */
pl_field_cell *pl_cell_beyond(pl_cells *cells, const pl_field_cell *cell, uint32_t side);

void pl_cells_destroy(pl_cells *cells);

PL_INLINE vec3 pl_cell_point(const pl_cells *cells, const pl_field_cell *cell, vec3 place)
{
    vec3 at = v3_step((vec3){(float)cell->at[0], (float)cell->at[1], (float)cell->at[2]}, place,
                      (float)cell->width);
    return v3_step(cells->cube.low, at, cells->cube.width / PL_LATTICE);
}

PL_INLINE pl_cube pl_cube_of(const pl_cells *cells, const pl_field_cell *cell)
{
    return (pl_cube){pl_cell_point(cells, cell, (vec3){0}),
                     (float)cell->width * (cells->cube.width / PL_LATTICE)};
}

PL_INLINE bool pl_cell_is_outside(const pl_field_cell *cell)
{
    return cell->spacing == INFINITY;
}
