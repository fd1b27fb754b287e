#include "atlas/inspect.h"

#include "atlas/overlap.h"
#include "base/random.h"

static const float TOLERANCE = 1e-5f;
/* Artists shrink what is hidden on purpose, so only faces with next to no room count as starved. */
static const float STARVED_DENSITY = 1e-4f; /* by area, against the mean */
static const float MOST_STARVED_SHARE = 1e-3f;
static const float SMEARED_ASPECT = 16;
static const float MOST_SMEARED_SHARE = 0.25f;

typedef struct inspector {
    const pl_meshes *meshes;
    const vec2 *uvs;
    pl_uv_report *reports;
    pl_surface surface;
} inspector;

static bool is_stale(const inspector *self, uint32_t begin, uint32_t end, const pl_uv_report *report)
{
    double starved = 0, smeared = 0;
    for (uint32_t t = begin; t < end; t++) {
        const vec2 *uvs = &self->uvs[(size_t)3 * t];
        float area = self->surface.areas[t], uv_area = fabsf(pl_signed_area(uvs));
        vec2 shape[3];
        if (!(pl_triangle_shape(&self->surface, t, shape) > 0))
            continue;
        pl_jacobian jacobian = pl_jacobian_of(shape, uvs[0], uvs[1], uvs[2]);
        float turning = v2_length(jacobian.turn);
        starved += uv_area / report->uv_area < STARVED_DENSITY * area / report->area ? area : 0;
        smeared +=
            turning + jacobian.reflecting > SMEARED_ASPECT * fabsf(turning - jacobian.reflecting) ? area : 0;
    }
    return !(report->uv_area > 0) || starved > MOST_STARVED_SHARE * report->area ||
           smeared > MOST_SMEARED_SHARE * report->area;
}

static bool are_near(vec2 a, vec2 b)
{
    return fabsf(a.x - b.x) <= TOLERANCE && fabsf(a.y - b.y) <= TOLERANCE;
}

/* Whether the two triangles at an edge lie side by side in the UVs too. */
static bool is_sewn(const inspector *self, uint32_t edge)
{
    const vec2 *uvs = self->uvs;
    uint32_t twin = self->surface.twins[edge];
    return self->surface.edge_kinds[edge] != PL_EDGE_OPEN && are_near(uvs[edge], uvs[pl_next_corner(twin)]) &&
           are_near(uvs[twin], uvs[pl_next_corner(edge)]) &&
           pl_signed_area(&uvs[edge - edge % 3]) * pl_signed_area(&uvs[twin - twin % 3]) > 0;
}

static float find_gap(const inspector *self, pl_scratch *scratch, uint32_t begin, uint32_t count)
{
    vec2 *uvs = PL_TAKE(scratch, vec2, (size_t)3 * count);
    uint32_t *twins = PL_TAKE(scratch, uint32_t, (size_t)3 * count);
    uint32_t *islands = pl_new_sets(scratch, count);
    pl_keyed *items = PL_TAKE(scratch, pl_keyed, (size_t)3 * count);
    if (!pl_running(scratch->job))
        return -1;
    for (uint32_t i = 0, corner = 3 * begin; i < 3 * count; i++, corner++) {
        /* A collapsed face shows no light, so it may lie anywhere: it is moved out of reach. */
        bool is_collapsed = pl_is_collapsed(&self->surface, corner / 3);
        uvs[i] = is_collapsed ? (vec2){4, 4} : self->uvs[corner];
        twins[i] = is_collapsed            ? i
                   : is_sewn(self, corner) ? self->surface.twins[corner] - 3 * begin
                                           : PL_NO_INDEX;
        if (twins[i] != PL_NO_INDEX)
            pl_unite(islands, i / 3, twins[i] / 3);
        uint32_t place =
            pl_hash2(pl_hash(pl_key_of_float(fabsf(uvs[i].x))), pl_key_of_float(fabsf(uvs[i].y)));
        items[i] = (pl_keyed){(uint64_t)self->surface.vertices[corner] << 32 | place, i};
    }
    /* Triangles that meet at one vertex, in the world and in the UVs, are of one island too. */
    if (!pl_sort(scratch->job, items, 3 * count))
        return -1;
    for (uint32_t i = 1; i < 3 * count; i++)
        if (items[i].key == items[i - 1].key)
            pl_unite(islands, items[i].item / 3, items[i - 1].item / 3);
    pl_label_sets(islands, count);
    return pl_narrowest_gap(scratch, &(pl_islands){count, uvs, twins, islands, TOLERANCE, NULL}, 1);
}

static pl_uv_fault find_fault(const inspector *self, pl_scratch *scratch, uint32_t mesh, pl_uv_report *report)
{
    uint32_t begin = self->meshes->triangle_starts[mesh], end = self->meshes->triangle_starts[mesh + 1];
    for (uint32_t corner = 3 * begin; corner < 3 * end; corner++)
        if (!isfinite(self->uvs[corner].x) || !isfinite(self->uvs[corner].y))
            return PL_UVS_NOT_FINITE;
    pl_rect bounds = report->bounds = pl_rect_of_points(&self->uvs[(size_t)3 * begin], 3 * (end - begin));
    if (pl_min(bounds.low.x, bounds.low.y) < -10 * TOLERANCE ||
        pl_max(bounds.high.x, bounds.high.y) > 1 + 10 * TOLERANCE)
        return PL_UVS_OUT_OF_RANGE;

    double area = 0, uv_area = 0;
    for (uint32_t t = begin; t < end; t++) {
        area += self->surface.areas[t];
        uv_area += self->surface.areas[t] > 0 ? fabsf(pl_signed_area(&self->uvs[(size_t)3 * t])) : 0;
    }
    report->area = (float)area;
    report->uv_area = (float)uv_area;
    if (is_stale(self, begin, end, report))
        return PL_UVS_STALE;
    report->gap = find_gap(self, scratch, begin, end - begin);
    return report->gap < 0 ? PL_UVS_OVERLAP : PL_UVS_SOUND;
}

static void inspect_mesh(void *context, pl_scratch *scratch, uint32_t mesh)
{
    const inspector *self = context;
    pl_uv_report report = {0};
    report.fault = find_fault(self, scratch, mesh, &report);
    self->reports[mesh] = report;
}

bool pl_inspect_uvs(pl_job *job, const pl_meshes *meshes, const vec2 *uvs, pl_uv_report *reports)
{
    pl_scratch memory = {.job = job};
    inspector self = {.meshes = meshes, .uvs = uvs, .reports = reports};
    bool is_done = pl_build_surface(&memory, meshes, &self.surface) &&
                   pl_for_each(job, meshes->mesh_count, inspect_mesh, &self);
    pl_scratch_end(&memory);
    return is_done;
}
