/* Solves the equations of a network of springs exactly, by sparse Cholesky factorisation. */
#pragma once

#include "base/scratch.h"

typedef struct pl_spring {
    uint32_t ends[2];
    double stiffness;
} pl_spring;

typedef struct pl_force {
    double x, y;
} pl_force;

/* L D L^T, with the nodes in order of elimination. */
typedef struct pl_laplacian {
    uint32_t count;
    uint32_t *nodes;
    uint32_t *column_starts;
    uint32_t *rows;
    double *values;
    double *diagonal;
    pl_force *work;
} pl_laplacian;

/* The springs must connect all nodes; node 0 is tied to the origin too. False if the network is singular, or
 * so unlike a surface that the factor would be dense. Neither fails the job. */
bool pl_factor_laplacian(pl_scratch *scratch, const pl_spring *springs, uint32_t spring_count,
                         uint32_t node_count, pl_laplacian *laplacian);

/* Replaces the force on each node by the place where the node comes to rest. */
void pl_solve_laplacian(const pl_laplacian *laplacian, pl_force *forces);
