/* Eight texels at a time, so that each loop runs over their 32 links. */
#include "image/learnt_flows.h"

#include "image/learnt_weights.h"

#include <string.h>

enum { INPUTS = 20, HIDDEN = 16, GUESSES = 3, OUTPUTS = 1 + GUESSES, LINKS = 4 * PL_LANES };

#define TINY 1e-18f
/* Light with less noise than this is left as it is. */
#define QUIET 1e-7f
/* Whatever the network says, flow halves at a difference of so many deviations. So the result converges. */
#define MOST_DEVIATIONS 20.0f

#define FOR_LINKS(link) PL_INDEPENDENT for (uint32_t link = 0; (link) < LINKS; (link)++)

/* One end of the links along one way. */
typedef struct ends {
    vec3x8 position, normal, turn, shift, walls;
    float light[PL_LANES], guide[PL_LANES], noise[PL_LANES], width[PL_LANES], links[PL_LANES];
    float variance[PL_LANES], enclosure[PL_LANES], near_light[PL_LANES];
} ends;

/* A link's number is PL_LANES * its way + its texel's lane. */
typedef struct comparison {
    float inputs[INPUTS][LINKS];
    float guesses[GUESSES][LINKS]; /* at the light's change: by the turn, the step and the enclosure */
    float is_linked[LINKS], is_open[LINKS];
    float difference[LINKS], mean[LINKS], deviation[LINKS];
} comparison;

/* a / b, squeezed into -1 to 1. */
PL_INLINE float soft(float a, float b)
{
    return a / sqrtf(a * a + b * b + TINY * TINY);
}

/* -1 to 1, and 0 where the two are equal. */
PL_INLINE float share(float a, float b)
{
    return (a - b) / (a + b + TINY);
}

PL_INLINE void read_end(const pl_filter_level *level, uint32_t texel, uint32_t lane, ends *to)
{
    const pl_surroundings *seen = &level->surroundings[texel];
    const uint32_t *ways = level->links[texel].ways;
    v3_set_lane(&to->position, lane, level->texels[texel].position);
    v3_set_lane(&to->normal, lane, level->texels[texel].normal);
    v3_set_lane(&to->turn, lane, seen->turn);
    v3_set_lane(&to->shift, lane, seen->shift);
    v3_set_lane(&to->walls, lane, seen->walls);
    to->light[lane] = pl_max(rgba_brightness(level->light[texel]), 0);
    to->guide[lane] = level->noisy[texel].guide;
    to->noise[lane] = level->noisy[texel].noise;
    to->width[lane] = level->texels[texel].width;
    int links =
        (ways[0] / 4 != texel) + (ways[1] / 4 != texel) + (ways[2] / 4 != texel) + (ways[3] / 4 != texel);
    to->links[lane] = 0.5f * (float)links - 1;
    to->variance[lane] = seen->variance;
    to->enclosure[lane] = seen->enclosure;
    to->near_light[lane] = seen->near_light;
}

/* Inputs 2 and 3 are those of the opposite way, and are left to the caller. */
PL_INLINE void compare(const ends *own, const ends *other, uint32_t way, float step, comparison *out)
{
    FOR_LANES (lane) {
        uint32_t link = way * PL_LANES + lane;
        float deviation = sqrtf(own->noise[lane] * pl_square(own->guide[lane]) +
                                other->noise[lane] * pl_square(other->guide[lane])) +
                          TINY;
        float mean = 0.5f * (own->light[lane] + other->light[lane]) + TINY;
        float relative = pl_min(deviation / mean, 1e6f);
        vec3 bend = v3_sub(v3_lane(&other->normal, lane), v3_lane(&own->normal, lane));
        vec3 move = v3_scale(v3_sub(v3_lane(&other->position, lane), v3_lane(&own->position, lane)),
                             1 / (own->width[lane] + 1e-9f));
        vec3 direction = v3_scale(move, 1 / (v3_length(move) + 1e-6f));
        float by_turn =
            soft(0.5f * v3_dot(v3_add(v3_lane(&own->turn, lane), v3_lane(&other->turn, lane)), bend), 1);
        float by_step =
            soft(0.5f * v3_dot(v3_add(v3_lane(&own->shift, lane), v3_lane(&other->shift, lane)), move), 1);
        float by_enclosure = other->enclosure[lane] - own->enclosure[lane];
        out->guesses[0][link] = by_turn;
        out->guesses[1][link] = by_step;
        out->guesses[2][link] = by_enclosure;
        out->difference[link] = other->light[lane] - own->light[lane];
        out->mean[link] = mean;
        out->deviation[link] = deviation;
        out->is_open[link] = out->is_linked[link] * (own->noise[lane] > QUIET ? 1.0f : 0.0f);
        out->inputs[0][link] = soft(other->guide[lane] - own->guide[lane], deviation);
        out->inputs[1][link] = soft(out->difference[link], 3 * deviation);
        out->inputs[4][link] = share(other->light[lane], own->light[lane]);
        out->inputs[5][link] = share(relative, 0.1f);
        out->inputs[6][link] = share(other->noise[lane], own->noise[lane]);
        out->inputs[7][link] = share(sqrtf(own->variance[lane] + other->variance[lane]), 0.1f);
        out->inputs[8][link] = share(other->variance[lane], own->variance[lane]);
        out->inputs[9][link] = share(v3_length(bend), 0.2f);
        out->inputs[10][link] = soft(by_turn, relative);
        out->inputs[11][link] = soft(by_step, relative);
        out->inputs[12][link] = soft(by_enclosure, 0.125f);
        out->inputs[13][link] = share(0.5f * (own->enclosure[lane] + other->enclosure[lane]) * step, 0.3f);
        out->inputs[14][link] = soft(v3_dot(v3_lane(&own->walls, lane), direction), 0.15f);
        out->inputs[15][link] = soft(v3_dot(v3_lane(&other->walls, lane), direction), 0.15f);
        out->inputs[16][link] = soft(other->near_light[lane] - own->near_light[lane], 0.15f);
        out->inputs[17][link] = share(0.5f * (own->near_light[lane] + other->near_light[lane]), 0.2f);
        out->inputs[18][link] = own->links[lane];
        out->inputs[19][link] = other->links[lane];
    }
}

