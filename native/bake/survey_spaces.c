/* Real models have cracks, so a single line of sight must not open a whole cavity. A cavity sees many
 * backs and a room few, and only at a crack does that share jump. So lines first join the nodes of like
 * shares, and then each group joins the larger one that it sees most of, unless it barely sees any. */
#include "bake/survey_spaces.h"

enum { SMOOTHING_PASSES = 8, MOST_ROUNDS = 16, MOST_NODES_FOR_A_LINE = 200 };

static const float LIKE_SHARES = 0.06f;

typedef struct graph {
    const pl_sightline *lines;
    uint32_t line_count, node_count;
    uint32_t *sets;
} graph;

typedef struct group {
    uint32_t size;
    uint32_t best, best_lines; /* the larger group that it sees most of */
} group;

static void smooth(const graph *self, float *shares, vec2 *sums)
{
    for (uint32_t pass = 0; pass < SMOOTHING_PASSES; pass++) {
        for (uint32_t node = 0; node < self->node_count; node++)
            sums[node] = (vec2){shares[node], 1};
        for (uint32_t line = 0; line < self->line_count; line++) {
            const uint32_t *ends = self->lines[line].ends;
            sums[ends[0]] = v2_add(sums[ends[0]], (vec2){shares[ends[1]], 1});
            sums[ends[1]] = v2_add(sums[ends[1]], (vec2){shares[ends[0]], 1});
        }
        for (uint32_t node = 0; node + 1 < self->node_count; node++)
            shares[node] = sums[node].x / sums[node].y;
    }
}

/* The lines between groups, each keyed by its smaller group and then its larger. */
static uint32_t list_crossings(const graph *self, group *groups, pl_keyed *crossings)
{
    memset(groups, 0, self->node_count * sizeof *groups);
    for (uint32_t node = 0; node < self->node_count; node++)
        groups[pl_root(self->sets, node)].size++;
    groups[pl_root(self->sets, self->node_count - 1)].size = UINT32_MAX;
    uint32_t count = 0;
    for (uint32_t line = 0; line < self->line_count; line++) {
        uint32_t a = pl_root(self->sets, self->lines[line].ends[0]);
        uint32_t b = pl_root(self->sets, self->lines[line].ends[1]);
        bool is_in_order = groups[a].size == groups[b].size ? a < b : groups[a].size < groups[b].size;
        if (a != b)
            crossings[count++].key = is_in_order ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
    }
    return count;
}

/* Each group joins only one other, or a node astride a crack would join both sides. False if none did. */
static bool absorb(pl_job *job, const graph *self, group *groups, pl_keyed *crossings)
{
    uint32_t count = list_crossings(self, groups, crossings);
    if (!pl_sort(job, crossings, count))
        return false;
    for (uint32_t begin = 0, end; begin < count; begin = end) {
        end = pl_end_of_run(crossings, begin, count);
        group *smaller = &groups[crossings[begin].key >> 32];
        if (end - begin > smaller->best_lines) {
            smaller->best = (uint32_t)crossings[begin].key;
            smaller->best_lines = end - begin;
        }
    }
    bool any = false;
    for (uint32_t node = 0; node < self->node_count; node++)
        if (groups[node].best_lines > groups[node].size / MOST_NODES_FOR_A_LINE)
            any |= pl_unite(self->sets, node, groups[node].best);
    return any;
}

uint32_t *pl_find_spaces(pl_scratch *memory, const pl_sightline *lines, uint32_t line_count,
                         float *back_shares, uint32_t node_count)
{
    graph self = {lines, line_count, node_count, pl_new_sets(memory, node_count)};
    vec2 *sums = PL_TAKE(memory, vec2, node_count);
    group *groups = PL_TAKE(memory, group, node_count);
    pl_keyed *crossings = PL_TAKE(memory, pl_keyed, line_count);
    if (!pl_running(memory->job))
        return NULL;
    smooth(&self, back_shares, sums);
    for (uint32_t line = 0; line < line_count; line++) {
        const uint32_t *ends = lines[line].ends;
        if (fabsf(back_shares[ends[0]] - back_shares[ends[1]]) < LIKE_SHARES)
            pl_unite(self.sets, ends[0], ends[1]);
    }
    for (uint32_t round = 0; round < MOST_ROUNDS; round++)
        if (!absorb(memory->job, &self, groups, crossings))
            break;
    return pl_running(memory->job) ? self.sets : NULL;
}
