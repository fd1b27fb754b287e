/* Mikkelsen's rules: corners are one vertex if their position, normal and UV are equal. Around a vertex,
 * faces that meet at an edge and are mirrored alike share a tangent: the mean of theirs, by angle. */
#include "atlas/tangents.h"

#include "base/memory.h"
#include "base/parallel.h"

#include <float.h>
#include <string.h>

typedef struct work {
    const pl_tangents_def *def;
    pl_tangent *tangents;
    uint32_t *split;  /* the corners of each triangle, with quads cut by the rule below */
    int8_t *signs;    /* of triangles; 0 where the face's UVs have no area */
    uint32_t *points; /* of corners: the first corner that is the same vertex */
    uint32_t *fans;   /* of loops: a forest, with a tree for each shared tangent */
    vec3 *shares;     /* of the entries of `split` */
    vec3 *sums;       /* of the roots of `fans` */
    uint32_t *table;  /* an open hash table of numbers + 1 */
    size_t mask;
} work;

static vec3 position(const pl_tangents_def *def, uint32_t corner)
{
    return def->positions[def->vertices[corner]];
}

static uint32_t next(uint32_t corner)
{
    return corner % 3 == 2 ? corner - 2 : corner + 1;
}

static float uv_area(const pl_tangents_def *def, const uint32_t *corners)
{
    const vec2 *uvs = def->uvs;
    return v2_cross(v2_sub(uvs[corners[1]], uvs[corners[0]]), v2_sub(uvs[corners[2]], uvs[corners[0]]));
}

/* Cuts along the diagonal that is shorter in the UVs, so that the triangulation plays no part. */
static void split_quad(const pl_tangents_def *def, uint32_t *split)
{
    uint32_t first = def->loops[split[0]];
    for (int i = 1; i < 6; i++)
        first = pl_min_u32(first, def->loops[split[i]]);
    uint32_t quad[4] = {split[0], split[0], split[0], split[0]};
    for (int i = 0; i < 6; i++) {
        if (def->loops[split[i]] - first > 3)
            return;
        quad[def->loops[split[i]] - first] = split[i];
    }
    float in_uvs[2];
    float in_space[2];
    for (int i = 0; i < 2; i++) {
        vec2 uv = v2_sub(def->uvs[quad[i + 2]], def->uvs[quad[i]]);
        vec3 across = v3_sub(position(def, quad[i + 2]), position(def, quad[i]));
        in_uvs[i] = v2_dot(uv, uv);
        in_space[i] = v3_dot(across, across);
    }
    bool from_first = in_uvs[0] != in_uvs[1] ? in_uvs[0] < in_uvs[1] : in_space[0] <= in_space[1];
    static const uint8_t orders[2][6] = {{0, 1, 3, 1, 2, 3}, {0, 1, 2, 0, 2, 3}};
    for (int i = 0; i < 6; i++)
        split[i] = quad[orders[from_first][i]];
}

static uint32_t face_end(const pl_tangents_def *def, uint32_t first)
{
    uint32_t end = first + 1;
    while (end < def->triangle_count && def->faces[end] == def->faces[first])
        end++;
    return end;
}

static void orient_faces(work *w)
{
    for (uint32_t first = 0, end = 0; first < w->def->triangle_count; first = end) {
        end = face_end(w->def, first);
        if (end - first == 2)
            split_quad(w->def, &w->split[3 * (size_t)first]);
        float area = 0;
        for (size_t t = first; t < end; t++)
            area += uv_area(w->def, &w->split[3 * t]);
        memset(&w->signs[first], (area > FLT_MIN) - (area < -FLT_MIN), end - first);
    }
}

static size_t stir(uint64_t hash, uint32_t word)
{
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U;
    return (size_t)(hash ^ hash >> 32);
}

