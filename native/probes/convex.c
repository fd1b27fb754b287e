#include "probes/convex.h"

pl_polygon pl_polygon_in_front(const pl_polygon *polygon, pl_plane plane)
{
    pl_polygon kept;
    kept.count = 0;
    if (!polygon->count)
        return kept;
    vec3 last = polygon->corners[polygon->count - 1];
    float last_height = pl_height(plane, last);
    for (uint32_t i = 0; i < polygon->count && kept.count + 2 <= PL_POLYGON_CORNERS; i++) {
        vec3 corner = polygon->corners[i];
        float height = pl_height(plane, corner);
        if (last_height * height < 0)
            kept.corners[kept.count++] =
                v3_step(last, v3_sub(corner, last), last_height / (last_height - height));
        if (height >= 0)
            kept.corners[kept.count++] = corner;
        last = corner;
        last_height = height;
    }
    kept.count = kept.count < 3 ? 0 : kept.count;
    return kept;
}

/* A square on the plane, about the unit cube's centre. */
static pl_polygon square_on(pl_plane plane, float half)
{
    vec3 middle = {0.5f, 0.5f, 0.5f};
    vec3 centre = v3_step(middle, plane.normal, -pl_height(plane, middle));
    vec3 u;
    vec3 v;
    v3_frame(plane.normal, &u, &v);
    pl_polygon square = {.count = 4};
    for (uint32_t k = 0; k < 4; k++)
        square.corners[k] =
            v3_step(v3_step(centre, u, k == 1 || k == 2 ? half : -half), v, k >= 2 ? half : -half);
    return square;
}

pl_convex pl_unit_cube(pl_scratch *scratch)
{
    pl_convex cube = {PL_TAKE(scratch, pl_convex_face, 6), 0};
    for (; cube.faces && cube.count < 6; cube.count++) {
        pl_plane low = {pl_corner_place(4 >> cube.count / 2), 0};
        pl_plane plane = cube.count % 2 ? low : (pl_plane){v3_scale(low.normal, -1), 1};
        cube.faces[cube.count] = (pl_convex_face){square_on(plane, 0.5f), plane, cube.count};
    }
    return cube;
}

pl_convex pl_convex_in_front(pl_scratch *scratch, pl_convex solid, pl_plane plane)
{
    pl_convex kept = {PL_TAKE(scratch, pl_convex_face, solid.count + 1), 0};
    if (!kept.faces)
        return kept;
    pl_polygon cap = square_on(plane, 1);
    for (const pl_convex_face *face = solid.faces; face < solid.faces + solid.count; face++) {
        kept.faces[kept.count] =
            (pl_convex_face){pl_polygon_in_front(&face->polygon, plane), face->plane, face->side};
        kept.count += kept.faces[kept.count].polygon.count > 0;
        cap = pl_polygon_in_front(&cap, face->plane);
    }
    if (cap.count)
        kept.faces[kept.count++] = (pl_convex_face){cap, plane, PL_INNER_FACE};
    return kept;
}

float pl_convex_volume(pl_convex solid, vec3 *centre)
{
    vec3 apex = solid.count ? solid.faces[0].polygon.corners[0] : (vec3){0};
    vec3 moment = {0};
    float volume = 0;
    for (const pl_convex_face *face = solid.faces + 1; face < solid.faces + solid.count; face++) {
        vec3 base;
        float pyramid = pl_polygon_area(&face->polygon, &base) * pl_max(pl_height(face->plane, apex), 0) / 3;
        if (pyramid > 0) {
            moment = v3_step(moment, v3_sub(base, apex), 0.75f * pyramid);
            volume += pyramid;
        }
    }
    *centre = v3_step(apex, moment, 1 / pl_max(volume, 1e-30f));
    return volume;
}
