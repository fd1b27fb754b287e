/* A page's traced texels before any filter, from which training/ makes its examples. */
#include "python/stage.h"

/* Mirrored by training/examples.py. */
typedef struct raw_texel {
    float gathered[4], direct[4];
    pl_surroundings surroundings;
    vec3 position, normal;
    float width, back_share;
    pl_texel_links links;
    uint32_t pixel, is_covered;
} raw_texel;

static void copy_texels(const pl_page_light *light, raw_texel *raw)
{
    for (uint32_t i = 0; i < light->texels->count; i++) {
        const pl_texel *texel = &light->texels->texels[i];
        rgba gathered = light->gathered.flat[i];
        rgba direct = light->direct.flat[i];
        raw[i] = (raw_texel){{gathered.r, gathered.g, gathered.b, gathered.a},
                             {direct.r, direct.g, direct.b, direct.a},
                             light->surroundings[i],
                             texel->position,
                             texel->normal,
                             texel->width,
                             light->back_shares[i],
                             light->links[i],
                             texel->pixel,
                             texel->is_covered};
    }
}

static PyObject *read_texels(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage self;
    if (!pl_stage_begin(arguments, &self))
        return NULL;
    const pl_lightmap *page =
        (uint32_t)self.number < self.work->page_count ? &self.work->pages[self.number] : NULL;
    if (page && page->is_linked) {
        raw_texel *raw = PL_WRITE(&self.call, "raw", 'V', raw_texel, raw_texel,
                                  (int64_t)page->texels.width * page->texels.height, NULL);
        if (pl_stage_leave_python(&self))
            copy_texels(&page->light, raw);
    } else {
        pl_fail(&self.call.job, PL_BAD_INPUT, "page %d needs its texels and their links", self.number);
    }
    return pl_stage_end(&self) && page ? PyLong_FromUnsignedLong(page->texels.count) : NULL;
}

PyMethodDef pl_training_methods[] = {
    {"read_texels", read_texels, METH_VARARGS, "(arrays, threads, solver, page) -> texels"},
    {NULL, NULL, 0, NULL},
};
