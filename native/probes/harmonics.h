/* The real spherical harmonics of bands 0 to 2. */
#pragma once

#include "base/vector.h"

enum { PL_HARMONICS = 9 };

#define PL_Y_CONSTANT 0.2820948f
#define PL_Y_LINEAR 0.4886025f
#define PL_Y_PRODUCT 1.0925484f
#define PL_Y_ZONAL 0.3153916f

PL_INLINE void pl_harmonics_towards(vec3 d, float basis[PL_HARMONICS])
{
    basis[0] = PL_Y_CONSTANT;
    basis[1] = PL_Y_LINEAR * d.y;
    basis[2] = PL_Y_LINEAR * d.z;
    basis[3] = PL_Y_LINEAR * d.x;
    basis[4] = PL_Y_PRODUCT * d.x * d.y;
    basis[5] = PL_Y_PRODUCT * d.y * d.z;
    basis[6] = PL_Y_ZONAL * (3 * d.z * d.z - 1);
    basis[7] = PL_Y_PRODUCT * d.x * d.z;
    basis[8] = PL_Y_PRODUCT / 2 * (d.x * d.x - d.y * d.y);
}

/* Flattens each colour towards its mean, just enough that no direction is negative. */
void pl_lift_harmonics(vec3 harmonics[PL_HARMONICS]);
