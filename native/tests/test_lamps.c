/* Unshadowed light, as irradiance / pi, from lamps of strength 1. */
#include "base/random.h"
#include "light/lamp_tree.h"
#include "tests/check.h"

enum { SAMPLES = 16384, CROWD = 60 };

static const vec3 UP = {0, 0, 1};
static const pl_scene EMPTY;

/* It looks straight down. */
static pl_lamp_def above_origin(pl_lamp_kind kind, float height, float angle)
{
    return (pl_lamp_def){.axes = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
                         .position = {0, 0, height},
                         .strength.factor = {1, 1, 1},
                         .angle = angle,
                         .kind = kind};
}

static pl_lamp lamp_of(pl_lamp_def def)
{
    pl_lamp lamp;
    CHECK(pl_lamp_from_def(&EMPTY, &def, &lamp));
    return lamp;
}

static double mean_light(const pl_scene *scene, pl_lamp lamp, vec3 position, vec3 normal, uint32_t samples)
{
    pl_tracer tracer = {.scene = scene, .view.lit_by = 1};
    pl_spots spots;
    FOR_LANES (lane)
        pl_set_spot(&spots, lane, (pl_spot){position, normal, normal, 0});
    double sum = 0;
    for (uint32_t first = 0; first < samples; first += PL_LANES) {
        pl_lamp_sample sample;
        for (uint32_t lane = 0; lane < PL_LANES; lane++) {
            sample.u[lane] = (first + lane + 0.5f) / samples;
            sample.v[lane] = pl_unit_float(pl_reverse_bits(first + lane)) + 0.5f / samples;
        }
        pl_lamp_aim(&tracer, &lamp, &spots, &sample);
        for (uint32_t lane = 0; lane < PL_LANES; lane++)
            sum += v3_lane(&sample.unshadowed, lane).y;
    }
    return sum / samples;
}

static double at_origin(pl_lamp_def def)
{
    return mean_light(&EMPTY, lamp_of(def), (vec3){0}, UP, SAMPLES);
}

static void a_sun_of_any_width_gives_its_strength(void)
{
    for (float angle = 0; angle < 3.1f; angle += 0.5f)
        CHECK_NEAR(at_origin(above_origin(PL_LAMP_SUN, 0, angle)) * PL_PI, 1, 1e-3);
}

static void a_point_lamp_is_a_ball_or_a_facing_disc(void)
{
    for (float radius = 0; radius < 3; radius += 0.7f) {
        pl_lamp_def def = above_origin(PL_LAMP_POINT, 2, 0);
        def.radius = radius;
        CHECK_NEAR(at_origin(def) * pl_square(2 * PL_PI * pl_max(2, radius)), 1, 1e-3);
        def.flags = PL_LAMP_SOFT;
        CHECK_NEAR(at_origin(def) * pl_square(2 * PL_PI) * (4 + radius * radius), 1, 1e-3);
    }
}

static void a_spot_gives_half_of_a_points_light_halfway_through_its_blend(void)
{
    pl_lamp_def def = above_origin(PL_LAMP_SPOT, 1, 1.6f);
    def.blend = 0.5f;
    float cosine = cosf(0.8f) + 0.25f * (1 - cosf(0.8f));
    def.position = (vec3){sqrtf(1 - cosine * cosine), 0, cosine};
    CHECK_NEAR(at_origin(def) * pl_square(2 * PL_PI), 0.5 * cosine, 1e-3);
    def.position = (vec3){sinf(0.81f), 0, cosf(0.81f)};
    CHECK(at_origin(def) == 0);
}

/* The form factor of a square of side 2, from a point under its middle. */
static double under_square(double height)
{
    double slope = 1 / sqrt(1 + height * height);
    return 4 / PL_PI * slope * atan(slope);
}

static void flat_lamps_give_their_form_factors_from_near_and_far(void)
{
    for (float height = 0.01f; height < 200; height *= 3) {
        pl_lamp_def def = above_origin(PL_LAMP_RECTANGLE, height, PL_PI);
        def.size = (vec2){2, 2};
        CHECK_NEAR(at_origin(def) * 4 * PL_PI / under_square(height), 1, 5e-3);
        def.kind = PL_LAMP_ELLIPSE;
        CHECK_NEAR(at_origin(def) * PL_PI * PL_PI * (1 + height * height), 1, 5e-3);
    }
}

static void any_spread_keeps_a_lamps_power(void)
{
    for (float spread = 0.02f; spread < 2.7f; spread *= 2) {
        pl_lamp_def def = above_origin(PL_LAMP_ELLIPSE, 1, spread);
        def.size = (vec2){1, 1};
        double step = (0.5 + tan(spread / 2)) / 400;
        double power = 0;
        for (uint32_t ring = 0; ring < 400; ring++) {
            vec3 point = {(float)((ring + 0.5) * step), 0, 0};
            power += 2 * PL_PI * point.x * step * PL_PI * mean_light(&EMPTY, lamp_of(def), point, UP, 1024);
        }
        CHECK_NEAR(power, 1, 0.01);
    }
}

