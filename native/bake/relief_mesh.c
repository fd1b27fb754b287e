#include "bake/relief.h"

#include "base/parallel.h"

#include <stddef.h>

enum { BANDS = 16 }; /* each looks at every triangle */

typedef struct canvas {
    pl_job *job;
    const pl_relief_mesh *mesh;
    uint32_t width;
    float *heights;
} canvas;

/* Twice the signed area of a, b and the point. The products are exact in doubles, so two triangles agree on
 * the edge that they share, and no pixel falls between them. */
static double side_of(vec3 a, vec3 b, float x, float y)
{
    return (double)(a.x - x) * (b.y - y) - (double)(a.y - y) * (b.x - x);
}

static void draw_triangle(const canvas *self, vec3 a, vec3 b, vec3 c, uint32_t bottom, uint32_t top)
{
    vec3 low = v3_min(a, v3_min(b, c)), high = v3_max(a, v3_max(b, c));
    if (high.y < (float)bottom || low.y > (float)top)
        return;
    uint32_t left = (uint32_t)pl_clamp(ceilf(low.x - 0.5f), 0, (float)self->width);
    uint32_t right = (uint32_t)pl_clamp(high.x + 0.5f, 0, (float)self->width);
    uint32_t end = (uint32_t)pl_clamp(high.y + 0.5f, 0, (float)top);
    for (uint32_t row = (uint32_t)pl_max(ceilf(low.y - 0.5f), (float)bottom); row < end; row++)
        for (uint32_t column = left; column < right; column++) {
            float x = (float)column + 0.5f, y = (float)row + 0.5f;
            double u = side_of(b, c, x, y), v = side_of(c, a, x, y), w = side_of(a, b, x, y);
            bool is_inside = (u >= 0 && v >= 0 && w >= 0) != (u <= 0 && v <= 0 && w <= 0);
            float *height = &self->heights[(size_t)row * self->width + column];
            if (is_inside)
                *height = pl_max((float)((u * a.z + v * b.z + w * c.z) / (u + v + w)), *height);
        }
}

static void draw_band(void *context, uint32_t bottom, uint32_t top, uint32_t worker)
{
    (void)worker;
    const canvas *self = context;
    const vec3 *positions = self->mesh->positions;
    for (size_t t = 0; t < self->mesh->triangle_count && (t % 1024 || pl_running(self->job)); t++) {
        const uint32_t *corners = self->mesh->vertices + 3 * t;
        draw_triangle(self, positions[corners[0]], positions[corners[1]], positions[corners[2]], bottom, top);
    }
}

bool pl_raise_to_mesh(pl_job *job, const pl_relief_mesh *mesh, uint32_t width, uint32_t height,
                      float *heights)
{
    for (size_t corner = 0; corner < 3 * (size_t)mesh->triangle_count; corner++)
        if (mesh->vertices[corner] >= mesh->vertex_count ||
            !v3_finite(mesh->positions[mesh->vertices[corner]]))
            return pl_fail(job, PL_BAD_INPUT, "triangle %zu has a vertex that is missing or not finite",
                           corner / 3);
    canvas self = {job, mesh, width, heights};
    pl_job_span(job, 1);
    return pl_parallel_for(job, height, height / BANDS + 1, draw_band, &self);
}
