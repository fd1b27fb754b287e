/* Some triangles of a surface, numbered from 0, on their way to becoming one chart. */
#pragma once

#include "atlas/plane.h"
#include "atlas/surface.h"

typedef struct pl_sheet {
    uint32_t count;
    uint32_t node_count;
    float area;
    vec2 *shapes;    /* for each corner: its triangle laid flat alone */
    float *heights;  /* for each triangle, over its longest edge */
    uint32_t *heads; /* for each corner: the first corner that must have the same UV */
    uint32_t *twins; /* for each edge; PL_NO_INDEX on the outline and along cuts */
    uint32_t *nodes; /* for each corner: corners that uncut edges connect share a node */
    vec2 *uvs;       /* for each node */
    vec2 *turns;     /* for each triangle: how its shape is turned in the chart */
} pl_sheet;

PL_INLINE vec2 pl_sheet_edge(const pl_sheet *sheet, uint32_t edge)
{
    return v2_sub(sheet->shapes[pl_next_corner(edge)], sheet->shapes[edge]);
}

/* `slots` has a number for each triangle of the surface. Only those of `triangles` are written, and only
 * those of their soft neighbours are read besides. `triangles` holds whole faces. */
bool pl_make_sheet(pl_scratch *scratch, const pl_surface *surface, const uint32_t *triangles, uint32_t count,
                   uint32_t *slots, pl_sheet *sheet);

/* Sets the nodes from the twins. */
void pl_find_nodes(pl_sheet *sheet);

/* Lays the triangles edge to edge, each at its true shape, and sets turns and UVs. `places`, for each corner,
 * disagree at a node where the surface is curved. False if the sheet is not connected. */
bool pl_unfold(const pl_scratch *outer, pl_sheet *sheet, vec2 *places);
