/* Vertex light, for core/vertices.py. */
#include "python/stage.h"

#include "atlas/corners.h"
#include "bake/scatter.h"

typedef struct basis_colours {
    vec3 of[PL_BASIS];
} basis_colours;

static PyObject *number_corners(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_call call;
    if (!pl_call_parse(arguments, &call, NULL))
        return NULL;
    pl_corners_def def = {0};
    def.positions = PL_READ(&call, "positions", 'f', float, vec3, PL_ANY_ROWS, &def.vertex_count);
    def.vertices = PL_READ(&call, "triangles", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &def.corner_count);
    def.normals = PL_READ(&call, "normals", 'f', float, vec3, def.corner_count, NULL);
    def.tangents = PL_READ(&call, "tangents", 'f', float, pl_tangent, def.corner_count, NULL);
    uint32_t *points = PL_WRITE(&call, "points", 'u', uint32_t, uint32_t, def.corner_count, NULL);
    uint32_t *rows = PL_WRITE(&call, "rows", 'u', uint32_t, uint32_t, def.corner_count, NULL);
    if (def.corner_count % 3)
        pl_fail(&call.job, PL_BAD_INPUT, "array triangles is not whole triangles");
    if (pl_running(&call.job)) {
        PyThreadState *state = PyEval_SaveThread();
        pl_number_corners(&call.job, &def, points, rows);
        PyEval_RestoreThread(state);
    }
    return pl_call_end(&call) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *divide_triangles(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    uint32_t count = 0;
    const uint32_t *triangles =
        PL_READ(&stage.call, "triangles", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &count);
    uint32_t *divisions = PL_WRITE(&stage.call, "divisions", 'u', uint32_t, uint32_t, count, NULL);
    float width = 0;
    if (pl_stage_leave_python(&stage))
        width = pl_divide_triangles(&stage.call.job, stage.solver, triangles, count, divisions);
    return pl_stage_end(&stage) ? PyFloat_FromDouble(width) : NULL;
}

static pl_vertex_rows borrow_rows(pl_call *call)
{
    pl_vertex_rows out = {0};
    out.values = (void *)PL_WRITE(call, "values", 'f', float, basis_colours, PL_ANY_ROWS, &out.count);
    out.sun_visibility = PL_WRITE(call, "sun_visibility", 'f', float, float, out.count, NULL);
    return out;
}

static pl_vertices_def borrow_vertices(pl_call *call)
{
    pl_vertices_def def = {0};
    def.cut.triangles = PL_READ(call, "triangles", 'u', uint32_t, uint32_t, PL_ANY_ROWS, &def.cut.count);
    def.cut.divisions = PL_READ(call, "divisions", 'u', uint32_t, uint32_t, def.cut.count, NULL);
    def.points = PL_READ(call, "points", 'u', uint32_t, uint32_t, 3 * (int64_t)def.cut.count, NULL);
    def.rows = PL_READ(call, "rows", 'u', uint32_t, uint32_t, 3 * (int64_t)def.cut.count, NULL);
    def.weights = PL_WRITE(call, "weights", 'f', float, float, PL_ANY_ROWS, &def.weight_count);
    def.misfits = PL_WRITE(call, "misfits", 'f', float, pl_misfit, def.cut.count, NULL);
    const float *width = PL_READ(call, "cell_width", 'f', float, float, 1, NULL);
    def.cell_width = width ? *width : 0;
    return def;
}

static PyObject *bake_vertices(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    pl_vertices_def def = borrow_vertices(&stage.call);
    pl_vertex_rows out = borrow_rows(&stage.call);
    const pl_wish *wish = PL_READ(&stage.call, "wish", 'V', pl_wish, pl_wish, 1, NULL);
    def.reweighs = stage.number;
    uint64_t rays = 0;
    if (pl_stage_leave_python(&stage))
        pl_bake_vertices(&stage.call.job, stage.solver, wish, &def, out, &rays);
    return pl_stage_end(&stage) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

static PyObject *bake_scatter(PyObject *module, PyObject *arguments)
{
    (void)module;
    pl_stage stage;
    if (!pl_stage_begin(arguments, &stage))
        return NULL;
    pl_vertex_rows out = borrow_rows(&stage.call);
    const uint32_t *copies = PL_READ(&stage.call, "copies", 'u', uint32_t, uint32_t, out.count, NULL);
    const pl_wish *wish = PL_READ(&stage.call, "wish", 'V', pl_wish, pl_wish, 1, NULL);
    uint64_t rays = 0;
    if (pl_stage_leave_python(&stage))
        pl_bake_scatter(&stage.call.job, stage.solver, wish, copies, out, &rays);
    return pl_stage_end(&stage) ? PyLong_FromUnsignedLongLong(rays) : NULL;
}

PyMethodDef pl_vertex_methods[] = {
    {"number_corners", number_corners, METH_VARARGS, "(arrays, threads)"},
    {"divide_triangles", divide_triangles, METH_VARARGS, "(arrays, threads, solver) -> cell width"},
    {"bake_vertices", bake_vertices, METH_VARARGS, "(arrays, threads, solver, reweighs) -> rays"},
    {"bake_scatter", bake_scatter, METH_VARARGS, "(arrays, threads, solver) -> rays"},
    {NULL, NULL, 0, NULL},
};
