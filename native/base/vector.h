/* Scalars, points and directions. Branch-free, so that loops over rays become SIMD. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define PL_PI 3.14159265358979f

#ifdef _MSC_VER
#define PL_INLINE static __forceinline
#else
#define PL_INLINE static inline __attribute__((always_inline))
#endif

typedef struct vec2 {
    float x, y;
} vec2;

typedef struct vec3 {
    float x, y, z;
} vec3;

typedef struct pl_box {
    vec3 low, high;
} pl_box;

/* If either is NaN these give `b`, as the SIMD instructions do. */
PL_INLINE float pl_min(float a, float b)
{
    return a < b ? a : b;
}
PL_INLINE float pl_max(float a, float b)
{
    return a > b ? a : b;
}

/* NaN gives `low`. */
PL_INLINE float pl_clamp(float x, float low, float high)
{
    return pl_min(pl_max(x, low), high);
}
PL_INLINE float pl_square(float x)
{
    return x * x;
}
PL_INLINE uint32_t pl_min_u32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}
PL_INLINE uint32_t pl_max_u32(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

PL_INLINE vec2 v2_add(vec2 a, vec2 b)
{
    return (vec2){a.x + b.x, a.y + b.y};
}
PL_INLINE vec2 v2_sub(vec2 a, vec2 b)
{
    return (vec2){a.x - b.x, a.y - b.y};
}
PL_INLINE vec2 v2_scale(vec2 a, float s)
{
    return (vec2){a.x * s, a.y * s};
}
PL_INLINE float v2_dot(vec2 a, vec2 b)
{
    return a.x * b.x + a.y * b.y;
}
PL_INLINE float v2_cross(vec2 a, vec2 b)
{
    return a.x * b.y - a.y * b.x;
}
PL_INLINE float v2_length(vec2 a)
{
    return sqrtf(v2_dot(a, a));
}

PL_INLINE vec3 v3_add(vec3 a, vec3 b)
{
    return (vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}
PL_INLINE vec3 v3_sub(vec3 a, vec3 b)
{
    return (vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}
PL_INLINE vec3 v3_scale(vec3 a, float s)
{
    return (vec3){a.x * s, a.y * s, a.z * s};
}

/* a + s * b */
PL_INLINE vec3 v3_step(vec3 a, vec3 b, float s)
{
    return v3_add(a, v3_scale(b, s));
}
PL_INLINE vec3 v3_min(vec3 a, vec3 b)
{
    return (vec3){pl_min(a.x, b.x), pl_min(a.y, b.y), pl_min(a.z, b.z)};
}
PL_INLINE vec3 v3_max(vec3 a, vec3 b)
{
    return (vec3){pl_max(a.x, b.x), pl_max(a.y, b.y), pl_max(a.z, b.z)};
}
PL_INLINE vec3 v3_abs(vec3 a)
{
    return (vec3){fabsf(a.x), fabsf(a.y), fabsf(a.z)};
}
PL_INLINE float v3_largest(vec3 a)
{
    return pl_max(a.x, pl_max(a.y, a.z));
}
PL_INLINE float v3_at(vec3 a, uint32_t axis)
{
    return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}
PL_INLINE float v3_dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}
PL_INLINE float v3_length(vec3 a)
{
    return sqrtf(v3_dot(a, a));
}
PL_INLINE bool v3_finite(vec3 a)
{
    return isfinite(a.x) && isfinite(a.y) && isfinite(a.z);
}

PL_INLINE vec3 v3_cross(vec3 a, vec3 b)
{
    return (vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* The zero vector stays zero. */
PL_INLINE vec3 v3_unit(vec3 a)
{
    return v3_scale(a, 1 / sqrtf(pl_max(v3_dot(a, a), 1e-36f)));
}

/* Two unit vectors that make a right-handed frame with the unit vector `n` (Duff et al. 2017). */
PL_INLINE void v3_frame(vec3 n, vec3 *tangent, vec3 *bitangent)
{
    float sign = copysignf(1, n.z);
    float a = -1 / (sign + n.z);
    float b = n.x * n.y * a;
    *tangent = (vec3){1 + sign * n.x * n.x * a, sign * b, -sign * n.x};
    *bitangent = (vec3){b, sign + n.y * n.y * a, -n.y};
}

PL_INLINE pl_box pl_box_empty(void)
{
    return (pl_box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
}

PL_INLINE pl_box pl_box_grow(pl_box box, vec3 point)
{
    return (pl_box){v3_min(point, box.low), v3_max(point, box.high)};
}

PL_INLINE pl_box pl_box_join(pl_box a, pl_box b)
{
    return (pl_box){v3_min(a.low, b.low), v3_max(a.high, b.high)};
}
PL_INLINE vec3 pl_box_centre(pl_box box)
{
    return v3_scale(v3_add(box.low, box.high), 0.5f);
}
PL_INLINE vec3 pl_box_size(pl_box box)
{
    return v3_sub(box.high, box.low);
}
