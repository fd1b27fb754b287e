#include "atlas/groups.h"

uint32_t *pl_new_sets(pl_scratch *scratch, uint32_t count)
{
    uint32_t *sets = PL_TAKE(scratch, uint32_t, count);
    for (uint32_t i = 0; sets && i < count; i++)
        sets[i] = i;
    return sets;
}

uint32_t pl_label_sets(uint32_t *sets, uint32_t count)
{
    /* A parent comes before its child, so it has its label by then. */
    uint32_t label_count = 0;
    for (uint32_t i = 0; i < count; i++)
        sets[i] = sets[i] == i ? label_count++ : sets[sets[i]];
    return label_count;
}

pl_groups pl_group(pl_scratch *scratch, const uint32_t *labels, uint32_t count, uint32_t label_count)
{
    uint32_t *starts = PL_TAKE(scratch, uint32_t, (size_t)label_count + 2);
    uint32_t *members = PL_TAKE(scratch, uint32_t, count);
    if (!starts || !members)
        return (pl_groups){0};
    for (uint32_t i = 0; i < count; i++)
        if (labels[i] != PL_NO_INDEX)
            starts[labels[i] + 2]++;
    for (uint32_t label = 0; label < label_count; label++)
        starts[label + 2] += starts[label + 1];
    for (uint32_t i = 0; i < count; i++)
        if (labels[i] != PL_NO_INDEX)
            members[starts[labels[i] + 1]++] = i;
    return (pl_groups){label_count, starts, members};
}