static void vertex_key(const pl_tangents_def *def, uint32_t corner, uint32_t key[8])
{
    vec3 p = position(def, corner);
    vec3 n = def->normals[corner];
    float values[8] = {p.x, p.y, p.z, n.x, n.y, n.z, def->uvs[corner].x, def->uvs[corner].y};
    for (int i = 0; i < 8; i++)
        values[i] += 0.0f; /* -0 becomes 0 */
    memcpy(key, values, sizeof values);
}

static void weld(work *w)
{
    for (uint32_t corner = 0; corner < 3 * w->def->triangle_count; corner++) {
        uint32_t key[8];
        uint32_t other[8];
        vertex_key(w->def, corner, key);
        size_t slot = 0;
        for (int i = 0; i < 8; i++)
            slot = stir(slot, key[i]);
        for (slot &= w->mask; w->table[slot]; slot = (slot + 1) & w->mask) {
            vertex_key(w->def, w->table[slot] - 1, other);
            if (memcmp(key, other, sizeof key) == 0)
                break;
        }
        if (!w->table[slot])
            w->table[slot] = corner + 1;
        w->points[corner] = w->table[slot] - 1;
    }
}

static uint32_t fan_of(const work *w, uint32_t corner)
{
    uint32_t loop = w->def->loops[corner];
    while (w->fans[loop] != loop)
        loop = w->fans[loop] = w->fans[w->fans[loop]];
    return loop;
}

static uint32_t *edge_slot(const work *w, uint32_t from, uint32_t to)
{
    size_t slot = stir(stir(0, from), to) & w->mask;
    for (; w->table[slot]; slot = (slot + 1) & w->mask) {
        uint32_t edge = w->table[slot] - 1;
        if (w->points[w->split[edge]] == from && w->points[w->split[next(edge)]] == to)
            break;
    }
    return &w->table[slot];
}

/* A face without a sign takes its neighbour's. */
static void adopt_sign(work *w, uint32_t triangle, int8_t sign)
{
    if (w->signs[triangle] || !sign)
        return;
    while (triangle && w->def->faces[triangle - 1] == w->def->faces[triangle])
        triangle--;
    memset(&w->signs[triangle], sign, face_end(w->def, triangle) - triangle);
}

static void join_fans(work *w)
{
    memset(w->table, 0, (w->mask + 1) * sizeof *w->table);
    for (uint32_t edge = 0; edge < 3 * w->def->triangle_count; edge++) {
        uint32_t from = w->split[edge];
        uint32_t to = w->split[next(edge)];
        uint32_t twin = *edge_slot(w, w->points[to], w->points[from]);
        if (!twin--) {
            *edge_slot(w, w->points[from], w->points[to]) = edge + 1;
            continue;
        }
        adopt_sign(w, edge / 3, w->signs[twin / 3]);
        adopt_sign(w, twin / 3, w->signs[edge / 3]);
        if (w->signs[edge / 3] && w->signs[edge / 3] == w->signs[twin / 3]) {
            uint32_t start = fan_of(w, w->split[next(twin)]);
            w->fans[fan_of(w, from)] = start;
            uint32_t end = fan_of(w, w->split[twin]);
            w->fans[fan_of(w, to)] = end;
        }
    }
}

static vec3 in_plane(vec3 direction, vec3 normal)
{
    return v3_unit(v3_step(direction, normal, -v3_dot(direction, normal)));
}

static void weigh_corners(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const work *w = context;
    const pl_tangents_def *def = w->def;
    for (size_t t = begin; t < end; t++) {
        const uint32_t *corners = &w->split[3 * t];
        float area = uv_area(def, corners);
        if (!(fabsf(area) > FLT_MIN))
            continue;
        vec3 p[3] = {position(def, corners[0]), position(def, corners[1]), position(def, corners[2])};
        float v1 = def->uvs[corners[1]].y - def->uvs[corners[0]].y;
        float v2 = def->uvs[corners[2]].y - def->uvs[corners[0]].y;
        vec3 along_u = v3_step(v3_scale(v3_sub(p[1], p[0]), v2), v3_sub(p[2], p[0]), -v1);
        along_u = v3_scale(v3_unit(along_u), copysignf(1, area));
        for (int k = 0; k < 3; k++) {
            vec3 normal = v3_unit(def->normals[corners[k]]);
            float cosine = v3_dot(in_plane(v3_sub(p[(k + 1) % 3], p[k]), normal),
                                  in_plane(v3_sub(p[(k + 2) % 3], p[k]), normal));
            vec3 share = v3_scale(in_plane(along_u, normal), acosf(pl_clamp(cosine, -1, 1)));
            if (v3_finite(share))
                w->shares[3 * t + k] = share;
        }
    }
}

