#include "atlas/laplacian.h"

#include "atlas/groups.h"

enum { SMALLEST_DISSECTED = 8, HUB_DEGREE = 48, MOST_ENTRIES_A_NODE = 96 };

typedef struct network {
    const pl_spring *springs;
    pl_groups ends; /* for each node: 2 * spring + end */
} network;

typedef struct dissection {
    const network *network;
    uint32_t *nodes;
    uint32_t *queue;
    uint32_t *levels; /* PL_NO_INDEX marks the nodes that the search in progress has yet to reach */
} dissection;

static uint32_t far_node(const network *net, uint32_t at)
{
    uint32_t end = net->ends.members[at];
    return net->springs[end / 2].ends[~end & 1];
}

/* Puts the nodes in breadth-first order from the last one, with the unreached at the end. */
static uint32_t search(const dissection *self, uint32_t *nodes, uint32_t count)
{
    const network *net = self->network;
    for (uint32_t i = 0; i < count; i++)
        self->levels[nodes[i]] = PL_NO_INDEX;
    uint32_t reached = 1;
    self->queue[0] = nodes[count - 1];
    self->levels[self->queue[0]] = 0;
    for (uint32_t i = 0; i < reached; i++) {
        uint32_t node = self->queue[i];
        for (uint32_t at = net->ends.starts[node]; at < net->ends.starts[node + 1]; at++) {
            uint32_t other = far_node(net, at);
            if (self->levels[other] == PL_NO_INDEX) {
                self->levels[other] = self->levels[node] + 1;
                self->queue[reached++] = other;
            }
        }
    }
    for (uint32_t i = 0, at = reached; at < count; i++)
        if (self->levels[nodes[i]] == PL_NO_INDEX) {
            self->levels[nodes[i]] = 0;
            self->queue[at++] = nodes[i];
        }
    memcpy(nodes, self->queue, count * sizeof *nodes);
    return reached;
}

/* Nested dissection (George 1973): the middle level of a search parts the nodes, and is eliminated last. */
static void dissect(const dissection *self, uint32_t *nodes, uint32_t count)
{
    while (count > SMALLEST_DISSECTED) {
        uint32_t reached = search(self, nodes, count);
        uint32_t begin = reached / 2, end = reached / 2;
        while (begin && self->levels[nodes[begin - 1]] == self->levels[nodes[reached / 2]])
            begin--;
        while (end < reached && self->levels[nodes[end]] == self->levels[nodes[reached / 2]])
            end++;
        memcpy(nodes + begin, self->queue + end, (reached - end) * sizeof *nodes);
        memcpy(nodes + begin + reached - end, self->queue + begin, (end - begin) * sizeof *nodes);
        dissect(self, nodes, begin);
        dissect(self, nodes + begin, reached - end);
        nodes += reached;
        count -= reached;
    }
}

static void order_nodes(const dissection *self, uint32_t count)
{
    /* The hub of a fan would put all its neighbours on one level. */
    uint32_t plain = 0, hubs = count;
    for (uint32_t node = 0; node < count; node++)
        self->nodes[pl_group_size(&self->network->ends, node) > HUB_DEGREE ? --hubs : plain++] = node;
    if (plain)
        search(self, self->nodes, plain);
    dissect(self, self->nodes, plain);
}

typedef struct elimination {
    const network *network;
    pl_laplacian *factor;
    uint32_t *ranks;   /* the inverse of factor->nodes */
    uint32_t *parents; /* the elimination tree */
    uint32_t *seen_by; /* the last row that visited each column */
    uint32_t *column_ends;
    uint32_t *pattern;
    double *row;
} elimination;

/* The columns where row k of the factor is not zero are pattern[result] up to pattern[count], children first.
 */
static uint32_t find_pattern(const elimination *self, uint32_t k)
{
    const network *net = self->network;
    uint32_t node = self->factor->nodes[k], top = self->factor->count;
    self->seen_by[k] = k;
    for (uint32_t at = net->ends.starts[node]; at < net->ends.starts[node + 1]; at++) {
        uint32_t length = 0;
        for (uint32_t j = self->ranks[far_node(net, at)]; j < k && self->seen_by[j] != k;
             j = self->parents[j]) {
            self->seen_by[j] = k;
            self->pattern[length++] = j;
            if (!self->parents[j])
                self->parents[j] = k;
        }
        while (length)
            self->pattern[--top] = self->pattern[--length];
    }
    return top;
}

