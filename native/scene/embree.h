/* The part of Embree 4's binary interface that we use. It is bound at run time to the copy that
 * Blender has loaded: a second copy in the process fails to load, or silently calls the first. */
#pragma once

#include "base/job.h"
#include "base/simd.h"

#include <stdalign.h>
#include <stddef.h>

enum {
    PL_RTC_OUT_OF_MEMORY = 4,
    PL_RTC_HAS_RAY_MASKS = 64,
    PL_RTC_CULLS_BACK_FACES = 65,
    PL_RTC_TRIANGLES = 0,
    PL_RTC_INDEX_BUFFER = 0,
    PL_RTC_VERTEX_BUFFER = 1,
    PL_RTC_UINT3 = 0x5003,
    PL_RTC_FLOAT3 = 0x9003,
    PL_RTC_HIGH_QUALITY = 2,
    PL_RTC_ROBUST = 1 << 2,
    PL_RTC_TRIANGLE_FEATURE = 1 << 1,
    /* Builds differ in how many instance ids they write after a hit. This is room for any. */
    PL_RTC_INSTANCE_IDS = 16,
};

#define PL_NONE UINT32_MAX

/* A ray and its hit. */
typedef struct pl_ray {
    alignas(16) vec3 origin;
    float start;
    vec3 direction;
    float time;
    float distance; /* how far to look; then, how far the hit is */
    uint32_t mask;
    uint32_t id;
    uint32_t flags;
    vec3 winding; /* the cross product of the triangle's first two edges */
    vec2 weights; /* of corners 1 and 2 */
    uint32_t triangle;
    uint32_t geometry;
    uint32_t instance_ids[PL_RTC_INSTANCE_IDS];
} pl_ray;

/* Eight of them. A lane whose distance is negative is idle. */
typedef struct pl_packet {
    alignas(32) vec3x8 origin;
    float start[PL_LANES];
    vec3x8 direction;
    float time[PL_LANES];
    float distance[PL_LANES];
    uint32_t mask[PL_LANES];
    uint32_t id[PL_LANES];
    uint32_t flags[PL_LANES];
    vec3x8 winding;
    float u[PL_LANES];
    float v[PL_LANES];
    uint32_t triangle[PL_LANES];
    uint32_t geometry[PL_LANES];
    uint32_t instance_ids[PL_RTC_INSTANCE_IDS][PL_LANES];
    vec3x8 tint; /* ours: what the surfaces that the ray passed let through */
} pl_packet;

typedef struct pl_rtc_arguments {
    uint32_t flags;
    uint32_t features;
    void *context, *filter, *callback;
    float curve_width;
} pl_rtc_arguments;

typedef struct pl_rtc_sphere {
    alignas(16) vec3 centre;
    float time;
    float radius;
} pl_rtc_sphere;

typedef struct pl_rtc_found {
    alignas(16) pl_rtc_sphere *sphere;
    void *context;
    uint32_t triangle;
    uint32_t geometry;
} pl_rtc_found;

/* All zero says that no instance has been entered. */
typedef struct pl_rtc_instance_stack {
    alignas(16) uint32_t words[PL_RTC_INSTANCE_IDS * 20];
} pl_rtc_instance_stack;

typedef struct pl_embree {
    void *(*rtcNewDevice)(const char *configuration);
    void (*rtcReleaseDevice)(void *device);
    int (*rtcGetDeviceError)(void *device);
    ptrdiff_t (*rtcGetDeviceProperty)(void *device, int property);
    void *(*rtcNewScene)(void *device);
    void (*rtcReleaseScene)(void *scene);
    void (*rtcSetSceneFlags)(void *scene, int flags);
    void (*rtcSetSceneBuildQuality)(void *scene, int quality);
    void (*rtcSetSceneProgressMonitorFunction)(void *scene, bool (*go_on)(void *, double), void *context);
    void (*rtcCommitScene)(void *scene);
    void *(*rtcNewGeometry)(void *device, int type);
    void (*rtcReleaseGeometry)(void *geometry);
    void (*rtcSetSharedGeometryBuffer)(void *geometry, int type, uint32_t slot, int format, const void *data,
                                       size_t offset, size_t stride, size_t count);
    void (*rtcSetGeometryMask)(void *geometry, uint32_t mask);
    void (*rtcCommitGeometry)(void *geometry);
    void (*rtcAttachGeometryByID)(void *scene, void *geometry, uint32_t id);
    void (*rtcIntersect1)(void *scene, pl_ray *ray, pl_rtc_arguments *arguments);
    void (*rtcOccluded1)(void *scene, pl_ray *ray, pl_rtc_arguments *arguments);
    void (*rtcIntersect8)(const int32_t *active, void *scene, pl_packet *packet, pl_rtc_arguments *arguments);
    void (*rtcOccluded8)(const int32_t *active, void *scene, pl_packet *packet, pl_rtc_arguments *arguments);
    bool (*rtcPointQuery)(void *scene, pl_rtc_sphere *sphere, pl_rtc_instance_stack *stack,
                          bool (*visit)(pl_rtc_found *), void *context);
} pl_embree;

/* Binds to the library at `path` (UTF-8), or to Blender's if that is empty. It stays loaded. */
bool pl_embree_bind(pl_job *job, const char *path, pl_embree *embree);
