#include "atlas/surface.h"

#include "atlas/weld.h"

/* A fold is soft if it is slight, or if it is shaded smooth and less than square. */
static const float COS_SLIGHT_FOLD = 0.819f;  /* 35 degrees */
static const float COS_SMOOTH_FOLD = 0.087f;  /* 85 degrees */
static const float COS_SAME_SHADING = 0.940f; /* 20 degrees */
/* Lengths are raised to the fourth power in floats. */
static const float FARTHEST = 1e9f;
static const float FLOAT_ROUNDING = 1.2e-7f;
enum { MOST_FACES_AT_EDGE = 32 };

typedef struct builder {
    pl_job *job;
    const pl_meshes *meshes;
    pl_surface *surface;
} builder;

bool pl_check_starts(pl_job *job, const char *name, const uint32_t *starts, uint32_t count, uint32_t total)
{
    bool climbs = starts[0] == 0 && starts[count] == total;
    for (uint32_t i = 0; i < count; i++)
        climbs &= starts[i] < starts[i + 1];
    return climbs || pl_fail(job, PL_BAD_INPUT, "%s must climb from 0 to %u", name, total);
}

float pl_triangle_shape(const pl_surface *surface, uint32_t triangle, vec2 shape[3])
{
    vec3 edges[3];
    uint32_t base = 0;
    for (uint32_t k = 0; k < 3; k++) {
        edges[k] = pl_edge_vector(surface, 3 * triangle + k);
        if (v3_dot(edges[k], edges[k]) > v3_dot(edges[base], edges[base]))
            base = k;
    }
    uint32_t end = (base + 1) % 3, apex = (base + 2) % 3;
    float length = pl_max(v3_length(edges[base]), 1e-18f);
    shape[base] = (vec2){0, 0};
    shape[end] = (vec2){length, 0};
    shape[apex] = (vec2){-v3_dot(edges[apex], edges[base]) / length, 2 * surface->areas[triangle] / length};
    return shape[apex].y;
}

uint32_t *pl_connected_triangles(pl_scratch *scratch, const pl_surface *surface)
{
    uint32_t *sets = pl_new_sets(scratch, surface->triangle_count);
    for (uint32_t t = 0; sets && t < surface->triangle_count; t++) {
        pl_unite(sets, t, surface->face_heads[t]);
        for (uint32_t edge = 3 * t; edge < 3 * t + 3; edge++)
            if (surface->edge_kinds[edge] == PL_EDGE_SOFT && surface->twins[edge] < edge)
                pl_unite(sets, t, surface->twins[edge] / 3);
    }
    return sets;
}

static void place_points(const vec3 *positions, uint32_t count, const pl_metric *metric, vec3 *points)
{
    /* A mesh that lies far from its origin is brought back first, or the product would round it again. */
    pl_box box = pl_box_empty();
    for (uint32_t i = 0; i < count; i++)
        if (v3_finite(positions[i]))
            box = pl_box_grow(box, positions[i]);
    vec3 nearest = v3_min(v3_max(box.low, (vec3){0, 0, 0}), box.high);
    for (uint32_t i = 0; i < count; i++) {
        vec3 p = v3_sub(positions[i], nearest);
        p = (vec3){v3_dot(metric->rows[0], p), v3_dot(metric->rows[1], p), v3_dot(metric->rows[2], p)};
        points[i] = v3_finite(p) && v3_largest(v3_abs(p)) < FARTHEST ? p : (vec3){NAN, NAN, NAN};
    }
}

/* A face is collapsed if rounding alone could explain its area. */
static void measure_face(pl_surface *surface, uint32_t begin, uint32_t end)
{
    vec3 sum = {0, 0, 0}, largest = {0, 0, 0};
    float area = 0, rounding = 0;
    for (uint32_t t = begin; t < end; t++) {
        vec3 a = pl_edge_vector(surface, 3 * t), b = pl_edge_vector(surface, 3 * t + 1);
        vec3 normal = v3_scale(v3_cross(a, b), 0.5f);
        surface->areas[t] = v3_length(normal);
        area += surface->areas[t];
        sum = v3_add(sum, normal);
        largest = surface->areas[t] > v3_length(largest) ? normal : largest;
        float length = pl_max(v3_length(a), v3_length(b));
        float reach = length + v3_largest(v3_abs(pl_corner_point(surface, 3 * t)));
        rounding += 0.5f * FLOAT_ROUNDING * reach * length;
    }
    bool is_collapsed = !(area > rounding && area > 1e-17f);
    vec3 normal = v3_unit(v3_length(sum) > 0.1f * area ? sum : largest);
    for (uint32_t t = begin; t < end; t++) {
        surface->face_heads[t] = begin;
        surface->face_normals[t] = is_collapsed ? (vec3){0, 0, 0} : normal;
        surface->areas[t] = is_collapsed ? 0 : surface->areas[t];
    }
}

