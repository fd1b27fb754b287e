/* Random numbers without state: each depends on its work item alone. */
#pragma once

#include "base/vector.h"

/* Multiply-xorshift with the constants that Wellons' search found to have low bias. */
PL_INLINE uint32_t pl_hash(uint32_t x)
{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

PL_INLINE uint32_t pl_hash2(uint32_t a, uint32_t b)
{
    return pl_hash(a + 0x9e3779b9u * (b + 1));
}

/* The high bits as a number in [0, 1). */
PL_INLINE float pl_unit_float(uint32_t bits)
{
    return (float)(int32_t)(bits >> 8) * 0x1p-24f;
}

PL_INLINE float pl_random(uint32_t seed, uint32_t index)
{
    return pl_unit_float(pl_hash2(seed, index));
}

PL_INLINE vec2 pl_random2(uint32_t seed, uint32_t index)
{
    uint32_t bits = pl_hash2(seed, index);
    return (vec2){pl_unit_float(bits), pl_unit_float(pl_hash(bits))};
}

/* Point `index` of the R2 sequence, shifted by `seed`: any run of it covers the square evenly. */
PL_INLINE vec2 pl_even2(uint32_t seed, uint32_t index)
{
    return (vec2){pl_unit_float(seed + index * 3242174889u),
                  pl_unit_float(seed * 0x2c1b3c6du + index * 2447445414u)};
}

PL_INLINE uint32_t pl_reverse_bits(uint32_t x)
{
    x = (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
    x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
    x = (x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu);
    x = (x & 0x00ff00ffu) << 8 | (x >> 8 & 0x00ff00ffu);
    return x << 16 | x >> 16;
}

/* The second coordinate of Sobol's sequence, times 2^32. The first is pl_reverse_bits. */
PL_INLINE uint32_t pl_sobol_y(uint32_t index)
{
    uint32_t y = 0;
    for (uint32_t column = 1u << 31; index; index /= 2, column ^= column >> 1)
        y ^= index & 1 ? column : 0;
    return y;
}

/* Owen's scrambling of a coordinate given with its bits reversed, by Laine and Karras' hash: points stay
 * stratified, and their errors cancel. */
PL_INLINE float pl_scrambled(uint32_t reversed, uint32_t seed)
{
    uint32_t x = reversed + seed;
    x ^= x * 0x6c50b47cu;
    x ^= x * 0xb82f1e52u;
    x ^= x * 0xc7afe638u;
    x ^= x * 0x8d22f6e6u;
    return pl_unit_float(pl_reverse_bits(x));
}

/* From [0, 2) to [0, 1). */
PL_INLINE float pl_wrap(float x)
{
    return x < 1 ? x : x - 1;
}
