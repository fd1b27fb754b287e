#include "atlas/arrange.h"
#include "atlas/inspect.h"
#include "atlas/laplacian.h"
#include "atlas/overlap.h"
#include "atlas/stamp.h"
#include "base/random.h"
#include "tests/check.h"

static uint32_t seed;

static uint32_t below(uint32_t limit)
{
    return pl_hash(++seed) % limit;
}

static float between(float low, float high)
{
    return low + (high - low) * pl_unit_float(pl_hash(++seed));
}

static void springs_come_to_rest_where_their_forces_balance(void)
{
    enum { SIDE = 30, NODES = SIDE * SIDE };
    static pl_spring springs[3 * NODES];
    static pl_force places[NODES], forces[NODES];
    uint32_t count = 0;
    for (uint32_t node = 1; node < NODES; node++) {
        places[node] = (pl_force){between(-1, 1), between(-1, 1)};
        springs[count++] = (pl_spring){{node, node - 1}, between(0.1f, 9)};
        springs[count++] = (pl_spring){{node, node < SIDE ? 0 : node - SIDE}, between(0.1f, 9)};
        if (node % 7 == 0) /* makes a hub */
            springs[count++] = (pl_spring){{node, 5}, 1};
    }
    for (const pl_spring *spring = springs; spring < springs + count; spring++)
        for (uint32_t end = 0; end < 2; end++) {
            uint32_t own = spring->ends[end], other = spring->ends[1 - end];
            forces[own].x += spring->stiffness * (places[own].x - places[other].x);
            forces[own].y += spring->stiffness * (places[own].y - places[other].y);
        }
    pl_job job = {.threads = 1};
    pl_scratch scratch = {.job = &job};
    pl_laplacian laplacian;
    CHECK(pl_factor_laplacian(&scratch, springs, count, NODES, &laplacian));
    pl_solve_laplacian(&laplacian, forces);
    for (uint32_t node = 0; node < NODES; node++)
        CHECK_NEAR(hypot(forces[node].x - places[node].x, forces[node].y - places[node].y), 0, 1e-9);
    pl_scratch_end(&scratch);
}

static float gap_of_two(vec2 shift)
{
    /* The second faces the first's long side. */
    vec2 uvs[6] = {{0, 0}, {1, 0}, {0, 1}, {1, 1}, {0, 1}, {1, 0}};
    for (uint32_t corner = 3; corner < 6; corner++)
        uvs[corner] = v2_add(uvs[corner], shift);
    uint32_t twins[6], islands[2] = {0, 1};
    memset(twins, 0xff, sizeof twins);
    pl_job job = {.threads = 1};
    return pl_narrowest_gap(&(pl_scratch){.job = &job}, &(pl_islands){2, uvs, twins, islands, 1e-6f, NULL},
                            9);
}

static void a_gap_is_the_larger_of_its_steps_along_u_and_v(void)
{
    CHECK_NEAR(gap_of_two((vec2){0, 0}), 0, 1e-6);
    CHECK_NEAR(gap_of_two((vec2){0.2f, 0}), 0.1, 1e-6);
    CHECK_NEAR(gap_of_two((vec2){3, -0.5f}), 2, 1e-6);
    CHECK_NEAR(gap_of_two((vec2){30, 0}), 9, 0);
    CHECK(gap_of_two((vec2){-0.01f, 0}) < 0);
}

static bool claims(const pl_stamp *stamp, uint32_t turns, uint32_t x, uint32_t y)
{
    for (uint32_t i = 0; i < pl_run_count(stamp, turns); i++) {
        pl_run run = pl_stamp_run(stamp, turns, i);
        if (run.row == y && x >= run.start && x < (uint32_t)run.start + run.length)
            return true;
    }
    return false;
}

static void a_stamp_claims_what_look_ups_read_however_it_is_turned(void)
{
    pl_job job = {.threads = 1};
    pl_scratch scratch = {.job = &job};
    for (uint32_t trial = 0; trial < 100; trial++) {
        vec2 uvs[3];
        for (uint32_t k = 0; k < 3; k++)
            uvs[k] = (vec2){between(0.1f, 29.9f), between(0.1f, 19.9f)};
        pl_stamp stamp =
            pl_make_stamp(&scratch, &scratch.overflow, uvs, &(uint32_t){0}, 1, (uint32_t[]){31, 21}, 1);
        vec2 size = pl_rect_size(pl_rect_of_points(uvs, 3));
        CHECK((float)stamp.texels <= fabsf(pl_signed_area(uvs)) + 3 * (size.x + size.y) + 9);
        for (uint32_t sample = 0; sample < 200; sample++) {
            float s = between(0, 1), t = sample & 4 ? 1 - s : between(0, 1 - s);
            vec2 uv = v2_add(v2_scale(uvs[sample % 3], s), v2_scale(uvs[(sample + 1) % 3], t));
            uv = v2_add(uv, v2_scale(uvs[(sample + 2) % 3], 1 - s - t));
            uv = pl_turn_in_stamp(&stamp, sample % 4, 1, uv);
            for (uint32_t k = 0; k < 4; k++)
                CHECK(claims(&stamp, sample % 4, (uint32_t)uv.x + k % 2, (uint32_t)uv.y + k / 2));
        }
    }
    pl_scratch_end(&scratch);
}

