/* SIMD, two ways. A colour is one 4-wide register. Rays go in eights, a field an array, and the
 * compiler turns each FOR_LANES loop into instructions that handle all eight at once. */
#pragma once

#include "base/vector.h"

enum { PL_LANES = 8 };

#if defined(__clang__)
#define PL_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define PL_INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#else
#define PL_INDEPENDENT __pragma(loop(ivdep))
#endif
#define FOR_LANES(lane) PL_INDEPENDENT for (uint32_t lane = 0; (lane) < PL_LANES; (lane)++)

/* Compiles a static kernel a second time for AVX2; the loader picks by processor. */
#if defined(__x86_64__) && defined(__linux__) && !defined(__SANITIZE_THREAD__)
#define PL_KERNEL static __attribute__((target_clones("avx2", "default")))
#else
#define PL_KERNEL static
#endif

typedef struct vec3x8 {
    float x[PL_LANES], y[PL_LANES], z[PL_LANES];
} vec3x8;

PL_INLINE vec3 v3_lane(const vec3x8 *wide, uint32_t lane)
{
    return (vec3){wide->x[lane], wide->y[lane], wide->z[lane]};
}

PL_INLINE void v3_set_lane(vec3x8 *wide, uint32_t lane, vec3 value)
{
    wide->x[lane] = value.x;
    wide->y[lane] = value.y;
    wide->z[lane] = value.z;
}

PL_INLINE vec3 v3_multiply(vec3 a, vec3 b)
{
    return (vec3){a.x * b.x, a.y * b.y, a.z * b.z};
}

PL_INLINE vec3 v3_select(bool condition, vec3 a, vec3 b)
{
    return (vec3){condition ? a.x : b.x, condition ? a.y : b.y, condition ? a.z : b.z};
}

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#define PL_SIMD(sse, neon) sse
#define PL_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
typedef __m128 pl_register;
#else
#include <arm_neon.h>
#define PL_SIMD(sse, neon) neon
#define PL_PREFETCH(address) ((void)(address))
typedef float32x4_t pl_register;
#endif

typedef union rgba {
    pl_register all;
    struct {
        float r, g, b, a;
    };
} rgba;

PL_INLINE rgba rgba_grey(float x)
{
    return (rgba){PL_SIMD(_mm_set1_ps, vdupq_n_f32)(x)};
}
PL_INLINE rgba rgba_add(rgba x, rgba y)
{
    return (rgba){PL_SIMD(_mm_add_ps, vaddq_f32)(x.all, y.all)};
}
PL_INLINE rgba rgba_sub(rgba x, rgba y)
{
    return (rgba){PL_SIMD(_mm_sub_ps, vsubq_f32)(x.all, y.all)};
}
PL_INLINE rgba rgba_mul(rgba x, rgba y)
{
    return (rgba){PL_SIMD(_mm_mul_ps, vmulq_f32)(x.all, y.all)};
}
PL_INLINE rgba rgba_min(rgba x, rgba y)
{
    return (rgba){PL_SIMD(_mm_min_ps, vminnmq_f32)(x.all, y.all)};
}
PL_INLINE rgba rgba_max(rgba x, rgba y)
{
    return (rgba){PL_SIMD(_mm_max_ps, vmaxnmq_f32)(x.all, y.all)};
}
PL_INLINE rgba rgba_scale(rgba x, float s)
{
    return rgba_mul(x, rgba_grey(s));
}

/* NaN gives `low`. */
PL_INLINE rgba rgba_clamp(rgba x, float low, float high)
{
    pl_register raised = PL_SIMD(_mm_max_ps, vmaxnmq_f32)(x.all, rgba_grey(low).all);
    return (rgba){PL_SIMD(_mm_min_ps, vminq_f32)(raised, rgba_grey(high).all)};
}

/* x + s * y */
PL_INLINE rgba rgba_step(rgba x, rgba y, float s)
{
    return rgba_add(x, rgba_scale(y, s));
}
PL_INLINE rgba rgba_from(vec3 colour)
{
    return (rgba){.r = colour.x, .g = colour.y, .b = colour.z, .a = 0};
}

/* What effort is spent by. Not luminance, so that a blue lamp gets its share of rays. */
PL_INLINE float v3_brightness(vec3 colour)
{
    return 0.3f * colour.x + 0.5f * colour.y + 0.2f * colour.z;
}
PL_INLINE float rgba_brightness(rgba colour)
{
    return v3_brightness((vec3){colour.r, colour.g, colour.b});
}
