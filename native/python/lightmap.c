/* The steps of a page and of its picture, as core/lightmaps.py calls them: (arrays, threads, solver, page).
 */
#include "python/stage.h"

#include "image/gutters.h"

typedef enum page_need { NEEDS_LAYOUT, NEEDS_TEXELS, NEEDS_LINKS } page_need;

/* The stage's page. If it has not come so far, the job has failed, and the page is a blank one. */
static pl_lightmap *page_of(pl_stage *self, page_need need)
{
    static pl_lightmap blank;
    pl_lightmap *page =
        (uint32_t)self->number < self->work->page_count ? &self->work->pages[self->number] : NULL;
    if (!page)
        pl_fail(&self->call.job, PL_BAD_INPUT, "there is no page %d", self->number);
    else if ((need >= NEEDS_TEXELS && !page->is_found) || (need == NEEDS_LINKS && !page->is_linked))
        pl_fail(&self->call.job, PL_BAD_INPUT, "page %d needs its texels, or their links", self->number);
    return pl_running(&self->call.job) ? page : &blank;
}

static pl_tile_list borrow_tiles(pl_call *call, const pl_lightmap *page)
{
    pl_tile_list list = {0};
    list.tiles = PL_READ(call, "tiles", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &list.count);
    for (uint32_t i = 0; i < list.count; i++)
        if (list.tiles[i] >= page->texels.tiles.count)
            pl_fail(&call->job, PL_BAD_INPUT, "there is no tile %u", list.tiles[i]);
    return list;
}

static rgba *borrow_pixels(pl_call *call, const char *name, int64_t count, uint32_t *rows)
{
    static rgba nothing;
    rgba *pixels = PL_WRITE(call, name, 'f', float, rgba, count, rows);
    /* Blender's allocator aligns the one byte of an empty array less than a pixel needs. */
    if (pixels && (rows ? *rows : count) == 0)
        return &nothing;
    if ((uintptr_t)pixels % alignof(rgba))
        pl_fail(&call->job, PL_BAD_INPUT, "the pixels of %s are not aligned", name);
    return pixels;
}

static rgba *borrow_picture(pl_call *call, const pl_lightmap *page)
{
    return borrow_pixels(call, "picture", (int64_t)page->texels.width * page->texels.height, NULL);
}

static const pl_wish *borrow_wish(pl_call *call)
{
    return PL_READ(call, "wish", 'V', pl_wish, pl_wish, 1, NULL);
}

static const pl_sketch *sketch_of(pl_stage *self)
{
    if (!self->work->sketch.is_lit || !self->solver->has_sources)
        pl_fail(&self->call.job, PL_BAD_INPUT, "the sketch is not lit");
    return &self->work->sketch;
}

static const pl_page_size *borrow_sizes(pl_stage *self)
{
    uint32_t count;
    const pl_page_size *sizes =
        PL_READ(&self->call, "pages", 'V', pl_page_size, pl_page_size, self->work->page_count, &count);
    for (uint32_t i = 0; i < count; i++)
        if (pl_min_u32(sizes[i].width, sizes[i].height) < 2 ||
            pl_max_u32(sizes[i].width, sizes[i].height) > PL_LARGEST_PAGE)
            pl_fail(&self->call.job, PL_BAD_INPUT, "page %u has a bad size", i);
    return sizes;
}

#define MAP_NAMES(prefix)                                                                                    \
    {prefix "light",          prefix "basis0",    prefix "basis1", prefix "basis2",                          \
     prefix "sun_visibility", prefix "occlusion", prefix "direct", prefix "validity"}

/* A map that is not wished for is left out of the arrays. */
static pl_image borrow_maps(pl_call *call, uint32_t width, uint32_t height)
{
    static const char *const names[PL_MAPS] = MAP_NAMES("");
    pl_image image = {.width = width, .height = height};
    for (uint32_t map = 0; map < PL_MAPS && pl_running(&call->job); map++)
        if (map == PL_MAP_LIGHT || PyDict_GetItemString(call->arrays, names[map]) ||
            (map <= PL_MAP_BASIS_2 && image.maps[PL_MAP_BASIS_0]))
            image.maps[map] = borrow_pixels(call, names[map], (int64_t)width * height, NULL);
    return image;
}