static bool count_entries(const elimination *self)
{
    uint32_t count = self->factor->count;
    uint32_t *starts = self->factor->column_starts;
    uint64_t entries = 0;
    for (uint32_t k = 0; k < count; k++) {
        for (uint32_t i = find_pattern(self, k); i < count; i++, entries++)
            starts[self->pattern[i] + 1]++;
        if (entries > (uint64_t)MOST_ENTRIES_A_NODE * count || entries > INT32_MAX)
            return false;
    }
    for (uint32_t k = 0; k < count; k++) {
        starts[k + 1] += starts[k];
        self->column_ends[k] = starts[k];
    }
    return true;
}

static bool eliminate(const elimination *self, uint32_t k)
{
    const network *net = self->network;
    pl_laplacian *factor = self->factor;
    uint32_t node = factor->nodes[k];
    double pivot = node == 0;
    for (uint32_t at = net->ends.starts[node]; at < net->ends.starts[node + 1]; at++) {
        double stiffness = net->springs[net->ends.members[at] / 2].stiffness;
        uint32_t j = self->ranks[far_node(net, at)];
        pivot += j != k ? stiffness : 0;
        self->row[j] -= j < k ? stiffness : 0;
    }
    for (uint32_t i = find_pattern(self, k); i < factor->count; i++) {
        uint32_t j = self->pattern[i], end = self->column_ends[j]++;
        double entry = self->row[j];
        self->row[j] = 0;
        for (uint32_t at = factor->column_starts[j]; at < end; at++)
            self->row[factor->rows[at]] -= factor->values[at] * entry;
        factor->rows[end] = k;
        factor->values[end] = entry / factor->diagonal[j];
        pivot -= factor->values[end] * entry;
    }
    factor->diagonal[k] = pivot;
    return pivot > 1e-12;
}

bool pl_factor_laplacian(pl_scratch *scratch, const pl_spring *springs, uint32_t spring_count,
                         uint32_t node_count, pl_laplacian *laplacian)
{
    uint32_t *end_nodes = PL_TAKE(scratch, uint32_t, (size_t)2 * spring_count);
    if (!end_nodes)
        return false;
    for (uint32_t end = 0; end < 2 * spring_count; end++)
        end_nodes[end] = springs[end / 2].ends[end & 1];
    network net = {springs, pl_group(scratch, end_nodes, 2 * spring_count, node_count)};
    *laplacian = (pl_laplacian){.count = node_count};
    laplacian->nodes = PL_TAKE(scratch, uint32_t, node_count);
    laplacian->column_starts = PL_TAKE(scratch, uint32_t, node_count + 1);
    laplacian->diagonal = PL_TAKE(scratch, double, node_count);
    laplacian->work = PL_TAKE(scratch, pl_force, node_count);
    elimination self = {.network = &net, .factor = laplacian};
    self.ranks = PL_TAKE(scratch, uint32_t, node_count);
    self.parents = PL_TAKE(scratch, uint32_t, node_count);
    self.seen_by = PL_TAKE(scratch, uint32_t, node_count);
    self.column_ends = PL_TAKE(scratch, uint32_t, node_count);
    self.pattern = PL_TAKE(scratch, uint32_t, node_count);
    self.row = PL_TAKE(scratch, double, node_count);
    if (!pl_running(scratch->job))
        return false;

    order_nodes(&(dissection){&net, laplacian->nodes, self.pattern, self.ranks}, node_count);
    for (uint32_t k = 0; k < node_count; k++)
        self.ranks[laplacian->nodes[k]] = k;
    if (!count_entries(&self))
        return false;
    laplacian->rows = PL_TAKE(scratch, uint32_t, laplacian->column_starts[node_count]);
    laplacian->values = PL_TAKE(scratch, double, laplacian->column_starts[node_count]);
    for (uint32_t k = 0; k < node_count; k++)
        if (!pl_running(scratch->job) || !eliminate(&self, k))
            return false;
    return true;
}

void pl_solve_laplacian(const pl_laplacian *laplacian, pl_force *forces)
{
    const uint32_t *starts = laplacian->column_starts, *rows = laplacian->rows;
    const double *values = laplacian->values;
    pl_force *work = laplacian->work;
    for (uint32_t k = 0; k < laplacian->count; k++)
        work[k] = forces[laplacian->nodes[k]];
    for (uint32_t k = 0; k < laplacian->count; k++) {
        pl_force known = work[k];
        for (uint32_t at = starts[k]; at < starts[k + 1]; at++) {
            work[rows[at]].x -= values[at] * known.x;
            work[rows[at]].y -= values[at] * known.y;
        }
    }
    for (uint32_t k = laplacian->count; k--;) {
        pl_force place = {work[k].x / laplacian->diagonal[k], work[k].y / laplacian->diagonal[k]};
        for (uint32_t at = starts[k]; at < starts[k + 1]; at++) {
            place.x -= values[at] * work[rows[at]].x;
            place.y -= values[at] * work[rows[at]].y;
        }
        forces[laplacian->nodes[k]] = work[k] = place;
    }
}