static void an_emissive_triangle_gives_its_form_factor_on_both_sides(void)
{
    vec3 corners[1][3] = {{{-1, -1, 0}, {1, -1, 0}, {1, 1, 0}}};
    pl_scene scene = {.corners = corners,
                      .surfaces = &(pl_surface){.facing = UP},
                      .materials = &(pl_material){.emission.factor = {1, 1, 1}}};
    pl_lamp lamp = pl_lamp_from_triangle(&scene, 0);
    for (float height = 0.02f; fabsf(height) < 100; height *= -3) {
        double light =
            mean_light(&scene, lamp, (vec3){0, 0, height}, (vec3){0, 0, -copysignf(1, height)}, SAMPLES);
        CHECK_NEAR(2 * light / under_square(height), 1, 5e-3);
    }
}

static vec3 random_vector(uint32_t seed, uint32_t index)
{
    vec2 u = pl_random2(seed, index);
    return (vec3){2 * u.x - 1, 2 * u.y - 1, 2 * pl_random(~seed, index) - 1};
}

static pl_lamp random_lamp(uint32_t seed)
{
    vec3 sizes = v3_abs(random_vector(seed, 0));
    pl_lamp_def def = above_origin(pl_hash(seed) % (PL_LAMP_ELLIPSE + 1), 0, PL_PI * pl_random(seed, 1));
    def.position = v3_scale(random_vector(seed, 2), 4);
    def.axes[2] = v3_unit(random_vector(seed, 3));
    v3_frame(def.axes[2], &def.axes[0], &def.axes[1]);
    def.axes[0] = v3_scale(def.axes[0], 0.3f + 3 * pl_random(seed, 4));
    def.size = (vec2){sizes.x, sizes.y};
    def.radius = sizes.z;
    def.blend = pl_random(seed, 5);
    def.flags = pl_hash2(seed, 6) & PL_LAMP_SOFT;
    return lamp_of(def);
}

typedef struct crowd {
    pl_arena arena;
    pl_lamp lamps[CROWD];
    pl_lamp_tree tree;
    pl_region region;
    vec3 position, normal; /* of a spot at the region's rim */
} crowd;

static void gather_crowd(uint32_t seed, crowd *self)
{
    *self =
        (crowd){.position = v3_scale(random_vector(seed, 0), 4), .normal = v3_unit(random_vector(seed, 1))};
    for (uint32_t i = 0; i < CROWD; i++)
        self->lamps[i] = random_lamp(pl_hash2(seed, 10 + i));
    CHECK(pl_lamp_tree_build(&(pl_job){.threads = 1}, &self->arena, self->lamps, CROWD, 0, 0, &self->tree));
    vec3 shift = v3_scale(random_vector(seed, 2), seed % 3);
    vec3 tilt = v3_scale(random_vector(seed, 3), 0.3f * (seed % 2));
    self->region = (pl_region){v3_add(self->position, shift), v3_length(shift), v3_add(self->normal, tilt),
                               v3_length(tilt)};
}

/* Whether any lamp under the node lights the crowd's spot. */
static bool check_importance(const crowd *self, uint32_t index)
{
    const pl_lamp_node *node = &self->tree.nodes[index];
    bool is_lit = node->children
                      ? check_importance(self, node->children) + check_importance(self, node->children + 1)
                      : mean_light(&EMPTY, self->lamps[node->lamp], self->position, self->normal, 64) > 0;
    CHECK(!is_lit || pl_lamp_importance(&self->tree, index, &self->region) > 0);
    return is_lit;
}

static void importance_is_never_zero_where_there_is_light(void)
{
    for (uint32_t seed = 0; seed < 1500; seed++) {
        crowd self;
        gather_crowd(seed, &self);
        check_importance(&self, 0);
        pl_arena_free(&self.arena);
    }
}

static void lamps_are_picked_as_often_as_their_chances_say_and_those_sum_to_one(void)
{
    for (uint32_t seed = 0; seed < 6; seed++) {
        crowd self;
        gather_crowd(seed, &self);
        float chances[CROWD] = {0};
        double shares[CROWD] = {0};
        double total = 0;
        for (uint32_t i = 0; i < SAMPLES; i++) {
            float chance;
            const pl_lamp *lamp = pl_lamp_pick(&self.tree, 0, &self.region, (i + 0.5f) / SAMPLES, &chance);
            /* A group may matter although none of its lamps does. */
            *(lamp ? &shares[lamp - self.lamps] : &total) += 1.0 / SAMPLES;
            if (lamp)
                chances[lamp - self.lamps] = chance;
        }
        CHECK(total < 0.5);
        for (uint32_t i = 0; i < CROWD; i++) {
            CHECK_NEAR(shares[i], chances[i], 1.5 / SAMPLES);
            total += chances[i];
        }
        CHECK_NEAR(total, 1, 2e-3);
        pl_arena_free(&self.arena);
    }
}

int main(void)
{
    RUN(a_sun_of_any_width_gives_its_strength);
    RUN(a_point_lamp_is_a_ball_or_a_facing_disc);
    RUN(a_spot_gives_half_of_a_points_light_halfway_through_its_blend);
    RUN(flat_lamps_give_their_form_factors_from_near_and_far);
    RUN(any_spread_keeps_a_lamps_power);
    RUN(an_emissive_triangle_gives_its_form_factor_on_both_sides);
    RUN(importance_is_never_zero_where_there_is_light);
    RUN(lamps_are_picked_as_often_as_their_chances_say_and_those_sum_to_one);
    return check_summary();
}
