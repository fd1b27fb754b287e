#include "atlas/sealed.h"

/* A stretch pays if it is a fair share of its region, and its seam is no longer than that of a 4 by 1 patch.
 */
static const float LEAST_SHARE = 0.1f;
static const float MOST_SEAM_BY_ROOT_OF_AREA = 5;

typedef struct stretch {
    double area;
    double region_area; /* at the root of each region */
    double seam_length;
    bool is_near_open; /* at the head of each face */
} stretch;

static bool is_deep(const pl_surface *surface, const stretch *stretches, uint32_t triangle)
{
    return !stretches[surface->face_heads[triangle]].is_near_open;
}

static void find_margin(const pl_surface *surface, const uint8_t *is_sealed, stretch *stretches)
{
    for (uint32_t edge = 0; edge < 3 * surface->triangle_count; edge++) {
        if (is_sealed[edge / 3] || !(surface->areas[edge / 3] > 0))
            continue;
        stretches[surface->face_heads[edge / 3]].is_near_open = true;
        if (pl_edge_joins(surface, edge))
            stretches[surface->face_heads[surface->twins[edge] / 3]].is_near_open = true;
    }
}

static bool is_shore(const pl_surface *surface, const stretch *stretches, uint32_t edge)
{
    return surface->edge_kinds[edge] == PL_EDGE_SOFT && is_deep(surface, stretches, edge / 3) &&
           !is_deep(surface, stretches, surface->twins[edge] / 3);
}

static void cut(pl_surface *surface, uint32_t *regions, uint32_t *sets, stretch *stretches)
{
    uint32_t edge_count = 3 * surface->triangle_count;
    for (uint32_t edge = 0; edge < edge_count; edge++)
        if (pl_edge_joins(surface, edge) && is_deep(surface, stretches, edge / 3) &&
            is_deep(surface, stretches, surface->twins[edge] / 3))
            pl_unite(sets, edge / 3, surface->twins[edge] / 3);
    for (uint32_t t = 0; t < surface->triangle_count; t++) {
        stretches[pl_root(regions, t)].region_area += surface->areas[t];
        stretches[pl_root(sets, t)].area += surface->areas[t];
    }
    for (uint32_t edge = 0; edge < edge_count; edge++)
        if (is_shore(surface, stretches, edge))
            stretches[pl_root(sets, edge / 3)].seam_length += v3_length(pl_edge_vector(surface, edge));

    for (uint32_t edge = 0; edge < edge_count; edge++) {
        if (!is_shore(surface, stretches, edge))
            continue;
        const stretch *own = &stretches[pl_root(sets, edge / 3)];
        if (own->area >= LEAST_SHARE * stretches[pl_root(regions, edge / 3)].region_area &&
            own->seam_length <= MOST_SEAM_BY_ROOT_OF_AREA * sqrt(own->area))
            surface->edge_kinds[edge] = surface->edge_kinds[surface->twins[edge]] = PL_EDGE_CREASE;
    }
}

bool pl_cut_round_sealed(const pl_scratch *outer, pl_surface *surface, const uint8_t *is_sealed)
{
    bool any = false;
    for (uint32_t t = 0; t < surface->triangle_count; t++)
        any |= is_sealed[t] != 0;
    if (!any)
        return true;
    pl_scratch scratch = pl_scratch_within(outer);
    uint32_t *regions = pl_connected_triangles(&scratch, surface);
    uint32_t *sets = pl_new_sets(&scratch, surface->triangle_count);
    stretch *stretches = PL_TAKE(&scratch, stretch, surface->triangle_count);
    if (pl_running(scratch.job)) {
        find_margin(surface, is_sealed, stretches);
        cut(surface, regions, sets, stretches);
    }
    pl_scratch_end(&scratch);
    return pl_running(outer->job);
}
