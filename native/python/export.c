/* Tangents, for core/tangents.py. */
#include "python/call.h"

#include "atlas/tangents.h"

static PyObject *find_tangents(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *arrays;
    int threads;
    if (!PyArg_ParseTuple(arguments, "Oi", &arrays, &threads))
        return NULL;
    pl_call call;
    pl_call_begin(&call, arrays, threads);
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

PyMethodDef pl_export_methods[] = {
    {"find_tangents", find_tangents, METH_VARARGS, "find_tangents(arrays, threads)"}, {NULL, NULL, 0, NULL}};
