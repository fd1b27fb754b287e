/* A region that will not lie flat whole is gathered into clusters of similar normals, which costs little.
 * Each is flattened, or divided again more finely, in the end into faces. Then neighbouring charts merge
 * wherever a trial shows that they lie flat together. Both kinds of merging take first the neighbours that
 * remove most seam for their area. */
#include "atlas/segment.h"

/* For each depth, the most by which a cluster's mean normal may fall short of unit length. The last
 * lets no two faces merge. */
static const float SPREADS[] = {0.3f, 0.06f, 0.01f, -1};
/* Among flat neighbours compactness decides; this is the turn of the normal, squared, that weighs as much. */
static const float TURN_THAT_MATTERS = 0.2f;
enum { TRIALS_A_TRIANGLE = 16, FREE_TRIALS = 4096, LOPSIDED = 4 };

typedef struct cluster {
    vec3 normal_sum; /* weighted by area */
    float area;
    uint32_t size;
    uint32_t last; /* its members run from itself through `nexts` */
    uint32_t merged_in_round;
} cluster;

typedef struct border {
    uint32_t sides[2];
    float length;
    float refused_length; /* along which a merge was tried in vain */
} border;

/* Triangles go by their place in `triangles`, and a cluster by that of its first. */
typedef struct merger {
    pl_scratch *scratch;
    const pl_flattener *flattener;
    const uint32_t *triangles;
    uint32_t count;
    float spread;        /* 0 to decide by trial */
    int64_t trials_left; /* in triangles */
    uint32_t *sets;
    uint32_t *nexts;
    uint32_t *creases; /* for each edge: the triangle across it if it is a crease, or PL_NO_INDEX */
    uint32_t *listed;
    cluster *clusters;
    border *borders;
    border *spare_borders;
    pl_keyed *items;
    uint32_t border_count;
} merger;

static void merge(merger *self, uint32_t a, uint32_t b)
{
    if (!pl_unite(self->sets, a, b))
        return;
    cluster *kept = &self->clusters[pl_min_u32(a, b)];
    const cluster *added = &self->clusters[pl_max_u32(a, b)];
    self->nexts[kept->last] = pl_max_u32(a, b);
    kept->last = added->last;
    kept->normal_sum = v3_add(kept->normal_sum, added->normal_sum);
    kept->area += added->area;
    kept->size += added->size;
}

static uint32_t list_members(const merger *self, uint32_t root, uint32_t *triangles)
{
    for (uint32_t i = 0, member = root; i < self->clusters[root].size; i++, member = self->nexts[member])
        triangles[i] = self->triangles[member];
    return self->clusters[root].size;
}

static bool have_crease_between(const merger *self, uint32_t a, uint32_t b)
{
    uint32_t member = self->clusters[a].size < self->clusters[b].size ? a : b;
    uint32_t other = member == a ? b : a;
    for (uint32_t left = self->clusters[member].size; left--; member = self->nexts[member])
        for (uint32_t edge = 3 * member; edge < 3 * member + 3; edge++)
            if (self->creases[edge] != PL_NO_INDEX && pl_root(self->sets, self->creases[edge]) == other)
                return true;
    return false;
}

static bool may_merge(merger *self, uint32_t a, uint32_t b)
{
    const cluster *one = &self->clusters[a], *two = &self->clusters[b];
    if (self->spread != 0) {
        vec3 mean = v3_scale(v3_add(one->normal_sum, two->normal_sum), 1 / (one->area + two->area));
        return v3_length(mean) >= 1 - self->spread && !have_crease_between(self, a, b);
    }
    /* A large chart with many small neighbours would take quadratic time. */
    bool is_lopsided = pl_max_u32(one->size, two->size) / LOPSIDED > pl_min_u32(one->size, two->size);
    if ((is_lopsided && self->trials_left <= 0) || have_crease_between(self, a, b))
        return false;
    uint32_t count = list_members(self, a, self->listed);
    count += list_members(self, b, self->listed + count);
    self->trials_left -= is_lopsided ? count : 0;
    return pl_flatten(self->scratch, self->flattener, self->listed, count);
}

