#include "atlas/overlap.h"

#include "atlas/surface.h"

enum { LEAF_EDGES = 4 };

/* A complete binary tree over the outlines' edges in Z order: node n has the children 2n and 2n + 1. */
typedef struct outline_tree {
    pl_keyed *edges;
    uint32_t edge_count;
    uint32_t leaf_count;
    pl_rect *rects;
} outline_tree;

static pl_rect rect_of_edge(const vec2 *uvs, uint32_t edge)
{
    return pl_rect_grow((pl_rect){uvs[edge], uvs[edge]}, uvs[pl_next_corner(edge)]);
}

static float gap_between_rects(pl_rect a, pl_rect b)
{
    return pl_max(pl_max(a.low.x - b.high.x, b.low.x - a.high.x),
                  pl_max(a.low.y - b.high.y, b.low.y - a.high.y));
}

/* The widest gap that one of a's edges leaves before b, or the first that reaches `enough`. */
static float gap_beyond_edges(const vec2 *a, const vec2 *b, float enough)
{
    float gap = -INFINITY, side = pl_signed_area(a) < 0 ? -1.0f : 1.0f;
    for (uint32_t k = 0; k < 3 && gap < enough; k++) {
        vec2 edge = v2_scale(v2_sub(a[(k + 1) % 3], a[k]), side);
        float least = pl_min(v2_cross(v2_sub(b[0], a[k]), edge),
                             pl_min(v2_cross(v2_sub(b[1], a[k]), edge), v2_cross(v2_sub(b[2], a[k]), edge)));
        gap = pl_max(least / (fabsf(edge.x) + fabsf(edge.y)), gap);
    }
    return gap;
}

/* By separating axes, between one triangle and the other grown by a square. Negative if they overlap. */
static float gap_between_triangles(const vec2 *a, const vec2 *b, float enough)
{
    float gap = gap_beyond_edges(a, b, enough);
    if (gap >= enough)
        return gap;
    return pl_max(pl_max(gap, gap_beyond_edges(b, a, enough)),
                  gap_between_rects(pl_rect_of_points(a, 3), pl_rect_of_points(b, 3)));
}

static uint32_t spread_bits(float share)
{
    uint32_t bits = (uint32_t)pl_clamp(2048 * share, 0, 2047);
    bits = (bits | bits << 8) & 0x00ff00ffu;
    bits = (bits | bits << 4) & 0x0f0f0f0fu;
    bits = (bits | bits << 2) & 0x33333333u;
    return (bits | bits << 1) & 0x55555555u;
}

static bool build_tree(pl_scratch *scratch, const pl_islands *islands, outline_tree *tree)
{
    const vec2 *uvs = islands->uvs;
    pl_rect whole = pl_rect_empty();
    *tree = (outline_tree){.leaf_count = 1};
    for (uint32_t edge = 0; edge < 3 * islands->count; edge++)
        if (islands->twins[edge] == PL_NO_INDEX) {
            whole = pl_rect_grow(whole, uvs[edge]);
            tree->edge_count++;
        }
    while (tree->leaf_count * LEAF_EDGES < tree->edge_count)
        tree->leaf_count *= 2;
    tree->edges = PL_TAKE(scratch, pl_keyed, tree->edge_count);
    tree->rects = PL_TAKE(scratch, pl_rect, (size_t)2 * tree->leaf_count);
    if (!tree->edges || !tree->rects)
        return false;

    for (uint32_t edge = 0, count = 0; count < tree->edge_count; edge++)
        if (islands->twins[edge] == PL_NO_INDEX) {
            vec2 middle = v2_scale(v2_add(uvs[edge], uvs[pl_next_corner(edge)]), 0.5f);
            vec2 share = v2_scale(v2_sub(middle, whole.low), 1 / pl_rect_extent(whole));
            tree->edges[count++] = (pl_keyed){spread_bits(share.x) << 1 | spread_bits(share.y), edge};
        }
    if (!pl_sort(scratch->job, tree->edges, tree->edge_count))
        return false;
    for (uint32_t leaf = 0; leaf < tree->leaf_count; leaf++) {
        pl_rect rect = pl_rect_empty();
        for (uint32_t i = leaf * LEAF_EDGES; i < pl_min_u32((leaf + 1) * LEAF_EDGES, tree->edge_count); i++)
            rect = pl_rect_join(rect, rect_of_edge(uvs, tree->edges[i].item));
        tree->rects[tree->leaf_count + leaf] = rect;
    }
    for (uint32_t node = tree->leaf_count - 1; node; node--)
        tree->rects[node] = pl_rect_join(tree->rects[(size_t)2 * node], tree->rects[2 * node + 1]);
    return true;
}

static float narrow_by_triangle(const pl_islands *islands, const outline_tree *tree, uint32_t triangle,
                                float narrowest)
{
    const vec2 *own = &islands->uvs[(size_t)3 * triangle];
    pl_rect rect = pl_rect_of_points(own, 3);
    uint32_t stack[40] = {1}, depth = 1;
    while (depth) {
        uint32_t node = stack[--depth];
        if (gap_between_rects(tree->rects[node], rect) > narrowest)
            continue;
        if (node < tree->leaf_count) {
            stack[depth++] = 2 * node + 1;
            stack[depth++] = 2 * node;
            continue;
        }
        uint32_t begin = (node - tree->leaf_count) * LEAF_EDGES;
        for (uint32_t i = begin; i < pl_min_u32(begin + LEAF_EDGES, tree->edge_count); i++) {
            uint32_t edge = tree->edges[i].item, other = edge / 3;
            bool is_apart = islands->islands && islands->islands[other] != islands->islands[triangle];
            if (other == triangle ||
                gap_between_rects(rect_of_edge(islands->uvs, edge), rect) > (is_apart ? narrowest : 0))
                continue;
            float gap = gap_between_triangles(own, &islands->uvs[(size_t)3 * other],
                                              is_apart ? narrowest : -islands->tolerance);
            if (gap < -islands->tolerance)
                return -1;
            if (is_apart)
                narrowest = pl_clamp(gap, 0, narrowest);
        }
    }
    return narrowest;
}

float pl_narrowest_gap(const pl_scratch *outer, const pl_islands *islands, float reach)
{
    pl_scratch scratch = pl_scratch_within(outer);
    outline_tree tree;
    float narrowest = build_tree(&scratch, islands, &tree) ? reach : -1;
    for (uint32_t t = 0; t < islands->count && narrowest >= 0; t++)
        if (!islands->is_suspect || islands->is_suspect[t])
            narrowest = pl_running(scratch.job) ? narrow_by_triangle(islands, &tree, t, narrowest) : -1;
    pl_scratch_end(&scratch);
    return narrowest;
}