static pl_image borrow_beyond(pl_call *call, const pl_image *own)
{
    static const char *const names[PL_MAPS] = MAP_NAMES("beyond_");
    uint32_t count = 0;
    pl_image image = {{borrow_pixels(call, names[PL_MAP_LIGHT], PL_ANY_ROWS, &count)}, .width = 2};
    image.height = count / 2;
    for (uint32_t map = 1; map < PL_MAPS; map++)
        if (own->maps[map])
            image.maps[map] = borrow_pixels(call, names[map], count, NULL);
    return image;
}

static PyObject *find_texels(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_lightmap *page = page_of(&self, NEEDS_LAYOUT);
    const pl_page_size *sizes = borrow_sizes(&self);
    if (pl_stage_leave_python(&self))
        pl_lightmap_find(&self.call.job, self.solver, (uint32_t)self.number, sizes[self.number].width,
                         sizes[self.number].height, page);
    return pl_stage_end(&self) ? Py_BuildValue("II", page->texels.count, page->texels.tiles.count) : NULL;
}

static PyObject *link_texels(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    const pl_wish *wish = borrow_wish(&self.call);
    uint64_t rays = 0;
    if (pl_stage_leave_python(&self))
        pl_lightmap_link(&self.call.job, wish, page, &rays);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

static PyObject *trace_tiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_lightmap *page = page_of(&self, NEEDS_LINKS);
    pl_tile_list list = borrow_tiles(&self.call, page);
    uint64_t rays = 0;
    if (pl_stage_leave_python(&self))
        pl_lightmap_trace(&self.call.job, page, list, &rays);
    return pl_stage_end(&self) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

static PyObject *paint_page(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_lightmap *page = page_of(&self, NEEDS_LINKS);
    pl_image image = borrow_maps(&self.call, page->texels.width, page->texels.height);
    const uint8_t *keeps_light = PL_READ(&self.call, "keeps_light", 'u', uint8_t, uint8_t, 1, NULL);
    double seconds = 0;
    if (pl_stage_leave_python(&self))
        pl_lightmap_paint(&self.call.job, page, image, *keeps_light, &seconds);
    return pl_stage_end(&self) ? PyFloat_FromDouble(seconds) : NULL;
}

static PyObject *find_stitches(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_texels *texels = &page_of(&self, NEEDS_LINKS)->texels;
    const pl_page_size *sizes = borrow_sizes(&self);
    if (pl_running(&self.call.job) &&
        (sizes[self.number].width != texels->width || sizes[self.number].height != texels->height))
        pl_fail(&self.call.job, PL_BAD_INPUT, "page %d has changed its size", self.number);
    pl_arena arena = {0};
    pl_stitches found = {0};
    if (pl_stage_leave_python(&self))
        pl_find_stitches(&self.call.job, &arena, texels, sizes, &found);
    Py_ssize_t length = (Py_ssize_t)(found.count * sizeof *found.each);
    PyObject *bytes =
        pl_stage_end(&self) ? PyBytes_FromStringAndSize((const char *)found.each, length) : NULL;
    pl_arena_free(&arena);
    return bytes;
}

static PyObject *join_page(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    page_of(&self, NEEDS_LAYOUT);
    const pl_page_size *sizes = borrow_sizes(&self);
    pl_page_size size = pl_running(&self.call.job) ? sizes[self.number] : (pl_page_size){0};
    pl_image image = borrow_maps(&self.call, size.width, size.height);
    pl_image beyond = borrow_beyond(&self.call, &image);
    pl_stitches stitches = {.page = (uint32_t)self.number};
    stitches.each = PL_READ_RECORDS(&self.call, "stitches", pl_stitch, &stitches.count);
    if (pl_stage_leave_python(&self))
        pl_lightmap_join(&self.call.job, self.solver, stitches, image, beyond);
    return pl_stage_none(&self);
}

static PyObject *find_footprint(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    uint8_t *is_read = PL_WRITE(&self.call, "is_read", 'u', uint8_t, uint8_t,
                                (int64_t)page->texels.width * page->texels.height, NULL);
    if (pl_stage_leave_python(&self))
        pl_lightmap_footprint(&self.call.job, page, is_read);
    return pl_stage_none(&self);
}

static PyObject *drop_texels(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    pl_lightmap *page = page_of(&self, NEEDS_LAYOUT);
    if (pl_stage_leave_python(&self))
        pl_lightmap_destroy(page);
    return pl_stage_none(&self);
}

static PyObject *light_sketch(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    if (pl_stage_leave_python(&self))
        pl_sketch_light(&self.call.job, self.solver, (uint32_t)self.number, &self.work->sketch);
    return pl_stage_none(&self);
}

static PyObject *sketch_places(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    uint32_t count;
    const pl_sketch *sketch = sketch_of(&self);
    const pl_wish *wish = borrow_wish(&self.call);
    const pl_place *places = PL_READ_RECORDS(&self.call, "places", pl_place, &count);
    rgba *light = borrow_pixels(&self.call, "light", count, NULL);
    if (pl_stage_leave_python(&self))
        pl_sketch_many(&self.call.job, self.solver, sketch, wish, places, count, light);
    return pl_stage_none(&self);
}

static PyObject *sketch_tiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    const pl_sketch *sketch = sketch_of(&self);
    const pl_wish *wish = borrow_wish(&self.call);
    pl_tile_list list = borrow_tiles(&self.call, page);
    rgba *picture = borrow_picture(&self.call, page);
    if (pl_stage_leave_python(&self))
        pl_preview_sketch(&self.call.job, page, sketch, wish, list, picture);
    return pl_stage_none(&self);
}