static uint32_t cost_of(const merger *self, uint32_t a, uint32_t b, float border_length)
{
    const cluster *one = &self->clusters[a], *two = &self->clusters[b];
    vec3 turn = v3_sub(v3_scale(one->normal_sum, 1 / one->area), v3_scale(two->normal_sum, 1 / two->area));
    float width = one->area * (two->area / (one->area + two->area)) / border_length;
    /* Dropping the low bits lets equal shapes tie, so that a grid merges in order and keeps straight borders.
     */
    return (pl_key_of_float(width * (TURN_THAT_MATTERS + v3_dot(turn, turn))) + 0x15555) >> 18;
}

/* Leaves one border for each pair of neighbouring clusters. */
static bool gather_borders(merger *self)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->border_count; i++) {
        uint32_t *sides = self->borders[i].sides;
        sides[0] = pl_root(self->sets, sides[0]);
        sides[1] = pl_root(self->sets, sides[1]);
        if (sides[0] != sides[1])
            self->items[count++] = (pl_keyed){pl_key_of_pair(sides[0], sides[1]), i};
    }
    if (!pl_sort(self->scratch->job, self->items, count))
        return false;
    border *gathered = self->spare_borders;
    self->border_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        border next = self->borders[self->items[i].item];
        if (i && self->items[i].key == self->items[i - 1].key) {
            gathered[self->border_count - 1].length += next.length;
            gathered[self->border_count - 1].refused_length += next.refused_length;
        } else {
            gathered[self->border_count++] = next;
        }
    }
    self->spare_borders = self->borders;
    self->borders = gathered;
    return true;
}

/* Tries the cheaper half of the borders. False when none is left to try. */
static bool merge_round(merger *self, uint32_t round)
{
    if (!gather_borders(self))
        return false;
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->border_count; i++) {
        const border *at = &self->borders[i];
        if (at->refused_length < 0.5f * at->length)
            self->items[count++] = (pl_keyed){cost_of(self, at->sides[0], at->sides[1], at->length), i};
    }
    if (!count || !pl_sort(self->scratch->job, self->items, count))
        return false;
    uint64_t dearest = self->items[(count - 1) / 2].key;
    for (uint32_t i = 0; i < count && self->items[i].key <= dearest && pl_running(self->scratch->job); i++) {
        border *at = &self->borders[self->items[i].item];
        uint32_t a = pl_root(self->sets, at->sides[0]), b = pl_root(self->sets, at->sides[1]);
        uint32_t changed =
            (self->clusters[a].merged_in_round == round) + (self->clusters[b].merged_in_round == round);
        uint32_t smaller = pl_min_u32(self->clusters[a].size, self->clusters[b].size);
        /* A cluster merges once a round, but a hub takes all its small neighbours, or rounds would be many.
         */
        bool is_hub = self->clusters[a].size + self->clusters[b].size > 16 * (uint64_t)smaller;
        if (a == b || changed > (is_hub ? 1u : 0u))
            continue;
        if (may_merge(self, a, b)) {
            merge(self, a, b);
            self->clusters[pl_min_u32(a, b)].merged_in_round = round;
        } else {
            at->refused_length = at->length;
        }
    }
    return pl_running(self->scratch->job);
}

static void find_borders(merger *self)
{
    const pl_surface *surface = self->flattener->surface;
    for (uint32_t edge = 0; edge < 3 * self->count; edge++) {
        uint32_t own = 3 * self->triangles[edge / 3] + edge % 3, kind = surface->edge_kinds[own];
        uint32_t neighbour = surface->twins[own] / 3;
        uint32_t slot = kind == PL_EDGE_OPEN ? PL_NO_INDEX : self->flattener->slots[neighbour];
        bool is_inside = slot < self->count && self->triangles[slot] == neighbour;
        self->creases[edge] = is_inside && kind == PL_EDGE_CREASE ? slot : PL_NO_INDEX;
        if (is_inside && kind == PL_EDGE_SOFT && slot < edge / 3)
            self->borders[self->border_count++] =
                (border){{slot, edge / 3}, v3_length(pl_edge_vector(surface, own)), 0};
    }
}

