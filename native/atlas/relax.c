/* As-rigid-as-possible parameterisation (Liu et al. 2008). It alternates between the turn that suits each
 * triangle best, and the UVs that suit all those turns best: a linear system whose matrix never changes. */
#include "atlas/relax.h"

#include "atlas/laplacian.h"

static const float LEAST_SCALE = 0.4f;
static const float GREATEST_SCALE = 2.5f;
enum { MOST_ROUNDS = 12 };

float pl_uv_tolerance(const pl_sheet *sheet)
{
    return 4e-6f * pl_rect_extent(pl_rect_of_points(sheet->uvs, sheet->node_count));
}

pl_stretch pl_measure_stretch(pl_sheet *sheet)
{
    float tolerance = pl_uv_tolerance(sheet);
    double squares = 0;
    bool is_sound = isfinite(tolerance);
    for (uint32_t t = 0; t < sheet->count; t++) {
        const uint32_t *nodes = &sheet->nodes[(size_t)3 * t];
        vec2 uvs[3] = {sheet->uvs[nodes[0]], sheet->uvs[nodes[1]], sheet->uvs[nodes[2]]};
        pl_jacobian jacobian = pl_jacobian_of(&sheet->shapes[(size_t)3 * t], uvs[0], uvs[1], uvs[2]);
        float turning = v2_length(jacobian.turn), reflecting = jacobian.reflecting;
        float unit = 2 * pl_signed_area(&sheet->shapes[(size_t)3 * t]);
        sheet->turns[t] = pl_turn_to(jacobian.turn);
        if (sheet->heights[t] <= tolerance) {
            /* Its direction is noise: it need only stay a sliver. */
            is_sound &=
                fabsf(pl_signed_area(uvs)) <= 2 * tolerance * pl_rect_extent(pl_rect_of_points(uvs, 3));
            continue;
        }
        float largest = (turning + reflecting) / unit, least = (turning - reflecting) / unit;
        squares += unit * (pl_square(largest - 1) + pl_square(least - 1));
        is_sound &= least >= LEAST_SCALE && largest <= GREATEST_SCALE;
    }
    return (pl_stretch){(float)sqrt(squares / (4 * sheet->area)), !is_sound};
}

/* Half the cotangent of the opposite angle. The floors keep a sliver's springs finite and never slack. */
static float stiffness_of(const pl_sheet *sheet, uint32_t edge)
{
    vec2 a = pl_sheet_edge(sheet, pl_next_corner(edge));
    vec2 b = pl_sheet_edge(sheet, pl_next_corner(pl_next_corner(edge)));
    vec2 c = pl_sheet_edge(sheet, edge);
    float least_area = 1e-4f * (v2_dot(a, a) + v2_dot(b, b) + v2_dot(c, c)) + 1e-30f;
    return 1e-3f -
           0.5f * v2_dot(a, b) / pl_max(2 * pl_signed_area(&sheet->shapes[edge - edge % 3]), least_area);
}

static bool factor(pl_scratch *scratch, const pl_sheet *sheet, float *stiffnesses, pl_laplacian *laplacian)
{
    pl_spring *springs = PL_TAKE(scratch, pl_spring, (size_t)3 * sheet->count);
    if (!springs)
        return false;
    uint32_t count = 0;
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++) {
        uint32_t twin = sheet->twins[edge];
        stiffnesses[edge] = stiffness_of(sheet, edge);
        if (twin == PL_NO_INDEX || twin < edge)
            springs[count++] = (pl_spring){{sheet->nodes[edge], sheet->nodes[pl_next_corner(edge)]},
                                           (double)stiffnesses[edge] + (twin < edge ? stiffnesses[twin] : 0)};
    }
    return pl_factor_laplacian(scratch, springs, count, sheet->node_count, laplacian);
}

static void follow_turns(pl_sheet *sheet, const float *stiffnesses, const pl_laplacian *laplacian,
                         pl_force *forces)
{
    memset(forces, 0, sheet->node_count * sizeof *forces);
    for (uint32_t edge = 0; edge < 3 * sheet->count; edge++) {
        vec2 rest = pl_turned(pl_sheet_edge(sheet, edge), sheet->turns[edge / 3]);
        pl_force pull = {(double)stiffnesses[edge] * rest.x, (double)stiffnesses[edge] * rest.y};
        pl_force *from = &forces[sheet->nodes[edge]], *to = &forces[sheet->nodes[pl_next_corner(edge)]];
        *from = (pl_force){from->x - pull.x, from->y - pull.y};
        *to = (pl_force){to->x + pull.x, to->y + pull.y};
    }
    pl_solve_laplacian(laplacian, forces);
    for (uint32_t node = 0; node < sheet->node_count; node++)
        sheet->uvs[node] = (vec2){(float)forces[node].x, (float)forces[node].y};
}

pl_stretch pl_relax(const pl_scratch *outer, pl_sheet *sheet, float limit)
{
    pl_stretch stretch = {INFINITY, true};
    pl_scratch scratch = pl_scratch_within(outer);
    float *stiffnesses = PL_TAKE(&scratch, float, (size_t)3 * sheet->count);
    pl_force *forces = PL_TAKE(&scratch, pl_force, sheet->node_count);
    pl_laplacian laplacian;
    bool is_ready = stiffnesses && forces && factor(&scratch, sheet, stiffnesses, &laplacian);
    for (uint32_t round = 0; is_ready && round < MOST_ROUNDS && pl_running(scratch.job); round++) {
        follow_turns(sheet, stiffnesses, &laplacian, forces);
        float before = stretch.mean;
        stretch = pl_measure_stretch(sheet);
        /* Each round gains less than the one before. */
        float gain = before - stretch.mean;
        bool is_good = !stretch.has_ruin && stretch.mean <= limit;
        if (is_good ? stretch.mean < 0.3f * limit || gain < 0.05f * limit
                    : !(stretch.mean - 3 * gain <= limit) || gain < 0.005f * limit)
            break;
    }
    pl_scratch_end(&scratch);
    return stretch;
}