enum { MESHES = 2, SIDE = 7, VERTICES = SIDE * SIDE, TRIANGLES = 2 * (SIDE - 1) * (SIDE - 1), COPIES = 4 };
enum { ALL_TRIANGLES = MESHES * TRIANGLES, ALL_CORNERS = 3 * ALL_TRIANGLES };

/* Each array has a block of its own, so that the sanitizer sees its ends. */
static uint32_t vertex_starts[MESHES + 1], triangle_starts[MESHES + 1], copy_starts[MESHES + 1];
static uint32_t vertices[ALL_CORNERS], loops[ALL_CORNERS], faces[ALL_TRIANGLES];
static vec3 positions[MESHES * VERTICES], normals[ALL_CORNERS];
static pl_metric metrics[MESHES];
static uint8_t is_sealed[ALL_TRIANGLES], is_kept[MESHES];
static pl_chart chart_records[ALL_TRIANGLES];
static uint32_t chart_of_triangles[ALL_TRIANGLES], parts[ALL_TRIANGLES], part_counts[MESHES];
static vec2 chart_uvs[ALL_CORNERS], packed_uvs[ALL_CORNERS];
static float densities[ALL_TRIANGLES], density_shares[ALL_TRIANGLES];
static pl_copy_place copies[COPIES];

/* Now and then, overwrites some words with small numbers, other words of the array, or odd floats. */
static void spoil(void *array, size_t bytes, uint32_t one_time_in)
{
    static const float ODD[] = {NAN, INFINITY, -INFINITY, 0, 1e-40f, 1e-20f, 1e8f, 3e38f, -1};
    uint32_t count = (uint32_t)(bytes / 4);
    for (uint32_t left = below(one_time_in) ? 0 : 1 + below(1 + count / (1 + below(16))); left--;) {
        uint32_t word = below(2) ? below(VERTICES) : pl_hash(++seed), kind = below(4);
        if (kind < 2)
            memcpy(&word, (char *)array + (size_t)4 * below(count), 4);
        if (kind == 2)
            memcpy(&word, &ODD[below(sizeof ODD / sizeof *ODD)], 4);
        memcpy((char *)array + (size_t)4 * below(count), &word, 4);
    }
}

#define SPOIL(array, one_time_in) spoil(array, sizeof(array), one_time_in)

