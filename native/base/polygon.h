/* Convex polygons on a grid of unit cells: what texels and patches are both cut from. */
#pragma once

#include "base/vector.h"

/* A triangle gains at most one corner for each face of a cell; the rest is room for rounding. */
enum { PL_POLYGON_CORNERS = 12 };

typedef struct pl_polygon {
    vec3 corners[PL_POLYGON_CORNERS];
    uint32_t count;
} pl_polygon;

typedef struct pl_cell {
    int32_t x, y, z;
} pl_cell;

/* The cells from `first` on, `count` of them along x. */
typedef void pl_visit_cells(void *context, pl_cell first, uint32_t count);

/* Visits every cell of `within` (corners on whole numbers) that the triangle touches. */
void pl_cells_of_triangle(const vec3 corners[3], pl_box within, pl_visit_cells *visit, void *context);

pl_polygon pl_triangle_in_cell(const vec3 corners[3], pl_cell cell);

/* The area, and in `centre` its centre of mass. */
float pl_polygon_area(const pl_polygon *polygon, vec3 *centre);

/* Maps the unit square evenly onto the polygon, whose area is given. */
vec3 pl_polygon_point(const pl_polygon *polygon, float area, vec2 u);

/* The weights of corners 1 and 2 at a point in the triangle's plane. */
vec2 pl_barycentric(const vec3 corners[3], vec3 point);
