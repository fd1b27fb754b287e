#include "base/cluster.h"

#include "base/parallel.h"
#include "base/sort.h"

#include <string.h>

typedef struct cut {
    uint32_t axis; /* into `coordinates` */
    float at;
    float length; /* of the bounds along the axis, weighted */
    float weight; /* the mean normal_weight */
} cut;

/* Halves the bounds of every `stride`-th item along their longest side. */
static cut choose_cut(const pl_placed *items, uint32_t count, uint32_t stride)
{
    pl_box places = pl_box_empty();
    pl_box normals = pl_box_empty();
    float weight = 0;
    uint32_t seen = 0;
    for (uint32_t i = 0; i < count; i += stride, seen++) {
        places = pl_box_grow(places, items[i].position);
        normals = pl_box_grow(normals, items[i].normal);
        weight += items[i].normal_weight;
    }
    cut best = {.weight = weight / (float)seen};
    for (uint32_t axis = 0; axis < 3; axis++) {
        float length = v3_at(pl_box_size(places), axis);
        if (length > best.length)
            best = (cut){axis, v3_at(pl_box_centre(places), axis), length, best.weight};
        length = best.weight * v3_at(pl_box_size(normals), axis);
        if (length > best.length)
            best = (cut){4 + axis, v3_at(pl_box_centre(normals), axis), length, best.weight};
    }
    return best;
}

/* Moves the items below `at` to the front, and counts them. */
static uint32_t partition(pl_placed *items, uint32_t count, uint32_t axis, float at)
{
    uint32_t below = 0;
    for (uint32_t i = 0; i < count; i++) {
        pl_placed item = items[i];
        items[i] = items[below];
        items[below] = item;
        below += item.coordinates[axis] < at;
    }
    return below;
}

uint32_t pl_split(pl_placed *items, uint32_t count)
{
    cut best = choose_cut(items, count, 1 + count / 128);
    uint32_t below = partition(items, count, best.axis, best.at);
    return below == 0 || below == count ? count / 2 : below;
}

/* Quickselect: moves the `wanted` items that are lowest along `axis` to the front. */
static void select_lowest(pl_placed *items, uint32_t count, uint32_t axis, uint32_t wanted)
{
    while (wanted > 0 && wanted < count) {
        float pivot = items[count / 2].coordinates[axis];
        uint32_t below = partition(items, count, axis, pivot);
        if (below == 0) {
            below = partition(items, count, axis, nextafterf(pivot, INFINITY));
            if (below == 0 || below >= wanted)
                return;
        }
        if (below > wanted) {
            count = below;
        } else {
            items += below;
            count -= below;
            wanted -= below;
        }
    }
}

void pl_order_compactly(pl_placed *items, uint32_t count)
{
    uint32_t length = PL_LANES;
    while (length < count)
        length *= 2;
    for (; length > PL_LANES; length /= 2)
        for (uint32_t first = 0; first + length / 2 < count; first += length) {
            uint32_t size = pl_min_u32(length, count - first);
            select_lowest(items + first, size, choose_cut(items + first, size, 1 + size / 32).axis,
                          length / 2);
        }
}

typedef struct clustering {
    pl_job *job;
    pl_placed *items;
    uint8_t *starts_run;
    const pl_run *coarse;
    uint32_t largest;
} clustering;

/* Few items that are strewn far apart make a poor run, but so does a handful. */
static bool is_compact(const pl_placed *items, uint32_t count, uint32_t largest)
{
    if (count > largest || count <= largest / 4)
        return count <= largest;
    cut longest = choose_cut(items, count, 1 + count / 32);
    return longest.length <= longest.weight;
}

/* Marks where runs start. Without a stack: the marks tell where the current run ends. */
static void mark_runs(const clustering *self, pl_run range, uint32_t largest)
{
    uint32_t first = range.first;
    uint32_t last = range.first + range.count;
    while (first < last && pl_running(self->job)) {
        const uint8_t *next = memchr(self->starts_run + first + 1, 1, last - first - 1);
        uint32_t count = (next ? (uint32_t)(next - self->starts_run) : last) - first;
        while (largest == self->largest ? !is_compact(self->items + first, count, largest)
                                        : count > largest) {
            count = pl_split(self->items + first, count);
            self->starts_run[first + count] = 1;
        }
        first += count;
    }
}

static void mark_fine_runs(void *context, uint32_t begin, uint32_t end, uint32_t worker)
{
    (void)worker;
    const clustering *self = context;
    for (uint32_t i = begin; i < end; i++)
        mark_runs(self, self->coarse[i], self->largest);
}

static pl_clusters list_runs(pl_job *job, pl_arena *arena, const uint8_t *starts_run, uint32_t count)
{
    pl_clusters found = {0};
    for (uint32_t i = 0; i < count; i++)
        found.count += starts_run[i];
    found.runs = PL_NEW(job, arena, pl_run, found.count);
    found.count = 0;
    for (uint32_t i = 0; i < count && found.runs; i++) {
        if (starts_run[i])
            found.runs[found.count++].first = i;
        found.runs[found.count - 1].count++;
    }
    return found;
}

static void group_by_kind(const clustering *self, uint32_t count, const uint32_t *kinds)
{
    pl_job *job = self->job;
    uint32_t differences = 0;
    for (uint32_t i = 0; i < count; i++)
        differences |= kinds[self->items[i].item] ^ kinds[self->items[0].item];
    self->starts_run[0] = count > 0;
    if (!differences)
        return;
    pl_arena arena = {0};
    pl_keyed *order = PL_NEW(job, &arena, pl_keyed, count);
    pl_placed *unsorted = PL_NEW(job, &arena, pl_placed, count);
    if (order && unsorted) {
        memcpy(unsorted, self->items, count * sizeof *unsorted);
        for (uint32_t i = 0; i < count; i++)
            order[i] = (pl_keyed){kinds[unsorted[i].item], i};
        pl_sort(job, order, count);
        for (uint32_t i = 0; i < count; i++) {
            self->items[i] = unsorted[order[i].item];
            self->starts_run[i] = i == 0 || order[i].key != order[i - 1].key;
        }
    }
    pl_arena_free(&arena);
}

bool pl_cluster(pl_job *job, pl_arena *arena, pl_placed *items, uint32_t count, const uint32_t *kinds,
                uint32_t largest, pl_clusters *clusters)
{
    pl_arena scratch = {0};
    clustering self = {job, items, PL_NEW(job, &scratch, uint8_t, count), NULL, largest};
    if (self.starts_run) {
        group_by_kind(&self, count, kinds);
        /* First some 16 coarse runs or more, for the threads to share. */
        mark_runs(&self, (pl_run){0, count}, largest + 1 + count / 16);
        pl_clusters coarse = list_runs(job, &scratch, self.starts_run, count);
        self.coarse = coarse.runs;
        pl_parallel_for(job, coarse.count, 1, mark_fine_runs, &self);
        *clusters = list_runs(job, arena, self.starts_run, count);
    }
    pl_arena_free(&scratch);
    return pl_running(job);
}