/* Grids bent into sheets, tubes and rings, and then spoilt. */
static pl_meshes make_meshes(void)
{
    static const uint32_t STEPS[6] = {0, 1, SIDE + 1, 0, SIDE + 1, SIDE};
    float around = 2 * PL_PI / (SIDE - 1) / (float)(1 + below(3)), across = around * (float)below(3);
    uint32_t face_size = 1 + below(3), scrambled = below(3) ? 0 : below(60);
    for (uint32_t v = 0; v < MESHES * VERTICES; v++) {
        uint32_t column = v % SIDE, row = v / SIDE % SIDE;
        float radius = 2 + cosf(across * (float)row), turn = around * (float)column;
        positions[v] = (vec3){radius * cosf(turn), radius * sinf(turn),
                              across > 0 ? sinf(across * (float)row) : (float)row};
    }
    for (uint32_t corner = 0; corner < ALL_CORNERS; corner++) {
        uint32_t quad = corner / 6 % (TRIANGLES / 2);
        vertices[corner] =
            below(100) < scrambled ? below(VERTICES) : quad + quad / (SIDE - 1) + STEPS[corner % 6];
        loops[corner] = below(100) < scrambled ? below(4) : vertices[corner];
        normals[corner] = (vec3){0, 0, 1};
        faces[corner / 3] = corner / 3 / face_size;
        is_sealed[corner / 3] = quad < scrambled;
    }
    for (uint32_t mesh = 0; mesh <= MESHES; mesh++) {
        vertex_starts[mesh] = mesh * VERTICES;
        triangle_starts[mesh] = mesh * TRIANGLES;
        metrics[mesh % MESHES] = (pl_metric){{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    }
    SPOIL(positions, 3), SPOIL(normals, 4), SPOIL(loops, 4), SPOIL(faces, 4), SPOIL(metrics, 10);
    SPOIL(vertices, 20), SPOIL(vertex_starts, 30), SPOIL(triangle_starts, 30);
    return (pl_meshes){MESHES,          MESHES * VERTICES, ALL_TRIANGLES, vertex_starts,
                       triangle_starts, metrics,           positions,     vertices,
                       loops,           normals,           NULL,          faces};
}

static pl_arrange_def make_arrangement(uint32_t chart_count)
{
    copy_starts[1] = 1 + below(COPIES - 1);
    copy_starts[0] = 0;
    copy_starts[MESHES] = COPIES;
    is_kept[below(MESHES)] = below(8) == 0;
    for (uint32_t copy = 0; copy < COPIES; copy++)
        copies[copy] = (pl_copy_place){metrics[0], {between(0, 9), 0, 0}, below(2) ? 1 : between(1, 4)};
    for (uint32_t chart = 0; chart < chart_count; chart++)
        densities[chart] = between(0.1f, 9);
    SPOIL(copies, 10), SPOIL(copy_starts, 30), SPOIL(densities, 10), SPOIL(chart_records, 20);
    SPOIL(chart_of_triangles, 20), SPOIL(chart_uvs, 10), SPOIL(faces, 10);
    return (pl_arrange_def){14 + below(80), MESHES,          ALL_TRIANGLES, chart_count,
                            COPIES,         triangle_starts, copy_starts,   is_kept,
                            copies,         chart_records,   densities,     chart_of_triangles,
                            faces,          chart_uvs};
}

static void check_arrangement(const pl_arrange_def *def, const pl_arrangement *out)
{
    for (uint32_t corner = 0; corner < ALL_CORNERS; corner++) {
        vec2 uv = packed_uvs[corner];
        CHECK(uv.x > 0 && uv.x < 1 && uv.y > 0 && uv.y < 1);
        CHECK(parts[corner / 3] < part_counts[corner / 3 >= triangle_starts[1]]);
    }
    for (const pl_placement *at = out->placements; at < out->placements + out->placement_count; at++)
        for (uint32_t axis = 0; axis < 2; axis++) {
            CHECK(at->page < out->page_count && out->page_sizes[(uint32_t)at->page][axis] <= def->page_size);
            CHECK(at->offset[axis] >= 0 && at->scale[axis] > 0 &&
                  at->offset[axis] + at->scale[axis] < 1 + 1e-9);
        }
}

static void garbage_is_refused_or_laid_out_within_bounds(void)
{
    enum { TRIALS = 600 };
    uint32_t laid_out = 0;
    for (uint32_t trial = 0; trial < TRIALS; trial++) {
        pl_job job = {.threads = 1 + below(2)};
        pl_meshes meshes = make_meshes();
        pl_charts charts = {0, chart_records, chart_of_triangles, chart_uvs};
        if (pl_unwrap(&job, &meshes, is_sealed, &charts)) {
            for (uint32_t corner = 0; corner < ALL_CORNERS; corner++)
                CHECK(isfinite(chart_uvs[corner].x + chart_uvs[corner].y) &&
                      chart_of_triangles[corner / 3] < charts.count);
            pl_arrange_def def = make_arrangement(charts.count);
            pl_arrangement out = {.uvs = packed_uvs,
                                  .parts = parts,
                                  .part_counts = part_counts,
                                  .density_shares = density_shares};
            if (pl_arrange(&job, &def, &out)) {
                check_arrangement(&def, &out);
                SPOIL(packed_uvs, 3);
                pl_uv_report reports[MESHES];
                laid_out += pl_inspect_uvs(&job, &meshes, packed_uvs, reports);
            }
            pl_arena_free(&out.memory);
        }
        CHECK(job.status == PL_OK || job.status == PL_BAD_INPUT);
    }
    CHECK(laid_out > TRIALS / 2 && laid_out < TRIALS);
}

int main(void)
{
    RUN(springs_come_to_rest_where_their_forces_balance);
    RUN(a_gap_is_the_larger_of_its_steps_along_u_and_v);
    RUN(a_stamp_claims_what_look_ups_read_however_it_is_turned);
    RUN(garbage_is_refused_or_laid_out_within_bounds);
    return check_summary();
}
