/* The solver's stages, as core/solver.py calls them: (arrays, threads, ...). */
#include "python/stage.h"

#include "bake/survey.h"

enum { MOST_PAGES = 1 << 16 };

typedef struct corner_indices {
    uint32_t of[3];
} corner_indices;

typedef struct corner_uvs {
    vec2 of[3];
} corner_uvs;

typedef struct corner_normals {
    vec3 of[3];
} corner_normals;

typedef struct corner_tangents {
    float of[3][4];
} corner_tangents;

static void borrow_colours(pl_call *call, pl_scene_def *def)
{
    def->texels = PL_READ(call, "texels", 'u', uint16_t, pl_texel16, PL_ANY_ROWS, &def->texel_count);
    def->materials = PL_READ_RECORDS(call, "materials", pl_material, &def->material_count);
}

/* NULL if the array is empty. */
static const void *borrow_tangents(pl_call *call, uint32_t triangle_count)
{
    uint32_t rows = 0;
    const void *tangents = PL_READ(call, "tangents", 'f', float, corner_tangents, PL_ANY_ROWS, &rows);
    if (rows && rows != triangle_count)
        pl_fail(&call->job, PL_BAD_INPUT, "array tangents must be empty, or have a row for each triangle");
    return rows ? tangents : NULL;
}

static pl_scene_def borrow_scene(pl_call *call, const char *embree_path)
{
    pl_scene_def def = {.embree_path = embree_path};
    def.positions = PL_READ(call, "positions", 'f', float, vec3, PL_ANY_ROWS, &def.vertex_count);
    def.triangles = (const void *)PL_READ(call, "triangles", 'u', uint32_t, corner_indices, PL_ANY_ROWS,
                                          &def.triangle_count);
    def.normals =
        (const void *)PL_READ(call, "normals", 'f', float, corner_normals, def.triangle_count, NULL);
    def.uvs = (const void *)PL_READ(call, "uvs", 'f', float, corner_uvs, def.triangle_count, NULL);
    def.tangents = borrow_tangents(call, def.triangle_count);
    def.triangle_slots = PL_READ(call, "triangle_slots", 'u', uint32_t, uint32_t, def.triangle_count, NULL);
    def.slot_materials =
        PL_READ(call, "slot_materials", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &def.slot_count);
    def.meshes = PL_READ_RECORDS(call, "meshes", pl_mesh, &def.mesh_count);
    def.copies = PL_READ_RECORDS(call, "copies", pl_copy, &def.copy_count);
    def.views = PL_READ_RECORDS(call, "views", pl_view, &def.view_count);
    borrow_colours(call, &def);
    return def;
}

static pl_panorama borrow_sky(pl_call *call, int width)
{
    uint32_t pixels;
    const vec3 *radiance = PL_READ(call, "sky", 'f', float, vec3, PL_ANY_ROWS, &pixels);
    if (width > 0 && pixels > 0 && pixels % (uint32_t)width == 0)
        return (pl_panorama){radiance, (uint32_t)width, pixels / (uint32_t)width};
    pl_fail(&call->job, PL_BAD_INPUT, "array sky is not whole rows of %d pixels", width);
    return (pl_panorama){0};
}

static pl_atlas borrow_atlas(pl_call *call, const pl_solver *solver)
{
    uint32_t count = solver->scene.triangle_count;
    pl_atlas atlas = {0};
    atlas.uvs = (const void *)PL_READ(call, "page_uvs", 'f', float, corner_uvs, count, NULL);
    atlas.pages = PL_READ(call, "triangle_pages", 'u', uint32_t, uint32_t, count, NULL);
    for (uint32_t t = 0; atlas.uvs && atlas.pages && t < count; t++)
        for (uint32_t k = 0; k < 3; k++)
            if (!(fabsf(atlas.uvs[t][k].x) + fabsf(atlas.uvs[t][k].y) <= 4 * PL_LARGEST_PAGE))
                pl_fail(&call->job, PL_BAD_INPUT, "triangle %u has a lightmap UV far off any page", t);
    return atlas;
}

static PyObject *create_solver(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads;
    int sky_width;
    const char *embree_path;
    pl_solver_def def = {0};
    if (!PyArg_ParseTuple(arguments, "OiiIs", &arrays, &threads, &sky_width, &def.quality, &embree_path))
        return NULL;
    pl_solver *solver = NULL;
    PyObject *capsule = pl_solver_capsule(&solver);
    if (!capsule)
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    def.scene = borrow_scene(&call, embree_path);
    def.lamps = PL_READ_RECORDS(&call, "lamps", pl_lamp_def, &def.lamp_count);
    def.sky = borrow_sky(&call, sky_width);
    if (pl_running(&call.job)) {
        PyThreadState *python = PyEval_SaveThread();
        pl_solver_create(&call.job, &def, solver);
        PyEval_RestoreThread(python);
    }
    if (!pl_call_end(&call))
        Py_CLEAR(capsule);
    return capsule;
}