/* Adds the weighted inputs to `sums`, which stay in registers meanwhile. */
PL_INLINE void add_weighted(const float *weights, const float *inputs, uint32_t count, float sums[LINKS])
{
    float own[LINKS];
    memcpy(own, sums, sizeof own);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t link = 0; link < LINKS; link++)
            own[link] += weights[i] * inputs[i * LINKS + link];
    memcpy(sums, own, sizeof own);
}

/* Two hidden layers. Between them, each link learns of the texel's other three. */
PL_INLINE void judge(const comparison *compared, uint32_t level, float outputs[OUTPUTS][LINKS])
{
    alignas(32) float first[HIDDEN][LINKS];
    alignas(32) float second[HIDDEN][LINKS];
    alignas(32) float pooled[HIDDEN][PL_LANES] = {{0}};
    for (uint32_t unit = 0; unit < HIDDEN; unit++) {
        FOR_LINKS (link)
            first[unit][link] = LEVEL_BIASES[level][unit];
        add_weighted(FIRST_WEIGHT[unit], (const float *)compared->inputs, INPUTS, first[unit]);
        FOR_LINKS (link)
            first[unit][link] = pl_max(first[unit][link], 0);
        for (uint32_t way = 0; way < LINKS; way += PL_LANES)
            FOR_LANES (lane)
                pooled[unit][lane] += 0.25f * first[unit][way + lane] * compared->is_open[way + lane];
    }
    for (uint32_t unit = 0; unit < HIDDEN; unit++) {
        float context[PL_LANES] = {0};
        for (uint32_t i = 0; i < HIDDEN; i++)
            FOR_LANES (lane)
                context[lane] += CONTEXT_WEIGHT[unit][i] * pooled[i][lane];
        for (uint32_t way = 0; way < LINKS; way += PL_LANES)
            FOR_LANES (lane)
                second[unit][way + lane] = context[lane] + CONTEXT_BIAS[unit];
        add_weighted(SECOND_WEIGHT[unit], (const float *)first, HIDDEN, second[unit]);
        FOR_LINKS (link)
            second[unit][link] = pl_max(second[unit][link], 0);
    }
    for (uint32_t unit = 0; unit < OUTPUTS; unit++) {
        FOR_LINKS (link)
            outputs[unit][link] = LAST_BIAS[unit];
        add_weighted(LAST_WEIGHT[unit], (const float *)second, HIDDEN, outputs[unit]);
    }
}

PL_KERNEL void find_flows(const pl_filter_level *level, const uint32_t members[PL_LANES], pl_flows *flows)
{
    alignas(32) ends own;
    alignas(32) ends other;
    alignas(32) comparison compared;
    for (uint32_t lane = 0; lane < PL_LANES; lane++)
        read_end(level, members[lane], lane, &own);
    for (uint32_t way = 0; way < 4; way++) {
        for (uint32_t lane = 0; lane < PL_LANES; lane++) {
            uint32_t next = level->links[members[lane]].ways[way] / 4;
            read_end(level, next, lane, &other);
            compared.is_linked[way * PL_LANES + lane] = next != members[lane] ? 1.0f : 0.0f;
        }
        compare(&own, &other, way, (float)(1u << level->number), &compared);
    }
    for (uint32_t way = 0; way < LINKS; way += PL_LANES)
        FOR_LANES (lane) {
            compared.inputs[2][way + lane] = compared.inputs[1][(way ^ PL_LANES) + lane];
            compared.inputs[3][way + lane] = 2 * compared.is_linked[(way ^ PL_LANES) + lane] - 1;
        }
    alignas(32) float outputs[OUTPUTS][LINKS];
    judge(&compared, level->number, outputs);
    FOR_LINKS (link) {
        float change =
            soft(outputs[1][link] * compared.guesses[0][link] + outputs[2][link] * compared.guesses[1][link] +
                     outputs[3][link] * compared.guesses[2][link],
                 1);
        float surprise = (compared.difference[link] - change * compared.mean[link]) /
                         (MOST_DEVIATIONS * compared.deviation[link]);
        outputs[0][link] = 0.125f * pl_square(1 + soft(outputs[0][link], 1)) * compared.is_open[link] /
                           (1 + surprise * surprise);
        outputs[1][link] = change;
    }
    for (uint32_t link = 0; link < LINKS; link++) {
        flows[members[link % PL_LANES]].shares[link / PL_LANES] = outputs[0][link];
        flows[members[link % PL_LANES]].changes[link / PL_LANES] = outputs[1][link];
    }
}

void pl_learnt_flows(const pl_filter_level *level, uint32_t begin, uint32_t end, pl_flows *flows)
{
    uint32_t members[PL_LANES];
    uint32_t count = 0;
    for (uint32_t i = begin; i < end; i++) {
        const uint32_t *ways = level->links[i].ways;
        flows[i] = (pl_flows){0};
        if (level->noisy[i].noise > QUIET &&
            (ways[0] / 4 != i || ways[1] / 4 != i || ways[2] / 4 != i || ways[3] / 4 != i))
            members[count++] = i;
        if (count == PL_LANES || (count > 0 && i + 1 == end)) {
            for (; count < PL_LANES; count++)
                members[count] = members[0];
            find_flows(level, members, flows);
            count = 0;
        }
    }
}
