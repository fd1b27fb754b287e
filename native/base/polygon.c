#include "base/polygon.h"

/* Keeps the part where sign * (coordinate - bound) >= 0. */
PL_INLINE void clip(const pl_polygon *from, pl_polygon *to, uint32_t axis, float bound, float sign)
{
    to->count = 0;
    for (uint32_t i = 0, j = from->count - 1; i < from->count && to->count + 2 <= PL_POLYGON_CORNERS;
         j = i++) {
        vec3 last = from->corners[j];
        vec3 corner = from->corners[i];
        float last_height = sign * (v3_at(last, axis) - bound);
        float height = sign * (v3_at(corner, axis) - bound);
        if (last_height * height < 0)
            to->corners[to->count++] =
                v3_step(last, v3_sub(corner, last), last_height / (last_height - height));
        if (height >= 0)
            to->corners[to->count++] = corner;
    }
}

PL_INLINE vec2 extent(const pl_polygon *polygon, uint32_t axis)
{
    vec2 range = {INFINITY, -INFINITY};
    for (uint32_t i = 0; i < polygon->count; i++) {
        float at = v3_at(polygon->corners[i], axis);
        range = (vec2){pl_min(at, range.x), pl_max(at, range.y)};
    }
    return range;
}

PL_INLINE void clip_to_slab(pl_polygon *polygon, uint32_t axis, int32_t slab)
{
    vec2 range = extent(polygon, axis);
    if (range.x >= (float)slab && range.y <= (float)slab + 1)
        return;
    pl_polygon above;
    clip(polygon, &above, axis, (float)slab, 1);
    clip(&above, polygon, axis, (float)slab + 1, -1);
}

typedef struct slabs {
    int32_t first, end;
} slabs;

PL_INLINE slabs slabs_of(const pl_polygon *polygon, uint32_t axis, pl_box within)
{
    vec2 range = extent(polygon, axis);
    float low = v3_at(within.low, axis);
    float high = v3_at(within.high, axis);
    return (slabs){(int32_t)pl_clamp(floorf(range.x), low, high),
                   (int32_t)pl_clamp(floorf(range.y) + 1, low, high)};
}

void pl_cells_of_triangle(const vec3 corners[3], pl_box within, pl_visit_cells *visit, void *context)
{
    pl_polygon whole = {{corners[0], corners[1], corners[2]}, 3};
    slabs layers = slabs_of(&whole, 2, within);
    for (int32_t z = layers.first; z < layers.end; z++) {
        pl_polygon layer = whole;
        clip_to_slab(&layer, 2, z);
        slabs rows = slabs_of(&layer, 1, within);
        for (int32_t y = rows.first; y < rows.end; y++) {
            pl_polygon row = layer;
            clip_to_slab(&row, 1, y);
            slabs run = slabs_of(&row, 0, within);
            if (run.end > run.first)
                visit(context, (pl_cell){run.first, y, z}, (uint32_t)(run.end - run.first));
        }
    }
}

pl_polygon pl_triangle_in_cell(const vec3 corners[3], pl_cell cell)
{
    pl_polygon polygon = {{corners[0], corners[1], corners[2]}, 3};
    clip_to_slab(&polygon, 2, cell.z);
    clip_to_slab(&polygon, 1, cell.y);
    clip_to_slab(&polygon, 0, cell.x);
    return polygon;
}

static float fan_area(const pl_polygon *polygon, uint32_t i)
{
    const vec3 *at = polygon->corners;
    return 0.5f * v3_length(v3_cross(v3_sub(at[i - 1], at[0]), v3_sub(at[i], at[0])));
}

float pl_polygon_area(const pl_polygon *polygon, vec3 *centre)
{
    const vec3 *at = polygon->corners;
    float area = 0;
    vec3 moment = {0};
    for (uint32_t i = 2; i < polygon->count; i++) {
        float part = fan_area(polygon, i);
        moment = v3_step(moment, v3_add(v3_sub(at[i - 1], at[0]), v3_sub(at[i], at[0])), part);
        area += part;
    }
    *centre = area > 1e-30f ? v3_step(at[0], moment, 1 / (3 * area)) : at[0];
    return area;
}

vec3 pl_polygon_point(const pl_polygon *polygon, float area, vec2 u)
{
    const vec3 *at = polygon->corners;
    float left = u.x * area;
    uint32_t i = 2;
    float part = fan_area(polygon, i);
    while (left > part && i + 1 < polygon->count) {
        left -= part;
        part = fan_area(polygon, ++i);
    }
    vec3 on_far_edge = v3_step(at[i - 1], v3_sub(at[i], at[i - 1]), pl_clamp(left / part, 0, 1));
    return v3_step(at[0], v3_sub(on_far_edge, at[0]), sqrtf(u.y));
}

vec2 pl_barycentric(const vec3 corners[3], vec3 point)
{
    vec3 first = v3_sub(corners[1], corners[0]);
    vec3 second = v3_sub(corners[2], corners[0]);
    vec3 offset = v3_sub(point, corners[0]);
    vec3 normal = v3_cross(first, second);
    normal = v3_scale(normal, 1 / pl_max(v3_dot(normal, normal), 1e-36f));
    return (vec2){v3_dot(v3_cross(offset, second), normal), v3_dot(v3_cross(first, offset), normal)};
}
