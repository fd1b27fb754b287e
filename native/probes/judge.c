#include "probes/judge.h"

#include "probes/regions.h"

/* Halving a small cell costs as many probes as halving a large one, and mends less space. */
#define TOLERANCE_PER_HALVING 3.0f
/* Characters keep to floors and walls, so light counts for more in cells that hold a surface. */
#define TOLERANCE_AT_SURFACES 0.7f
/* Blending follows a steady slope, so corners may differ by several tolerances, and by fewer unchecked. */
#define SLOPE_TOLERANCES 3.0f
#define DOUBT_TOLERANCES 1.9f
/* Shares of the cell: smaller regions are not checked, and smaller parts are cracks. */
#define LEAST_CHECKED_VOLUME 0.1f
#define LEAST_PART_VOLUME 0.03f
/* In cubic metres: a part with room for so much is no crack, however large its cell. */
#define ROOMY 0.25f
/* Errors are judged against the light plus this share of the scene's dim brightness. */
#define DARK 0.1f
/* At a doubt, light that is off by this factor belongs to the other side of a wall. */
#define LEAK 20.0f
/* A shadow's edge counts if it puts the sun's visibility off by so much. */
#define SUN_TOLERANCE 0.3f

static float halvings_of(const pl_judge *self, const pl_field_cell *cell)
{
    return floorf(log2f(1.001f * cell->spacing / pl_cube_of(self->cells, cell).width));
}

static float tolerance_of(const pl_judge *self, const pl_field_cell *cell)
{
    return self->effort.tolerance * powf(TOLERANCE_PER_HALVING, halvings_of(self, cell)) *
           (cell->cut.has_surfaces ? TOLERANCE_AT_SURFACES : 1);
}

static const pl_probe *corner_of(const pl_judge *self, const pl_field_cell *cell, uint32_t part,
                                 uint32_t corner)
{
    return &self->light[self->probes->corners[cell->first_part + part].of[corner]];
}

/* Only what cells are judged by. */
static pl_probe blend_at(const pl_judge *self, const pl_field_cell *cell, uint32_t part, vec3 place)
{
    pl_probe blend = {0};
    for (uint32_t k = 0; k < 8; k++) {
        const pl_probe *probe = corner_of(self, cell, part, k);
        float weight = pl_corner_weight(k, place);
        for (uint32_t face = PL_FIRST_FACE; face < PL_CHANNELS; face++)
            blend.channels[face] = v3_step(blend.channels[face], probe->channels[face], weight);
        blend.sun_visibility += weight * probe->sun_visibility;
        blend.back_share += weight * probe->back_share;
    }
    return blend;
}

static float level_of(const pl_probe *probe)
{
    float sum = 0;
    for (uint32_t face = PL_FIRST_FACE; face < PL_CHANNELS; face++)
        sum += v3_brightness(probe->channels[face]);
    return sum;
}

/* The mean over the six faces, each as a share of its true light. */
static float error_of(const pl_judge *self, const pl_probe *probe, const pl_probe *truth)
{
    float sum = 0;
    for (uint32_t face = PL_FIRST_FACE; face < PL_CHANNELS; face++)
        sum += v3_brightness(v3_abs(v3_sub(probe->channels[face], truth->channels[face]))) /
               (v3_brightness(truth->channels[face]) + DARK * self->dim_brightness + 1e-30f);
    return sum / 6;
}

pl_verdict pl_judge_corners(const pl_judge *judge, const pl_field_cell *cell)
{
    if (halvings_of(judge, cell) >= (float)judge->effort.halvings)
        return PL_KEEP;
    float volumes[PL_MOST_WALLS + 1] = {0};
    for (const pl_cut_node *node = cell->cut.nodes; node < cell->cut.nodes + cell->cut.node_count; node++)
        if (node->volume > 0)
            volumes[node->part] += node->volume;
    float least_volume = pl_min(LEAST_PART_VOLUME, ROOMY / powf(pl_cube_of(judge->cells, cell).width, 3));
    float spread = 0;
    vec2 levels = {INFINITY, 0}; /* of the darkest and the brightest part */
    for (uint32_t part = 0; part < cell->cut.part_count; part++) {
        pl_probe mean = blend_at(judge, cell, part, (vec3){0.5f, 0.5f, 0.5f});
        if (mean.back_share > PL_BACKSTAGE)
            continue;
        for (uint32_t k = 0; k < 8; k++)
            spread += sqrtf(volumes[part]) * error_of(judge, corner_of(judge, cell, part, k), &mean) / 8;
        float level = level_of(&mean);
        if (volumes[part] > least_volume)
            levels = (vec2){pl_min(level, levels.x), pl_max(level, levels.y)};
    }
    float tolerances = spread / tolerance_of(judge, cell);
    if (tolerances > SLOPE_TOLERANCES || (cell->cut.is_crowded && levels.y > 2 * levels.x))
        return PL_HALVE;
    bool has_doubts = cell->cut.doubts.count && cell->cut.part_count;
    return tolerances > DOUBT_TOLERANCES || halvings_of(judge, cell) < 1 || has_doubts ? PL_CHECK : PL_KEEP;
}

uint32_t pl_list_checks(pl_field_cell *cell, pl_check checks[PL_MOST_CHECKS])
{
    uint32_t count = 0;
    float below = INFINITY;
    while (count < PL_CHECKED_REGIONS) {
        const pl_cut_node *largest = NULL;
        for (const pl_cut_node *node = cell->cut.nodes; node < cell->cut.nodes + cell->cut.node_count; node++)
            if (node->volume < below && node->volume > (largest ? largest->volume : LEAST_CHECKED_VOLUME))
                largest = node;
        if (!largest)
            break;
        checks[count++] = (pl_check){cell, largest->anchor, largest->part, false};
        below = largest->volume;
    }
    for (uint32_t k = 0; k < cell->cut.doubts.count && cell->cut.part_count; k++) {
        vec3 place = cell->cut.doubts.places[k];
        checks[count++] = (pl_check){cell, place, pl_region_at(cell->cut.nodes, place)->part, true};
    }
    return count;
}

bool pl_check_fails(const pl_judge *judge, pl_check check, const pl_probe *truth)
{
    pl_probe blend = blend_at(judge, check.cell, check.part, check.place);
    if (check.is_doubt)
        return truth->back_share <= PL_BACKSTAGE &&
               (level_of(&blend) > LEAK * level_of(truth) || level_of(truth) > LEAK * level_of(&blend));
    bool misses_shadow = check.cell->cut.has_surfaces && halvings_of(judge, check.cell) < 1 &&
                         fabsf(blend.sun_visibility - truth->sun_visibility) > SUN_TOLERANCE;
    return truth->back_share <= PL_BACKSTAGE &&
           (misses_shadow || error_of(judge, &blend, truth) > tolerance_of(judge, check.cell));
}
