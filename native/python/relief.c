/* MI, for core/relief.py. */
#include "python/call.h"

#include "bake/relief.h"

/* The pixels of the array "heights", as rows of `width`. */
static float *borrow_heights(pl_call *call, int width, bool writable, uint32_t *rows)
{
    if (width < 1 || width > PL_LARGEST_RELIEF) {
        pl_fail(&call->job, PL_BAD_INPUT, "a relief cannot be %d pixels wide", width);
        return NULL;
    }
    size_t row_size = (size_t)width * sizeof(float);
    return pl_borrow(call, (pl_array_def){"heights", 'f', sizeof(float), row_size, PL_ANY_ROWS, writable},
                     rows);
}

static PyObject *trace_relief(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads, width;
    pl_relief_def def = {0};
    if (!PyArg_ParseTuple(arguments, "Oii(ff)(ff)f", &arrays, &threads, &width, &def.right.x, &def.right.y,
                          &def.up.x, &def.up.y, &def.albedo))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    def.width = (uint32_t)width;
    def.heights = borrow_heights(&call, width, false, &def.height);
    int64_t count = (int64_t)def.width * def.height;
    def.slopes = PL_READ(&call, "slopes", 'f', float, vec2, count, NULL);
    pl_relief_texel *weights = PL_WRITE(&call, "weights", 'f', float, pl_relief_texel, count, NULL);
    pl_relief_texel *normals = PL_WRITE(&call, "normals", 'f', float, pl_relief_texel, count, NULL);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_trace_relief(&call.job, &def, weights, normals);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *raise_to_mesh(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads, width;
    if (!PyArg_ParseTuple(arguments, "Oii", &arrays, &threads, &width))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
    pl_relief_mesh mesh = {0};
    uint32_t rows = 0;
    float *heights = borrow_heights(&call, width, true, &rows);
    mesh.positions = PL_READ(&call, "positions", 'f', float, vec3, PL_ANY_ROWS, &mesh.vertex_count);
    pl_array_def triangles = {"triangles", 'u', sizeof(uint32_t), 3 * sizeof(uint32_t), PL_ANY_ROWS, false};
    mesh.vertices = pl_borrow(&call, triangles, &mesh.triangle_count);
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_raise_to_mesh(&call.job, &mesh, (uint32_t)width, rows, heights);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef pl_relief_methods[] = {{"trace_relief", trace_relief, METH_VARARGS, NULL},
                                   {"raise_to_mesh", raise_to_mesh, METH_VARARGS, NULL},
                                   {NULL, NULL, 0, NULL}};