static void pair(pl_surface *surface, uint32_t edge, uint32_t twin, pl_edge_kind kind)
{
    surface->twins[edge] = twin;
    surface->twins[twin] = edge;
    surface->edge_kinds[edge] = surface->edge_kinds[twin] = (uint8_t)kind;
}

/* Within a face, loops tell what is connected: positions would close the slit that leads to a hole. */
static void connect_face(const builder *self, uint32_t begin, uint32_t end, pl_keyed *items)
{
    uint32_t *heads = self->surface->loop_heads;
    uint32_t count = 3 * (end - begin);
    for (uint32_t i = 0; i < count; i++)
        items[i] = (pl_keyed){self->meshes->loops[3 * begin + i], 3 * begin + i};
    if (!pl_sort(self->job, items, count))
        return;
    for (uint32_t i = 0; i < count; i++)
        heads[items[i].item] =
            i && items[i].key == items[i - 1].key ? heads[items[i - 1].item] : items[i].item;
    if (count == 3)
        return;

    for (uint32_t i = 0, edge = 3 * begin; i < count; i++, edge++)
        items[i] = (pl_keyed){pl_key_of_pair(heads[edge], heads[pl_next_corner(edge)]), edge};
    if (!pl_sort(self->job, items, count))
        return;
    for (uint32_t i = 0; i + 1 < count; i++)
        if (items[i].key == items[i + 1].key && heads[items[i].item] != heads[items[i + 1].item]) {
            pair(self->surface, items[i].item, items[i + 1].item, PL_EDGE_INNER);
            i++;
        }
}

static float cos_of_fold(const pl_surface *surface, uint32_t edge, uint32_t twin)
{
    return v3_dot(surface->face_normals[edge / 3], surface->face_normals[twin / 3]);
}

static bool tangents_differ(const float first[4], const float second[4])
{
    return first[3] != second[3] ||
           first[0] * second[0] + first[1] * second[1] + first[2] * second[2] < COS_SLIGHT_FOLD;
}

/* Directional light is held in the tangent frame, so where that jumps, texels must not be blended. At a pole
 * it jumps at one end of an edge only. */
static bool frame_jumps(const builder *self, uint32_t edge, uint32_t twin)
{
    const float (*tangents)[4] = self->meshes->tangents;
    return tangents && tangents_differ(tangents[edge], tangents[pl_next_corner(twin)]) &&
           tangents_differ(tangents[twin], tangents[pl_next_corner(edge)]);
}

static bool is_soft(const builder *self, uint32_t edge, uint32_t twin)
{
    if (frame_jumps(self, edge, twin))
        return false;
    float fold = cos_of_fold(self->surface, edge, twin);
    if (fold >= COS_SLIGHT_FOLD || fold < COS_SMOOTH_FOLD)
        return fold >= COS_SLIGHT_FOLD;
    const vec3 *normals = self->meshes->normals;
    return v3_dot(normals[edge], normals[pl_next_corner(twin)]) > COS_SAME_SHADING &&
           v3_dot(normals[twin], normals[pl_next_corner(edge)]) > COS_SAME_SHADING;
}

/* Whether a third face stands on the edge, as a wall stands on a floor: light differs on its two sides. */
static bool is_walled(const pl_surface *surface, uint32_t edge, const pl_keyed *sharers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t other = sharers[i].item;
        vec3 inward = v3_cross(surface->face_normals[other / 3], v3_unit(pl_edge_vector(surface, other)));
        if (other != surface->twins[edge] && v3_dot(inward, surface->face_normals[edge / 3]) > 0.7f)
            return true;
    }
    return false;
}

/* Pairs the faces at one edge, the flattest fold first. Faces that disagree on their front stay apart. */
static void pair_sharers(const builder *self, const pl_keyed *sharers, uint32_t count)
{
    pl_surface *surface = self->surface;
    for (uint32_t pairs = 0; pairs < count / 2; pairs++) {
        uint32_t edge = PL_NO_INDEX, twin = PL_NO_INDEX;
        float flattest = -2;
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t j = i + 1; j < count; j++) {
                uint32_t a = sharers[i].item, b = sharers[j].item;
                if (surface->edge_kinds[a] != PL_EDGE_OPEN || surface->edge_kinds[b] != PL_EDGE_OPEN ||
                    surface->vertices[a] == surface->vertices[b] ||
                    surface->face_heads[a / 3] == surface->face_heads[b / 3])
                    continue;
                /* The margin keeps coplanar duplicates in their own layers. */
                if (cos_of_fold(surface, a, b) > flattest + 1e-4f) {
                    flattest = cos_of_fold(surface, a, b);
                    edge = a;
                    twin = b;
                }
            }
        if (edge == PL_NO_INDEX)
            return;
        pair(surface, edge, twin, PL_EDGE_SOFT);
        if (!is_soft(self, edge, twin) || (count > 2 && is_walled(surface, edge, sharers, count)))
            pair(surface, edge, twin, PL_EDGE_CREASE);
    }
}

