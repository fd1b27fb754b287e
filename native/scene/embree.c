#include "scene/embree.h"

#include <string.h>

#ifdef _WIN32
#include <windows.h>

static void *open_library(const char *path)
{
    wchar_t wide[4096];
    if (!MultiByteToWideChar(CP_UTF8, 0, *path ? path : "embree4.dll", -1, wide, 4096))
        return NULL;
    return LoadLibraryW(wide);
}

static void *find_function(void *library, const char *name)
{
    return (void *)GetProcAddress(library, name);
}
#else
#include <dlfcn.h>

#ifdef __APPLE__
#define BLENDERS_EMBREE "@rpath/libembree4.dylib"
#else
#define BLENDERS_EMBREE "libembree4.so.4"
#endif

static void *open_library(const char *path)
{
    return dlopen(*path ? path : BLENDERS_EMBREE, RTLD_NOW | RTLD_LOCAL);
}

static void *find_function(void *library, const char *name)
{
    return dlsym(library, name);
}
#endif

#define FUNCTION(name) {#name, offsetof(pl_embree, name)}

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
    FUNCTION(rtcNewDevice),
    FUNCTION(rtcReleaseDevice),
    FUNCTION(rtcGetDeviceError),
    FUNCTION(rtcGetDeviceProperty),
    FUNCTION(rtcNewScene),
    FUNCTION(rtcReleaseScene),
    FUNCTION(rtcSetSceneFlags),
    FUNCTION(rtcSetSceneBuildQuality),
    FUNCTION(rtcSetSceneProgressMonitorFunction),
    FUNCTION(rtcCommitScene),
    FUNCTION(rtcNewGeometry),
    FUNCTION(rtcReleaseGeometry),
    FUNCTION(rtcSetSharedGeometryBuffer),
    FUNCTION(rtcSetGeometryMask),
    FUNCTION(rtcCommitGeometry),
    FUNCTION(rtcAttachGeometryByID),
    FUNCTION(rtcIntersect1),
    FUNCTION(rtcOccluded1),
    FUNCTION(rtcIntersect8),
    FUNCTION(rtcOccluded8),
    FUNCTION(rtcPointQuery),
};

bool pl_embree_bind(pl_job *job, const char *path, pl_embree *embree)
{
    const char *remedy = "name an Embree 4 library in the setting embree_library";
    void *library = open_library(path);
    if (!library)
        return pl_fail(job, PL_NO_EMBREE, "%.150s cannot be loaded; %s", *path ? path : "Blender's Embree",
                       remedy);
    /* Embree 3 has all the same names, with other arguments. This one came with version 4. */
    bool complete = find_function(library, "rtcForwardIntersect1") != NULL;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = find_function(library, functions[i].name);
        memcpy((char *)embree + functions[i].offset, (const void *)&function, sizeof function);
        complete = complete && function;
    }
    return complete || pl_fail(job, PL_NO_EMBREE, "%.150s is not Embree 4; %s", path, remedy);
}
