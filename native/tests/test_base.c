#include "base/cluster.h"
#include "base/parallel.h"
#include "base/polygon.h"
#include "base/random.h"
#include "base/sort.h"
#include "tests/check.h"

#include <string.h>

enum { MANY = 5000, GRAIN = 7, SIDE = 8 };

static vec3 random_point(uint32_t seed, uint32_t index, float size)
{
    vec2 u = pl_random2(seed, index);
    return v3_scale((vec3){u.x, u.y, pl_random(~seed, index)}, size);
}

static void sorting_is_stable_whichever_bits_differ(void)
{
    static pl_keyed items[MANY];
    const uint64_t masks[] = {0, 0xf, 0xff00ff0000, 0xf000000000000001, UINT64_MAX};
    const uint32_t counts[] = {0, 1, 2, 33, MANY};
    for (uint32_t run = 0; run < 25; run++) {
        uint32_t count = counts[run % 5];
        static uint64_t keys[MANY];
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = ((uint64_t)pl_hash2(run, i) << 32 | pl_hash2(~run, i)) & masks[run / 5];
            items[i] = (pl_keyed){keys[i], i};
        }
        CHECK(pl_sort(&(pl_job){.threads = 2}, items, count));
        for (uint32_t i = 0; i < count; i++) {
            CHECK(items[i].key == keys[items[i].item]);
            CHECK(i == 0 || items[i - 1].key < items[i].key ||
                  (items[i - 1].key == items[i].key && items[i - 1].item < items[i].item));
        }
    }
}

typedef struct cutting {
    vec3 corners[3];
    float area;
    vec3 moment;
} cutting;

static void add_pieces(void *context, pl_cell cell, uint32_t count)
{
    cutting *self = context;
    for (; count--; cell.x++) {
        pl_polygon piece = pl_triangle_in_cell(self->corners, cell);
        vec3 middle = {cell.x + 0.5f, cell.y + 0.5f, cell.z + 0.5f};
        for (uint32_t k = 0; k < piece.count; k++)
            CHECK(v3_largest(v3_abs(v3_sub(piece.corners[k], middle))) < 0.5001f);
        vec3 centre;
        float area = pl_polygon_area(&piece, &centre);
        self->area += area;
        self->moment = v3_step(self->moment, centre, area);
    }
}

static void a_triangles_pieces_lie_in_their_cells_and_add_up_to_it(void)
{
    for (uint32_t seed = 0; seed < 400; seed++) {
        cutting self = {0};
        vec3 *at = self.corners;
        for (uint32_t k = 0; k < 3; k++) {
            at[k] = random_point(seed, k, SIDE);
            /* On the face between two cells, it must count once. */
            at[k].z = seed % 4 ? at[k].z : 3;
        }
        pl_cells_of_triangle(at, (pl_box){{0, 0, 0}, {SIDE, SIDE, SIDE}}, add_pieces, &self);
        float area = 0.5f * v3_length(v3_cross(v3_sub(at[1], at[0]), v3_sub(at[2], at[0])));
        CHECK_NEAR(self.area, area, 1e-3);
        CHECK_NEAR(v3_length(v3_step(self.moment, v3_add(at[0], v3_add(at[1], at[2])), -area / 3)), 0, 1e-2);
    }
}

static void points_spread_evenly_over_a_polygon(void)
{
    pl_polygon trapezium = {{{0, 0, 0}, {4, 0, 0}, {1, 1, 0}, {0, 1, 0}}, 4};
    vec3 centre;
    float area = pl_polygon_area(&trapezium, &centre);
    float in_square = 0;
    for (uint32_t i = 0; i < MANY; i++)
        in_square += pl_polygon_point(&trapezium, area, pl_even2(1, i)).x < 1;
    CHECK_NEAR(area, 2.5, 1e-6);
    CHECK_NEAR(centre.y, 0.4, 1e-6);
    CHECK_NEAR(in_square / MANY, 1 / 2.5, 0.005);
}

static void barycentric_weights_lead_back_to_the_point(void)
{
    vec3 at[3] = {{1, 2, 3}, {4, 2, 1}, {0, 5, 2}};
    vec2 weights = pl_barycentric(at, v3_step(v3_step(v3_scale(at[0], 0.3f), at[1], 0.2f), at[2], 0.5f));
    CHECK_NEAR(weights.x, 0.2, 1e-5);
    CHECK_NEAR(weights.y, 0.5, 1e-5);
}

static float extent_of(const pl_placed *items, pl_run run)
{
    pl_box box = pl_box_empty();
    for (uint32_t i = run.first; i < run.first + run.count; i++)
        box = pl_box_grow(box, items[i].position);
    return v3_largest(pl_box_size(box));
}

static void check_clusters(float size, uint32_t threads, pl_placed *items)
{
    static uint32_t kinds[MANY];
    for (uint32_t i = 0; i < MANY; i++) {
        items[i] = (pl_placed){.position = random_point(5, i, size), .item = i, .normal_weight = 1};
        kinds[i] = pl_hash(i) % 2;
    }
    pl_arena arena = {0};
    pl_clusters clusters;
    CHECK(pl_cluster(&(pl_job){.threads = threads}, &arena, items, MANY, kinds, 64, &clusters));
    bool is_seen[MANY] = {0};
    uint32_t next = 0;
    for (const pl_run *run = clusters.runs; run < clusters.runs + clusters.count; run++) {
        CHECK(run->first == next && run->count > 0 && run->count <= 64);
        CHECK(extent_of(items, *run) <= 0.55f * size);
        for (; next < run->first + run->count; next++) {
            CHECK(!is_seen[items[next].item] && kinds[items[next].item] == kinds[items[run->first].item]);
            is_seen[items[next].item] = true;
        }
    }
    CHECK(next == MANY);
    pl_arena_free(&arena);
}