/* One frame, carried to the normal by the shortest turn. No field of frames is continuous on a whole sphere;
 * this one fails only opposite `start`, which is low and oblique, where few surfaces face. */
static vec3 steady_tangent(vec3 normal)
{
    const vec3 start = {0.36f, 0.48f, 0.8f};
    const vec3 tangent = {0.8f, -0.6f, 0};
    vec3 halfway = v3_unit(v3_add(start, normal));
    vec3 carried = in_plane(v3_step(tangent, halfway, -2 * v3_dot(tangent, halfway)), normal);
    return v3_dot(carried, carried) > 0.5f ? carried : tangent;
}

static void finish_corners(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const work *w = context;
    for (uint32_t corner = begin; corner < end; corner++) {
        vec3 normal = v3_unit(w->def->normals[corner]);
        vec3 sum = w->sums[w->fans[w->def->loops[corner]]];
        vec3 flat = v3_step(sum, normal, -v3_dot(sum, normal));
        vec3 along_u = v3_dot(flat, flat) > 1e-10f ? in_plane(v3_unit(flat), normal) : steady_tangent(normal);
        w->tangents[corner] = (pl_tangent){along_u, w->signs[corner / 3] < 0 ? -1.0f : 1.0f};
    }
}

static void find(pl_job *job, work *w, uint32_t corner_count)
{
    for (uint32_t corner = 0; corner < corner_count; corner++)
        w->split[corner] = w->fans[corner] = corner;
    orient_faces(w);
    weld(w);
    join_fans(w);
    if (!pl_parallel_for(job, corner_count / 3, 4096, weigh_corners, w))
        return;
    for (uint32_t entry = 0; entry < corner_count; entry++) {
        uint32_t fan = fan_of(w, w->split[entry]);
        w->fans[w->def->loops[w->split[entry]]] = fan;
        w->sums[fan] = v3_add(w->sums[fan], w->shares[entry]);
    }
    pl_parallel_for(job, corner_count, 16384, finish_corners, w);
}

bool pl_find_tangents(pl_job *job, const pl_tangents_def *def, pl_tangent *tangents)
{
    if (def->triangle_count > UINT32_MAX / 8)
        return pl_fail(job, PL_BAD_INPUT, "a mesh has too many triangles");
    uint32_t count = 3 * def->triangle_count;
    for (uint32_t corner = 0; corner < count; corner++)
        if (def->vertices[corner] >= def->vertex_count || def->loops[corner] >= count)
            return pl_fail(job, PL_BAD_INPUT, "triangle %u uses a missing vertex or corner", corner / 3);
    size_t slots = 16;
    while (slots < count + (size_t)count / 2)
        slots *= 2;
    pl_arena arena = {0};
    work w = {.def = def, .tangents = tangents, .mask = slots - 1};
    w.split = PL_NEW(job, &arena, uint32_t, count);
    w.signs = PL_NEW(job, &arena, int8_t, def->triangle_count);
    w.points = PL_NEW(job, &arena, uint32_t, count);
    w.fans = PL_NEW(job, &arena, uint32_t, count);
    w.shares = PL_NEW(job, &arena, vec3, count);
    w.sums = PL_NEW(job, &arena, vec3, count);
    w.table = PL_NEW(job, &arena, uint32_t, slots);
    if (pl_running(job))
        find(job, &w, count);
    pl_arena_free(&arena);
    return pl_running(job);
}
