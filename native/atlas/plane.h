/* Rectangles and turns in the plane. A turn is the unit complex number (cos, sin). */
#pragma once

#include "base/vector.h"

#include <stddef.h>

typedef struct pl_rect {
    vec2 low, high;
} pl_rect;

PL_INLINE pl_rect pl_rect_empty(void)
{
    return (pl_rect){{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
}

PL_INLINE pl_rect pl_rect_join(pl_rect a, pl_rect b)
{
    return (pl_rect){{pl_min(b.low.x, a.low.x), pl_min(b.low.y, a.low.y)},
                     {pl_max(b.high.x, a.high.x), pl_max(b.high.y, a.high.y)}};
}

PL_INLINE pl_rect pl_rect_grow(pl_rect rect, vec2 point)
{
    return pl_rect_join(rect, (pl_rect){point, point});
}

PL_INLINE vec2 pl_rect_size(pl_rect rect)
{
    return v2_sub(rect.high, rect.low);
}

PL_INLINE float pl_rect_extent(pl_rect rect)
{
    return pl_max(rect.high.x - rect.low.x, rect.high.y - rect.low.y);
}

static inline pl_rect pl_rect_of_points(const vec2 *points, uint32_t count)
{
    pl_rect rect = pl_rect_empty();
    for (uint32_t i = 0; i < count; i++)
        rect = pl_rect_grow(rect, points[i]);
    return rect;
}

/* `uvs` has three points for each triangle; `triangles` picks from them. */
static inline pl_rect pl_rect_of_triangles(const vec2 *uvs, const uint32_t *triangles, uint32_t count)
{
    pl_rect rect = pl_rect_empty();
    for (uint32_t i = 0; i < count; i++)
        rect = pl_rect_join(rect, pl_rect_of_points(&uvs[(size_t)3 * triangles[i]], 3));
    return rect;
}

/* Positive if the three points run anticlockwise. */
PL_INLINE float pl_signed_area(const vec2 *points)
{
    return 0.5f * v2_cross(v2_sub(points[1], points[0]), v2_sub(points[2], points[0]));
}

PL_INLINE vec2 pl_turned(vec2 point, vec2 turn)
{
    return (vec2){point.x * turn.x - point.y * turn.y, point.x * turn.y + point.y * turn.x};
}

PL_INLINE vec2 pl_turned_back(vec2 point, vec2 turn)
{
    return (vec2){v2_dot(turn, point), v2_cross(turn, point)};
}

/* The turn from the x axis to `direction`; none for the zero vector. */
PL_INLINE vec2 pl_turn_to(vec2 direction)
{
    float length = v2_length(direction);
    return length > 1e-18f ? v2_scale(direction, 1 / length) : (vec2){1, 0};
}

/* A linear map as the sum of a scaled turn and a scaled reflection. Its singular values are the sum and the
 * difference of those two scales. */
typedef struct pl_jacobian {
    vec2 turn;
    float reflecting;
} pl_jacobian;

/* From the triangle `shape` to the one at p, q and r, times twice the area of `shape`. */
PL_INLINE pl_jacobian pl_jacobian_of(const vec2 *shape, vec2 p, vec2 q, vec2 r)
{
    vec2 a = v2_sub(shape[1], shape[0]), b = v2_sub(shape[2], shape[1]);
    vec2 u = v2_sub(q, p), v = v2_sub(r, q);
    vec2 by_x = v2_sub(v2_scale(u, b.y), v2_scale(v, a.y));
    vec2 by_y = v2_sub(v2_scale(v, a.x), v2_scale(u, b.x));
    return (pl_jacobian){{0.5f * (by_x.x + by_y.y), 0.5f * (by_x.y - by_y.x)},
                         0.5f * v2_length((vec2){by_x.x - by_y.y, by_x.y + by_y.x})};
}
