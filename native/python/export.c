/* Tangents, encodings and mips, for the files of those names in core/. */
#include "python/call.h"

#include "atlas/tangents.h"
#include "image/encodings.h"
#include "image/mips.h"

typedef struct pixel {
    float channels[4];
} pixel;

static PyObject *find_tangents(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    if (!pl_call_parse(arguments, &call, NULL))
        return NULL;
    pl_tangents_def def = {0};
    def.positions = PL_READ(&call, "positions", 'f', float, vec3, PL_ANY_ROWS, &def.vertex_count);
    def.faces = PL_READ(&call, "faces", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &def.triangle_count);
    int64_t count = 3 * (int64_t)def.triangle_count;
    def.vertices = PL_READ(&call, "triangles", 'u', uint32_t, uint32_t, count, NULL);
    def.loops = PL_READ(&call, "corners", 'u', uint32_t, uint32_t, count, NULL);
    def.normals = PL_READ(&call, "normals", 'f', float, vec3, count, NULL);
    def.uvs = PL_READ(&call, "uvs", 'f', float, vec2, count, NULL);
    pl_tangent *tangents = PL_WRITE(&call, "tangents", 'f', float, pl_tangent, count, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_find_tangents(&call.job, &def, tangents);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

/* Never negative, whatever the sides. */
static int64_t pixels_in(uint32_t width, uint32_t height)
{
    return (int64_t)pl_min_u32(width, INT32_MAX) * pl_min_u32(height, INT32_MAX);
}

static PyObject *encode(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads, encoding;
    pl_encode_def def = {0};
    if (!PyArg_ParseTuple(arguments, "OiiIIff", &arrays, &threads, &encoding, &def.width, &def.height,
                          &def.range, &def.dark))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    def.encoding = (pl_encoding)encoding;
    int64_t count = pixels_in(def.width, def.height);
    def.pixels = (const float *)PL_READ(&call, "pixels", 'f', float, pixel, count, NULL);
    uint8_t *encoded =
        PL_WRITE(&call, "encoded", 'u', uint8_t, uint8_t, (int64_t)pl_encoded_size(&def), NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_encode(&call.job, &def, encoded);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

/* The arguments are the arrays, the threads, the page's width and height, and a level. */
static bool begin_on_page(PyObject *arguments, pl_call *call, pl_coverage *coverage, uint32_t *level)
{
    PyObject *arrays;
    int threads;
    if (!PyArg_ParseTuple(arguments, "OiIII", &arrays, &threads, &coverage->width, &coverage->height, level))
        return false;
    pl_call_begin(call, arrays, threads);
    coverage->charts =
        PL_WRITE(call, "charts", 'u', uint32_t, uint32_t, pixels_in(coverage->width, coverage->height), NULL);
    return true;
}

static PyObject *cover_page(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    pl_coverage coverage;
    uint32_t levels, corner_count = 0;
    if (!begin_on_page(arguments, &call, &coverage, &levels))
        return NULL;
    const vec2 *corners = PL_READ(&call, "corners", 'f', float, vec2, PL_ANY_ROWS, &corner_count);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_cover_page(&call.job, corners, corner_count / 3, coverage, &levels);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? PyLong_FromUnsignedLong(levels) : NULL;
}

static PyObject *shrink_page(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    pl_coverage coverage;
    uint32_t level;
    if (!begin_on_page(arguments, &call, &coverage, &level))
        return NULL;
    uint32_t shift = pl_min_u32(level, 31);
    const pixel *page =
        PL_READ(&call, "pixels", 'f', float, pixel, pixels_in(coverage.width, coverage.height), NULL);
    pixel *smaller = PL_WRITE(&call, "smaller", 'f', float, pixel,
                              pixels_in(coverage.width >> shift, coverage.height >> shift), NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_shrink_page(&call.job, coverage, (const float *)page, level, (float *)smaller);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef pl_export_methods[] = {
    {"find_tangents", find_tangents, METH_VARARGS, "find_tangents(arrays, threads)"},
    {"encode", encode, METH_VARARGS, "encode(arrays, threads, encoding, width, height, range, dark)"},
    {"cover_page", cover_page, METH_VARARGS,
     "cover_page(arrays, threads, width, height, levels) -> the clean levels"},
    {"shrink_page", shrink_page, METH_VARARGS, "shrink_page(arrays, threads, width, height, level)"},
    {NULL, NULL, 0, NULL}};
