/* The solver's stages, as core/solver.py calls them: (arrays, threads, ...). */
#include "python/stage.h"

#include "bake/lightmap.h"
#include "bake/survey.h"

enum { LARGEST_PAGE = 16384 };

/* Where a page lies in the array of all pixels. Mirrored by core/records.py. */
typedef struct page_record {
    uint64_t first_pixel;
    uint32_t width, height;
} page_record;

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

/* Checks the UVs of one page, or with PL_NONE all of them. Those of other pages only steer look-ups
 * that are clamped. */
static pl_atlas borrow_atlas(pl_call *call, const pl_solver *solver, uint32_t page)
{
    uint32_t count = solver->scene.triangle_count;
    pl_atlas atlas = {0};
    atlas.uvs = (const void *)PL_READ(call, "page_uvs", 'f', float, corner_uvs, count, NULL);
    atlas.pages = PL_READ(call, "triangle_pages", 'u', uint32_t, uint32_t, count, NULL);
    for (uint32_t t = 0; atlas.uvs && atlas.pages && t < count; t++)
        for (uint32_t k = 0; (page == PL_NONE || atlas.pages[t] == page) && k < 3; k++)
            if (!(fabsf(atlas.uvs[t][k].x) + fabsf(atlas.uvs[t][k].y) <= 4 * LARGEST_PAGE))
                pl_fail(&call->job, PL_BAD_INPUT, "triangle %u has a lightmap UV far off any page", t);
    return atlas;
}

/* Each map has the pixels of all pages, or is left out of the arrays. */
static pl_image borrow_maps(pl_call *call, uint32_t *pixel_count)
{
    static const char *const names[PL_MAPS] = {"light",          "basis0",    "basis1", "basis2",
                                               "sun_visibility", "occlusion", "direct", "validity"};
    pl_image all = {0};
    all.maps[0] = PL_WRITE(call, names[0], 'f', float, rgba, PL_ANY_ROWS, pixel_count);
    for (uint32_t map = 1; map < PL_MAPS && pl_running(&call->job); map++)
        if (PyDict_GetItemString(call->arrays, names[map]) ||
            (map <= PL_MAP_BASIS_2 && all.maps[PL_MAP_BASIS_0]))
            all.maps[map] = PL_WRITE(call, names[map], 'f', float, rgba, *pixel_count, NULL);
    for (uint32_t map = 0; map < PL_MAPS; map++)
        if ((uintptr_t)all.maps[map] % alignof(rgba))
            pl_fail(&call->job, PL_BAD_INPUT, "the pixels of %s are not aligned", names[map]);
    return all;
}

/* NULL if the job fails. */
static const pl_image *borrow_pages(pl_call *call, pl_arena *arena, int last)
{
    uint32_t count;
    uint32_t pixel_count = 0;
    const page_record *records = PL_READ_RECORDS(call, "pages", page_record, &count);
    pl_image all = borrow_maps(call, &pixel_count);
    if (last < 0 || (uint32_t)last >= count)
        pl_fail(&call->job, PL_BAD_INPUT, "there is no page %d", last);
    pl_image *pages = PL_NEW(&call->job, arena, pl_image, count);
    for (uint32_t i = 0; i < count && pl_running(&call->job); i++) {
        page_record page = records[i];
        if (pl_min_u32(page.width, page.height) < 2 || pl_max_u32(page.width, page.height) > LARGEST_PAGE ||
            page.first_pixel > pixel_count ||
            (uint64_t)page.width * page.height > pixel_count - page.first_pixel)
            pl_fail(&call->job, PL_BAD_INPUT, "page %u has a bad size, or reaches past the pixels", i);
        pages[i] = (pl_image){.width = page.width, .height = page.height};
        for (uint32_t map = 0; map < PL_MAPS && pl_running(&call->job); map++)
            pages[i].maps[map] = all.maps[map] ? all.maps[map] + page.first_pixel : NULL;
    }
    return pl_running(&call->job) ? pages : NULL;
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
    return pl_stage_end(&self) ? Py_NewRef(Py_None) : NULL;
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

static PyObject *link_patches(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_solver *solver = self.solver;
    pl_atlas atlas = borrow_atlas(&self.call, solver, PL_NONE);
    const uint32_t *is_inside_out =
        PL_READ(&self.call, "is_inside_out", 'u', uint32_t, uint32_t, solver->scene.copy_count, NULL);
    const float *texel_size = PL_READ(&self.call, "texel_size", 'f', float, float, 1, NULL);
    if (pl_stage_leave_python(&self))
        pl_solver_link(&self.call.job, solver, atlas, *texel_size, is_inside_out);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(solver->network.rays) : NULL;
}

static PyObject *light_patches(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_solver *solver = self.solver;
    if (pl_stage_leave_python(&self))
        pl_solver_light(&self.call.job, solver, (uint32_t)self.number);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(solver->patch_light.rays) : NULL;
}

static PyObject *bake_page(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_arena arena = {0};
    pl_page_report report = {0};
    pl_atlas atlas = borrow_atlas(&self.call, self.solver, (uint32_t)self.number);
    const pl_image *pages = borrow_pages(&self.call, &arena, self.number);
    const pl_wish *wish = PL_READ(&self.call, "wish", 'V', pl_wish, pl_wish, 1, NULL);
    if (pl_stage_leave_python(&self))
        pl_bake_page(&self.call.job, self.solver, wish, atlas, pages, (uint32_t)self.number, &report);
    pl_arena_free(&arena);
    const double *seconds = report.seconds;
    return pl_stage_end(&self)
               ? Py_BuildValue("KI{sdsdsdsd}", (unsigned long long)report.rays, report.texels, "Texels",
                               seconds[PL_STAGE_TEXELS], "Tracing", seconds[PL_STAGE_TRACE], "Denoising",
                               seconds[PL_STAGE_DENOISE], "Seams", seconds[PL_STAGE_SEAMS])
               : NULL;
}

PyMethodDef pl_solver_methods[] = {
    {"create_solver", create_solver, METH_VARARGS,
     "(arrays, threads, sky_width, quality, embree_path) -> solver"},
    {"relight", relight, METH_VARARGS, "(arrays, threads, solver, sky_width)"},
    {"survey", survey, METH_VARARGS, "(arrays, threads, solver) -> sites"},
    {"link_patches", link_patches, METH_VARARGS, "(arrays, threads, solver) -> rays"},
    {"light_patches", light_patches, METH_VARARGS, "(arrays, threads, solver, bounces) -> rays"},
    {"bake_page", bake_page, METH_VARARGS,
     "(arrays, threads, solver, page) -> rays, texels, seconds by stage"},
    {NULL, NULL, 0, NULL},
};
