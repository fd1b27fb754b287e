/* Ordering and grouping of indices. */
#pragma once

#include "base/scratch.h"
#include "base/sort.h"

#define PL_NO_INDEX UINT32_MAX

/* A key that sorts as `value` does, which must not be negative. */
static inline uint32_t pl_key_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The same key for (a, b) and (b, a). */
static inline uint64_t pl_key_of_pair(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

/* The end of the run of equal keys that starts at `begin`. */
static inline uint32_t pl_end_of_run(const pl_keyed *items, uint32_t begin, uint32_t count)
{
    uint32_t end = begin + 1;
    while (end < count && items[end].key == items[begin].key)
        end++;
    return end;
}

/* Disjoint sets, each index alone at first. The lowest index of a set is its root. */
uint32_t *pl_new_sets(pl_scratch *scratch, uint32_t count);

static inline uint32_t pl_root(uint32_t *sets, uint32_t index)
{
    while (sets[index] != index)
        index = sets[index] = sets[sets[index]];
    return index;
}

/* False if they were in one set already. */
static inline bool pl_unite(uint32_t *sets, uint32_t a, uint32_t b)
{
    a = pl_root(sets, a);
    b = pl_root(sets, b);
    sets[a < b ? b : a] = a < b ? a : b;
    return a != b;
}

/* Turns the sets into labels from 0, in order of first appearance. Returns how many there are. */
uint32_t pl_label_sets(uint32_t *sets, uint32_t count);

/* Group g holds members[starts[g]] up to members[starts[g + 1]], ascending. */
typedef struct pl_groups {
    uint32_t count;
    uint32_t *starts;
    uint32_t *members;
} pl_groups;

/* Groups the indices below `count` by label, leaving out those labelled PL_NO_INDEX. No groups on failure. */
pl_groups pl_group(pl_scratch *scratch, const uint32_t *labels, uint32_t count, uint32_t label_count);

static inline uint32_t pl_group_size(const pl_groups *groups, uint32_t group)
{
    return groups->starts[group + 1] - groups->starts[group];
}

static inline uint32_t *pl_group_members(const pl_groups *groups, uint32_t group)
{
    return groups->members + groups->starts[group];
}
