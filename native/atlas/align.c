#include "atlas/align.h"

/* Bounds count as this much smaller if the whole outline then lies along the grid. */
static const float WORTH_OF_SQUARE_EDGES = 0.3f;
enum { TRIED_EDGES = 48 };

typedef struct outline {
    uint32_t count;
    vec2 *starts;
    vec2 *steps;
    float length;
} outline;

static void trace(const pl_surface *surface, const uint32_t *charts, const uint32_t *triangles,
                  uint32_t count, const vec2 *uvs, outline *line)
{
    for (uint32_t corner = 0; corner < 3 * count; corner++) {
        uint32_t edge = 3 * triangles[corner / 3] + corner % 3, twin = surface->twins[edge];
        vec2 start = uvs[edge], end = uvs[pl_next_corner(edge)];
        if (pl_edge_joins(surface, edge) && charts[twin / 3] == charts[edge / 3]) {
            vec2 slip = v2_sub(uvs[twin], end), other_slip = v2_sub(uvs[pl_next_corner(twin)], start);
            if (v2_dot(slip, slip) + v2_dot(other_slip, other_slip) == 0)
                continue;
        }
        line->starts[line->count] = start;
        line->steps[line->count++] = v2_sub(end, start);
        line->length += v2_length(v2_sub(end, start));
    }
}

static float cost_of(const outline *line, vec2 turn)
{
    pl_rect rect = pl_rect_empty();
    float square_length = 0;
    for (uint32_t i = 0; i < line->count; i++) {
        vec2 step = pl_turned_back(line->steps[i], turn);
        float along = pl_max(fabsf(step.x), fabsf(step.y)), off = pl_min(fabsf(step.x), fabsf(step.y));
        square_length += off < 0.01f * along ? along : 0;
        rect = pl_rect_grow(rect, pl_turned_back(line->starts[i], turn));
    }
    vec2 size = pl_rect_size(rect);
    return size.x * size.y * (1 - WORTH_OF_SQUARE_EDGES * square_length / line->length);
}

/* Tries the directions of edges picked evenly by length, and of the chords between those edges. */
static vec2 best_turn(const outline *line)
{
    vec2 best = {1, 0}, last_start = line->starts[0];
    float least = INFINITY, walked = 0, next_pick = 0;
    for (uint32_t i = 0; i < line->count; i++) {
        walked += v2_length(line->steps[i]);
        if (walked < next_pick)
            continue;
        next_pick = walked + line->length / TRIED_EDGES;
        vec2 directions[2] = {line->steps[i], v2_sub(line->starts[i], last_start)};
        last_start = line->starts[i];
        for (uint32_t k = 0; k < (line->count > 4 ? 2u : 1u); k++) {
            float cost = cost_of(line, pl_turn_to(directions[k]));
            if (cost < 0.999f * least) {
                least = cost;
                best = pl_turn_to(directions[k]);
            }
        }
    }
    return best;
}

static void turn_chart(const uint32_t *triangles, uint32_t count, vec2 *uvs, vec2 origin, vec2 turn)
{
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t corner = 3 * triangles[i]; corner < 3 * triangles[i] + 3; corner++)
            uvs[corner] = pl_turned_back(v2_sub(uvs[corner], origin), turn);
}

vec2 pl_align_chart(const pl_scratch *outer, const pl_surface *surface, const uint32_t *charts,
                    const uint32_t *triangles, uint32_t count, vec2 *uvs)
{
    pl_scratch scratch = pl_scratch_within(outer);
    outline line = {0};
    line.starts = PL_TAKE(&scratch, vec2, (size_t)3 * count);
    line.steps = PL_TAKE(&scratch, vec2, (size_t)3 * count);
    if (line.starts && line.steps) {
        trace(surface, charts, triangles, count, uvs, &line);
        turn_chart(triangles, count, uvs, line.starts[0], best_turn(&line));
    }
    pl_scratch_end(&scratch);

    pl_rect rect = pl_rect_of_triangles(uvs, triangles, count);
    vec2 size = pl_rect_size(rect);
    if (size.x >= size.y) {
        turn_chart(triangles, count, uvs, rect.low, (vec2){1, 0});
        return size;
    }
    turn_chart(triangles, count, uvs, (vec2){rect.high.x, rect.low.y}, (vec2){0, 1});
    return (vec2){size.y, size.x};
}
