/* A sheet is all the surface in one cell of a grid that faces one of six ways. Sheets are what a hit
 * can find by arithmetic alone; light/patches.h divides them where a wall does. */
#pragma once

#include "base/cluster.h"
#include "base/polygon.h"
#include "scene/surface.h"

/* Coarsely baked surfaces use coarser grids, each twice as wide as the one before. */
enum { PL_GRIDS = 32 };

/* A triangle's kind: which sheets it can belong to, after three flags that rays need. */
enum {
    PL_KIND_MIRRORED = 1,
    PL_KIND_SHUT_FRONT = 2,
    PL_KIND_SHUT_BACK = 4,
    PL_KIND_WAY_SHIFT = 3,
    PL_KIND_GRID_SHIFT = 6,
    PL_KIND_VIEW_SHIFT = 11,
};

typedef struct pl_sheet_slot {
    uint64_t key;         /* 0: empty */
    uint32_t first;       /* the sheet; later its first patch */
    uint8_t patches[2];   /* on the front and the back */
    bool is_undivided[2]; /* beyond doubt */
} pl_sheet_slot;

typedef struct pl_sheet_table {
    uint32_t *kinds; /* for each triangle */
    float cells_per_unit[PL_GRIDS];
    pl_sheet_slot *slots;
    uint32_t slot_shift; /* 64 - log2 of their number */
} pl_sheet_table;

typedef struct pl_sheet {
    pl_cell cell;
    uint32_t slot;
    pl_run triangles; /* in pl_sheets.triangles */
} pl_sheet;

typedef struct pl_sheets {
    pl_sheet *sheets;
    uint32_t *triangles;
    uint32_t count;
} pl_sheets;

/* `widths` gives each triangle the cell width that it would like, `usual_width` the commonest.
 * The table lives in `arena`, the lists in `scratch`. */
bool pl_sheets_find(pl_job *job, pl_arena *arena, pl_arena *scratch, const pl_scene *scene,
                    const float *widths, float usual_width, pl_sheet_table *table, pl_sheets *sheets);

/* Gives the table empty slots for so many keys. */
bool pl_sheet_table_create(pl_job *job, pl_arena *arena, pl_sheet_table *table, uint32_t keys);

PL_INLINE float pl_cells_per_unit(const pl_sheet_table *table, uint32_t kind)
{
    return table->cells_per_unit[kind >> PL_KIND_GRID_SHIFT & (PL_GRIDS - 1)];
}

/* The grid is shifted, so that walls at round coordinates do not lie on the cells' faces. */
PL_INLINE vec3 pl_in_grid(vec3 position, float cells_per_unit)
{
    return v3_step((vec3){0.3719f, 0.6143f, 0.2857f}, position, cells_per_unit);
}

PL_INLINE uint64_t pl_sheet_key(pl_cell cell, uint32_t kind)
{
    uint64_t key = (uint64_t)cell.x * 0x9e3779b97f4a7c15u + (uint64_t)cell.y * 0xc2b2ae3d27d4eb4fu +
                   (uint64_t)cell.z * 0x165667b19e3779f9u +
                   (uint64_t)(kind >> PL_KIND_WAY_SHIFT) * 0xd6e8feb86659fd93u;
    return key | 1;
}

PL_INLINE pl_cell pl_cell_at(vec3 in_grid)
{
    return (pl_cell){(int32_t)floorf(pl_clamp(in_grid.x, -2e9f, 2e9f)),
                     (int32_t)floorf(pl_clamp(in_grid.y, -2e9f, 2e9f)),
                     (int32_t)floorf(pl_clamp(in_grid.z, -2e9f, 2e9f))};
}

PL_INLINE uint64_t pl_sheet_key_at(const pl_sheet_table *table, uint32_t kind, vec3 position)
{
    return pl_sheet_key(pl_cell_at(pl_in_grid(position, pl_cells_per_unit(table, kind))), kind);
}

/* The key's slot, or the empty one where it would go. */
PL_INLINE pl_sheet_slot *pl_sheet_slot_of(const pl_sheet_table *table, uint64_t key)
{
    uint64_t last = UINT64_MAX >> table->slot_shift;
    uint64_t at = key >> table->slot_shift;
    while (table->slots[at].key != key && table->slots[at].key)
        at = (at + 1) & last;
    return &table->slots[at];
}

/* The triangle's corners, in cells of its own grid. */
void pl_triangle_in_grid(const pl_scene *scene, const pl_sheet_table *table, uint32_t triangle,
                         vec3 corners[3]);
