/* Our declarations against Embree's own headers. The Makefile builds this only if it has them. */
#include "scene/embree.h"
#include "tests/check.h"

#include <embree4/rtcore.h>

#define SAME_PLACE(ours, field, theirs, their_field)                                                         \
    CHECK(offsetof(ours, field) == offsetof(struct theirs, their_field))
#define SAME_VALUE(ours, theirs) CHECK((int)(ours) == (int)(theirs))

/* Both kinds of ray name these fields alike. */
#define SAME_RAY(ours, theirs)                                                                               \
    do {                                                                                                     \
        SAME_PLACE(ours, origin.x, theirs, ray.org_x);                                                       \
        SAME_PLACE(ours, origin.z, theirs, ray.org_z);                                                       \
        SAME_PLACE(ours, start, theirs, ray.tnear);                                                          \
        SAME_PLACE(ours, direction.x, theirs, ray.dir_x);                                                    \
        SAME_PLACE(ours, time, theirs, ray.time);                                                            \
        SAME_PLACE(ours, distance, theirs, ray.tfar);                                                        \
        SAME_PLACE(ours, mask, theirs, ray.mask);                                                            \
        SAME_PLACE(ours, id, theirs, ray.id);                                                                \
        SAME_PLACE(ours, flags, theirs, ray.flags);                                                          \
        SAME_PLACE(ours, winding.x, theirs, hit.Ng_x);                                                       \
        SAME_PLACE(ours, triangle, theirs, hit.primID);                                                      \
        SAME_PLACE(ours, geometry, theirs, hit.geomID);                                                      \
        SAME_PLACE(ours, instance_ids, theirs, hit.instID);                                                  \
        CHECK(alignof(ours) >= alignof(struct theirs));                                                      \
    } while (0)

static void constants_have_embrees_values(void)
{
    SAME_VALUE(PL_RTC_OUT_OF_MEMORY, RTC_ERROR_OUT_OF_MEMORY);
    SAME_VALUE(PL_RTC_HAS_RAY_MASKS, RTC_DEVICE_PROPERTY_RAY_MASK_SUPPORTED);
    SAME_VALUE(PL_RTC_CULLS_BACK_FACES, RTC_DEVICE_PROPERTY_BACKFACE_CULLING_ENABLED);
    SAME_VALUE(PL_RTC_TRIANGLES, RTC_GEOMETRY_TYPE_TRIANGLE);
    SAME_VALUE(PL_RTC_INDEX_BUFFER, RTC_BUFFER_TYPE_INDEX);
    SAME_VALUE(PL_RTC_VERTEX_BUFFER, RTC_BUFFER_TYPE_VERTEX);
    SAME_VALUE(PL_RTC_UINT3, RTC_FORMAT_UINT3);
    SAME_VALUE(PL_RTC_FLOAT3, RTC_FORMAT_FLOAT3);
    SAME_VALUE(PL_RTC_ROBUST, RTC_SCENE_FLAG_ROBUST);
    SAME_VALUE(PL_RTC_TRIANGLE_FEATURE, RTC_FEATURE_FLAG_TRIANGLE);
    CHECK(PL_NONE == RTC_INVALID_GEOMETRY_ID);
}

static void a_ray_is_laid_out_as_embrees(void)
{
    SAME_RAY(pl_ray, RTCRayHit);
    SAME_PLACE(pl_ray, weights.x, RTCRayHit, hit.u);
    SAME_PLACE(pl_ray, weights.y, RTCRayHit, hit.v);
    CHECK(sizeof(pl_ray) >= sizeof(struct RTCRayHit));
}

static void a_packet_is_laid_out_as_embrees_with_our_tint_beyond_it(void)
{
    SAME_RAY(pl_packet, RTCRayHit8);
    SAME_PLACE(pl_packet, u, RTCRayHit8, hit.u);
    SAME_PLACE(pl_packet, v, RTCRayHit8, hit.v);
    CHECK(offsetof(pl_packet, tint) >= sizeof(struct RTCRayHit8));
}

#define SAME_ARGUMENTS(theirs, their_callback)                                                               \
    do {                                                                                                     \
        SAME_PLACE(pl_rtc_arguments, flags, theirs, flags);                                                  \
        SAME_PLACE(pl_rtc_arguments, features, theirs, feature_mask);                                        \
        SAME_PLACE(pl_rtc_arguments, context, theirs, context);                                              \
        SAME_PLACE(pl_rtc_arguments, filter, theirs, filter);                                                \
        SAME_PLACE(pl_rtc_arguments, callback, theirs, their_callback);                                      \
        CHECK(sizeof(pl_rtc_arguments) >= sizeof(struct theirs));                                            \
    } while (0)

static void the_arguments_serve_both_kinds_of_query(void)
{
    SAME_ARGUMENTS(RTCIntersectArguments, intersect);
    SAME_ARGUMENTS(RTCOccludedArguments, occluded);
}

static void point_queries_are_laid_out_as_embrees(void)
{
    SAME_PLACE(pl_rtc_sphere, centre, RTCPointQuery, x);
    SAME_PLACE(pl_rtc_sphere, time, RTCPointQuery, time);
    SAME_PLACE(pl_rtc_sphere, radius, RTCPointQuery, radius);
    SAME_PLACE(pl_rtc_found, sphere, RTCPointQueryFunctionArguments, query);
    SAME_PLACE(pl_rtc_found, context, RTCPointQueryFunctionArguments, userPtr);
    SAME_PLACE(pl_rtc_found, triangle, RTCPointQueryFunctionArguments, primID);
    SAME_PLACE(pl_rtc_found, geometry, RTCPointQueryFunctionArguments, geomID);
    CHECK(sizeof(pl_rtc_sphere) == sizeof(struct RTCPointQuery));
    CHECK(sizeof(pl_rtc_instance_stack) >= sizeof(struct RTCPointQueryContext));
    CHECK(alignof(pl_rtc_instance_stack) >= alignof(struct RTCPointQueryContext));
}

int main(void)
{
    RUN(constants_have_embrees_values);
    RUN(a_ray_is_laid_out_as_embrees);
    RUN(a_packet_is_laid_out_as_embrees_with_our_tint_beyond_it);
    RUN(the_arguments_serve_both_kinds_of_query);
    RUN(point_queries_are_laid_out_as_embrees);
    return check_summary();
}
