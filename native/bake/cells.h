/* Cells: a vertex-lit triangle is cut into n * n like ones, and each is a sample. */
#pragma once

#include "bake/samples.h"

enum { PL_MOST_DIVISIONS = 32, PL_MOST_BESIDE = 15 };

typedef struct pl_cut_triangles {
    uint32_t count;
    const uint32_t *triangles; /* the scene's */
    const uint32_t *divisions; /* n for each; 0 if it has no area */
} pl_cut_triangles;

/* Chooses the divisions, for cells of about one width. Returns that width, or 0 if the job fails. */
float pl_divide_triangles(pl_job *job, const pl_solver *solver, const uint32_t *triangles, uint32_t count,
                          uint32_t *divisions);

typedef struct pl_cells {
    pl_cut_triangles cut;
    uint32_t *firsts;   /* of each triangle's cells, and one more */
    uint32_t *owners;   /* of each cell: its triangle in `cut` */
    pl_sample *samples; /* their effort is left to the caller */
    uint32_t count;
} pl_cells;

/* Checks `cut`. The arrays live in `arena`. */
bool pl_cells_create(pl_job *job, pl_arena *arena, const pl_scene *scene, pl_cut_triangles cut,
                     pl_cells *cells);

pl_samples pl_samples_of_cells(const pl_cells *cells);

/* Lists the cell and its neighbours in its triangle, and returns how many they are. */
uint32_t pl_cells_beside(const pl_cells *cells, uint32_t triangle, uint32_t cell,
                         uint32_t beside[PL_MOST_BESIDE]);