static PyObject *show_tiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_LINKS);
    pl_tile_list list = borrow_tiles(&self.call, page);
    rgba *picture = borrow_picture(&self.call, page);
    if (pl_stage_leave_python(&self))
        pl_preview_traced(&self.call.job, page, list, picture);
    return pl_stage_none(&self);
}

static PyObject *fill_gutters(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    pl_image image = {{borrow_picture(&self.call, page)}, page->texels.width, page->texels.height};
    if (pl_stage_leave_python(&self))
        pl_fill_gutters(&self.call.job, &page->texels, image);
    return pl_stage_none(&self);
}

static PyObject *sight_tiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    const pl_viewer *viewer = PL_READ(&self.call, "viewer", 'V', pl_viewer, pl_viewer, 1, NULL);
    pl_tile_sight *sights =
        PL_WRITE(&self.call, "sights", 'V', pl_tile_sight, pl_tile_sight, page->texels.tiles.count, NULL);
    if (pl_stage_leave_python(&self))
        pl_preview_sights(&self.call.job, page, viewer, sights);
    return pl_stage_none(&self);
}

static PyObject *measure_tiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page = page_of(&self, NEEDS_TEXELS);
    const pl_sketch *sketch = sketch_of(&self);
    const rgba *picture = borrow_picture(&self.call, page);
    pl_tile_brightness *brightness =
        PL_WRITE(&self.call, "brightness", 'f', float, pl_tile_brightness, page->texels.tiles.count, NULL);
    if (pl_stage_leave_python(&self))
        pl_preview_brightness(&self.call.job, page, sketch, picture, brightness);
    return pl_stage_none(&self);
}

PyMethodDef pl_lightmap_methods[] = {
    {"find_texels", find_texels, METH_VARARGS, "(arrays, threads, solver, page) -> texels, tiles"},
    {"link_texels", link_texels, METH_VARARGS, "(arrays, threads, solver, page) -> rays"},
    {"trace_tiles", trace_tiles, METH_VARARGS, "(arrays, threads, solver, page) -> rays"},
    {"paint_page", paint_page, METH_VARARGS, "(arrays, threads, solver, page) -> seconds of denoising"},
    {"find_stitches", find_stitches, METH_VARARGS, "(arrays, threads, solver, page) -> bytes of pl_stitch"},
    {"join_page", join_page, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"find_footprint", find_footprint, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"drop_texels", drop_texels, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"light_sketch", light_sketch, METH_VARARGS, "(arrays, threads, solver, bounces)"},
    {"sketch_places", sketch_places, METH_VARARGS, "(arrays, threads, solver)"},
    {"sketch_tiles", sketch_tiles, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"show_tiles", show_tiles, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"fill_gutters", fill_gutters, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"sight_tiles", sight_tiles, METH_VARARGS, "(arrays, threads, solver, page)"},
    {"measure_tiles", measure_tiles, METH_VARARGS, "(arrays, threads, solver, page)"},
    {NULL, NULL, 0, NULL},
};
