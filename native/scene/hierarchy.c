#include "scene/hierarchy.h"

enum { MASKS = 16 * PL_TIER_COARSE };

/* One geometry holds the triangles of one mask, and takes the mask as its id. It lists the other
 * triangles with invalid corners, which Embree skips: so a hit names our triangle with no look-up. */
static void attach(pl_job *job, pl_scene *scene, uint32_t mask, uint32_t count)
{
    const pl_embree *embree = &scene->embree;
    uint32_t *indices = PL_NEW(job, &scene->arena, uint32_t, (size_t)3 * count);
    void *geometry = indices ? embree->rtcNewGeometry(scene->device, PL_RTC_TRIANGLES) : NULL;
    if (!geometry)
        return;
    for (uint32_t i = 0; i < 3 * count; i++)
        indices[i] = scene->surfaces[i / 3].mask == mask ? i : PL_NONE;
    embree->rtcSetSharedGeometryBuffer(geometry, PL_RTC_VERTEX_BUFFER, 0, PL_RTC_FLOAT3, scene->corners, 0,
                                       sizeof(vec3), (size_t)3 * count);
    embree->rtcSetSharedGeometryBuffer(geometry, PL_RTC_INDEX_BUFFER, 0, PL_RTC_UINT3, indices, 0,
                                       3 * sizeof(uint32_t), count);
    embree->rtcSetGeometryMask(geometry, mask);
    embree->rtcCommitGeometry(geometry);
    embree->rtcAttachGeometryByID(scene->watertight, geometry, mask);
    embree->rtcAttachGeometryByID(scene->fast, geometry, mask);
    embree->rtcReleaseGeometry(geometry);
    scene->masks |= mask;
}

static bool go_on(void *job, double share)
{
    (void)share;
    return pl_running(job);
}

static bool check_device(pl_job *job, const pl_scene *scene)
{
    int error = scene->embree.rtcGetDeviceError(scene->device);
    if (error == PL_RTC_OUT_OF_MEMORY)
        return pl_fail(job, PL_NO_MEMORY, "for %u triangles", scene->triangle_count);
    return pl_running(job) && (!error || pl_fail(job, PL_NO_EMBREE, "Embree failed with error %d", error));
}

bool pl_hierarchy_build(pl_job *job, pl_scene *scene, const char *embree_path)
{
    const pl_embree *embree = &scene->embree;
    if (!pl_embree_bind(job, embree_path, &scene->embree))
        return false;
    /* No thread count: Embree would impose it on all of Blender, and ties between coplanar triangles
     * would come to depend on it. */
    scene->device = embree->rtcNewDevice("");
    if (!check_device(job, scene))
        return false;
    if (!embree->rtcGetDeviceProperty(scene->device, PL_RTC_HAS_RAY_MASKS) ||
        embree->rtcGetDeviceProperty(scene->device, PL_RTC_CULLS_BACK_FACES))
        return pl_fail(job, PL_NO_EMBREE, "this Embree was built without ray masks, or culls back faces");
    scene->watertight = embree->rtcNewScene(scene->device);
    scene->fast = embree->rtcNewScene(scene->device);
    if (!check_device(job, scene))
        return false;

    uint32_t ends[MASKS] = {0};
    for (uint32_t t = 0; t < scene->triangle_count; t++)
        ends[scene->surfaces[t].mask] = t + 1;
    for (uint32_t mask = 1; mask < MASKS; mask++)
        if (ends[mask])
            attach(job, scene, mask, ends[mask]);
    embree->rtcSetSceneFlags(scene->watertight, PL_RTC_ROBUST);
    /* Splitting long triangles pays for itself many times over, and no filter is there to fire twice. */
    embree->rtcSetSceneBuildQuality(scene->fast, PL_RTC_HIGH_QUALITY);
    void *both[] = {scene->watertight, scene->fast};
    for (uint32_t i = 0; i < 2; i++) {
        embree->rtcSetSceneProgressMonitorFunction(both[i], go_on, job);
        embree->rtcCommitScene(both[i]);
    }
    return check_device(job, scene);
}

void pl_hierarchy_release(pl_scene *scene)
{
    if (scene->watertight)
        scene->embree.rtcReleaseScene(scene->watertight);
    if (scene->fast)
        scene->embree.rtcReleaseScene(scene->fast);
    if (scene->device)
        scene->embree.rtcReleaseDevice(scene->device);
    scene->watertight = scene->fast = scene->device = NULL;
}

typedef struct search {
    pl_visit_triangle *visit;
    void *context;
    bool is_over;
} search;

static bool pass_on(pl_rtc_found *found)
{
    search *self = found->context;
    self->is_over = self->is_over || !self->visit(self->context, found->triangle);
    if (self->is_over)
        found->sphere->radius = 0;
    return self->is_over;
}

void pl_triangles_near(const pl_scene *scene, pl_box box, pl_visit_triangle *visit, void *context)
{
    pl_rtc_sphere sphere = {.centre = pl_box_centre(box), .radius = 0.5f * v3_length(pl_box_size(box))};
    pl_rtc_instance_stack stack = {0};
    scene->embree.rtcPointQuery(scene->watertight, &sphere, &stack, pass_on,
                                &(search){visit, context, false});
}