static void clusters_are_small_compact_and_of_one_kind_for_any_thread_count(void)
{
    static pl_placed alone[MANY];
    static pl_placed together[MANY];
    check_clusters(0, 1, alone);
    check_clusters(1, 1, alone);
    check_clusters(1, 3, together);
    CHECK(memcmp(alone, together, sizeof alone) == 0);
}

static void items_of_different_kinds_are_parted_whatever_their_numbers(void)
{
    const uint32_t kinds[] = {0, 0, 0, 7};
    pl_placed items[] = {{.item = 2}, {.item = 3}};
    pl_arena arena = {0};
    pl_clusters clusters;
    CHECK(pl_cluster(&(pl_job){.threads = 1}, &arena, items, 2, kinds, 64, &clusters));
    CHECK(clusters.count == 2);
    pl_arena_free(&arena);
}

static void a_shuffled_row_is_ordered_into_packets_of_neighbours(void)
{
    pl_placed items[100];
    for (uint32_t i = 0; i < 100; i++)
        items[i] = (pl_placed){.position = {(float)(i * 37 % 100), 0, 0}};
    pl_order_compactly(items, 100);
    for (uint32_t first = 0; first + PL_LANES <= 100; first += PL_LANES)
        CHECK(extent_of(items, (pl_run){first, PL_LANES}) == PL_LANES - 1);
}

typedef struct counting {
    pl_job job;
    uint32_t fails_at;
    atomic_int visits[MANY];
    atomic_int users[8];
    atomic_int broken_promises;
} counting;

static void count_visits(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    counting *self = context;
    bool is_shared = atomic_fetch_add(&self->users[worker], 1) > 0;
    self->broken_promises += is_shared || worker >= self->job.threads || begin % GRAIN || end - begin > GRAIN;
    for (uint32_t i = begin; i < end; i++) {
        self->visits[i]++;
        if (i >= self->fails_at)
            pl_fail(&self->job, PL_BAD_INPUT, "item %u", i);
    }
    self->users[worker]--;
}

static void the_parallel_loop_visits_each_item_once(void)
{
    for (uint32_t threads = 1; threads <= 8; threads++) {
        counting self = {.job.threads = threads, .fails_at = MANY};
        CHECK(pl_parallel_for(&self.job, 0, GRAIN, count_visits, &self));
        CHECK(pl_parallel_for(&self.job, MANY, GRAIN, count_visits, &self));
        CHECK(self.broken_promises == 0);
        for (uint32_t i = 0; i < MANY; i++)
            CHECK(self.visits[i] == 1);
    }
}

static void the_parallel_loop_stops_at_the_first_error_or_when_cancelled(void)
{
    counting failing = {.job.threads = 1, .fails_at = 100};
    CHECK(!pl_parallel_for(&failing.job, MANY, GRAIN, count_visits, &failing));
    CHECK(strcmp(failing.job.message, "item 100") == 0 && failing.visits[100 + GRAIN] == 0);

    counting cancelled = {.job = {.threads = 3, .signals = &(pl_signals){.cancel = 1}}, .fails_at = MANY};
    CHECK(!pl_parallel_for(&cancelled.job, MANY, GRAIN, count_visits, &cancelled));
    CHECK(cancelled.job.status == PL_CANCELLED && cancelled.visits[0] == 0);
}

static void an_arena_gives_aligned_zeroes_with_slack_and_can_be_used_again(void)
{
    pl_job job = {.threads = 1};
    pl_arena arena = {0};
    for (size_t count = 0; count < 300; count++) {
        uint8_t *bytes = PL_NEW(&job, &arena, uint8_t, count);
        CHECK((uintptr_t)bytes % 64 == 0);
        CHECK(memcmp(bytes, (uint8_t[364]){0}, count + 64) == 0);
        memset(bytes, 0xff, count);
        if (count % 10 == 9)
            pl_arena_free(&arena);
    }
    CHECK(pl_running(&job));
}

static void a_size_that_overflows_is_an_error(void)
{
    pl_job job = {.threads = 1};
    pl_arena arena = {0};
    CHECK(!PL_NEW(&job, &arena, uint64_t, SIZE_MAX / 8 + 2));
    CHECK(job.status == PL_NO_MEMORY);
}

int main(void)
{
    RUN(sorting_is_stable_whichever_bits_differ);
    RUN(a_triangles_pieces_lie_in_their_cells_and_add_up_to_it);
    RUN(points_spread_evenly_over_a_polygon);
    RUN(barycentric_weights_lead_back_to_the_point);
    RUN(clusters_are_small_compact_and_of_one_kind_for_any_thread_count);
    RUN(items_of_different_kinds_are_parted_whatever_their_numbers);
    RUN(a_shuffled_row_is_ordered_into_packets_of_neighbours);
    RUN(the_parallel_loop_visits_each_item_once);
    RUN(the_parallel_loop_stops_at_the_first_error_or_when_cancelled);
    RUN(an_arena_gives_aligned_zeroes_with_slack_and_can_be_used_again);
    RUN(a_size_that_overflows_is_an_error);
    return check_summary();
}