/* Starts with one cluster for each value of `labels`, which name triangles, and merges all that may. */
static bool merge_all(merger *self, const uint32_t *labels)
{
    const pl_surface *surface = self->flattener->surface;
    uint32_t count = self->count, most_borders = 3 * count / 2;
    self->sets = pl_new_sets(self->scratch, count);
    self->nexts = PL_TAKE(self->scratch, uint32_t, count);
    self->creases = PL_TAKE(self->scratch, uint32_t, (size_t)3 * count);
    self->listed = PL_TAKE(self->scratch, uint32_t, count);
    self->clusters = PL_TAKE(self->scratch, cluster, count);
    self->borders = PL_TAKE(self->scratch, border, most_borders);
    self->spare_borders = PL_TAKE(self->scratch, border, most_borders);
    self->items = PL_TAKE(self->scratch, pl_keyed, most_borders);
    if (!pl_running(self->scratch->job))
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t t = self->triangles[i];
        self->flattener->slots[t] = i;
        self->clusters[i] =
            (cluster){v3_scale(surface->face_normals[t], surface->areas[t]), surface->areas[t], 1, i, 0};
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t first = self->flattener->slots[labels[self->triangles[i]]];
        merge(self, pl_root(self->sets, first), pl_root(self->sets, i));
    }
    find_borders(self);
    self->trials_left = FREE_TRIALS + (int64_t)TRIALS_A_TRIANGLE * count;
    for (uint32_t round = 1; merge_round(self, round);)
        round++;
    return pl_running(self->scratch->job);
}

static bool try_whole(const pl_scratch *scratch, const pl_flattener *flattener, const uint32_t *triangles,
                      uint32_t count, uint32_t *charts)
{
    if (!pl_flatten(scratch, flattener, triangles, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        charts[triangles[i]] = triangles[0];
    return true;
}

static void divide(const pl_scratch *outer, const pl_flattener *flattener, const uint32_t *triangles,
                   uint32_t count, uint32_t *charts, uint32_t depth)
{
    pl_scratch scratch = pl_scratch_within(outer);
    merger rough = {&scratch, flattener, triangles, count, .spread = SPREADS[depth]};
    bool is_clustered = merge_all(&rough, flattener->surface->face_heads);
    for (uint32_t i = 0; is_clustered && i < count && pl_running(scratch.job); i++) {
        if (rough.sets[i] != i)
            continue;
        uint32_t size = list_members(&rough, i, rough.listed);
        if (!try_whole(&scratch, flattener, rough.listed, size, charts) && rough.spread > 0)
            divide(&scratch, flattener, rough.listed, size, charts, depth + 1);
    }
    pl_scratch_end(&scratch);

    scratch = pl_scratch_within(outer);
    merger exact = {&scratch, flattener, triangles, count, .spread = 0};
    if (pl_running(scratch.job) && merge_all(&exact, charts))
        for (uint32_t i = 0; i < count; i++)
            charts[triangles[i]] = triangles[pl_root(exact.sets, i)];
    pl_scratch_end(&scratch);
}

void pl_segment(const pl_scratch *outer, const pl_flattener *flattener, const uint32_t *triangles,
                uint32_t count, uint32_t *charts)
{
    bool has_crease = false;
    for (uint32_t corner = 0; corner < 3 * count; corner++)
        has_crease |=
            flattener->surface->edge_kinds[3 * triangles[corner / 3] + corner % 3] == PL_EDGE_CREASE;
    if (has_crease || !try_whole(outer, flattener, triangles, count, charts))
        divide(outer, flattener, triangles, count, charts, 0);
}
