#include "light/lamp_tree.h"

#include "base/cluster.h"

static pl_lamp_node leaf(const pl_lamp *lamps, uint32_t index)
{
    const pl_lamp *lamp = &lamps[index];
    pl_lamp_node node = {.centre = lamp->position, .radius = lamp->radius, .lamp = index};
    *(pl_lamp_is_distant(lamp) ? &node.distant_intensity : &node.near_intensity) =
        v3_brightness(lamp->intensity);
    return node;
}

/* What a lamp counts for in a group, where its direction is not known: the share of the sphere that it
 * lights, with a floor so that a narrow beam is still found. */
static float mean_intensity(const pl_lamp_tree *tree, const pl_lamp_node *node)
{
    const pl_lamp *lamp = &tree->lamps[node->lamp];
    if (node->children || lamp->kind == PL_LAMP_POINT)
        return node->near_intensity;
    return node->near_intensity * pl_clamp(0.5f * (1 - lamp->cone), 0.02f, 0.5f);
}

static void join_children(const pl_lamp_tree *tree, pl_lamp_node *node)
{
    const pl_lamp_node *a = &tree->nodes[node->children];
    const pl_lamp_node *b = a + 1;
    node->near_intensity = mean_intensity(tree, a) + mean_intensity(tree, b);
    node->distant_intensity = a->distant_intensity + b->distant_intensity;
    if (a->near_intensity == 0 || (b->near_intensity > 0 && b->radius > a->radius)) {
        b = a;
        a = a + 1;
    }
    vec3 between = v3_sub(b->centre, a->centre);
    float overhang = b->near_intensity > 0 ? pl_max(v3_length(between) + b->radius - a->radius, 0) : 0;
    node->centre = v3_step(a->centre, v3_unit(between), 0.5f * overhang);
    node->radius = a->radius + 0.5f * overhang;
}

/* Distant lamps part from the others at the root. */
static uint32_t split(const pl_lamp_tree *tree, pl_placed *items, uint32_t count)
{
    uint32_t distant = 0;
    while (distant < count && pl_lamp_is_distant(&tree->lamps[items[distant].item]))
        distant++;
    return distant > 0 && distant < count ? distant : pl_split(items, count);
}

bool pl_lamp_tree_build(pl_job *job, pl_arena *arena, const pl_lamp *lamps, uint32_t count,
                        uint32_t with_flags, uint32_t without_flags, pl_lamp_tree *tree)
{
    pl_arena scratch = {0};
    *tree = (pl_lamp_tree){lamps, PL_NEW(job, arena, pl_lamp_node, (size_t)2 * count), 0};
    pl_placed *items = PL_NEW(job, &scratch, pl_placed, count);
    pl_run *runs = PL_NEW(job, &scratch, pl_run, (size_t)2 * count);
    for (uint32_t pass = 0; pass < 2 && pl_running(job); pass++)
        for (uint32_t i = 0; i < count; i++)
            if (pl_lamp_is_distant(&lamps[i]) == (pass == 0) &&
                (lamps[i].flags & (with_flags | without_flags)) == with_flags &&
                v3_brightness(lamps[i].intensity) > 0)
                items[tree->lamp_count++] = (pl_placed){.position = lamps[i].position, .item = i};

    uint32_t node_count = tree->lamp_count > 0;
    if (node_count)
        runs[0] = (pl_run){0, tree->lamp_count};
    for (uint32_t n = 0; n < node_count && pl_running(job); n++) {
        pl_run run = runs[n];
        if (run.count == 1) {
            tree->nodes[n] = leaf(lamps, items[run.first].item);
            continue;
        }
        uint32_t half = split(tree, items + run.first, run.count);
        tree->nodes[n].children = node_count;
        runs[node_count++] = (pl_run){run.first, half};
        runs[node_count++] = (pl_run){run.first + half, run.count - half};
    }
    for (uint32_t n = node_count; n-- > 0 && pl_running(job);)
        if (tree->nodes[n].children)
            join_children(tree, &tree->nodes[n]);
    pl_arena_free(&scratch);
    return pl_running(job);
}

/* A bound on how much of its intensity the lamp sends within `slack` of the unit vector `away`. */
static float sent_share(const pl_lamp *lamp, vec3 away, float slack)
{
    float cosine = v3_dot(away, lamp->forward);
    if (lamp->kind == PL_LAMP_POINT)
        return 1;
    if (lamp->kind == PL_LAMP_TRIANGLE)
        return pl_min(fabsf(cosine) + slack, 1);
    if (lamp->kind != PL_LAMP_SPOT)
        return cosine + slack > lamp->cone ? pl_min(cosine + slack, 1) : 0;
    /* The cone is round in the lamp's own, scaled space. */
    const vec3 *rows = lamp->to_lamp;
    vec3 local = {v3_dot(rows[0], away), v3_dot(rows[1], away), v3_dot(rows[2], away)};
    float stretch =
        sqrtf(pl_max(v3_dot(rows[0], rows[0]), pl_max(v3_dot(rows[1], rows[1]), v3_dot(rows[2], rows[2]))));
    float length = v3_length(local);
    return (-local.z + 1.5f * slack * stretch) / length > lamp->cone ? 1.0f : 0.0f;
}

float pl_lamp_importance(const pl_lamp_tree *tree, uint32_t node_index, const pl_region *region)
{
    const pl_lamp_node *node = &tree->nodes[node_index];
    const pl_lamp *lamp = node->children ? NULL : &tree->lamps[node->lamp];
    if (node->near_intensity == 0) {
        float cosine = lamp ? region->spread + lamp->radius - v3_dot(region->normal, lamp->forward) : 1;
        return node->distant_intensity * pl_clamp(cosine, 0, 1);
    }
    vec3 away = v3_sub(region->centre, node->centre);
    float distance2 = v3_dot(away, away);
    float reach = node->radius + region->radius;
    if (lamp && lamp->range > 0 && distance2 > pl_square(lamp->range + region->radius))
        return 0;
    float share = 1;
    if (distance2 > reach * reach) {
        float inverse = 1 / sqrtf(distance2);
        float sine = reach * inverse;
        /* No direction between the two balls is farther than this from the one between their centres:
         * the chord of the angle, bounded by a cubic that is exact at 0 and 90 degrees. */
        float slack = sine * (1 + 0.42f * sine * sine);
        away = v3_scale(away, inverse);
        share = pl_clamp(region->spread + slack - v3_dot(region->normal, away), 0, 1);
        share *= lamp && share > 0 ? sent_share(lamp, away, slack) : 1;
    }
    return node->distant_intensity +
           share * node->near_intensity / pl_max(distance2, 0.25f * reach * reach + 1e-12f);
}

const pl_lamp *pl_lamp_pick(const pl_lamp_tree *tree, uint32_t node, const pl_region *region, float u,
                            float *chance)
{
    *chance = 1;
    while (tree->nodes[node].children) {
        node = tree->nodes[node].children;
        float first = pl_lamp_importance(tree, node, region);
        float total = first + pl_lamp_importance(tree, node + 1, region);
        if (!(total > 0))
            return NULL;
        float share = first / total;
        if (u < share) {
            u /= share;
        } else {
            u = (u - share) / (1 - share);
            share = 1 - share;
            node++;
        }
        u = pl_min(u, 0.9999999f);
        *chance *= share;
    }
    return &tree->lamps[tree->nodes[node].lamp];
}
