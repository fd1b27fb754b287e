/* Every source that shadow rays are aimed at: Blender's lamps, emissive triangles and a sky's suns. */
#pragma once

#include "light/tile.h"
#include "scene/trace.h"

typedef enum pl_lamp_kind {
    PL_LAMP_POINT,
    PL_LAMP_SPOT,
    PL_LAMP_SUN,
    PL_LAMP_RECTANGLE,
    PL_LAMP_ELLIPSE,
    PL_LAMP_TRIANGLE,
    PL_LAMP_SKY_PEAK,
} pl_lamp_kind;

enum { PL_LAMP_SOFT = 1, PL_LAMP_SHADOWLESS = 2, PL_LAMP_BOUNCE_ONLY = 4, PL_LAMP_THE_SUN = 8 };
enum { PL_PEAK_SIDE = 32, PL_PEAK_DIRECTIONS = PL_PEAK_SIDE * PL_PEAK_SIDE };

/* A lamp in Cycles' terms, with Normalize on. Mirrored by core/records.py. */
typedef struct pl_lamp_def {
    vec3 axes[3]; /* world from lamp, with scale; it faces -z */
    vec3 position;
    pl_channel strength; /* its texture is a panorama of the directions in which light leaves */
    float radius;
    float angle; /* in full: a sun's disc, a spot's cone, an area's spread */
    float blend;
    vec2 size;
    float bounce_strength, range; /* a range of 0 is endless */
    uint32_t kind, flags, light_link, shadow_link;
} pl_lamp_def;

typedef struct pl_lamp {
    pl_lamp_kind kind;
    uint32_t flags, light_link, shadow_link;
    /* Facing irradiance / pi: of a distant lamp as it is, of the others at a distance of 1. */
    vec3 intensity;
    vec3 position;
    vec3 forward;    /* the way its light travels */
    float radius;    /* of a ball that holds it; of a distant lamp, in directions */
    float range;     /* at which it has faded out, or 0 */
    float cone;      /* the cosine beyond which it sends nothing */
    float versine;   /* sun: 1 - cos of half its angle */
    float sharpness; /* spot: 1 / the range of cosines over which it fades. Area: see spread_factor */
    vec3 to_lamp[3]; /* rows of lamp from world. Flat lamps: [0] and [1] give coordinates on `edges` */
    vec3 edges[2];   /* flat lamps: half of each side, or a triangle's two edges */
    float area;
    pl_channel pattern;
    vec3 frame[3];          /* unit axes, for the pattern */
    uint32_t triangle;      /* which one emits */
    const vec3 *directions; /* sky peak: a grid of them towards it, each for an equal share */
} pl_lamp;

/* False if the definition is not valid. */
bool pl_lamp_from_def(const pl_scene *scene, const pl_lamp_def *def, pl_lamp *lamp);

/* Its intensity is zero where the triangle emits nothing. */
pl_lamp pl_lamp_from_triangle(const pl_scene *scene, uint32_t triangle);

PL_INLINE bool pl_lamp_is_distant(const pl_lamp *lamp)
{
    return lamp->kind == PL_LAMP_SUN || lamp->kind == PL_LAMP_SKY_PEAK;
}

typedef struct pl_lamp_sample {
    alignas(32) float u[PL_LANES];
    float v[PL_LANES];
    vec3x8 unshadowed; /* an estimate of irradiance / pi */
    pl_packet shadow;  /* idle where there is no light to block */
} pl_lamp_sample;

/* From `u` and `v`, picks a point of the lamp for each spot. Traces nothing. */
void pl_lamp_aim(const pl_tracer *tracer, const pl_lamp *lamp, const pl_spots *spots, pl_lamp_sample *sample);