static void connect_faces(const builder *self, uint32_t begin, uint32_t end, pl_keyed *items)
{
    const pl_surface *surface = self->surface;
    uint32_t count = 0;
    for (uint32_t edge = 3 * begin; edge < 3 * end; edge++) {
        uint32_t from = surface->vertices[edge], to = surface->vertices[pl_next_corner(edge)];
        if (from != to && surface->edge_kinds[edge] == PL_EDGE_OPEN && !pl_is_collapsed(surface, edge / 3))
            items[count++] = (pl_keyed){pl_key_of_pair(from, to), edge};
    }
    if (!pl_sort(self->job, items, count))
        return;
    for (uint32_t i = 0, next; i < count && pl_running(self->job); i = next) {
        next = pl_end_of_run(items, i, count);
        if (next - i <= MOST_FACES_AT_EDGE)
            pair_sharers(self, items + i, next - i);
    }
}

static void build_mesh(void *context, pl_scratch *scratch, uint32_t mesh)
{
    const builder *self = context;
    const pl_meshes *meshes = self->meshes;
    pl_surface *surface = self->surface;
    uint32_t first_vertex = meshes->vertex_starts[mesh];
    uint32_t vertex_count = meshes->vertex_starts[mesh + 1] - first_vertex;
    uint32_t begin = meshes->triangle_starts[mesh], end = meshes->triangle_starts[mesh + 1];
    for (uint32_t corner = 3 * begin; corner < 3 * end; corner++) {
        surface->vertices[corner] = meshes->vertices[corner];
        if (surface->vertices[corner] >= vertex_count) {
            pl_fail(self->job, PL_BAD_INPUT, "triangle %u uses missing vertex %u", corner / 3,
                    surface->vertices[corner]);
            return;
        }
    }
    vec3 *points = surface->points + first_vertex;
    place_points(meshes->positions + first_vertex, vertex_count, &meshes->metrics[mesh], points);
    pl_keyed *items = PL_TAKE(scratch, pl_keyed, (size_t)3 * (end - begin));
    if (!pl_weld(scratch, points, vertex_count, &surface->vertices[(size_t)3 * begin], 3 * (end - begin)))
        return;
    for (uint32_t corner = 3 * begin; corner < 3 * end; corner++)
        surface->vertices[corner] += first_vertex;

    for (uint32_t head = begin, next; head < end; head = next) {
        if (!pl_running(self->job))
            return;
        for (next = head + 1; next < end && meshes->faces[next] == meshes->faces[head];)
            next++;
        measure_face(surface, head, next);
        connect_face(self, head, next, items);
    }
    connect_faces(self, begin, end, items);
}

bool pl_build_surface(pl_scratch *memory, const pl_meshes *meshes, pl_surface *surface)
{
    pl_job *job = memory->job;
    uint32_t count = meshes->triangle_count;
    if (count > PL_MAX_TRIANGLES)
        return pl_fail(job, PL_BAD_INPUT, "%u triangles are more than %d", count, PL_MAX_TRIANGLES);
    if (!pl_check_starts(job, "vertex_starts", meshes->vertex_starts, meshes->mesh_count,
                         meshes->vertex_count) ||
        !pl_check_starts(job, "triangle_starts", meshes->triangle_starts, meshes->mesh_count, count))
        return false;
    *surface = (pl_surface){.triangle_count = count};
    surface->points = PL_TAKE(memory, vec3, meshes->vertex_count);
    surface->vertices = PL_TAKE(memory, uint32_t, (size_t)3 * count);
    surface->loop_heads = PL_TAKE(memory, uint32_t, (size_t)3 * count);
    surface->twins = PL_TAKE(memory, uint32_t, (size_t)3 * count);
    surface->edge_kinds = PL_TAKE(memory, uint8_t, (size_t)3 * count);
    surface->face_heads = PL_TAKE(memory, uint32_t, count);
    surface->face_normals = PL_TAKE(memory, vec3, count);
    surface->areas = PL_TAKE(memory, float, count);
    builder self = {job, meshes, surface};
    return pl_for_each(job, meshes->mesh_count, build_mesh, &self);
}
