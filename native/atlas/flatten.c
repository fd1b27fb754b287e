#include "atlas/flatten.h"

#include "atlas/cut.h"
#include "atlas/overlap.h"
#include "atlas/relax.h"

static const float MOST_STRETCH = 0.12f;
static const float NEGLIGIBLE_STRETCH = 0.02f;
/* A sheet is projected if no face leans further than this from their mean. */
static const float COS_STEEPEST_LEAN = 0.3f;
/* Factoring takes time as the nodes to the power 1.5. Larger sheets are charts only if they need no relaxing.
 */
enum { MOST_RELAXED_NODES = 40000 };

static bool project(const pl_surface *surface, const uint32_t *triangles, pl_sheet *sheet)
{
    vec3 normal = {0, 0, 0}, across, up;
    for (uint32_t i = 0; i < sheet->count; i++)
        normal =
            v3_step(normal, surface->face_normals[triangles[i]], surface->areas[triangles[i]] / sheet->area);
    normal = v3_unit(normal);
    for (uint32_t i = 0; i < sheet->count; i++)
        if (v3_dot(normal, surface->face_normals[triangles[i]]) < COS_STEEPEST_LEAN)
            return false;
    v3_frame(normal, &across, &up);
    vec3 origin = pl_corner_point(surface, 3 * triangles[0]);
    for (uint32_t corner = 0; corner < 3 * sheet->count; corner++) {
        vec3 point = v3_sub(pl_corner_point(surface, 3 * triangles[corner / 3] + corner % 3), origin);
        sheet->uvs[sheet->nodes[corner]] = (vec2){v3_dot(point, across), v3_dot(point, up)};
    }
    return true;
}

static bool is_acceptable(pl_stretch stretch, float limit)
{
    return !stretch.has_ruin && stretch.mean <= limit;
}

/* Takes the UVs as they are if relaxing would gain too little or cost too much. After unfolding, the turns
 * are a better start than the UVs, which are torn wherever the surface is curved. */
static bool settle(pl_scratch *scratch, pl_sheet *sheet, bool keeps_turns)
{
    pl_sheet measured = *sheet;
    measured.turns = keeps_turns ? PL_TAKE(scratch, vec2, sheet->count) : sheet->turns;
    if (!measured.turns)
        return false;
    pl_stretch stretch = pl_measure_stretch(&measured);
    if (sheet->node_count > MOST_RELAXED_NODES)
        return is_acceptable(stretch, MOST_STRETCH);
    return is_acceptable(stretch, NEGLIGIBLE_STRETCH) ||
           is_acceptable(pl_relax(scratch, sheet, MOST_STRETCH), MOST_STRETCH);
}

/* Sets the UV of each corner, scaled so that the chart has the area of the surface. */
static void spread_to_corners(const pl_sheet *sheet, vec2 *uvs)
{
    double area = 0;
    for (uint32_t corner = 0; corner < 3 * sheet->count; corner++)
        uvs[corner] = sheet->uvs[sheet->nodes[corner]];
    for (uint32_t t = 0; t < sheet->count; t++)
        area += fabsf(pl_signed_area(&uvs[(size_t)3 * t]));
    float scale = pl_clamp((float)sqrt(sheet->area / area), 0.5f, 2);
    for (uint32_t corner = 0; corner < 3 * sheet->count; corner++)
        uvs[corner] = v2_scale(uvs[corner], scale);
}

/* A connected sheet without flips overlaps itself only if its outline meets itself. */
static bool overlaps(pl_scratch *scratch, const pl_sheet *sheet, const vec2 *uvs)
{
    bool *is_on_outline = PL_TAKE(scratch, bool, sheet->node_count);
    bool *is_suspect = PL_TAKE(scratch, bool, sheet->count);
    if (!is_on_outline || !is_suspect)
        return true;
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++)
        is_on_outline[sheet->nodes[edge]] |= sheet->twins[edge] == PL_NO_INDEX;
    for (uint32_t corner = 0; corner < 3 * sheet->count; corner++)
        is_suspect[corner / 3] |= is_on_outline[sheet->nodes[corner]];
    pl_islands islands = {sheet->count, uvs, sheet->twins, NULL, 2 * pl_uv_tolerance(sheet), is_suspect};
    return pl_narrowest_gap(scratch, &islands, 0) < 0;
}

static bool finish(pl_scratch *scratch, const pl_sheet *sheet, vec2 *uvs)
{
    spread_to_corners(sheet, uvs);
    return sheet->count <= 2 || !overlaps(scratch, sheet, uvs);
}

/* The last resort for a face that crosses itself: on a circle, no triangulation of its outline overlaps. */
static void lay_on_circle(pl_sheet *sheet, vec2 *uvs)
{
    uint32_t *followers = sheet->heads;
    memset(followers, 0xff, sheet->node_count * sizeof *followers);
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++)
        if (sheet->twins[edge] == PL_NO_INDEX)
            followers[sheet->nodes[edge]] = sheet->nodes[pl_next_corner(edge)];
    memset(sheet->uvs, 0, sheet->node_count * sizeof *sheet->uvs);
    float radius = sqrtf(sheet->area / PL_PI), step = 2 * PL_PI / (float)sheet->node_count;
    for (uint32_t start = 0, rank = 0; start < sheet->node_count; start++)
        for (uint32_t node = start; followers[node] != PL_NO_INDEX; rank++) {
            uint32_t next = followers[node];
            sheet->uvs[node] = v2_scale((vec2){cosf(step * (float)rank), sinf(step * (float)rank)}, radius);
            followers[node] = PL_NO_INDEX;
            node = next;
        }
    spread_to_corners(sheet, uvs);
}

static bool flatten(pl_scratch *scratch, const pl_surface *surface, const uint32_t *triangles,
                    pl_sheet *sheet, vec2 *uvs)
{
    bool is_one_face = surface->face_heads[triangles[0]] == surface->face_heads[triangles[sheet->count - 1]];
    bool is_projected = project(surface, triangles, sheet);
    if (is_projected && settle(scratch, sheet, false) && finish(scratch, sheet, uvs))
        return true;
    /* A bent ring may yet lie flat once it is cut. A disc would only relax to the same end again. */
    if (is_projected && !is_one_face && sheet->node_count <= MOST_RELAXED_NODES && pl_is_disc(sheet))
        return false;
    if (pl_cut_and_unfold(scratch, sheet) && settle(scratch, sheet, true) && finish(scratch, sheet, uvs))
        return true;
    if (!is_one_face || !pl_running(scratch->job))
        return false;
    lay_on_circle(sheet, uvs);
    return true;
}

bool pl_flatten(const pl_scratch *outer, const pl_flattener *flattener, const uint32_t *triangles,
                uint32_t count)
{
    pl_scratch scratch = pl_scratch_within(outer);
    pl_sheet sheet;
    vec2 *uvs = PL_TAKE(&scratch, vec2, (size_t)3 * count);
    bool is_flat = pl_make_sheet(&scratch, flattener->surface, triangles, count, flattener->slots, &sheet) &&
                   flatten(&scratch, flattener->surface, triangles, &sheet, uvs);
    for (uint32_t i = 0; is_flat && i < count; i++)
        memcpy(&flattener->uvs[(size_t)3 * triangles[i]], &uvs[(size_t)3 * i], 3 * sizeof *uvs);
    pl_scratch_end(&scratch);
    return is_flat;
}
