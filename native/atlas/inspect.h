/* Judges hand-made UVs. */
#pragma once

#include "atlas/plane.h"
#include "atlas/surface.h"

typedef enum pl_uv_fault {
    PL_UVS_SOUND,
    PL_UVS_NOT_FINITE,
    PL_UVS_OUT_OF_RANGE,
    PL_UVS_STALE, /* they no longer fit the shape */
    PL_UVS_OVERLAP,
} pl_uv_fault;

/* Of one mesh. The rest is set only if there is no fault. */
typedef struct pl_uv_report {
    uint32_t fault;
    float area; /* after the mesh's metric */
    float uv_area;
    float gap; /* the narrowest between two islands, along u or v; 1 at most */
    pl_rect bounds;
} pl_uv_report;

/* `uvs` has one for each corner, and `reports` one for each mesh. */
bool pl_inspect_uvs(pl_job *job, const pl_meshes *meshes, const vec2 *uvs, pl_uv_report *reports);