static PyObject *relight(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_solver_def def = {0};
    borrow_colours(&self.call, &def.scene);
    def.lamps = PL_READ_RECORDS(&self.call, "lamps", pl_lamp_def, &def.lamp_count);
    def.sky = borrow_sky(&self.call, self.number);
    if (pl_stage_leave_python(&self))
        pl_solver_relight(&self.call.job, self.solver, &def);
    return pl_stage_none(&self);
}

static PyObject *survey(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_call *call = &self.call;
    const pl_scene *scene = &self.solver->scene;
    pl_survey found = {0};
    uint32_t flag_count = 0;
    found.lamps = PL_READ_RECORDS(call, "lamps", pl_lamp_def, &found.lamp_count);
    found.lamp_sights =
        PL_WRITE(call, "lamp_sights", 'V', pl_lamp_sight, pl_lamp_sight, found.lamp_count, NULL);
    found.sites = PL_WRITE(call, "sites", 'V', pl_site, pl_site, PL_ANY_ROWS, &found.site_count);
    uint8_t *is_sealed = PL_WRITE(call, "is_sealed", 'u', uint8_t, uint8_t, PL_ANY_ROWS, &flag_count);
    if (flag_count && flag_count != scene->triangle_count)
        pl_fail(&call->job, PL_BAD_INPUT, "array is_sealed must be empty, or have a flag for each triangle");
    found.is_sealed = flag_count ? is_sealed : NULL;
    if (pl_stage_leave_python(&self))
        pl_survey_scene(&call->job, scene, &found);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLong(found.site_count) : NULL;
}

static PyObject *take_layout(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_call *call = &self.call;
    uint32_t copies = self.solver->scene.copy_count;
    uint32_t page_count = (uint32_t)self.number;
    pl_layout layout = {.atlas = borrow_atlas(call, self.solver)};
    layout.is_inside_out = PL_READ(call, "is_inside_out", 'u', uint32_t, uint32_t, copies, NULL);
    layout.is_chosen = PL_READ(call, "is_chosen", 'u', uint32_t, uint32_t, copies, NULL);
    const float *texel_size = PL_READ(call, "texel_size", 'f', float, float, 1, NULL);
    if (page_count > MOST_PAGES)
        pl_fail(&call->job, PL_BAD_INPUT, "there cannot be %d pages", self.number);
    if (pl_stage_leave_python(&self)) {
        layout.texel_size = *texel_size;
        pl_work_forget_layout(self.work);
        if (pl_solver_take_layout(&call->job, self.solver, &layout))
            self.work->pages = PL_NEW(&call->job, &self.solver->laid_out, pl_lightmap, page_count);
        self.work->page_count = self.work->pages ? page_count : 0;
    }
    return pl_stage_none(&self);
}

static PyObject *link_patches(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    if (pl_stage_leave_python(&self))
        pl_solver_link(&self.call.job, self.solver);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(self.solver->network.rays) : NULL;
}

static PyObject *light_patches(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_solver *solver = self.solver;
    const uint32_t *group = (const uint32_t[2]){0};
    if (PyMapping_HasKeyString(self.call.arrays, "group"))
        group = PL_READ(&self.call, "group", 'u', uint32_t, uint32_t, 2, NULL);
    if (pl_stage_leave_python(&self) && pl_solver_light(&self.call.job, solver, (uint32_t)self.number)) {
        solver->patch_light.group = group[0];
        solver->patch_light.group_count = pl_max_u32(group[1], 1);
    }
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(solver->patch_light.rays) : NULL;
}

PyMethodDef pl_solver_methods[] = {
    {"create_solver", create_solver, METH_VARARGS,
     "(arrays, threads, sky_width, quality, embree_path) -> solver"},
    {"relight", relight, METH_VARARGS, "(arrays, threads, solver, sky_width)"},
    {"survey", survey, METH_VARARGS, "(arrays, threads, solver) -> sites"},
    {"take_layout", take_layout, METH_VARARGS, "(arrays, threads, solver, page_count)"},
    {"link_patches", link_patches, METH_VARARGS, "(arrays, threads, solver) -> rays"},
    {"light_patches", light_patches, METH_VARARGS, "(arrays, threads, solver, bounces) -> rays"},
    {NULL, NULL, 0, NULL},
};
