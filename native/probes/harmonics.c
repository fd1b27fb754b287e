#include "probes/harmonics.h"

enum { HALVINGS = 14 };

#define LEAST_PIVOT 1e-4f

/* On the sphere, bands 1 and 2 are b.n + n'An. For any m with A - m positive definite, that is at least
 * m + b.x / 2, where x = -(A - m)^-1 b / 2; and the bound is exact at the largest m with |x| <= 1.
 * Returns such a bound, as soon as one reaches `enough`. */
static float least_value(const float h[PL_HARMONICS], float enough)
{
    vec3 b = v3_scale((vec3){h[3], h[1], h[2]}, PL_Y_LINEAR);
    vec3 off = v3_scale((vec3){h[5], h[7], h[4]}, PL_Y_PRODUCT / 2);
    float zonal = PL_Y_ZONAL * h[6];
    vec3 diagonal = {PL_Y_PRODUCT / 2 * h[8] - zonal, -PL_Y_PRODUCT / 2 * h[8] - zonal, 2 * zonal};
    float norm = sqrtf(v3_dot(diagonal, diagonal) + 2 * v3_dot(off, off));
    float bound = -norm - v3_length(b);
    vec2 range = {-norm - v3_length(b) / 2, 0};
    for (uint32_t i = 0; i < HALVINGS && bound < enough; i++) {
        float m = (range.x + range.y) / 2;
        /* A - m = L D L', which stays exact where a lone lamp makes it nearly singular. */
        vec3 d = {diagonal.x - m, 0, 0};
        vec3 l = {off.z / d.x, off.y / d.x, 0};
        d.y = diagonal.y - m - l.x * off.z;
        l.z = (off.x - l.y * off.z) / d.y;
        d.z = diagonal.z - m - l.y * off.y - l.z * l.z * d.y;
        bool is_definite = d.x > LEAST_PIVOT && d.y > LEAST_PIVOT && d.z > LEAST_PIVOT;
        vec3 y = {-b.x / 2, -b.y / 2 + l.x * b.x / 2, 0};
        y.z = -b.z / 2 - l.y * y.x - l.z * y.y;
        vec3 x = {0, 0, y.z / d.z};
        x.y = y.y / d.y - l.z * x.z;
        x.x = y.x / d.x - l.x * x.y - l.y * x.z;
        bound = is_definite ? pl_max(m - y.x * y.x / d.x - y.y * y.y / d.y - y.z * y.z / d.z, bound) : bound;
        *(is_definite && v3_dot(x, x) <= 1 ? &range.x : &range.y) = m;
    }
    return bound;
}

void pl_lift_harmonics(vec3 harmonics[PL_HARMONICS])
{
    float kept[3] = {0};
    for (uint32_t c = 0; c < 3; c++) {
        float mean = PL_Y_CONSTANT * v3_at(harmonics[0], c);
        float relative[PL_HARMONICS];
        for (uint32_t i = 0; i < PL_HARMONICS; i++)
            relative[i] = mean > 1e-30f ? v3_at(harmonics[i], c) / mean : 0;
        kept[c] = mean > 1e-30f ? -1 / pl_min(least_value(relative, -1), -1) : 0;
    }
    harmonics[0] = v3_max(harmonics[0], (vec3){0});
    for (vec3 *each = harmonics + 1; each < harmonics + PL_HARMONICS; each++)
        *each = (vec3){each->x * kept[0], each->y * kept[1], each->z * kept[2]};
}
